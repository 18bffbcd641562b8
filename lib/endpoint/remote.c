#include "lib/endpoint/remote.h"

#include "lib/base/futex.h"
#include "lib/endpoint/flow_control.h"
#include "lib/endpoint/inbound.h"
#include "lib/endpoint/outbound.h"

/* Below this, registering memory or one more system call costs more than the copies. */
enum { SMALLEST_TRANSFER = 32 << 10 };

static void *open_endpoint(void *engine, int index)
{
    return mep_engine_endpoint(engine, index);
}

static void attach(void *endpoint, mep_net_port_t *port)
{
    /* Pairs with the acquire in mep_endpoint_port(). */
    MEP_RELEASE(&((mep_endpoint_t *)endpoint)->net, port);
}

static void wake_background(const mep_endpoint_t *endpoint)
{
    mep_doorbell_t *doorbell = mep_segment_doorbell(&endpoint->fabric->segment, endpoint->rank);

    atomic_store(&doorbell->rung, 1);
    mep_futex_wake(&doorbell->rung);
}

/* The background thread then takes only short naps, until it has seen no such call for a while. */
static void alert_background(void *argument)
{
    mep_endpoint_t *endpoint = argument;

    MEP_STORE_RELAXED(&endpoint->net_urgent, true);
    if (!MEP_LOAD_RELAXED(&endpoint->engine->alert) &&
        !atomic_exchange(&endpoint->engine->alert, true))
        wake_background(endpoint);
}

mep_request_t *mep_remote_pace(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    mep_net_pace_t pace = endpoint->fabric->net->pace(peer->net);

    if (pace == MEP_NET_SENT)
        return mep_request_sent();
    alert_background(endpoint);
    if (pace == MEP_NET_STREAMING)
        return mep_request_sent();

    mep_request_t *send =
        mep_request_new(endpoint, (mep_envelope_t){0}, (mep_buffer_t){0}, MEP_REQUEST_SENDING);
    send->peer = peer;
    mep_queue_push(&endpoint->held, send);
    return send;
}

bool mep_remote_poll(mep_endpoint_t *endpoint, mep_net_port_t *port)
{
    bool moved = endpoint->fabric->net->poll(port) || endpoint->held.first;

    while (endpoint->held.first)
        mep_request_complete(mep_queue_pop(&endpoint->held), MEP_REQUEST_DONE);
    return moved;
}

bool mep_remote_is_busy(const mep_endpoint_t *endpoint)
{
    const mep_net_port_t *port = mep_endpoint_port(endpoint);

    return port && endpoint->fabric->net->is_busy(port);
}

bool mep_remote_fetch(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *receive,
                      uint64_t ticket)
{
    if (receive->buffer.layout || receive->total < SMALLEST_TRANSFER)
        return false;

    uint64_t transfer =
        endpoint->fabric->net->expect(peer->net, receive->buffer.base, receive->total, receive);
    if (!transfer)
        return false;
    receive->peer = peer;
    receive->ticket = ticket;
    mep_outbound_notify_with(endpoint, peer, MEP_FRAME_CTS_DIRECT,
                             (mep_envelope_t){.context = transfer},
                             (mep_control_t){receive->total, ticket});
    return true;
}

/* A send whose transfer is declined stays offered, and is then accepted in the usual way. */
static void on_fetch(mep_endpoint_t *endpoint, mep_peer_t *peer, uint64_t transfer,
                     mep_control_t notice)
{
    mep_request_t *send = mep_request_at(notice.ticket);
    void *data = send->buffer.layout ? NULL : send->buffer.base;

    if (endpoint->fabric->net->transfer(peer->net, transfer, data, notice.bytes, send)) {
        peer->offers--;
        mep_request_set_state(send, MEP_REQUEST_SENDING);
    }
}

static void transferred(void *endpoint, void *cookie, bool sending, bool declined)
{
    mep_request_t *request = cookie;

    if (sending)
        mep_request_complete(request, MEP_REQUEST_DONE);
    else if (declined)
        mep_inbound_accept(endpoint, request->peer, request, request->ticket);
    else
        mep_inbound_end_receive(request);
}

static bool answers_an_offer(const mep_endpoint_t *endpoint, const mep_peer_t *peer,
                             mep_control_t notice)
{
    const mep_request_t *send = mep_request_find(notice.ticket);

    return send && mep_request_state(send) == MEP_REQUEST_AWAITING_CTS &&
           send->endpoint == endpoint && send->peer == peer && notice.bytes <= send->buffer.bytes;
}

static size_t still_arriving(const mep_peer_t *peer)
{
    if (peer->arriving_receive)
        return peer->arriving_receive->message_bytes - peer->arrived;
    return peer->arriving_message ? peer->arriving_message->bytes - peer->arrived : 0;
}

/* Whether the lengths and tickets of a frame fit what is under way with its sender. */
static bool is_expected(const mep_endpoint_t *endpoint, const mep_peer_t *peer,
                        const mep_frame_t *frame)
{
    const mep_request_t *accepted = peer->accepted.first;
    const mep_control_t *notice = (const void *)frame->payload;

    switch (mep_frame_kind(frame)) {
    case MEP_FRAME_EAGER_FIRST:
        return notice->bytes > 0 && notice->bytes <= MEP_EAGER_BYTES && !still_arriving(peer);
    case MEP_FRAME_EAGER_MIDDLE:
        return mep_frame_bytes(frame) <= still_arriving(peer);
    case MEP_FRAME_DATA:
        return accepted && mep_frame_bytes(frame) <= accepted->total - accepted->moved;
    case MEP_FRAME_CTS_DIRECT:
        return notice->bytes > 0 && answers_an_offer(endpoint, peer, *notice);
    case MEP_FRAME_CTS:
    case MEP_FRAME_CANCELLED:
        return answers_an_offer(endpoint, peer, *notice);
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
        on_fetch(endpoint, peer, frame->envelope.context,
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
    endpoint->net_frames_owed--;
    act_on(endpoint, peer, frame);
    mep_flow_count_frame(endpoint, peer, frame);
}

const mep_net_user_t mep_remote_user = {.endpoint = open_endpoint,
                                        .attach = attach,
                                        .wake = alert_background,
                                        .deliver = deliver,
                                        .transferred = transferred};
