#include "lib/endpoint/inbound.h"

#include "lib/base/log.h"
#include "lib/endpoint/flow_control.h"
#include "lib/endpoint/offer.h"
#include "lib/endpoint/outbound.h"
#include "lib/endpoint/remote.h"
#include "lib/endpoint/single_copy.h"

enum { LONG_COPY = 8 << 10 };

static void begin_receive(mep_request_t *receive, mep_envelope_t envelope, size_t bytes)
{
    receive->envelope = envelope;
    receive->message_bytes = bytes;
    receive->total = MEP_MIN(bytes, receive->buffer.bytes);
    receive->moved = 0;
    mep_request_set_state(receive, MEP_REQUEST_RECEIVING);
}

/* Stores the next part of the message, less what lies beyond the buffer. */
static void store(mep_request_t *receive, const void *data, size_t bytes)
{
    size_t kept = MEP_MIN(bytes, receive->total - receive->moved);

    if (MEP_UNLIKELY(mep_copy_is_huge(receive->total)) && !receive->buffer.layout)
        mep_copy_nontemporal(receive->buffer.base + receive->moved, data, kept);
    else
        mep_buffer_write(&receive->buffer, receive->moved, data, kept);
    receive->moved += kept;
}

void mep_inbound_end_receive(mep_request_t *receive)
{
    MEP_ASSERT(mep_request_state(receive) == MEP_REQUEST_RECEIVING);
    receive->buffer.bytes = receive->total;
    mep_request_complete(receive, receive->message_bytes > receive->total ? MEP_REQUEST_TRUNCATED
                                                                          : MEP_REQUEST_DONE);
}

static mep_message_t *keep(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_message_t *message,
                           mep_envelope_t envelope, const mep_control_t *about)
{
    message->envelope = envelope;
    message->bytes = about->bytes;
    message->send_id = about->send_id;
    message->number = about->number;
    message->peer = peer;
    mep_unexpected_add(&endpoint->unexpected, message);
    mep_flow_charge(endpoint, message);
    return message;
}

static mep_message_t *keep_eager(mep_endpoint_t *endpoint, mep_peer_t *peer,
                                 mep_envelope_t envelope, const mep_control_t *about)
{
    return keep(endpoint, peer, mep_message_new(&endpoint->messages, about->bytes, false), envelope,
                about);
}

/* `data` is NULL unless it came with the RTS. */
static void keep_rts(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_envelope_t envelope,
                     const mep_control_t *rts, const void *data)
{
    size_t room = sizeof(mep_rts_payload_t) + (data ? rts->bytes : 0);
    mep_message_t *message = mep_message_new(&endpoint->messages, room, true);
    mep_rts_payload_t *payload = mep_message_rts(message);

    payload->address = rts->address;
    payload->has_data = data;
    if (data)
        mep_copy(payload->data, data, rts->bytes);
    keep(endpoint, peer, message, envelope, rts);
}

MEP_INLINE void discard(mep_endpoint_t *endpoint, mep_message_t *message)
{
    mep_flow_refund(endpoint, message);
    mep_message_free(&endpoint->messages, message);
}

void mep_inbound_send_cts(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *receive,
                          uint64_t send_id)
{
    MEP_ASSERT(mep_request_state(receive) == MEP_REQUEST_RECEIVING);
    mep_outbound_control(endpoint, peer, MEP_FRAME_CTS,
                         (mep_control_t){.bytes = receive->total,
                                         .send_id = send_id,
                                         .address = mep_single_copy_target(peer, receive)});
    if (receive->total)
        mep_queue_push(&peer->rndv_receives, receive);
    else
        mep_inbound_end_receive(receive);
}

/* Both sides are matched and in no queue, so a long copy need not keep other threads out. */
static void copy_within_rank(mep_endpoint_t *endpoint, mep_request_t *receive,
                             const mep_buffer_t *from)
{
    bool is_long = receive->total >= LONG_COPY;

    if (is_long)
        mep_endpoint_unlock(endpoint, mep_thread_self());
    mep_buffer_copy(&receive->buffer, from, receive->total);
    if (is_long)
        mep_endpoint_lock(endpoint);
}

static void answer_rts(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *receive,
                       uint64_t send_id, uint64_t address, const void *data)
{
    if (data) {
        mep_outbound_control(endpoint, peer, MEP_FRAME_CTS, (mep_control_t){.send_id = send_id});
        store(receive, data, receive->message_bytes);
        mep_inbound_end_receive(receive);
        return;
    }
    receive->send_id = send_id;
    receive->address = address;
    if (peer->path == MEP_PATH_SELF) {
        mep_request_t *send = mep_request_at(send_id);

        copy_within_rank(endpoint, receive, &send->buffer);
        mep_request_complete(send, MEP_REQUEST_DONE);
        mep_inbound_end_receive(receive);
        mep_inbox_wake(endpoint->shm.inbox);
        return;
    }
    if (peer->path == MEP_PATH_NET && address) {
        mep_offer_take(peer, receive, address);
        mep_outbound_control(endpoint, peer, MEP_FRAME_CTS, (mep_control_t){.send_id = send_id});
    } else if (peer->path != MEP_PATH_NET ||
               !mep_remote_try_cts_direct(endpoint, peer, receive, send_id)) {
        mep_inbound_send_cts(endpoint, peer, receive, send_id);
    }
}

void mep_inbound_consume(mep_endpoint_t *endpoint, mep_message_t *message, mep_request_t *receive)
{
    mep_peer_t *peer = message->peer;

    MEP_ASSERT_LOCKED(endpoint);
    MEP_ASSERT(peer->endpoint == endpoint && receive->endpoint == endpoint);
    begin_receive(receive, message->envelope, message->bytes);
    if (message->rendezvous) {
        mep_rts_payload_t *rts = mep_message_rts(message);

        if (MEP_LOAD_RELAXED(&message->loan))
            mep_list_remove(&rts->loan_link);
        answer_rts(endpoint, peer, receive, message->send_id, rts->address,
                   rts->has_data ? rts->data : NULL);
    } else if (message == peer->arriving_message) {
        store(receive, message->payload, peer->arrived);
        peer->arriving_message = NULL;
        peer->arriving_receive = receive;
    } else {
        store(receive, message->payload, message->bytes);
        mep_inbound_end_receive(receive);
    }
    discard(endpoint, message);
}

/* The posted receive for a message, already begun, or NULL. */
static mep_request_t *match(mep_endpoint_t *endpoint, mep_envelope_t envelope, size_t bytes)
{
    mep_request_t *receive = mep_posted_take(&endpoint->posted, envelope);

    if (receive)
        begin_receive(receive, envelope, bytes);
    return receive;
}

static void on_eager(mep_endpoint_t *endpoint, mep_peer_t *peer, const mep_frame_t *frame)
{
    mep_control_t about = {.bytes = mep_frame_bytes(frame)};
    const char *data = frame->payload;

    if (mep_frame_kind(frame) == MEP_FRAME_NUMBERED) {
        memcpy(&about.number, data, sizeof about.number);
        data += sizeof about.number;
        about.bytes -= sizeof about.number;
    }

    mep_request_t *receive = match(endpoint, frame->envelope, about.bytes);
    if (receive) {
        store(receive, data, about.bytes);
        mep_inbound_end_receive(receive);
    } else {
        mep_copy(keep_eager(endpoint, peer, frame->envelope, &about)->payload, data, about.bytes);
    }
}

static void on_eager_first(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_envelope_t envelope,
                           mep_control_t about)
{
    MEP_ASSERT(!peer->arriving_receive && !peer->arriving_message);
    peer->arrived = 0;
    peer->arriving_receive = match(endpoint, envelope, about.bytes);
    if (!peer->arriving_receive)
        peer->arriving_message = keep_eager(endpoint, peer, envelope, &about);
}

static void on_eager_middle(mep_peer_t *peer, const void *data, size_t bytes)
{
    mep_request_t *receive = peer->arriving_receive;
    mep_message_t *message = peer->arriving_message;

    MEP_ASSERT(!receive != !message);
    MEP_ASSERT(peer->arrived + bytes <= (receive ? receive->message_bytes : message->bytes));
    if (receive)
        store(receive, data, bytes);
    else
        memcpy(message->payload + peer->arrived, data, bytes);
    peer->arrived += bytes;
    if (peer->arrived < (receive ? receive->message_bytes : message->bytes))
        return;
    peer->arriving_receive = NULL;
    peer->arriving_message = NULL;
    if (receive)
        mep_inbound_end_receive(receive);
}

static void on_rts(mep_endpoint_t *endpoint, mep_peer_t *peer, const mep_frame_t *frame)
{
    const mep_control_t *rts = (const void *)frame->payload;
    const void *data = mep_frame_bytes(frame) > sizeof *rts ? rts + 1 : NULL;
    mep_request_t *receive = match(endpoint, frame->envelope, rts->bytes);

    if (receive)
        answer_rts(endpoint, peer, receive, rts->send_id, rts->address, data);
    else
        keep_rts(endpoint, peer, frame->envelope, rts, data);
}

static void end_if_all_arrived(mep_peer_t *peer)
{
    const mep_request_t *receive = peer->rndv_receives.first;

    MEP_ASSERT(receive->moved <= receive->total);
    if (receive->moved == receive->total)
        mep_inbound_end_receive(mep_queue_pop(&peer->rndv_receives));
}

bool mep_inbound_pull(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    bool pulled = mep_single_copy_pull(endpoint, peer);

    if (pulled)
        end_if_all_arrived(peer);
    return pulled;
}

static void on_data(mep_peer_t *peer, const void *data, size_t bytes)
{
    mep_request_t *receive = peer->rndv_receives.first;

    MEP_ASSERT(receive && bytes <= receive->total - receive->moved);
    store(receive, data, bytes);
    end_if_all_arrived(peer);
}

static mep_message_t *find_lent(mep_endpoint_t *endpoint, const mep_peer_t *peer, uint64_t send_id)
{
    for (mep_list_t *link = endpoint->lent.next; link != &endpoint->lent; link = link->next) {
        mep_message_t *message = MEP_CONTAINER_OF(link, mep_message_t, payload);

        if (message->peer == peer && message->send_id == send_id)
            return message;
    }
    return NULL;
}

/* The message stays in its queue, and the next search that meets it there frees it. */
static bool cancel_lent(mep_endpoint_t *endpoint, mep_message_t *message)
{
    mep_message_t charged = {.size_class = message->size_class, .peer = message->peer};
    uint8_t loan = MEP_LENT;

    mep_list_remove(mep_message_loan_link(message));
    mep_list_init(mep_message_loan_link(message));
    if (!atomic_compare_exchange_strong(&message->loan, &loan, MEP_LENT_CANCELLED))
        return false;
    mep_flow_refund(endpoint, &charged);
    return true;
}

bool mep_inbound_cancel_rts(mep_endpoint_t *endpoint, mep_peer_t *peer, uint64_t send_id)
{
    mep_message_t *lent = find_lent(endpoint, peer, send_id);
    mep_message_t *message =
        lent ? lent : mep_unexpected_find_rts(&endpoint->unexpected, peer, send_id);

    MEP_ASSERT_LOCKED(endpoint);
    if (!message)
        return false;

    uint64_t ticket = peer->path == MEP_PATH_NET ? mep_message_rts(message)->address : 0;
    size_t bytes = message->bytes;
    if (lent && !cancel_lent(endpoint, lent))
        return false;
    if (!lent) {
        mep_unexpected_remove(&endpoint->unexpected, message);
        discard(endpoint, message);
    }
    if (ticket)
        mep_offer_discard(peer, ticket, bytes);
    return true;
}

static mep_request_t *take_answered_send(mep_peer_t *peer, uint64_t send_id)
{
    mep_request_t *send = mep_request_at(send_id);

    MEP_ASSERT(mep_request_state(send) == MEP_REQUEST_AWAITING_CTS && send->peer == peer);
    peer->pending_rts--;
    return send;
}

static void on_cts(mep_endpoint_t *endpoint, mep_peer_t *peer, const mep_frame_t *frame)
{
    const mep_control_t *cts = (const void *)frame->payload;
    mep_request_t *send = take_answered_send(peer, cts->send_id);

    if (send->flags & MEP_REQUEST_OFFERED) {
        mep_offer_answered(send, false);
        return;
    }
    mep_single_copy_take_cts(send, frame);
    mep_outbound_start_data(endpoint, peer, send, cts->bytes);
}

static void on_cancelled(mep_request_t *send)
{
    if (send->flags & MEP_REQUEST_OFFERED)
        mep_offer_answered(send, true);
    else
        mep_request_complete(send, MEP_REQUEST_CANCELLED);
}

static void on_control(mep_endpoint_t *endpoint, mep_peer_t *peer, const mep_frame_t *frame)
{
    mep_frame_kind_t kind = mep_frame_kind(frame);
    mep_control_t control;

    MEP_ASSERT(mep_frame_bytes(frame) == sizeof control);
    memcpy(&control, frame->payload, sizeof control);
    switch (kind) {
    case MEP_FRAME_EAGER_FIRST:
        on_eager_first(endpoint, peer, frame->envelope, control);
        break;
    case MEP_FRAME_PLACED:
        peer->rndv_receives.first->moved += control.bytes;
        end_if_all_arrived(peer);
        break;
    case MEP_FRAME_CANCEL:
        if (mep_inbound_cancel_rts(endpoint, peer, control.send_id))
            mep_outbound_control(endpoint, peer, MEP_FRAME_CANCELLED, control);
        break;
    case MEP_FRAME_CANCELLED:
        on_cancelled(take_answered_send(peer, control.send_id));
        break;
    case MEP_FRAME_THROTTLE:
    case MEP_FRAME_RESUME:
        mep_outbound_set_throttled(peer, kind == MEP_FRAME_THROTTLE);
        break;
    case MEP_FRAME_CREDIT:
        peer->credit += (int64_t)MEP_MIN(control.bytes, (uint64_t)(MEP_NET_WINDOW - peer->credit));
        break;
    default:
        mep_fatal("a frame from rank %d is corrupt; look for a stray write in either rank",
                  peer->rank);
    }
}

void mep_inbound_frame(mep_endpoint_t *endpoint, mep_peer_t *peer, const mep_frame_t *frame)
{
    mep_frame_kind_t kind = mep_frame_kind(frame);

    MEP_ASSERT_LOCKED(endpoint);
    if (kind <= MEP_FRAME_NUMBERED)
        on_eager(endpoint, peer, frame);
    else if (kind == MEP_FRAME_EAGER_MIDDLE)
        on_eager_middle(peer, frame->payload, mep_frame_bytes(frame));
    else if (kind == MEP_FRAME_DATA)
        on_data(peer, frame->payload, mep_frame_bytes(frame));
    else if (kind == MEP_FRAME_RTS)
        on_rts(endpoint, peer, frame);
    else if (kind == MEP_FRAME_CTS)
        on_cts(endpoint, peer, frame);
    else
        on_control(endpoint, peer, frame);
}

mep_request_t *mep_inbound_from_self(mep_endpoint_t *endpoint, mep_envelope_t envelope,
                                     const mep_buffer_t *buffer, bool synchronous,
                                     mep_send_number_t number)
{
    mep_peer_t *self = mep_endpoint_peer(endpoint, endpoint->rank);
    size_t bytes = buffer->bytes;
    mep_control_t about = {.bytes = bytes, .number = number};
    mep_request_t *receive = match(endpoint, envelope, bytes);
    mep_request_t *send = mep_request_sent();

    if (receive) {
        copy_within_rank(endpoint, receive, buffer);
        mep_inbound_end_receive(receive);
    } else if (!synchronous && bytes <= self->eager_limit) {
        mep_buffer_read(buffer, 0, keep_eager(endpoint, self, envelope, &about)->payload, bytes);
        if (MEP_UNLIKELY(self->flow.held))
            send = mep_flow_hold_self_send(endpoint, envelope);
    } else {
        send = mep_request_new(endpoint, envelope, *buffer, MEP_REQUEST_AWAITING_CTS);
        send->peer = self;
        send->frame_kind = MEP_FRAME_RTS;
        about.send_id = mep_request_index(send);
        keep_rts(endpoint, self, envelope, &about, NULL);
    }
    mep_inbox_wake(endpoint->shm.inbox);
    return send;
}
