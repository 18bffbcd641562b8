#include "lib/sys/interfaces.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/hash.h"
#include "lib/base/memory.h"
#include "lib/sys/file.h"
#include "lib/sys/launch_node.h"
#include "lib/sys/netlink.h"

enum { LAUNCHER_ADDRESSES = 16 };

typedef struct {
    mep_netlink_link_t *links;
    size_t count;
    unsigned default_route;
} links_t;

static bool is_hardware(const mep_netlink_link_t *link)
{
    return !*link->kind ||
           mep_words_contain("bond,team,vlan,macvlan,ipvlan,ipoib,openvswitch", link->kind);
}

static mep_interface_kind_t kind_of(const links_t *all, const mep_netlink_link_t *link)
{
    if (is_hardware(link))
        return MEP_INTERFACE_HARDWARE;
    if (!mep_words_contain("bridge,dummy", link->kind))
        return MEP_INTERFACE_VIRTUAL;
    for (size_t i = 0; i < all->count; i++)
        if (all->links[i].master == link->index && is_hardware(&all->links[i]))
            return MEP_INTERFACE_HARDWARE;
    return MEP_INTERFACE_ISOLATED;
}

static mep_interface_t describe(const struct ifaddrs *entry, const links_t *all)
{
    mep_interface_t interface = {.address = mep_address_from(entry->ifa_addr, entry->ifa_netmask)};
    unsigned index = if_nametoindex(entry->ifa_name);
    long speed = strtol(mep_file_line("/sys/class/net/%s/speed", entry->ifa_name).text, NULL, 10);

    snprintf(interface.name, sizeof interface.name, "%s", entry->ifa_name);
    interface.megabits = (unsigned)MEP_MAX(speed, 0);
    interface.default_route = index == all->default_route;
    for (size_t i = 0; i < all->count; i++)
        if (all->links[i].index == index) {
            interface.kind = kind_of(all, &all->links[i]);
            interface.mtu = all->links[i].mtu;
        }
    if (entry->ifa_flags & IFF_LOOPBACK)
        interface.kind = MEP_INTERFACE_LOOPBACK;
    else if (!(entry->ifa_flags & IFF_RUNNING))
        interface.kind = MEP_INTERFACE_ISOLATED;
    return interface;
}

/* Marks the interfaces that have a route to the launch node. That node also lists its own bridges,
 * such as docker0, whose subnet exists here too but is not connected to it. So isolated interfaces
 * count only if nothing else does. */
static void mark_launcher(mep_interfaces_t *all, bool with_isolated)
{
    mep_address_t launcher[LAUNCHER_ADDRESSES];
    size_t count = mep_launch_node_addresses(launcher, MEP_COUNT_OF(launcher));

    for (size_t i = 0; i < count; i++) {
        unsigned index = mep_netlink_route(&launcher[i]);

        for (size_t j = 0; index && j < all->count; j++)
            all->of[j].to_launcher |=
                all->of[j].kind != MEP_INTERFACE_LOOPBACK &&
                (with_isolated || all->of[j].kind != MEP_INTERFACE_ISOLATED) &&
                if_nametoindex(all->of[j].name) == index;
    }
}

static bool knows_launcher(const mep_interfaces_t *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->of[i].to_launcher)
            return true;
    return false;
}

mep_interfaces_t mep_interfaces_read(void)
{
    mep_interfaces_t all = {0};
    links_t links = {.default_route = mep_netlink_default_route()};
    struct ifaddrs *entries;

    if (getifaddrs(&entries) != 0)
        return all;
    links.links = mep_netlink_links(&links.count);
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        if (!(entry->ifa_flags & IFF_UP) || !mep_address_from(entry->ifa_addr, NULL).family)
            continue;
        all.of = mep_realloc(all.of, all.count + 1, sizeof *all.of);
        all.of[all.count++] = describe(entry, &links);
    }
    free(links.links);
    freeifaddrs(entries);
    mark_launcher(&all, false);
    if (!knows_launcher(&all))
        mark_launcher(&all, true);
    return all;
}

uint64_t mep_interfaces_identity(void)
{
    mep_line_t kernel = mep_file_line("/proc/sys/kernel/random/boot_id");

    if (!*kernel.text)
        gethostname(kernel.text, sizeof kernel.text - 1);
    return mep_hash_text(mep_hash_text(0, kernel.text), mep_file_target("/proc/self/ns/net").text);
}

const mep_interface_t *mep_interfaces_find(const mep_interfaces_t *all,
                                           const mep_address_t *address)
{
    for (size_t i = 0; i < all->count; i++)
        if (mep_address_equal(&all->of[i].address, address))
            return &all->of[i];
    return NULL;
}

static bool has_connected_interface(const mep_interfaces_t *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->of[i].kind < MEP_INTERFACE_ISOLATED || all->of[i].to_launcher ||
            all->of[i].default_route)
            return true;
    return false;
}

const char *mep_interface_objection(const mep_interfaces_t *all, const mep_interface_t *interface)
{
    if (interface->kind == MEP_INTERFACE_LOOPBACK)
        return "it is loopback";
    if (interface->kind == MEP_INTERFACE_HARDWARE || interface->to_launcher)
        return NULL;
    if (interface->kind == MEP_INTERFACE_VIRTUAL)
        return knows_launcher(all) ? "it is virtual, and not the route to the launcher" : NULL;
    if (!has_connected_interface(all) || (interface->default_route && !knows_launcher(all)))
        return NULL;
    return "it has no carrier, or is a bridge with only virtual ports";
}

bool mep_interface_is_named(const char *list, const char *name, const mep_address_t *address)
{
    for (mep_words_t item; mep_words_next(&list, item.text, sizeof item.text);) {
        mep_address_t subnet = mep_address_parse(item.text);

        if (subnet.family ? mep_address_within(address, &subnet) : !strcasecmp(item.text, name))
            return true;
    }
    return false;
}
