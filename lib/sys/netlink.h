/* Queries the kernel's links and routes. Unlike /sys, netlink answers for the caller's own
 * network namespace. Nothing is sent on any network. */
#ifndef MEP_SYS_NETLINK_H
#define MEP_SYS_NETLINK_H

#include <net/if.h>

#include "lib/sys/address.h"

typedef struct {
    unsigned index;
    unsigned master; /* the bridge or bond that it is a port of, or 0 */
    unsigned mtu;
    char kind[IFNAMSIZ]; /* "bridge", "veth", ...; empty for hardware */
} mep_netlink_link_t;

/* The caller frees the result. */
mep_netlink_link_t *mep_netlink_links(size_t *count);

/* The index of the link that packets for `address` would leave by, or 0. */
unsigned mep_netlink_route(const mep_address_t *address);

/* The index of the link that has the default route, or 0. */
unsigned mep_netlink_default_route(void);

#endif
