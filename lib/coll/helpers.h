/* What every algorithm needs: messages, and scratch memory. Ranks are the job's. Between two ranks,
 * messages match in order, so the tag is free to say where the data is. */
#ifndef MEP_COLL_HELPERS_H
#define MEP_COLL_HELPERS_H

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/coll/coll.h"
#include "lib/endpoint/post.h"
#include "lib/endpoint/wait.h"

/* The data is in the message. Any other tag comes on an empty message, and is the serial number of
 * the first slot in the sender's bounce buffer. */
enum { MEP_TAG_INLINE = 0 };

MEP_INLINE mep_envelope_t mep_coll_envelope(const mep_coll_t *coll, int tag)
{
    return (mep_envelope_t){coll->context, coll->endpoint->rank, tag};
}

MEP_INLINE mep_request_t *mep_coll_post_send(mep_coll_t *coll, int to, int tag,
                                             const mep_buffer_t *buffer)
{
    mep_envelope_t envelope = mep_coll_envelope(coll, tag);

    MEP_ASSERT(to >= 0 && to != coll->endpoint->rank);
    if (!buffer->layout &&
        mep_post_send_fast(coll->endpoint, to, envelope, buffer->base, buffer->bytes))
        return mep_request_sent();
    return mep_post_send(coll->endpoint, to, envelope, buffer, MEP_SEND_STANDARD);
}

MEP_INLINE mep_request_t *mep_coll_post_receive(mep_coll_t *coll, int from,
                                                const mep_buffer_t *buffer)
{
    mep_envelope_t pattern = {coll->context, from, MEP_ANY};
    mep_request_t *receive = buffer->layout ? NULL
                                            : mep_post_receive_fast(coll->endpoint, pattern,
                                                                    buffer->base, buffer->bytes);

    MEP_ASSERT(from >= 0 && from != coll->endpoint->rank);
    return receive ? receive : mep_post_receive(coll->endpoint, pattern, buffer);
}

/* Waits for a send or receive, and releases it. */
MEP_INLINE void mep_coll_wait(mep_coll_t *coll, mep_request_t *request)
{
    if (request == mep_request_sent())
        return;
    mep_wait(request);
    coll->truncated |= mep_request_state(request) == MEP_REQUEST_TRUNCATED;
    mep_request_release(request);
}

/* Stands in for the message that a member would send to itself. */
MEP_INLINE void mep_coll_copy(mep_coll_t *coll, const mep_buffer_t *to, const mep_buffer_t *from)
{
    size_t bytes = MEP_MIN(to->bytes, from->bytes);

    coll->truncated |= bytes < from->bytes;
    if (to->base == from->base && to->layout == from->layout)
        return;
    if (MEP_LIKELY(!to->layout && !from->layout))
        mep_copy(to->base, from->base, bytes);
    else if (bytes)
        mep_buffer_copy(to, from, bytes);
}

/* Requests that are in flight together. Both sides skip empty messages. */
enum { MEP_COLL_BATCH_SIZE = 64 };

typedef struct {
    int count;
    mep_request_t *requests[MEP_COLL_BATCH_SIZE];
} mep_coll_batch_t;

static inline void mep_coll_batch_wait(mep_coll_t *coll, mep_coll_batch_t *batch)
{
    for (int i = 0; i < batch->count; i++)
        mep_coll_wait(coll, batch->requests[i]);
    batch->count = 0;
}

typedef enum { MEP_COLL_SEND, MEP_COLL_RECEIVE } mep_coll_direction_t;

MEP_INLINE void mep_coll_batch_post(mep_coll_t *coll, mep_coll_batch_t *batch,
                                    mep_coll_direction_t direction, int peer, mep_buffer_t buffer)
{
    if (batch->count == MEP_COLL_BATCH_SIZE)
        mep_coll_batch_wait(coll, batch);
    if (buffer.bytes)
        batch->requests[batch->count++] =
            direction == MEP_COLL_SEND ? mep_coll_post_send(coll, peer, MEP_TAG_INLINE, &buffer)
                                       : mep_coll_post_receive(coll, peer, &buffer);
}

/* Memory for the duration of a call, on the stack if it is small. */
typedef struct {
    void *allocated;
    _Alignas(16) char on_stack[2048];
} mep_scratch_t;

MEP_INLINE void *mep_scratch_alloc(mep_scratch_t *scratch, size_t bytes)
{
    scratch->allocated = bytes > sizeof scratch->on_stack ? mep_malloc(bytes) : NULL;
    return scratch->allocated ? scratch->allocated : scratch->on_stack;
}

MEP_INLINE void mep_scratch_free(mep_scratch_t *scratch)
{
    if (scratch->allocated)
        free(scratch->allocated);
}

#endif
