/* An IP address with its prefix length, in a form that ranks exchange and compare with memcmp. */
#ifndef MEP_SYS_ADDRESS_H
#define MEP_SYS_ADDRESS_H

#include <sys/socket.h>

#include "lib/sys/words.h"

typedef struct {
    uint8_t family; /* AF_INET, AF_INET6, or 0 for none */
    uint8_t prefix;
    uint8_t bytes[16];
} mep_address_t;

/* No address if `address` is not IP, or is link-local IPv6. `mask` may be NULL. */
mep_address_t mep_address_from(const struct sockaddr *address, const struct sockaddr *mask);

/* Reads ADDRESS or ADDRESS/PREFIX; no address if `text` is neither. */
mep_address_t mep_address_parse(const char *text);

mep_words_t mep_address_words(const mep_address_t *address);

/* The subnet that `address` is in. */
mep_address_t mep_address_subnet(mep_address_t address);

bool mep_address_within(const mep_address_t *address, const mep_address_t *subnet);

/* Ignores the prefix lengths. */
bool mep_address_equal(const mep_address_t *one, const mep_address_t *other);

#endif
