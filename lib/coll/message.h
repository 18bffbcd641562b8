/* The messages of a collective. Between two ranks they match in order, so the tag is free to say
 * where the data is. Ranks are the job's. */
#ifndef MEP_COLL_MESSAGE_H
#define MEP_COLL_MESSAGE_H

#include "lib/coll/coll.h"
#include "lib/endpoint/post.h"
#include "lib/endpoint/wait.h"

/* Any other tag is that of an empty message, and names a slot of the sender's stage. */
enum { MEP_TAG_ENCLOSED = 0 };

MEP_INLINE mep_envelope_t mep_coll_envelope(const mep_coll_t *coll, int tag)
{
    return (mep_envelope_t){coll->context, coll->endpoint->rank, tag};
}

MEP_INLINE mep_request_t *mep_coll_post_send(mep_coll_t *coll, int to, int tag,
                                             const mep_buffer_t *buffer)
{
    mep_envelope_t envelope = mep_coll_envelope(coll, tag);

    if (!buffer->layout && mep_fast_send(coll->endpoint, to, envelope, buffer->base, buffer->bytes))
        return mep_request_sent();
    return mep_post_send(coll->endpoint, to, envelope, buffer, MEP_SEND_STANDARD);
}

MEP_INLINE mep_request_t *mep_coll_post_receive(mep_coll_t *coll, int from,
                                                const mep_buffer_t *buffer)
{
    mep_envelope_t pattern = {coll->context, from, MEP_ANY};
    mep_request_t *receive =
        buffer->layout ? NULL
                       : mep_fast_receive(coll->endpoint, pattern, buffer->base, buffer->bytes);

    return receive ? receive : mep_post_receive(coll->endpoint, pattern, buffer);
}

/* Waits for a send or receive, and releases it. */
MEP_INLINE void mep_coll_finish(mep_coll_t *coll, mep_request_t *request)
{
    if (request == mep_request_sent())
        return;
    mep_wait(request);
    coll->truncated |= mep_request_state(request) == MEP_REQUEST_TRUNCATED;
    mep_request_release(request);
}

/* The message that a member would send to itself. */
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

/* Messages under way together. Empty ones are left out, on both sides. */
enum { MEP_VOLLEY_SIZE = 64 };

typedef struct {
    int count;
    mep_request_t *requests[MEP_VOLLEY_SIZE];
} mep_volley_t;

static inline void mep_volley_finish(mep_coll_t *coll, mep_volley_t *volley)
{
    for (int i = 0; i < volley->count; i++)
        mep_coll_finish(coll, volley->requests[i]);
    volley->count = 0;
}

MEP_INLINE void mep_volley_send(mep_coll_t *coll, mep_volley_t *volley, int to, mep_buffer_t buffer)
{
    if (volley->count == MEP_VOLLEY_SIZE)
        mep_volley_finish(coll, volley);
    if (buffer.bytes)
        volley->requests[volley->count++] = mep_coll_post_send(coll, to, MEP_TAG_ENCLOSED, &buffer);
}

MEP_INLINE void mep_volley_receive(mep_coll_t *coll, mep_volley_t *volley, int from,
                                   mep_buffer_t buffer)
{
    if (volley->count == MEP_VOLLEY_SIZE)
        mep_volley_finish(coll, volley);
    if (buffer.bytes)
        volley->requests[volley->count++] = mep_coll_post_receive(coll, from, &buffer);
}

#endif
