#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/memory.h"
#include "lib/pin/nic.h"
#include "lib/sys/limits.h"
#include "lib/transport/ofi/start.h"

/* A second rail is only a gain, and not worth a long wait. */
#define EXTRA_RAIL_TIMEOUT (2 * MEP_SECOND)

static mep_candidate_t judge(const mep_survey_t *survey, const mep_interface_t *interface)
{
    mep_trust_t trust = mep_interface_objection(&survey->interfaces, interface) ? MEP_TRUST_UNLIKELY
                        : interface->to_launcher   ? MEP_TRUST_LAUNCHER_ROUTE
                        : interface->default_route ? MEP_TRUST_DEFAULT_ROUTE
                                                   : MEP_TRUST_PLAIN;

    return (mep_candidate_t){interface->address, (uint8_t)trust, interface->megabits};
}

/* The addresses of `provider` that a job could use, best first. */
static mep_candidates_t list_candidates(const mep_survey_t *survey, const mep_provider_t *provider,
                                        bool one_host)
{
    mep_candidates_t outward = {0};
    mep_candidates_t loopback = {0};

    for (size_t i = 0; i < provider->count; i++) {
        const mep_address_t *address = &provider->entries[i].address;
        const mep_interface_t *interface = mep_interfaces_find(&survey->interfaces, address);

        if (interface)
            mep_candidates_add(interface->kind == MEP_INTERFACE_LOOPBACK ? &loopback : &outward,
                               judge(survey, interface));
    }
    return one_host && loopback.of[0].address.family ? loopback : outward;
}

static int distance_to(const mep_start_t *start, const mep_fi_entry_t *entry)
{
    const mep_nics_t *nics = &start->ofi->survey->nics;

    for (size_t i = 0; i < nics->count && start->local_ranks > 1; i++)
        if (strcmp(nics->of[i].name, entry->device) == 0)
            return mep_pin_nic_distance(nics->of[i].pci);
    return MEP_NIC_FAR;
}

/* The NICs on `route`, or all if there is none. Ranks that share a node keep to their nearest. */
static mep_rail_t gather_rail(const mep_start_t *start, const mep_subnet_route_t *route,
                              const mep_candidates_t *mine)
{
    const mep_provider_t *provider = start->provider;
    mep_rail_t rail = {(const mep_fi_entry_t **)mep_calloc(provider->count, sizeof *rail.entries),
                       0};

    for (int distance = MEP_NIC_PLANNED; distance <= MEP_NIC_FAR && !rail.count; distance++)
        for (size_t i = 0; i < provider->count; i++)
            if ((!route || mep_route_uses(route, mine, &provider->entries[i].address)) &&
                distance_to(start, &provider->entries[i]) == distance)
                rail.entries[rail.count++] = &provider->entries[i];
    return rail;
}

/* Collective. Takes over `rail`. */
static bool try_rail(mep_start_t *start, mep_rail_t rail, uint64_t timeout, mep_words_t *failure)
{
    mep_ports_t *ports = &start->ofi->ports;
    uint64_t pinned = mep_limit_pinned();

    if (!rail.count)
        *failure = mep_words("this host has no device on the network that the others use");

    mep_directory_config_t config = {
        .entry = rail.count ? rail.entries[ports->first_nic % rail.count] : NULL,
        .key = start->key,
        .max_piece = ports->channel.max_piece,
        .timeout = ports->timeout,
        .introduce = mep_ports_introduce,
        .owner = ports};
    mep_directory_t *directory =
        mep_directory_start(start->request->bootstrap, &config, timeout, failure);

    /* A straggler from one attempt must mean nothing to the next. */
    start->key = mep_hash_mix(start->key, 1);
    if (!directory) {
        free((void *)rail.entries);
        return false;
    }
    ports->rails[ports->rail_count++] = rail;
    if (ports->directory) {
        mep_directory_close(directory);
    } else {
        ports->directory = directory;
        ports->addresses = mep_directory_roster(directory);
        start->pinned_by_directory = MEP_MAX(mep_limit_pinned(), pinned) - pinned;
    }
    return true;
}

/* For the lowest rank that has no address of its own. */
static mep_words_t explain_no_route(const mep_start_t *start, const mep_candidates_t *all)
{
    const mep_bootstrap_t *bootstrap = start->request->bootstrap;
    mep_words_t duplicates = {""};
    int rank = 0;

    for (bool any = true; any && rank < bootstrap->size; rank += any) {
        any = false;
        for (int i = 0; i < MEP_HOST_ADDRESSES; i++)
            any |= all[rank].of[i].address.family && all[rank].of[i].trust != MEP_TRUST_DUPLICATE;
    }
    if (rank % bootstrap->size != bootstrap->rank)
        return duplicates;
    for (int i = 0; i < MEP_HOST_ADDRESSES && all[bootstrap->rank].of[i].address.family; i++)
        mep_words_add(&duplicates, ", ", "%s",
                      mep_address_words(&all[bootstrap->rank].of[i].address).text);
    return mep_words(
        "this host has no address for %s that is its alone%s%s; name an interface that "
        "the hosts share in MULTIEP_IFACE",
        start->name, *duplicates.text ? ", since other hosts also have " : "", duplicates.text);
}

static void try_routes(mep_start_t *start, mep_candidates_t *all, mep_words_t *failure)
{
    const mep_bootstrap_t *bootstrap = start->request->bootstrap;
    mep_subnet_route_t routes[MEP_MAX_ROUTES];
    size_t count = mep_routes_plan(all, (size_t)bootstrap->size, routes);
    const mep_subnet_route_t *best = NULL;
    mep_words_t later_failure;

    if (!count)
        *failure = explain_no_route(start, all);
    for (size_t i = 0; i < count; i++) {
        /* The routes share the deadline, and the first gets half of it. */
        uint64_t timeout = start->ofi->ports.timeout / (count == 1 ? 1 : i ? 2 * (count - 1) : 2);

        if (best && !mep_route_is_rail(best, &routes[i]))
            continue;
        if (try_rail(start, gather_rail(start, &routes[i], &all[bootstrap->rank]),
                     best ? MEP_MIN(timeout, EXTRA_RAIL_TIMEOUT) : timeout,
                     i ? &later_failure : failure) &&
            !best)
            best = &routes[i];
    }
}

bool mep_rails_start(mep_start_t *start, mep_words_t *failure)
{
    const mep_bootstrap_t *bootstrap = start->request->bootstrap;
    mep_ports_t *ports = &start->ofi->ports;
    mep_candidates_t mine = list_candidates(start->ofi->survey, start->provider, start->one_host);
    bool uses_ip = false;

    mine.host = start->host;

    mep_candidates_t *all = mep_start_gather(start, &mine, sizeof mine);
    for (int rank = 0; rank < bootstrap->size; rank++)
        uses_ip |= all[rank].of[0].address.family != 0;
    ports->first_nic = (size_t)start->local_rank;
    if (uses_ip || strcmp(start->name, "tcp") == 0)
        try_routes(start, all, failure);
    else
        try_rail(start, gather_rail(start, NULL, NULL), ports->timeout, failure);
    free(all);
    return ports->directory != NULL;
}
