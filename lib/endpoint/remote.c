#include "lib/endpoint/remote.h"

#include "lib/endpoint/flow_control.h"
#include "lib/endpoint/inbound.h"
#include "lib/endpoint/offer.h"
#include "lib/endpoint/outbound.h"

/* Below this, registering memory or one more system call costs more than the copies. */
enum { SMALLEST_TRANSFER = 32 << 10 };

static void *get_endpoint(void *engine, int index)
{
    return mep_engine_endpoint(engine, index);
}

static void attach(void *endpoint, mep_net_port_t *port)
{
    /* Pairs with the acquire in mep_endpoint_port(). */
    MEP_RELEASE(&((mep_endpoint_t *)endpoint)->net, port);
}

/* The background thread then sleeps only briefly, until it has seen no such call for a while. */
static void request_background_polls(void *argument)
{
    mep_endpoint_t *endpoint = argument;

    MEP_STORE_RELAXED(&endpoint->net_urgent, true);
    if (!MEP_LOAD_RELAXED(&endpoint->engine->sleeps_briefly) &&
        !atomic_exchange(&endpoint->engine->sleeps_briefly, true))
        mep_doorbell_ring(endpoint->engine->doorbell);
}

mep_request_t *mep_remote_pace(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    mep_net_pace_t pace = endpoint->fabric->net->pace(peer->net);

    MEP_ASSERT_LOCKED(endpoint);
    if (pace == MEP_NET_SENT)
        return mep_request_sent();
    request_background_polls(endpoint);
    if (pace == MEP_NET_STREAMING)
        return mep_request_sent();

    mep_request_t *send =
        mep_request_new(endpoint, (mep_envelope_t){0}, (mep_buffer_t){0}, MEP_REQUEST_SENDING);
    send->peer = peer;
    mep_queue_push(&endpoint->coalesced, send);
    return send;
}

bool mep_remote_poll(mep_endpoint_t *endpoint, mep_net_port_t *port)
{
    bool moved = endpoint->fabric->net->poll(port) || endpoint->coalesced.first;

    MEP_ASSERT_LOCKED(endpoint);
    while (endpoint->coalesced.first)
        mep_request_complete(mep_queue_pop(&endpoint->coalesced), MEP_REQUEST_DONE);
    return moved;
}

bool mep_remote_is_busy(const mep_endpoint_t *endpoint)
{
    const mep_net_port_t *port = mep_endpoint_port(endpoint);

    MEP_ASSERT_LOCKED(endpoint);
    return port && (endpoint->offers_taken || endpoint->fabric->net->is_busy(port));
}

bool mep_remote_try_cts_direct(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *receive,
                               uint64_t send_id)
{
    MEP_ASSERT_LOCKED(endpoint);
    if (receive->buffer.layout || receive->total < SMALLEST_TRANSFER)
        return false;

    uint64_t transfer =
        endpoint->fabric->net->expect(peer->net, receive->buffer.base, receive->total, receive);
    if (!transfer)
        return false;
    receive->peer = peer;
    receive->send_id = send_id;
    mep_outbound_control_with(endpoint, peer, MEP_FRAME_CTS_DIRECT,
                              (mep_envelope_t){.context = transfer},
                              (mep_control_t){.bytes = receive->total, .send_id = send_id});
    return true;
}

/* If the transfer is declined, the send goes on waiting, and the receiver sends an ordinary CTS. */
static void on_cts_direct(mep_endpoint_t *endpoint, mep_peer_t *peer, uint64_t transfer,
                          mep_control_t control)
{
    mep_request_t *send = mep_request_at(control.send_id);
    void *data = send->buffer.layout ? NULL : send->buffer.base;

    if (endpoint->fabric->net->transfer(peer->net, transfer, data, control.bytes, send)) {
        peer->pending_rts--;
        mep_request_set_state(send, MEP_REQUEST_SENDING);
    }
}

static void transferred(void *endpoint, void *cookie, bool sending, bool declined)
{
    mep_request_t *request = cookie;

    if (request->flags & MEP_REQUEST_OFFERED)
        mep_offer_transferred(request, sending);
    else if (sending)
        mep_request_complete(request, MEP_REQUEST_DONE);
    else if (declined)
        mep_inbound_send_cts(endpoint, request->peer, request, request->send_id);
    else
        mep_inbound_end_receive(request);
}

static bool answers_an_rts(const mep_endpoint_t *endpoint, const mep_peer_t *peer,
                           mep_control_t control)
{
    const mep_request_t *send = mep_request_find(control.send_id);

    return send && mep_request_state(send) == MEP_REQUEST_AWAITING_CTS &&
           send->endpoint == endpoint && send->peer == peer && control.bytes <= send->buffer.bytes;
}

static size_t still_arriving(const mep_peer_t *peer)
{
    if (peer->arriving_receive)
        return peer->arriving_receive->message_bytes - peer->arrived;
    return peer->arriving_message ? peer->arriving_message->bytes - peer->arrived : 0;
}

/* Whether the lengths and ids in a frame fit what is under way with its sender. */
static bool is_expected(const mep_endpoint_t *endpoint, const mep_peer_t *peer,
                        const mep_frame_t *frame)
{
    const mep_request_t *rndv_receives = peer->rndv_receives.first;
    const mep_control_t *control = (const void *)frame->payload;

    switch (mep_frame_kind(frame)) {
    case MEP_FRAME_NUMBERED:
        return mep_frame_bytes(frame) - sizeof(mep_send_number_t) <= MEP_EAGER_BYTES;
    case MEP_FRAME_EAGER_FIRST:
        return control->bytes > 0 && control->bytes <= MEP_EAGER_BYTES && !still_arriving(peer);
    case MEP_FRAME_EAGER_MIDDLE:
        return mep_frame_bytes(frame) <= still_arriving(peer);
    case MEP_FRAME_DATA:
        return rndv_receives &&
               mep_frame_bytes(frame) <= rndv_receives->total - rndv_receives->moved;
    case MEP_FRAME_CTS_DIRECT:
        return control->bytes > 0 && answers_an_rts(endpoint, peer, *control);
    case MEP_FRAME_CTS:
    case MEP_FRAME_CANCELLED:
        return answers_an_rts(endpoint, peer, *control);
    case MEP_FRAME_RTS:
        if (mep_frame_bytes(frame) == sizeof *control)
            return !control->address || endpoint->fabric->net->has_offers;
        return !control->address && mep_frame_bytes(frame) - sizeof *control == control->bytes;
    case MEP_FRAME_PLACED:
        return false;
    default:
        return mep_frame_bytes(frame) <= MEP_EAGER_BYTES;
    }
}

MEP_INLINE void act_on(mep_endpoint_t *endpoint, mep_peer_t *peer, const mep_frame_t *frame)
{
    if (frame->kind_and_bytes <= MEP_FRAME_MAX_PAYLOAD &&
        mep_posted_try_deliver(&endpoint->posted, frame->envelope, frame->payload,
                               frame->kind_and_bytes))
        return;
    if (!is_expected(endpoint, peer, frame))
        return;
    if (mep_frame_kind(frame) == MEP_FRAME_CTS_DIRECT)
        on_cts_direct(endpoint, peer, frame->envelope.context,
                      *(const mep_control_t *)(const void *)frame->payload);
    else
        mep_inbound_frame(endpoint, peer, frame);
}

static void deliver(void *argument, int rank, const mep_frame_t *frame)
{
    mep_endpoint_t *endpoint = argument;
    mep_peer_t *peer = mep_endpoint_peer(endpoint, rank);

    if (MEP_UNLIKELY(peer->path != MEP_PATH_NET))
        return;
    endpoint->net_frames_in_flight--;
    act_on(endpoint, peer, frame);
    mep_flow_count_frame(endpoint, peer, frame);
}

const mep_net_user_t mep_remote_user = {.endpoint = get_endpoint,
                                        .attach = attach,
                                        .wake = request_background_polls,
                                        .deliver = deliver,
                                        .transferred = transferred};
