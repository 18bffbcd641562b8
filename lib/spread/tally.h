/* What a mixed communicator has in the MPI library, of the messages within this node.
 *
 * A receiver may leave the host rule only if nothing of its own is left there: no receive that a
 * near sender could match, and no near message. It knows the first. For the second it tells each
 * sender how many messages it has had, and the sender follows only if it has sent no more.
 */
#ifndef MEP_SPREAD_TALLY_H
#define MEP_SPREAD_TALLY_H

#include "lib/spread/router.h"

typedef struct mep_tally {
    _Atomic uint64_t holds; /* receives and probes in the MPI library */

    /* For the way back; see host_rule.h. */
    mep_router_t *router;
    mep_list_t link;
    _Atomic uint64_t last_wildcard;
    unsigned setbacks;

    struct {
        _Atomic uint64_t sent, received;
    } with[]; /* each rank of the node */
} mep_tally_t;

/* In `sent`: the receiver has left the host rule. */
#define MEP_TALLY_CLOSED (UINT64_C(1) << 63)

static inline int mep_tally_index(const mep_router_t *router, int member)
{
    const mep_engine_t *engine = MEP_LOAD_RELAXED(&router->spreader)->engine;

    return engine->fabric.segment.share.local_rank[router->setup.world_ranks[member]];
}

/* False if the rule to `dest` is about to change. */
static inline bool mep_tally_count_send(mep_router_t *router, int dest)
{
    _Atomic uint64_t *sent = &router->tally->with[mep_tally_index(router, dest)].sent;
    uint64_t seen = atomic_load(sent);

    while (!(seen & MEP_TALLY_CLOSED) && !atomic_compare_exchange_weak(sent, &seen, seen + 1))
        continue;
    return !(seen & MEP_TALLY_CLOSED);
}

/* Call this before storing the new rule. False unless `dest` has received all that was sent. */
static inline bool mep_tally_close(mep_router_t *router, int dest, uint64_t received)
{
    return atomic_compare_exchange_strong(&router->tally->with[mep_tally_index(router, dest)].sent,
                                          &received, received | MEP_TALLY_CLOSED);
}

/* Call this after storing the host rule. */
static inline void mep_tally_open(mep_router_t *router, int dest)
{
    atomic_fetch_and(&router->tally->with[mep_tally_index(router, dest)].sent, ~MEP_TALLY_CLOSED);
}

/* Needs the home endpoint's lock under the host rule, or else the router's mutex. */
static inline void mep_tally_hold(mep_router_t *router)
{
    atomic_fetch_add(&router->tally->holds, 1);
}

/* `source` is the member whose message the receive has taken out of the MPI library, or -1. */
static inline void mep_tally_release(mep_router_t *router, int source)
{
    if (source >= 0 &&
        !mep_router_is_far(router, MEP_LOAD_RELAXED(&router->spreader)->engine, source))
        atomic_fetch_add(&router->tally->with[mep_tally_index(router, source)].received, 1);
    atomic_fetch_sub(&router->tally->holds, 1);
}

#endif
