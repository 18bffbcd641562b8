/* This node's IP interfaces, and which of them are likely to reach other nodes. */
#ifndef MEP_SYS_INTERFACES_H
#define MEP_SYS_INTERFACES_H

#include <net/if.h>

#include "lib/sys/address.h"

typedef enum {
    MEP_INTERFACE_HARDWARE, /* or a bond, VLAN or bridge on top of hardware */
    MEP_INTERFACE_VIRTUAL,  /* such as a container's eth0, or a tunnel */
    MEP_INTERFACE_ISOLATED, /* a bridge with only virtual ports, a dummy, or without carrier */
    MEP_INTERFACE_LOOPBACK
} mep_interface_kind_t;

/* An interface that is up; one with several addresses appears once for each. */
typedef struct {
    char name[IFNAMSIZ];
    mep_address_t address;
    mep_interface_kind_t kind;
    bool to_launcher;
    bool default_route;
    unsigned mtu;
    unsigned megabits; /* 0 if unknown */
} mep_interface_t;

typedef struct {
    mep_interface_t *of;
    size_t count;
} mep_interfaces_t;

/* The caller frees `of`. */
mep_interfaces_t mep_interfaces_read(void);

/* Equal for processes that have the same interfaces, even if they are in different containers. */
uint64_t mep_interfaces_identity(void);

/* NULL if no interface has it. */
const mep_interface_t *mep_interfaces_find(const mep_interfaces_t *all,
                                           const mep_address_t *address);

/* Why, from local facts alone, `interface` should not be used between nodes; or NULL. */
const char *mep_interface_objection(const mep_interfaces_t *all, const mep_interface_t *interface);

/* Whether a list of names and subnets, as in MULTIEP_IFACE, has `name` or covers `address`. */
bool mep_interface_is_named(const char *list, const char *name, const mep_address_t *address);

#endif
