/* A rank's endpoints, which are opened on first use, and its background thread. */
#ifndef MEP_ENDPOINT_ENGINE_H
#define MEP_ENDPOINT_ENGINE_H

#include "lib/endpoint/endpoint.h"

/* The memory of a rank's unexpected messages, which flow_control.h bounds. */
typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic int64_t bytes;
    _Atomic int64_t peak; /* since the last malloc_trim() */
    size_t budget, limit;
} mep_footprint_t;

typedef struct mep_engine {
    mep_fabric_t fabric;
    int endpoint_count;
    _Atomic(mep_endpoint_t *) *endpoints;

    /* Makes progress in the MPI library; false if another thread is at it. Only the program's
     * threads call it. May be NULL. */
    bool (*progress_host)(void);

    /* Set when the program passes work to the MPI library. The background thread renews it from
     * `host_has_work`, which may be NULL. */
    atomic_bool host_is_busy;
    bool (*host_has_work)(void);
    bool host_polls_us; /* its progress calls mep_wait_in_host() */

    /* For requests that the MPI library performs. The first is as `progress_host`, and completes
     * those that have ended. The second passes a cancel on. Only the program's threads call them,
     * holding no lock. */
    atomic_bool has_proxies;
    bool (*poll_proxies)(void);
    void (*cancel_proxy)(const mep_request_t *request);

    /* Called now and then by a waiter that sees no progress. It and `request` may be NULL. */
    void (*note_idle)(mep_endpoint_t *endpoint, const mep_request_t *request, uint64_t idle_since);

    /* Called before each poll that follows an idle one; `again` if that did too. It and `request`
     * may be NULL. */
    void (*note_poll)(const mep_request_t *request, bool again);

    /* Whether a thread is blocked in the MPI library, or has tested there since the last call. Only
     * the background thread calls it. May be NULL. */
    bool (*waits_in_host)(void);

    /* The background thread calls this after each sleep; true shortens the next. May be NULL. */
    bool (*tick)(void *argument);
    void *tick_argument;

    bool biased_locks;
    pthread_mutex_t opening;
    pthread_t background;
    mep_doorbell_t *doorbell; /* where it sleeps */
    atomic_bool stopping;
    atomic_bool sleeps_briefly; /* the background thread needs no doorbell to poll soon */
    _Alignas(MEP_CACHE_PAIR) _Atomic unsigned background_moves; /* its polls that moved anything */
    mep_footprint_t footprint;
} mep_engine_t;

/* Collective, with the same count on all ranks, which it may lower. Set `fabric.net` and
 * the callbacks after this. */
void mep_engine_open(mep_engine_t *engine, const mep_bootstrap_t *boot, int endpoint_count);

/* The job is quiescent when both of these add up to 0 over its ranks. */
typedef struct {
    int64_t busy;             /* nonzero if another rank may be waiting for work under way here */
    int64_t frames_in_flight; /* sent over the network, less those received */
} mep_outstanding_t;

/* Polls an endpoint once, reads on behind held messages, and wakes the peers that block it. */
mep_outstanding_t mep_engine_flush(mep_endpoint_t *endpoint);

/* Polls every endpoint once, and tells what is left. */
mep_outstanding_t mep_engine_quiesce(mep_engine_t *engine);

/* The background thread must be stopped, and the job quiescent. */
void mep_engine_close(mep_engine_t *engine);

mep_endpoint_t *mep_engine_open_endpoint(mep_engine_t *engine, int index);

/* NULL if unopened. Pairs with the release in mep_engine_open_endpoint(). */
MEP_INLINE mep_endpoint_t *mep_engine_peek_endpoint(mep_engine_t *engine, int index)
{
    MEP_ASSERT(index >= 0 && index < engine->fabric.segment.endpoints);
    return MEP_ACQUIRE(&engine->endpoints[index]);
}

MEP_INLINE mep_endpoint_t *mep_engine_endpoint(mep_engine_t *engine, int index)
{
    mep_endpoint_t *endpoint = mep_engine_peek_endpoint(engine, index);

    return MEP_LIKELY(endpoint) ? endpoint : mep_engine_open_endpoint(engine, index);
}

void mep_background_start(mep_engine_t *engine);
void mep_background_stop(mep_engine_t *engine);

#endif
