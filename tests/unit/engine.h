/* For unit tests whose ranks send messages through a whole engine. */
#ifndef TESTS_UNIT_ENGINE_H
#define TESTS_UNIT_ENGINE_H

#include "lib/endpoint/engine.h"
#include "lib/endpoint/post.h"
#include "lib/endpoint/wait.h"
#include "tests/unit/unit.h"

enum { KIB = 1024 };

typedef struct {
    const mep_bootstrap_t *boot;
    mep_engine_t engine;
    bool background;
} unit_rank_t;

/* Without the background thread, a test decides exactly when each rank polls. */
static inline void unit_rank_open(unit_rank_t *rank, const mep_bootstrap_t *boot, int endpoints,
                                  bool background)
{
    rank->boot = boot;
    rank->background = background;
    mep_engine_open(&rank->engine, boot, endpoints);
    CHECK(mep_segment_reaches(&rank->engine.fabric.segment, boot->size - 1));
    if (background)
        mep_background_start(&rank->engine);
}

static inline void unit_rank_close(unit_rank_t *rank)
{
    unit_barrier(rank->boot);
    while (mep_engine_quiesce(&rank->engine).busy)
        continue;
    unit_barrier(rank->boot);
    if (rank->background)
        mep_background_stop(&rank->engine);
    unit_barrier(rank->boot);
    mep_engine_close(&rank->engine);
}

/* A send or receive with memory of its own, of just the right size for AddressSanitizer. */
typedef struct {
    mep_request_t *request;
    unsigned char *data;
} transfer_t;

static inline unsigned char payload_byte(int seed, size_t offset)
{
    return (unsigned char)(((uint32_t)offset + (uint32_t)seed * 7919U) * 2654435761U >> 24);
}

static inline mep_envelope_t envelope_of(int source, int tag)
{
    return (mep_envelope_t){.context = 1, .source = source, .tag = tag};
}

/* The tag is also the seed of the payload. Like MPI's calls, these try the fast path first. */
static inline transfer_t send_start(mep_endpoint_t *endpoint, int target, int tag, size_t bytes,
                                    mep_send_mode_t mode)
{
    transfer_t send = {mep_request_sent(), mep_malloc(bytes)};
    mep_envelope_t envelope = envelope_of(endpoint->rank, tag);

    for (size_t i = 0; i < bytes; i++)
        send.data[i] = payload_byte(tag, i);
    if (mode != MEP_SEND_STANDARD ||
        !mep_post_send_fast(endpoint, target, envelope, send.data, bytes))
        send.request = mep_post_send(endpoint, target, envelope,
                                     &(mep_buffer_t){(char *)send.data, bytes, NULL}, mode);
    if (mode == MEP_SEND_COPIED) {
        free(send.data);
        send.data = NULL;
    }
    return send;
}

static inline transfer_t receive_start(mep_endpoint_t *endpoint, int source, int tag, size_t room)
{
    transfer_t receive = {NULL, mep_malloc(room)};

    receive.request = mep_post_receive_fast(endpoint, envelope_of(source, tag), receive.data, room);
    if (!receive.request)
        receive.request = mep_post_receive(endpoint, envelope_of(source, tag),
                                           &(mep_buffer_t){(char *)receive.data, room, NULL});
    return receive;
}

static inline bool probe(mep_endpoint_t *endpoint, mep_envelope_t pattern, mep_probe_t *found,
                         mep_request_t **claim)
{
    mep_thread_t *self = mep_endpoint_lock(endpoint);
    bool has_found = mep_post_probe_locked(endpoint, pattern, found, claim);

    mep_endpoint_unlock(endpoint, self);
    return has_found;
}

static inline void transfer_finish_as(transfer_t transfer, mep_request_state_t state)
{
    mep_wait(transfer.request);
    CHECK_EQ(mep_request_state(transfer.request), state);
    mep_request_release(transfer.request);
    free(transfer.data);
}

static inline void transfer_finish(transfer_t transfer)
{
    transfer_finish_as(transfer, MEP_REQUEST_DONE);
}

static inline void check_received(transfer_t receive, int source, int tag, size_t bytes)
{
    mep_wait(receive.request);
    CHECK_EQ(receive.request->envelope.source, source);
    CHECK_EQ(receive.request->envelope.tag, tag);
    CHECK_EQ(receive.request->buffer.bytes, bytes);
    for (size_t i = 0; i < bytes; i++)
        CHECK(receive.data[i] == payload_byte(tag, i));
}

static inline void receive_finish(transfer_t receive, int source, int tag, size_t bytes)
{
    check_received(receive, source, tag, bytes);
    transfer_finish(receive);
}

#endif
