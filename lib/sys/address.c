#include "lib/sys/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

static size_t length_of(int family)
{
    return family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static const uint8_t *bytes_of(const struct sockaddr *address, int family)
{
    return (const uint8_t *)address + (family == AF_INET
                                           ? offsetof(struct sockaddr_in, sin_addr)
                                           : offsetof(struct sockaddr_in6, sin6_addr));
}

mep_address_t mep_address_from(const struct sockaddr *address, const struct sockaddr *mask)
{
    int family = address ? address->sa_family : AF_UNSPEC;
    mep_address_t result = {.family = (uint8_t)family};

    if (family != AF_INET && family != AF_INET6)
        return (mep_address_t){0};
    for (size_t i = 0; i < length_of(family); i++) {
        result.bytes[i] = bytes_of(address, family)[i];
        result.prefix += (uint8_t)(mask ? __builtin_popcount(bytes_of(mask, family)[i]) : 8);
    }
    if (family == AF_INET6 && result.bytes[0] == 0xfe && (result.bytes[1] & 0xc0) == 0x80)
        return (mep_address_t){0};
    return result;
}

mep_address_t mep_address_parse(const char *text)
{
    const char *slash = strchrnul(text, '/');
    mep_address_t address = {.family = strchr(text, ':') ? AF_INET6 : AF_INET};
    unsigned long bits = 8 * length_of(address.family);
    char *end = NULL;
    unsigned long prefix = *slash ? strtoul(slash + 1, &end, 10) : bits;

    if (inet_pton(address.family, mep_words("%.*s", (int)(slash - text), text).text,
                  address.bytes) != 1 ||
        prefix > bits || (end && (*end || end == slash + 1)))
        return (mep_address_t){0};
    address.prefix = (uint8_t)prefix;
    return address;
}

mep_words_t mep_address_words(const mep_address_t *address)
{
    char text[INET6_ADDRSTRLEN];

    if (!inet_ntop(address->family, address->bytes, text, sizeof text))
        return (mep_words_t){""};
    return mep_words("%s/%d", text, address->prefix);
}

mep_address_t mep_address_subnet(mep_address_t address)
{
    for (unsigned bit = address.prefix; bit < 8 * sizeof address.bytes; bit++)
        address.bytes[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    return address;
}

bool mep_address_within(const mep_address_t *address, const mep_address_t *subnet)
{
    mep_address_t inner = *address;
    mep_address_t outer = mep_address_subnet(*subnet);

    inner.prefix = subnet->prefix;
    inner = mep_address_subnet(inner);
    return mep_address_equal(&inner, &outer);
}

bool mep_address_equal(const mep_address_t *one, const mep_address_t *other)
{
    return one->family && one->family == other->family &&
           memcmp(one->bytes, other->bytes, sizeof one->bytes) == 0;
}
