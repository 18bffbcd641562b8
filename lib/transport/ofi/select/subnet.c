#include "lib/transport/ofi/select/subnet.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

static bool is_usable(const mep_candidate_t *candidate)
{
    return candidate->address.family && candidate->trust != MEP_TRUST_DUPLICATE;
}

/* Higher is better. Speed comes before the launcher's route, which is often a slow network for
 * management; IPv4 is preferred because nodes often have IPv6 addresses that lead nowhere. */
static uint64_t score(int family, unsigned trust, uint32_t megabits)
{
    return (uint64_t)(trust != MEP_TRUST_UNLIKELY) << 48 | (uint64_t)megabits << 16 |
           (uint64_t)(family == AF_INET) << 8 | trust;
}

static uint64_t score_of(const mep_candidate_t *candidate)
{
    return score(candidate->address.family, candidate->trust, candidate->megabits);
}

void mep_candidates_add(mep_candidates_t *mine, mep_candidate_t candidate)
{
    size_t place = 0;

    while (place < MEP_NODE_ADDRESSES && mine->of[place].address.family &&
           score_of(&mine->of[place]) >= score_of(&candidate))
        place++;
    if (place == MEP_NODE_ADDRESSES)
        return;
    memmove(mine->of + place + 1, mine->of + place,
            (MEP_NODE_ADDRESSES - place - 1) * sizeof candidate);
    mine->of[place] = candidate;
}

typedef struct {
    mep_candidate_t *candidate;
    uint64_t node;
} owner_t;

static int by_address(const void *one, const void *other)
{
    const mep_address_t *a = &((const owner_t *)one)->candidate->address;
    const mep_address_t *b = &((const owner_t *)other)->candidate->address;

    return a->family != b->family ? a->family - b->family
                                  : memcmp(a->bytes, b->bytes, sizeof a->bytes);
}

static void mark_duplicates(mep_candidates_t *all, size_t ranks)
{
    owner_t *owners = mep_calloc(ranks * MEP_NODE_ADDRESSES, sizeof *owners);
    size_t count = 0;

    for (size_t rank = 0; rank < ranks; rank++)
        for (int i = 0; i < MEP_NODE_ADDRESSES && all[rank].of[i].address.family; i++)
            owners[count++] = (owner_t){&all[rank].of[i], all[rank].node};
    qsort(owners, count, sizeof *owners, by_address);
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool several = false;

        for (; end < count && by_address(&owners[first], &owners[end]) == 0; end++)
            several |= owners[end].node != owners[first].node;
        for (size_t i = first; several && i < end; i++)
            owners[i].candidate->trust = MEP_TRUST_DUPLICATE;
    }
    free(owners);
}

/* The best address that a rank has on a route, or NULL. */
static const mep_candidate_t *pick(const mep_subnet_route_t *route, const mep_candidates_t *rank)
{
    const mep_candidate_t *best = NULL;

    for (const mep_candidate_t *one = rank->of; one < rank->of + MEP_NODE_ADDRESSES; one++)
        if (is_usable(one) && (!best || one->trust > best->trust) &&
            (!route->subnet.family || mep_address_within(&one->address, &route->subnet)))
            best = one;
    return best;
}

/* False unless every rank is on the route. */
static bool assess(mep_subnet_route_t *route, const mep_candidates_t *all, size_t ranks)
{
    route->trust = MEP_TRUST_LAUNCHER_ROUTE;
    route->megabits = UINT32_MAX;
    for (size_t rank = 0; rank < ranks; rank++) {
        const mep_candidate_t *best = pick(route, &all[rank]);

        if (!best)
            return false;
        route->trust = MEP_MIN(route->trust, best->trust);
        route->megabits = MEP_MIN(route->megabits, best->megabits);
    }
    return true;
}

/* Whether one of `routes` already joins the addresses that `route` would. */
static bool repeats(const mep_subnet_route_t *route, const mep_subnet_route_t *routes, size_t count,
                    const mep_candidates_t *all, size_t ranks)
{
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;

        while (same < ranks && pick(route, &all[same]) == pick(&routes[i], &all[same]))
            same++;
        if (same == ranks)
            return true;
    }
    return false;
}

static uint64_t score_of_route(const mep_subnet_route_t *route)
{
    return score(route->subnet.family, route->trust, route->megabits);
}

size_t mep_subnet_plan_routes(mep_candidates_t *all, size_t ranks,
                              mep_subnet_route_t routes[MEP_MAX_ROUTES])
{
    mep_subnet_route_t found[MEP_NODE_ADDRESSES + 1];
    size_t count = 0;

    mark_duplicates(all, ranks);
    for (int i = 0; i <= MEP_NODE_ADDRESSES; i++) {
        mep_subnet_route_t route = {0};

        if (i < MEP_NODE_ADDRESSES && !is_usable(&all[0].of[i]))
            continue;
        if (i < MEP_NODE_ADDRESSES)
            route.subnet = mep_address_subnet(all[0].of[i].address);
        if (!assess(&route, all, ranks) || repeats(&route, found, count, all, ranks))
            continue;

        size_t place = count++;
        for (; place > 0 && score_of_route(&found[place - 1]) < score_of_route(&route); place--)
            found[place] = found[place - 1];
        found[place] = route;
    }
    count = MEP_MIN(count, MEP_MAX_ROUTES);
    memcpy(routes, found, count * sizeof *routes);
    return count;
}

bool mep_subnet_route_uses(const mep_subnet_route_t *route, const mep_candidates_t *mine,
                           const mep_address_t *address)
{
    for (const mep_candidate_t *one = mine->of; one < mine->of + MEP_NODE_ADDRESSES; one++)
        if (is_usable(one) && mep_address_equal(&one->address, address))
            return route->subnet.family ? mep_address_within(address, &route->subnet)
                                        : one == pick(route, mine);
    return false;
}

bool mep_subnet_route_is_rail(const mep_subnet_route_t *best, const mep_subnet_route_t *other)
{
    return other->trust != MEP_TRUST_UNLIKELY && other->subnet.family == best->subnet.family &&
           other->megabits == best->megabits && best->megabits > 0;
}
