/* A router sends each operation of one communicator to its endpoint.
 *
 * Only a receiver knows whether it uses wildcards, so each rank owns the rule for the messages that
 * it gets, and tells it to the members on its node (change.h). A receive that its own rule cannot
 * serve first changes that rule to home.
 *
 * A change passes through the lock of every endpoint of the old rule. So an operation checks the
 * rule again inside the lock. The _fast forms need not: the change has revoked their bias.
 */
#ifndef MEP_SPREAD_ROUTER_H
#define MEP_SPREAD_ROUTER_H

#include "lib/endpoint/post.h"
#include "lib/report/spread.h"
#include "lib/spread/spreader.h"

/* The same on all members, but for `rank`. */
typedef struct {
    uint64_t context;
    int rank, size;
    const int *world_ranks;
    int home;
    bool by_tag;        /* it starts out spread by the whole tag, across nodes too */
    bool never_any_tag; /* so sends need no numbers */
    bool adapts;        /* its rule may change by itself */
    bool is_mixed;      /* the MPI library has the members on other nodes */
} mep_router_setup_t;

/* What policy.c remembers of a router. */
typedef struct {
    mep_rule_t candidate;     /* home if there is none */
    uint64_t candidate_since; /* when it was first chosen or proposed */
    bool chose_itself;
    unsigned attempts;  /* to have the candidate followed */
    unsigned wildcards; /* that have undone or prevented a rule since the last choice */
    unsigned undone_by; /* the latest of those, ever */
    uint64_t tried_at, pause;
} mep_learning_t;

/* All zeros is a router that is not open. */
typedef struct mep_router {
    _Atomic(mep_endpoint_t *) direct;   /* the home endpoint, while every rule is home */
    _Atomic(mep_spreader_t *) spreader; /* set last when it opens */
    _Atomic mep_rule_t incoming;
    _Atomic(_Atomic mep_rule_t *) outgoing; /* of each member; NULL while all have `initial` */
    _Atomic mep_rule_t initial;
    mep_router_setup_t setup;
    bool has_far_members;    /* that use our endpoints */
    struct mep_tally *tally; /* of a mixed one */

    mep_list_t link;       /* in the registry, or NULLs once it has left that */
    pthread_mutex_t mutex; /* held through a change, and guards `learning` */
    mep_learning_t learning;

    /* For the summary. */
    _Atomic mep_rule_t latest; /* that was not home, in either direction */
    _Atomic mep_spread_obstacle_t obstacle;
    _Atomic int threads;      /* the most that were seen to meet on it */
    _Atomic uint64_t changes; /* of `incoming` */
} mep_router_t;

/* Does nothing if it is open. */
void mep_router_open(mep_router_t *router, mep_spreader_t *spreader, mep_router_setup_t setup);

/* After this the background thread changes nothing. What is under way goes on. */
void mep_router_retire(mep_router_t *router);

/* Retires it too. */
void mep_router_close(mep_router_t *router);

MEP_INLINE bool mep_router_is_open(const mep_router_t *router)
{
    return MEP_ACQUIRE(&router->spreader) != NULL;
}

MEP_INLINE bool mep_router_is_far(const mep_router_t *router, const mep_engine_t *engine,
                                  int member)
{
    return mep_fabric_path(&engine->fabric, router->setup.world_ranks[member]) == MEP_PATH_NET;
}

/* The releases are in registry.c. */
MEP_INLINE mep_rule_t mep_router_rule_to(const mep_router_t *router, int dest)
{
    const _Atomic mep_rule_t *outgoing = MEP_ACQUIRE(&router->outgoing);

    return MEP_ACQUIRE(outgoing ? &outgoing[dest] : &router->initial);
}

MEP_INLINE int mep_router_index(const mep_router_t *router, const mep_engine_t *engine,
                                mep_rule_t rule, int source, int dest, int tag)
{
    uint32_t steps =
        mep_rule_apply(rule, (mep_rule_input_t){source, dest, tag, router->setup.size});

    return (int)(((uint32_t)router->setup.home + steps) % (uint32_t)engine->endpoint_count);
}

/* -1 if the rule cannot serve that receive. */
MEP_INLINE int mep_router_index_from(const mep_router_t *router, const mep_engine_t *engine,
                                     mep_rule_t rule, int source, int tag)
{
    if (MEP_UNLIKELY((source | tag) < 0) && mep_wildcards(source, tag) & mep_rule_excludes(rule))
        return -1;
    if (MEP_UNLIKELY(rule.flags & (MEP_RULE_FROZEN | MEP_RULE_VIA_HOST | MEP_RULE_NEAR_ONLY))) {
        if (rule.flags & (MEP_RULE_FROZEN | MEP_RULE_VIA_HOST))
            return -1;
        if (mep_router_is_far(router, engine, source))
            return router->setup.home;
    }
    return mep_router_index(router, engine, rule, source, router->setup.rank, tag);
}

/* The endpoint that a send or receive would use now. */
int mep_router_peek(const mep_router_t *router, int peer, int tag, bool sends);

/* As in post.h, but with ranks in the communicator. The router must be open. */
mep_request_t *mep_router_send(mep_router_t *router, int dest, int tag, const mep_buffer_t *buffer,
                               mep_send_mode_t mode);
mep_request_t *mep_router_receive(mep_router_t *router, int source, int tag,
                                  const mep_buffer_t *buffer);

/* Returns NULL if it finds a message, and else the endpoint to poll. Under the host rule it then
 * sets `*holds`: the caller must go on in the MPI library, and end with mep_tally_release(). */
mep_endpoint_t *mep_router_probe(mep_router_t *router, int source, int tag, mep_probe_t *found,
                                 mep_request_t **claim, bool *holds);

MEP_INLINE mep_envelope_t mep_router_envelope(const mep_router_t *router, int source, int tag)
{
    return (mep_envelope_t){router->setup.context, source, tag};
}

MEP_INLINE bool mep_router_send_spread(const mep_router_t *router, mep_spreader_t *spreader,
                                       int dest, int tag, const void *data, size_t bytes)
{
    mep_rule_t rule = mep_router_rule_to(router, dest);
    int index = mep_router_index(router, spreader->engine, rule, router->setup.rank, dest, tag);
    mep_endpoint_t *endpoint = mep_engine_peek_endpoint(spreader->engine, index);
    mep_thread_t *self = mep_thread_current;

    if (MEP_UNLIKELY(!endpoint || mep_rule_is_host(rule) ||
                     !mep_lock_try_biased(&endpoint->lock, self)))
        return false;

    mep_envelope_t envelope = mep_router_envelope(router, router->setup.rank, tag);
    int rank = router->setup.world_ranks[dest];
    bool sent;
    if (rank == endpoint->rank)
        sent = mep_post_deliver_to_self(endpoint, envelope, data, bytes);
    else if (rule.flags & MEP_RULE_NUMBERED)
        sent = mep_post_write_to_ring(endpoint, rank, envelope, data, bytes,
                                      mep_send_number_next(&spreader->numbers));
    else
        sent = mep_post_write_to_ring(endpoint, rank, envelope, data, bytes, 0);
    mep_lock_leave_biased(self);
    return sent;
}

/* These two may be tried on a router that is not open. */
MEP_INLINE bool mep_router_send_fast(const mep_router_t *router, int dest, int tag,
                                     const void *data, size_t bytes)
{
    mep_endpoint_t *direct = MEP_ACQUIRE(&router->direct);

    if (MEP_LIKELY(direct))
        return mep_post_send_fast(direct, router->setup.world_ranks[dest],
                                  mep_router_envelope(router, router->setup.rank, tag), data,
                                  bytes);

    mep_spreader_t *spreader = MEP_ACQUIRE(&router->spreader);
    return spreader && mep_router_send_spread(router, spreader, dest, tag, data, bytes);
}

MEP_INLINE mep_request_t *mep_router_receive_fast(const mep_router_t *router, int source, int tag,
                                                  void *data, size_t bytes)
{
    mep_endpoint_t *endpoint = MEP_ACQUIRE(&router->direct);

    if (MEP_UNLIKELY(!endpoint)) {
        const mep_spreader_t *spreader = MEP_ACQUIRE(&router->spreader);
        int index = spreader ? mep_router_index_from(router, spreader->engine,
                                                     MEP_ACQUIRE(&router->incoming), source, tag)
                             : -1;

        if (index < 0 || !(endpoint = mep_engine_peek_endpoint(spreader->engine, index)))
            return NULL;
    }
    if (MEP_UNLIKELY(router->setup.is_mixed) &&
        (source == MEP_ANY ||
         !mep_segment_reaches(&endpoint->fabric->segment, router->setup.world_ranks[source])))
        return NULL;
    return mep_post_receive_fast(endpoint, mep_router_envelope(router, source, tag), data, bytes);
}

#endif
