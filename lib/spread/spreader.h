/* What the routers of a rank have in common. */
#ifndef MEP_SPREAD_SPREADER_H
#define MEP_SPREAD_SPREADER_H

#include "lib/endpoint/engine.h"
#include "lib/endpoint/post.h"
#include "lib/spread/number.h"
#include "lib/spread/rule.h"

enum { MEP_FREED_CONTEXTS_KEPT = 1024 };

/* Of the rounds in policy.h. */
typedef struct {
    uint64_t next_round, rest;
    unsigned rounds;  /* since the last rest */
    uint64_t cost;    /* of those */
    uint64_t changes; /* at the last round */
} mep_pace_t;

/* The way into the MPI library, for mixed communicators. Only the program's threads take it. */
struct mep_router;
typedef struct {
    mep_request_t *(*send)(struct mep_router *router, int dest, int tag, const mep_buffer_t *buffer,
                           mep_send_mode_t mode);
    /* With `holds`, it must end with mep_tally_release(). */
    void (*post)(struct mep_router *router, mep_request_t *receive, bool holds);
} mep_host_path_t;

typedef struct {
    mep_engine_t *engine;
    mep_host_path_t host;
    _Atomic unsigned hosted_count; /* of `hosted` */
    unsigned churn;                /* see churn.h */
    mep_number_source_t numbers;

    _Alignas(MEP_CACHE_PAIR) pthread_mutex_t registry_mutex; /* see registry.h */
    mep_index_t registry;
    uint64_t freed[MEP_FREED_CONTEXTS_KEPT];
    size_t freed_count;
    mep_list_t hosted;            /* the tallies of the routers that have the host rule */
    _Atomic uint64_t collectives; /* while there were any */

    pthread_mutex_t board_mutex; /* held while this rank's board has a notice */
    _Atomic uint64_t changes, churn_throws, churned_context;

    pthread_mutex_t tick_mutex; /* held while the background thread may change a rule */
    bool is_stopped;
    uint32_t board_events; /* that it has seen */
    mep_pace_t pace;
} mep_spreader_t;

/* Call this before the engine's background thread starts. */
void mep_spreader_open(mep_spreader_t *spreader, mep_engine_t *engine, unsigned churn);

/* The background thread then changes no rule, but still answers the other ranks. All ranks must
 * have called this before any stops that thread. */
void mep_spreader_stop(mep_spreader_t *spreader);

/* Call this when a communicator is gone, whether or not it had a router. */
void mep_spreader_forget(mep_spreader_t *spreader, uint64_t context);

#endif
