/* Starts sends, receives and probes on an endpoint. These never block, and take the lock unless
 * their names say otherwise.
 *
 * The caller polls the endpoint until mep_request_is_complete(), and then releases the request.
 *
 * The _fast forms are inlined into the MPI calls. They handle contiguous data on an endpoint biased
 * to the caller, and otherwise fail without effect.
 */
#ifndef MEP_ENDPOINT_POST_H
#define MEP_ENDPOINT_POST_H

#include "lib/endpoint/endpoint.h"

typedef enum {
    MEP_SEND_STANDARD,
    MEP_SEND_SYNCHRONOUS,
    MEP_SEND_COPIED /* what cannot leave yet is copied, so the buffer is free at once */
} mep_send_mode_t;

/* `rank` is the receiver's in the job. May return mep_request_sent(). */
mep_request_t *mep_post_send(mep_endpoint_t *endpoint, int rank, mep_envelope_t envelope,
                             const mep_buffer_t *buffer, mep_send_mode_t mode);

mep_request_t *mep_post_send_locked(mep_endpoint_t *endpoint, int rank, mep_envelope_t envelope,
                                    const mep_buffer_t *buffer, mep_send_mode_t mode,
                                    mep_send_number_t number);

mep_request_t *mep_post_receive(mep_endpoint_t *endpoint, mep_envelope_t pattern,
                                const mep_buffer_t *buffer);

/* For a receive in state MEP_REQUEST_MOVING. If its message has been moved here, it goes on at the
 * endpoint where that arrived. */
void mep_post_receive_and_unlock(mep_endpoint_t *endpoint, mep_request_t *receive,
                                 mep_thread_t *self);

/* The same if its message is here. If not it returns false, and the receive is MEP_REQUEST_IN_HOST,
 * where the caller must put it. */
bool mep_post_take_leftover_and_unlock(mep_endpoint_t *endpoint, mep_request_t *receive,
                                       mep_thread_t *self);

typedef struct {
    mep_envelope_t envelope;
    size_t bytes;
} mep_probe_t;

/* Searches the unexpected queue, without polling. With `claim` it is a matched probe: the message
 * is moved into a request for mep_post_claimed(). */
bool mep_post_probe_locked(mep_endpoint_t *endpoint, mep_envelope_t pattern, mep_probe_t *found,
                           mep_request_t **claim);
void mep_post_claimed(mep_request_t *claim, const mep_buffer_t *buffer);

/* The request then completes by itself: as cancelled, unless it was matched first. Its waiter may
 * free it before this returns. */
void mep_post_cancel(mep_request_t *request);

/* Gives up a request, complete or not. Its operation goes on. */
void mep_post_detach(mep_request_t *request);

/* Whether such an operation is still under way in one of these contexts. */
bool mep_post_has_detached(mep_endpoint_t *endpoint, uint64_t first_context, uint64_t contexts);

MEP_INLINE bool mep_post_deliver_to_self(mep_endpoint_t *endpoint, mep_envelope_t envelope,
                                         const void *data, size_t bytes)
{
    MEP_ASSERT_LOCKED(endpoint);
    if (MEP_LOAD_RELAXED(&endpoint->shm.inbox->asleep) ||
        !mep_posted_try_deliver(&endpoint->posted, envelope, data, bytes))
        return false;
    endpoint->self_sent++;
    mep_endpoint_count_post(endpoint);
    return true;
}

MEP_INLINE bool mep_post_write_to_ring(mep_endpoint_t *endpoint, int rank, mep_envelope_t envelope,
                                       const void *data, size_t bytes, mep_send_number_t number)
{
    mep_peer_t *peer = endpoint->peers[rank];
    size_t start = number ? sizeof number : 0, payload = start + bytes;

    MEP_ASSERT_LOCKED(endpoint);
    MEP_ASSERT(rank >= 0 && rank < endpoint->fabric->size);
    if (MEP_UNLIKELY(!peer || payload >= peer->fast_limit ||
                     mep_ring_span(payload) > peer->shm.out.room))
        return false;

    mep_frame_t *frame = mep_ring_next_frame(&peer->shm.out);
    peer->sent++;
    mep_endpoint_count_post(endpoint);
    if (number)
        memcpy(frame->payload, &number, sizeof number);
    mep_copy(frame->payload + start, data, bytes);
    frame->kind_and_bytes =
        mep_frame_kind_and_bytes(number ? MEP_FRAME_NUMBERED : MEP_FRAME_EAGER, payload);
    frame->envelope = envelope;
    mep_shm_commit(&peer->shm, frame, payload);
    return true;
}

/* True if the send is complete. */
MEP_INLINE bool mep_post_send_fast(mep_endpoint_t *endpoint, int rank, mep_envelope_t envelope,
                                   const void *data, size_t bytes)
{
    mep_thread_t *self = mep_thread_current;

    if (MEP_UNLIKELY(!mep_lock_try_biased(&endpoint->lock, self)))
        return false;

    bool sent = rank == endpoint->rank
                    ? mep_post_deliver_to_self(endpoint, envelope, data, bytes)
                    : mep_post_write_to_ring(endpoint, rank, envelope, data, bytes, 0);
    mep_lock_leave_biased(self);
    return sent;
}

MEP_INLINE mep_request_t *mep_post_receive_fast(mep_endpoint_t *endpoint, mep_envelope_t pattern,
                                                void *data, size_t bytes)
{
    mep_thread_t *self = mep_thread_current;
    mep_request_t *receive = NULL;

    if (MEP_UNLIKELY(!mep_lock_try_biased(&endpoint->lock, self)))
        return NULL;
    if (MEP_LIKELY(self->request_cache && mep_unexpected_is_empty(&endpoint->unexpected))) {
        receive = mep_request_take_cached(self);
        mep_request_init(receive, endpoint, pattern, (mep_buffer_t){data, bytes, NULL},
                         MEP_REQUEST_POSTED);
        mep_posted_add(&endpoint->posted, receive);
        mep_endpoint_count_post(endpoint);
    }
    mep_lock_leave_biased(self);
    return receive;
}

#endif
