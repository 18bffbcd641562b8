#include "lib/endpoint/engine.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/endpoint/flow_control.h"
#include "lib/endpoint/poll.h"
#include "lib/endpoint/progress.h"

enum { UNEXPECTED_BUDGET = 8 << 20, UNEXPECTED_LIMIT = 256 << 20 };

void mep_engine_open(mep_engine_t *engine, const mep_bootstrap_t *boot, int endpoint_count)
{
    *engine = (mep_engine_t){
        .fabric = {.rank = boot->rank, .size = boot->size},
        .footprint = {.budget = UNEXPECTED_BUDGET, .limit = UNEXPECTED_LIMIT},
        .endpoints = mep_calloc_isolated((size_t)endpoint_count * sizeof *engine->endpoints),
        .biased_locks = mep_lock_enable_bias()};
    pthread_mutex_init(&engine->opening, NULL);
    mep_requests_init();
    mep_segment_open(&engine->fabric.segment, boot, endpoint_count);
    engine->endpoint_count = engine->fabric.segment.endpoints;
    engine->doorbell = mep_segment_doorbell(&engine->fabric.segment, boot->rank);
}

mep_endpoint_t *mep_engine_open_endpoint(mep_engine_t *engine, int index)
{
    pthread_mutex_lock(&engine->opening);
    mep_endpoint_t *endpoint = MEP_LOAD_RELAXED(&engine->endpoints[index]);
    if (!endpoint) {
        endpoint = mep_endpoint_new(&engine->fabric, index);
        endpoint->engine = engine;
        MEP_RELEASE(&engine->endpoints[index], endpoint);
    }
    pthread_mutex_unlock(&engine->opening);
    return endpoint;
}

mep_outstanding_t mep_engine_flush(mep_endpoint_t *endpoint)
{
    mep_thread_t *self = mep_thread_self();
    mep_outstanding_t outstanding;

    mep_lock_enter(&endpoint->lock, self);
    mep_flow_unblock(endpoint, NULL);
    outstanding.busy = mep_poll(endpoint) || !mep_poll_is_quiescent(endpoint);
    outstanding.frames_in_flight = endpoint->net_frames_in_flight;
    outstanding.busy += mep_poll_get_unstuck(endpoint, mep_clock_now(), 0);
    mep_lock_leave(&endpoint->lock, self);
    outstanding.busy += mep_progress(endpoint);
    return outstanding;
}

mep_outstanding_t mep_engine_quiesce(mep_engine_t *engine)
{
    mep_outstanding_t total = {0};

    for (int index = 0; index < engine->endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(engine, index);
        mep_outstanding_t own = endpoint ? mep_engine_flush(endpoint) : (mep_outstanding_t){0};

        total.busy += own.busy;
        total.frames_in_flight += own.frames_in_flight;
    }
    return total;
}

void mep_engine_close(mep_engine_t *engine)
{
    for (int index = 0; index < engine->endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(engine, index);

        if (endpoint)
            mep_endpoint_free(endpoint);
    }
    free(engine->endpoints);
    mep_segment_close(&engine->fabric.segment);
    pthread_mutex_destroy(&engine->opening);
}
