#include "lib/endpoint/flow_control.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/endpoint/outbound.h"

/* Holding and releasing cost a few cache lines, so a released peer may send this many bytes. */
enum { STEP = 256 << 10 };

/* A thread with more incomplete self-sends is not waiting for them, so holding more would only
 * accumulate requests. */
enum { MOST_SELF_SENDS = 1024 };

/* How long a held peer may go without any of its messages being received. */
#define HOLD_LIMIT_IN_MPI (50 * MEP_MS)
#define HOLD_LIMIT_OUTSIDE_MPI MEP_SECOND

/* A program that relies on buffering in every step is delayed only this often. */
#define ALLOWANCE_DURATION (5 * MEP_SECOND)

static size_t rank_footprint(const mep_endpoint_t *endpoint)
{
    int64_t bytes =
        MEP_LOAD_RELAXED(&endpoint->engine->footprint.bytes) + endpoint->flow.unreported;

    return (size_t)MEP_MAX(bytes, 0);
}

MEP_INLINE void report_footprint(mep_endpoint_t *endpoint)
{
    mep_footprint_t *rank = &endpoint->engine->footprint;

    if (llabs(endpoint->flow.unreported) <= MEP_FLOW_FLOOR)
        return;

    int64_t before =
        atomic_fetch_add_explicit(&rank->bytes, endpoint->flow.unreported, memory_order_relaxed);
    endpoint->flow.unreported = 0;
    if (before > MEP_LOAD_RELAXED(&rank->peak))
        MEP_STORE_RELAXED(&rank->peak, before);
}

static bool is_over_limit(const mep_endpoint_t *endpoint)
{
    return rank_footprint(endpoint) > endpoint->engine->footprint.limit;
}

static bool is_over_budget(const mep_endpoint_t *endpoint, const mep_peer_flow_t *flow)
{
    return flow->footprint > MEP_FLOW_FLOOR &&
           rank_footprint(endpoint) > endpoint->engine->footprint.budget;
}

static bool has_allowance(const mep_endpoint_t *endpoint, const mep_peer_flow_t *flow)
{
    return flow->footprint < flow->allowance && (flow->ignores_limit || !is_over_limit(endpoint)) &&
           mep_clock_now() < flow->allowance_ends;
}

static void count(_Atomic int *peers, bool one_more)
{
    MEP_STORE_RELAXED(peers, MEP_LOAD_RELAXED(peers) + (one_more ? 1 : -1));
}

void mep_flow_return_credit(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    mep_outbound_credit(endpoint, peer, peer->flow.credit_due);
    peer->flow.credit_due = 0;
}

static void complete_self_sends(mep_endpoint_t *endpoint, size_t left)
{
    for (; endpoint->flow.self_send_count > left; endpoint->flow.self_send_count--)
        mep_request_complete(mep_queue_pop(&endpoint->flow.self_sends), MEP_REQUEST_DONE);
}

mep_request_t *mep_flow_hold_self_send(mep_endpoint_t *endpoint, mep_envelope_t envelope)
{
    mep_request_t *send =
        mep_request_new(endpoint, envelope, (mep_buffer_t){0}, MEP_REQUEST_SENDING);

    MEP_ASSERT_LOCKED(endpoint);
    send->peer = endpoint->peers[endpoint->rank];
    complete_self_sends(endpoint, MOST_SELF_SENDS);
    mep_queue_push(&endpoint->flow.self_sends, send);
    endpoint->flow.self_send_count++;
    return send;
}

static void release(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    MEP_ASSERT(peer->flow.held);
    peer->flow.held = false;
    count(&endpoint->flow.held_peers, false);
    if (peer->path == MEP_PATH_SHM)
        mep_inbound_ring_update(&endpoint->rings[peer->shm.slot]);
    else if (peer->path == MEP_PATH_NET)
        mep_flow_return_credit(endpoint, peer);
    else
        complete_self_sends(endpoint, 0);
    mep_inbox_wake(endpoint->shm.inbox);
}

static void set_throttled(mep_endpoint_t *endpoint, mep_peer_t *peer, bool throttled)
{
    MEP_ASSERT(peer->flow.throttled != throttled);
    peer->flow.throttled = throttled;
    count(&endpoint->flow.throttled_peers, throttled);
    if (peer->path == MEP_PATH_SELF)
        mep_outbound_set_throttled(peer, throttled);
    else
        mep_outbound_control(endpoint, peer, throttled ? MEP_FRAME_THROTTLE : MEP_FRAME_RESUME,
                             (mep_control_t){0});
}

static void lift_throttle_if_due(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    if (peer->flow.throttled && (peer->flow.footprint <= MEP_FLOW_FLOOR / 2 ||
                                 rank_footprint(endpoint) <= endpoint->engine->footprint.limit / 2))
        set_throttled(endpoint, peer, false);
}

void mep_flow_charge_slow(mep_endpoint_t *endpoint, const mep_message_t *message)
{
    mep_peer_flow_t *flow = &message->peer->flow;

    report_footprint(endpoint);
    if (!is_over_budget(endpoint, flow))
        return;
    if (!flow->throttled && is_over_limit(endpoint))
        set_throttled(endpoint, message->peer, true);
    if (flow->held || has_allowance(endpoint, flow))
        return;
    flow->held = true;
    flow->held_after = message->envelope;
    flow->release_at = flow->footprint - MEP_MIN(flow->footprint / 2, STEP);
    count(&endpoint->flow.held_peers, true);
}

void mep_flow_refund_slow(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    report_footprint(endpoint);
    if (peer->flow.held && peer->flow.footprint <= peer->flow.release_at)
        release(endpoint, peer);
    lift_throttle_if_due(endpoint, peer);
}

static void allow(mep_peer_flow_t *flow, size_t more, bool ignores_limit, uint64_t now)
{
    flow->allowance = flow->footprint + more;
    flow->allowance_ends = now + ALLOWANCE_DURATION;
    flow->ignores_limit = ignores_limit;
}

/* Whether `awaited` may depend on a held peer. A receive names its source by rank in a
 * communicator, so only the envelope that got the peer held can rule that out. That is enough for
 * the root of a reduction to hold its fast children while it waits for a slow one. */
static bool may_end_wait(const mep_peer_t *peer, const mep_request_t *awaited)
{
    mep_request_state_t state = mep_request_state(awaited);
    mep_envelope_t known = peer->flow.held_after;

    if (state == MEP_REQUEST_POSTED || state == MEP_REQUEST_RECEIVING)
        return awaited->envelope.context != known.context || awaited->envelope.source == MEP_ANY ||
               awaited->envelope.source == known.source;
    return state < MEP_REQUEST_CLAIMED && awaited->peer == peer && peer->path != MEP_PATH_SELF;
}

void mep_flow_unblock(mep_endpoint_t *endpoint, const mep_request_t *awaited)
{
    MEP_ASSERT_LOCKED(endpoint);
    for (mep_peer_t *peer = endpoint->peer_list; peer; peer = peer->next) {
        if (peer->flow.held && (!awaited || may_end_wait(peer, awaited))) {
            allow(&peer->flow, STEP, true, mep_clock_now());
            release(endpoint, peer);
        }
    }
}

/* `held_since` is reset only by a receive, so until then the allowance doubles with each review. */
static void review_held(mep_endpoint_t *endpoint, mep_peer_t *peer, uint64_t now, bool in_mpi)
{
    mep_peer_flow_t *flow = &peer->flow;

    if (!flow->held_since)
        flow->held_since = now;
    /* The rank may also be waiting in a call that we do not see. */
    bool waits = in_mpi || peer->pending_rts || peer->rndv_receives.first || peer->arriving_receive;
    if (now - flow->held_since >= (waits ? HOLD_LIMIT_IN_MPI : HOLD_LIMIT_OUTSIDE_MPI))
        allow(flow, flow->footprint, waits || !mep_posted_is_empty(&endpoint->posted), now);
    if (!is_over_budget(endpoint, flow) || has_allowance(endpoint, flow))
        release(endpoint, peer);
}

void mep_flow_review(mep_endpoint_t *endpoint, uint64_t now, bool in_mpi)
{
    MEP_ASSERT_LOCKED(endpoint);
    for (mep_peer_t *peer = endpoint->peer_list; peer; peer = peer->next) {
        if (peer->flow.held)
            review_held(endpoint, peer, now, in_mpi);
        lift_throttle_if_due(endpoint, peer);
    }
}
