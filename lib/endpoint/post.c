#include "lib/endpoint/post.h"

#include "lib/base/memory.h"
#include "lib/endpoint/engine.h"
#include "lib/endpoint/inbound.h"
#include "lib/endpoint/outbound.h"
#include "lib/endpoint/remote.h"

static mep_request_t *send_to_peer(mep_endpoint_t *endpoint, mep_peer_t *peer,
                                   mep_envelope_t envelope, const mep_buffer_t *buffer,
                                   mep_send_mode_t mode, mep_send_number_t number)
{
    bool rendezvous = mode == MEP_SEND_SYNCHRONOUS || buffer->bytes > peer->eager_limit;

    peer->sent++;
    if (!rendezvous && mep_outbound_try_eager(endpoint, peer, envelope, buffer, number))
        return peer->path == MEP_PATH_NET ? mep_remote_pace(endpoint, peer) : mep_request_sent();

    mep_request_t *send = mep_request_new(endpoint, envelope, *buffer, MEP_REQUEST_QUEUED);
    if (mode == MEP_SEND_COPIED)
        send->flags |= MEP_REQUEST_MAY_MOVE;
    mep_outbound_start(endpoint, peer, send, rendezvous, number);
    return send;
}

/* Lets an incomplete send go on from a copy of its data. */
static void take_copy(mep_request_t *send)
{
    mep_buffer_t copy = {mep_malloc(send->buffer.bytes), send->buffer.bytes, NULL};

    mep_buffer_read(&send->buffer, 0, copy.base, copy.bytes);
    mep_layout_release(send->buffer.layout);
    send->buffer = copy;
    send->flags = MEP_REQUEST_OWNS_DATA;
}

mep_request_t *mep_post_send_locked(mep_endpoint_t *endpoint, int rank, mep_envelope_t envelope,
                                    const mep_buffer_t *buffer, mep_send_mode_t mode,
                                    mep_send_number_t number)
{
    mep_request_t *send;

    mep_endpoint_count_post(endpoint);
    if (rank == endpoint->rank) {
        endpoint->self_sent++;
        send =
            mep_inbound_from_self(endpoint, envelope, buffer, mode == MEP_SEND_SYNCHRONOUS, number);
    } else {
        send = send_to_peer(endpoint, mep_endpoint_peer(endpoint, rank), envelope, buffer, mode,
                            number);
    }
    if (mode == MEP_SEND_COPIED && !mep_request_is_complete(send))
        take_copy(send);
    return send;
}

mep_request_t *mep_post_send(mep_endpoint_t *endpoint, int rank, mep_envelope_t envelope,
                             const mep_buffer_t *buffer, mep_send_mode_t mode)
{
    mep_thread_t *self = mep_endpoint_lock(endpoint);
    mep_request_t *send = mep_post_send_locked(endpoint, rank, envelope, buffer, mode, 0);

    mep_endpoint_unlock(endpoint, self);
    return send;
}

/* For a lent message. Once it `matches` a receive, it can no longer be cancelled. */
static bool is_cancelled(mep_message_t *message, bool matches)
{
    uint8_t loan = MEP_LENT;

    return !atomic_compare_exchange_strong(&message->loan, &loan,
                                           matches ? MEP_LENT_MATCHED : MEP_LENT);
}

/* The oldest unexpected message that fits, or NULL. With `take` it leaves the queue. */
MEP_INLINE mep_message_t *search(mep_endpoint_t *endpoint, mep_envelope_t pattern, bool take)
{
    if (mep_unexpected_is_empty(&endpoint->unexpected))
        return NULL;
    for (mep_message_t *message; (message = mep_unexpected_find(&endpoint->unexpected, pattern));) {
        bool cancelled =
            MEP_UNLIKELY(MEP_LOAD_RELAXED(&message->loan)) && is_cancelled(message, take);

        if (take || cancelled)
            mep_unexpected_remove(&endpoint->unexpected, message);
        if (!cancelled)
            return message;
        mep_message_free(&endpoint->messages, message);
    }
    return NULL;
}

/* False if it has no message, and is left in state `otherwise`. */
MEP_INLINE bool receive_and_unlock(mep_endpoint_t *endpoint, mep_request_t *receive,
                                   mep_thread_t *self, mep_request_state_t otherwise)
{
    mep_message_t *message = search(endpoint, receive->envelope, true);

    mep_endpoint_count_post(endpoint);
    if (message && MEP_UNLIKELY(message->peer->endpoint != endpoint)) {
        mep_endpoint_unlock(endpoint, self);
        endpoint = message->peer->endpoint;
        mep_endpoint_lock(endpoint);
    }
    MEP_RELEASE(&receive->endpoint, endpoint);
    if (MEP_UNLIKELY(receive->flags & MEP_REQUEST_DETACHED))
        mep_list_insert_before(&endpoint->detached, &receive->detached);
    if (message) {
        mep_inbound_consume(endpoint, message, receive);
    } else {
        mep_request_set_state(receive, otherwise);
        if (otherwise == MEP_REQUEST_POSTED)
            mep_posted_add(&endpoint->posted, receive);
    }
    mep_endpoint_unlock(endpoint, self);
    return message != NULL;
}

void mep_post_receive_and_unlock(mep_endpoint_t *endpoint, mep_request_t *receive,
                                 mep_thread_t *self)
{
    receive_and_unlock(endpoint, receive, self, MEP_REQUEST_POSTED);
}

bool mep_post_take_leftover_and_unlock(mep_endpoint_t *endpoint, mep_request_t *receive,
                                       mep_thread_t *self)
{
    return receive_and_unlock(endpoint, receive, self, MEP_REQUEST_IN_HOST);
}

mep_request_t *mep_post_receive(mep_endpoint_t *endpoint, mep_envelope_t pattern,
                                const mep_buffer_t *buffer)
{
    mep_request_t *receive = mep_request_new(endpoint, pattern, *buffer, MEP_REQUEST_MOVING);

    mep_post_receive_and_unlock(endpoint, receive, mep_endpoint_lock(endpoint));
    return receive;
}

bool mep_post_probe_locked(mep_endpoint_t *endpoint, mep_envelope_t pattern, mep_probe_t *found,
                           mep_request_t **claim)
{
    mep_message_t *message = search(endpoint, pattern, claim != NULL);

    MEP_ASSERT_LOCKED(endpoint);
    if (message)
        *found = (mep_probe_t){message->envelope, message->bytes};
    if (message && claim) {
        *claim = mep_request_new(message->peer->endpoint, message->envelope, (mep_buffer_t){0},
                                 MEP_REQUEST_CLAIMED);
        (*claim)->message = message;
    }
    return message != NULL;
}

void mep_post_claimed(mep_request_t *claim, const mep_buffer_t *buffer)
{
    mep_endpoint_t *endpoint = claim->endpoint;
    mep_thread_t *self = mep_endpoint_lock(endpoint);

    MEP_ASSERT(mep_request_state(claim) == MEP_REQUEST_CLAIMED);
    mep_request_init(claim, endpoint, claim->envelope, *buffer, MEP_REQUEST_RECEIVING);
    mep_inbound_consume(endpoint, claim->message, claim);
    mep_endpoint_unlock(endpoint, self);
}

static void cancel_rts(mep_endpoint_t *endpoint, mep_request_t *send)
{
    uint64_t send_id = mep_request_index(send);

    if (send->peer->path != MEP_PATH_SELF)
        mep_outbound_control(endpoint, send->peer, MEP_FRAME_CANCEL,
                             (mep_control_t){.send_id = send_id});
    else if (mep_inbound_cancel_rts(endpoint, send->peer, send_id))
        mep_request_complete(send, MEP_REQUEST_CANCELLED);
}

void mep_post_cancel(mep_request_t *request)
{
    if (mep_request_is_complete(request))
        return;

    mep_endpoint_t *endpoint = mep_endpoint_lock_for(request);
    mep_request_state_t state = mep_request_state(request);

    if (state == MEP_REQUEST_POSTED) {
        mep_posted_remove(&endpoint->posted, request);
        mep_request_complete(request, MEP_REQUEST_CANCELLED);
    } else if ((state == MEP_REQUEST_QUEUED || state == MEP_REQUEST_AWAITING_CTS) &&
               request->frame_kind == MEP_FRAME_RTS) {
        cancel_rts(endpoint, request);
    } else if (state == MEP_REQUEST_QUEUED) {
        request->flags |= MEP_REQUEST_STAYS_EAGER;
    } else if (state == MEP_REQUEST_IN_HOST) {
        mep_request_set_state(request, MEP_REQUEST_LEAVING_HOST);
    }
    mep_endpoint_unlock(endpoint, mep_thread_self());
    if (state == MEP_REQUEST_IN_HOST)
        endpoint->engine->cancel_proxy(request);
    mep_inbox_wake(endpoint->shm.inbox);
}

void mep_post_detach(mep_request_t *request)
{
    if (mep_request_is_complete(request)) {
        mep_request_release(request);
        return;
    }

    mep_endpoint_t *endpoint = mep_endpoint_lock_for(request);
    if (mep_request_is_complete(request))
        mep_request_release(request);
    else
        mep_endpoint_detach(endpoint, request);
    mep_endpoint_unlock(endpoint, mep_thread_self());
}

bool mep_post_has_detached(mep_endpoint_t *endpoint, uint64_t first_context, uint64_t contexts)
{
    mep_thread_t *self = mep_thread_self();
    const mep_list_t *list = &endpoint->detached;
    bool found = false;

    mep_lock_enter(&endpoint->lock, self);
    for (const mep_list_t *link = list->next; !found && link != list; link = link->next)
        found = MEP_CONTAINER_OF(link, mep_request_t, detached)->envelope.context - first_context <
                contexts;
    mep_lock_leave(&endpoint->lock, self);
    return found;
}
