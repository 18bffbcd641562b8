#include "lib/endpoint/post.h"

#include "lib/base/memory.h"
#include "lib/endpoint/inbound.h"
#include "lib/endpoint/outbound.h"
#include "lib/endpoint/remote.h"

static mep_request_t *send_to_peer(mep_endpoint_t *endpoint, mep_peer_t *peer,
                                   mep_envelope_t envelope, const mep_buffer_t *buffer,
                                   bool synchronous)
{
    bool rendezvous = synchronous || buffer->bytes > peer->eager_limit;

    peer->sent++;
    if (!rendezvous && mep_outbound_try_eager(endpoint, peer, envelope, buffer))
        return peer->path == MEP_PATH_NET ? mep_remote_pace(endpoint, peer) : mep_request_sent();

    mep_request_t *send = mep_request_new(endpoint, envelope, *buffer, MEP_REQUEST_QUEUED);
    mep_outbound_start(endpoint, peer, send, rendezvous);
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

mep_request_t *mep_post_send(mep_endpoint_t *endpoint, int rank, mep_envelope_t envelope,
                             const mep_buffer_t *buffer, mep_send_mode_t mode)
{
    bool synchronous = mode == MEP_SEND_SYNCHRONOUS;
    mep_thread_t *self = mep_endpoint_lock(endpoint);
    mep_request_t *send;

    if (rank == endpoint->rank) {
        endpoint->self_sent++;
        send = mep_inbound_from_self(endpoint, envelope, buffer, synchronous);
    } else {
        send = send_to_peer(endpoint, mep_endpoint_peer(endpoint, rank), envelope, buffer,
                            synchronous);
    }
    if (mode == MEP_SEND_COPIED && !mep_request_is_complete(send))
        take_copy(send);
    mep_endpoint_unlock(endpoint, self);
    return send;
}

mep_request_t *mep_post_receive(mep_endpoint_t *endpoint, mep_envelope_t pattern,
                                const mep_buffer_t *buffer)
{
    mep_request_t *receive = mep_request_new(endpoint, pattern, *buffer, MEP_REQUEST_POSTED);
    mep_thread_t *self = mep_endpoint_lock(endpoint);
    mep_message_t *message = mep_unexpected_find(&endpoint->unexpected, pattern);

    if (message) {
        mep_unexpected_remove(&endpoint->unexpected, message);
        mep_inbound_consume(endpoint, message, receive);
    } else {
        mep_posted_add(&endpoint->posted, receive);
    }
    mep_endpoint_unlock(endpoint, self);
    return receive;
}

bool mep_post_probe(mep_endpoint_t *endpoint, mep_envelope_t pattern, mep_probe_t *found,
                    mep_request_t **claim)
{
    mep_thread_t *self = mep_endpoint_lock(endpoint);
    mep_message_t *message = mep_unexpected_find(&endpoint->unexpected, pattern);

    if (message)
        *found = (mep_probe_t){message->envelope, message->bytes};
    if (message && claim) {
        mep_unexpected_remove(&endpoint->unexpected, message);
        *claim =
            mep_request_new(endpoint, message->envelope, (mep_buffer_t){0}, MEP_REQUEST_CLAIMED);
        (*claim)->message = message;
    }
    mep_endpoint_unlock(endpoint, self);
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
        mep_outbound_control(endpoint, send->peer, MEP_FRAME_CANCEL, (mep_control_t){0, send_id});
    else if (mep_inbound_cancel_rts(endpoint, send->peer, send_id))
        mep_request_complete(send, MEP_REQUEST_CANCELLED);
}

uint64_t mep_post_cancel(mep_request_t *request)
{
    if (mep_request_is_complete(request))
        return request->envelope.context;

    mep_endpoint_t *endpoint = request->endpoint;
    mep_thread_t *self = mep_endpoint_lock(endpoint);
    mep_request_state_t state = mep_request_state(request);
    uint64_t context = request->envelope.context;

    if (state == MEP_REQUEST_POSTED) {
        mep_posted_remove(&endpoint->posted, request);
        mep_request_complete(request, MEP_REQUEST_CANCELLED);
    } else if ((state == MEP_REQUEST_QUEUED || state == MEP_REQUEST_AWAITING_CTS) &&
               request->frame_kind == MEP_FRAME_RTS) {
        cancel_rts(endpoint, request);
    } else if (state == MEP_REQUEST_QUEUED) {
        request->flags |= MEP_REQUEST_STAYS_EAGER;
    }
    mep_endpoint_unlock(endpoint, self);
    mep_inbox_wake(endpoint->shm.inbox);
    return context;
}

void mep_post_detach(mep_request_t *request)
{
    if (mep_request_is_complete(request)) {
        mep_request_release(request);
        return;
    }

    mep_endpoint_t *endpoint = request->endpoint;
    mep_thread_t *self = mep_endpoint_lock(endpoint);
    if (mep_request_is_complete(request))
        mep_request_release(request);
    else
        mep_endpoint_detach(endpoint, request);
    mep_endpoint_unlock(endpoint, self);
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
