/* Chooses the networks between the nodes. A rail is one of them, with this rank's NICs on it. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/memory.h"
#include "lib/pin/rank.h"
#include "lib/sys/limits.h"
#include "lib/transport/ofi/startup.h"

/* A second rail is optional, and not worth a long wait. */
#define EXTRA_RAIL_TIMEOUT (2 * MEP_SECOND)

static mep_candidate_t rate_interface(const mep_survey_t *survey, const mep_interface_t *interface)
{
    mep_trust_t trust = mep_interface_objection(&survey->interfaces, interface) ? MEP_TRUST_UNLIKELY
                        : interface->to_launcher   ? MEP_TRUST_LAUNCHER_ROUTE
                        : interface->default_route ? MEP_TRUST_DEFAULT_ROUTE
                                                   : MEP_TRUST_PLAIN;

    return (mep_candidate_t){interface->address, (uint8_t)trust, interface->megabits};
}

/* The addresses of `provider` that a job could use, best first. */
static mep_candidates_t list_candidates(const mep_survey_t *survey, const mep_provider_t *provider,
                                        bool one_node)
{
    mep_candidates_t outward = {0};
    mep_candidates_t loopback = {0};

    for (size_t i = 0; i < provider->count; i++) {
        const mep_address_t *address = &provider->entries[i].address;
        const mep_interface_t *interface = mep_interfaces_find(&survey->interfaces, address);

        if (interface)
            mep_candidates_add(interface->kind == MEP_INTERFACE_LOOPBACK ? &loopback : &outward,
                               rate_interface(survey, interface));
    }
    return one_node && loopback.of[0].address.family ? loopback : outward;
}

static int distance_to(const mep_startup_t *startup, const mep_fi_entry_t *entry)
{
    const mep_nics_t *nics = &startup->ofi->survey->nics;

    for (size_t i = 0; i < nics->count && startup->local_ranks > 1; i++)
        if (strcmp(nics->of[i].name, entry->device) == 0)
            return mep_rank_nic_distance(nics->of[i].pci);
    return MEP_NIC_FAR;
}

/* The NICs on `route`, or all if there is none. Ranks that share a node keep to their nearest. */
static mep_rail_t gather_rail(const mep_startup_t *startup, const mep_subnet_route_t *route,
                              const mep_candidates_t *mine)
{
    const mep_provider_t *provider = startup->provider;
    mep_rail_t rail = {(const mep_fi_entry_t **)mep_calloc(provider->count, sizeof *rail.entries),
                       0};

    for (int distance = MEP_NIC_PLANNED; distance <= MEP_NIC_FAR && !rail.count; distance++)
        for (size_t i = 0; i < provider->count; i++)
            if ((!route || mep_subnet_route_uses(route, mine, &provider->entries[i].address)) &&
                distance_to(startup, &provider->entries[i]) == distance)
                rail.entries[rail.count++] = &provider->entries[i];
    return rail;
}

/* Collective. Takes over `rail`. */
static bool try_rail(mep_startup_t *startup, mep_rail_t rail, uint64_t timeout,
                     mep_words_t *failure)
{
    mep_ports_t *ports = &startup->ofi->ports;
    uint64_t pinned = mep_limit_pinned();

    if (!rail.count)
        *failure = mep_words("this host has no device on the network that the others use");

    mep_wireup_config_t config = {.entry = rail.count ? rail.entries[ports->first_nic % rail.count]
                                                      : NULL,
                                  .key = startup->key,
                                  .max_fragment = ports->channel.max_fragment,
                                  .timeout = ports->timeout,
                                  .on_address = mep_ports_add_address,
                                  .owner = ports};
    mep_wireup_t *wireup = mep_wireup_start(startup->request->bootstrap, &config, timeout, failure);

    /* With a new key, the next attempt ignores late packets of this one. */
    startup->key = mep_hash_mix(startup->key, 1);
    if (!wireup) {
        free((void *)rail.entries);
        return false;
    }
    ports->rails[ports->rail_count++] = rail;
    if (ports->wireup) {
        mep_wireup_close(wireup);
    } else {
        ports->wireup = wireup;
        ports->addresses = mep_wireup_addresses(wireup);
        startup->pinned_by_wireup = MEP_MAX(mep_limit_pinned(), pinned) - pinned;
    }
    return true;
}

/* For the lowest rank that has no address of its own. */
static mep_words_t explain_no_route(const mep_startup_t *startup, const mep_candidates_t *all)
{
    const mep_bootstrap_t *bootstrap = startup->request->bootstrap;
    mep_words_t duplicates = {""};
    int rank = 0;

    for (bool any = true; any && rank < bootstrap->size; rank += any) {
        any = false;
        for (int i = 0; i < MEP_NODE_ADDRESSES; i++)
            any |= all[rank].of[i].address.family && all[rank].of[i].trust != MEP_TRUST_DUPLICATE;
    }
    if (rank % bootstrap->size != bootstrap->rank)
        return duplicates;
    for (int i = 0; i < MEP_NODE_ADDRESSES && all[bootstrap->rank].of[i].address.family; i++)
        mep_words_add(&duplicates, ", ", "%s",
                      mep_address_words(&all[bootstrap->rank].of[i].address).text);
    return mep_words(
        "this host has no address for %s that is its alone%s%s; name an interface that "
        "the hosts share in MULTIEP_IFACE",
        startup->name, *duplicates.text ? ", since other hosts also have " : "", duplicates.text);
}

static void try_routes(mep_startup_t *startup, mep_candidates_t *all, mep_words_t *failure)
{
    const mep_bootstrap_t *bootstrap = startup->request->bootstrap;
    mep_subnet_route_t routes[MEP_MAX_ROUTES];
    size_t count = mep_subnet_plan_routes(all, (size_t)bootstrap->size, routes);
    const mep_subnet_route_t *best = NULL;
    mep_words_t later_failure;

    if (!count)
        *failure = explain_no_route(startup, all);
    for (size_t i = 0; i < count; i++) {
        /* The routes share the deadline, and the first gets half of it. */
        uint64_t timeout = startup->ofi->ports.timeout / (count == 1 ? 1 : i ? 2 * (count - 1) : 2);

        if (best && !mep_subnet_route_is_rail(best, &routes[i]))
            continue;
        if (try_rail(startup, gather_rail(startup, &routes[i], &all[bootstrap->rank]),
                     best ? MEP_MIN(timeout, EXTRA_RAIL_TIMEOUT) : timeout,
                     i ? &later_failure : failure) &&
            !best)
            best = &routes[i];
    }
}

bool mep_rails_start(mep_startup_t *startup, mep_words_t *failure)
{
    const mep_bootstrap_t *bootstrap = startup->request->bootstrap;
    mep_ports_t *ports = &startup->ofi->ports;
    mep_candidates_t mine =
        list_candidates(startup->ofi->survey, startup->provider, startup->one_node);
    bool uses_ip = false;

    mine.node = startup->node;

    mep_candidates_t *all = mep_startup_allgather(startup, &mine, sizeof mine);
    for (int rank = 0; rank < bootstrap->size; rank++)
        uses_ip |= all[rank].of[0].address.family != 0;
    ports->first_nic = (size_t)startup->local_rank;
    if (uses_ip || strcmp(startup->name, "tcp") == 0)
        try_routes(startup, all, failure);
    else
        try_rail(startup, gather_rail(startup, NULL, NULL), ports->timeout, failure);
    free(all);
    return ports->wireup != NULL;
}
