#include "lib/endpoint/poll.h"

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/endpoint/inbound.h"
#include "lib/endpoint/outbound.h"
#include "lib/endpoint/remote.h"

enum {
    BYTES_PER_TURN = 32 << 10, /* read from a ring before the writer gets the room back */
    LONGEST_STREAK = 16,       /* drains, so that one busy sender cannot starve the rest */
    FEW_RINGS = 4,             /* checking each of these costs less than a hint */
    SEARCHES_PER_ROUND_ROBIN = 256
};

#define MAX_DOORBELL_PAUSE (4 * MEP_MS)

/* The tightest loop, for one-unit frames that are exactly what the oldest receives ask for. As the
 * step is constant, the processor can fetch the ring's lines far ahead. Returns the next frame. */
MEP_INLINE const mep_frame_t *drain_tiny(mep_posted_t *posted, mep_ring_cursor_t *reader,
                                         const mep_frame_t *frame)
{
    mep_request_t *receive = posted->index.used ? NULL : posted->recent.first;

    if (!receive)
        return frame;
    do {
        size_t bytes = frame->kind_and_bytes;
        mep_request_t *next = receive->next;

        if (MEP_UNLIKELY(bytes > MEP_RING_UNIT - sizeof *frame || bytes > receive->buffer.bytes ||
                         receive->flags || !mep_envelope_equal(receive->envelope, frame->envelope)))
            break;
        receive->buffer.bytes = bytes;
        mep_copy_short(receive->buffer.base, frame->payload, bytes);
        mep_request_set_state(receive, MEP_REQUEST_DONE);
        receive = next;
        reader->position += MEP_RING_UNIT;
    } while (receive && (frame = mep_ring_peek(reader)));
    posted->recent.first = receive;
    return receive ? frame : NULL;
}

MEP_INLINE bool try_deliver(mep_posted_t *posted, const mep_frame_t *frame, uint32_t kind_and_bytes)
{
    if (MEP_LIKELY(kind_and_bytes <= MEP_FRAME_MAX_PAYLOAD))
        return mep_posted_try_deliver(posted, frame->envelope, frame->payload, kind_and_bytes);
    return mep_frame_kind(frame) == MEP_FRAME_NUMBERED &&
           mep_posted_try_deliver(posted, frame->envelope,
                                  frame->payload + sizeof(mep_send_number_t),
                                  mep_frame_bytes(frame) - sizeof(mep_send_number_t));
}

/* Once the last posted receive is served, the rest stays in the ring: the next receive will take
 * it with one copy, not two. */
MEP_NOINLINE static void drain_any(mep_endpoint_t *endpoint, mep_peer_t *peer,
                                   const mep_frame_t *frame)
{
    mep_posted_t *posted = &endpoint->posted;
    bool had_receives = !mep_posted_is_empty(posted) || peer->arriving_receive;
    mep_ring_cursor_t reader = peer->shm.in;
    uint32_t start = reader.position, turn = BYTES_PER_TURN;

    do {
        uint32_t kind_and_bytes = frame->kind_and_bytes;

        if (MEP_UNLIKELY(!try_deliver(posted, frame, kind_and_bytes))) {
            if (mep_frame_kind(frame) == MEP_FRAME_PRIVATE) {
                mep_shm_switch_ring(&endpoint->shm, &peer->shm, frame);
                return;
            }
            mep_inbound_frame(endpoint, peer, frame);
            if (MEP_UNLIKELY(peer->flow.held))
                turn = 0;
        }
        reader.position += mep_ring_span(kind_and_bytes & MEP_FRAME_MAX_PAYLOAD);
    } while (!(mep_posted_is_empty(posted) && had_receives) && reader.position - start < turn &&
             (frame = mep_ring_peek(&reader)));
    peer->shm.in.position = reader.position;
}

/* Pairs with the release in mep_ring_publish(). */
MEP_INLINE bool has_frame(const mep_inbound_ring_t *ring)
{
    return MEP_ACQUIRE(&ring->frame->stamp) == ring->stamp;
}

MEP_NOINLINE static void drain(mep_endpoint_t *endpoint, mep_inbound_ring_t *ring)
{
    mep_peer_t *peer = ring->peer;
    mep_ring_cursor_t reader = peer->shm.in;
    const mep_frame_t *frame = drain_tiny(&endpoint->posted, &reader, ring->frame);

    peer->shm.in.position = reader.position;
    if (frame)
        drain_any(endpoint, peer, frame);
    mep_shm_free_consumed(&peer->shm);
    mep_inbound_ring_update(ring);
    endpoint->first_ring = (uint32_t)(ring - endpoint->rings);
    if (++endpoint->ring_streak == LONGEST_STREAK) {
        endpoint->ring_streak = 0;
        endpoint->first_ring++;
    }
}

MEP_NOINLINE static void attach_new_rings(mep_endpoint_t *endpoint)
{
    for (int rank; (rank = mep_shm_next_new_writer(&endpoint->shm)) >= 0;) {
        mep_inbound_ring_t *ring = &endpoint->rings[endpoint->shm.attached];

        ring->peer = mep_endpoint_peer(endpoint, rank);
        mep_shm_attach(&endpoint->shm, &ring->peer->shm);
        mep_inbound_ring_update(ring);
    }
}

MEP_INLINE mep_inbound_ring_t *first_with_frame(mep_endpoint_t *endpoint, uint32_t from,
                                                uint32_t to)
{
    for (mep_inbound_ring_t *ring = endpoint->rings + from, *end = endpoint->rings + to; ring < end;
         ring++)
        if (has_frame(ring))
            return ring;
    return NULL;
}

MEP_INLINE mep_inbound_ring_t *next_with_frame(mep_endpoint_t *endpoint, uint32_t start)
{
    mep_inbound_ring_t *ring = first_with_frame(endpoint, start, endpoint->shm.attached);

    return ring ? ring : first_with_frame(endpoint, 0, start);
}

static uint16_t *hint_for(mep_endpoint_t *endpoint, mep_envelope_t envelope)
{
    uint32_t start = (uint32_t)(envelope.context * MEP_HASH_FACTOR >> 32);

    return &endpoint->ring_hints[(start + (uint32_t)envelope.source) % MEP_RING_HINTS];
}

/* First tries the ring that last brought what the oldest receive asks for, so that the cost does
 * not grow with the number of senders. Hints could starve a ring, so now and then a search goes
 * round-robin instead. */
MEP_NOINLINE static mep_inbound_ring_t *next_of_many(mep_endpoint_t *endpoint)
{
    const mep_request_t *oldest = endpoint->posted.recent.first;
    bool round_robin = ++endpoint->searches % SEARCHES_PER_ROUND_ROBIN == 0;

    if (oldest && !round_robin) {
        mep_inbound_ring_t *hinted = &endpoint->rings[*hint_for(endpoint, oldest->envelope)];

        if (has_frame(hinted))
            return hinted;
    }

    mep_inbound_ring_t *ring =
        next_with_frame(endpoint, round_robin ? endpoint->round_robin_next : endpoint->first_ring);
    if (!ring)
        return NULL;

    uint32_t place = (uint32_t)(ring - endpoint->rings);
    *hint_for(endpoint, ring->frame->envelope) = (uint16_t)place;
    if (round_robin)
        endpoint->round_robin_next = place + 1;
    return ring;
}

/* Reads one ring: the first with a frame, going round from the one that last had any. */
static bool read_rings(mep_endpoint_t *endpoint)
{
    if (MEP_UNLIKELY(mep_shm_has_new_ring(&endpoint->shm)))
        attach_new_rings(endpoint);

    mep_inbound_ring_t *ring = endpoint->shm.attached > FEW_RINGS
                                   ? next_of_many(endpoint)
                                   : next_with_frame(endpoint, endpoint->first_ring);
    if (ring)
        drain(endpoint, ring);
    return ring != NULL;
}

bool mep_poll(mep_endpoint_t *endpoint)
{
    MEP_ASSERT_LOCKED(endpoint);

    bool moved = read_rings(endpoint);
    mep_net_port_t *port = mep_endpoint_port(endpoint);

    if (port)
        moved |= mep_remote_poll(endpoint, port);
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&endpoint->busy)))
        moved |= mep_outbound_resume(endpoint);
    return moved;
}

/* True if the peer must read our frames before we can go on, or has a backlog for us. */
static bool blocks_progress(const mep_peer_t *peer)
{
    const mep_ring_t *in = peer->shm.in.ring;

    if ((peer->busy || peer->pending_rts || peer->rndv_receives.first) &&
        !mep_ring_looks_empty(peer->shm.out.ring))
        return true;
    return in && MEP_LOAD_RELAXED(&in->stalled) && !peer->flow.held;
}

/* Changes whenever the peer reads or writes a frame. */
static uint64_t position_mark(const mep_peer_t *peer)
{
    const mep_ring_t *out = peer->shm.out.ring;

    return (uint64_t)(out ? MEP_LOAD_RELAXED(&out->tail) : 0) << 32 | peer->shm.in.position;
}

uint64_t mep_poll_next_doorbell(uint64_t now, uint64_t stuck_since)
{
    return now + MEP_MIN(2 * (now - stuck_since), MAX_DOORBELL_PAUSE);
}

bool mep_poll_get_unstuck(mep_endpoint_t *endpoint, uint64_t now, uint64_t delay)
{
    bool moved = false;

    MEP_ASSERT_LOCKED(endpoint);
    for (mep_peer_t *peer = endpoint->peer_list; peer; peer = peer->next) {
        if (peer->path != MEP_PATH_SHM || !blocks_progress(peer)) {
            peer->stuck_since = 0;
        } else if (!peer->stuck_since || peer->position_mark != position_mark(peer)) {
            peer->position_mark = position_mark(peer);
            peer->stuck_since = now;
            peer->doorbell_time = now + delay;
        } else if (now >= peer->doorbell_time && mep_inbound_pull(endpoint, peer)) {
            moved = true;
        } else if (now >= peer->doorbell_time) {
            mep_shm_ring_doorbell(&endpoint->shm, peer->rank);
            peer->doorbell_time = mep_poll_next_doorbell(now, peer->stuck_since);
        }
    }
    return moved;
}

bool mep_poll_is_quiescent(const mep_endpoint_t *endpoint)
{
    MEP_ASSERT_LOCKED(endpoint);
    for (const mep_peer_t *peer = endpoint->peer_list; peer; peer = peer->next)
        if (peer->busy || peer->rndv_receives.first || peer->arriving_receive)
            return false;
    return !mep_remote_is_busy(endpoint);
}

bool mep_poll_awaits_peers(const mep_endpoint_t *endpoint)
{
    if (!mep_posted_is_empty(&endpoint->posted) || MEP_LOAD_RELAXED(&endpoint->operations))
        return true;
    for (const mep_peer_t *peer = endpoint->peer_list; peer; peer = peer->next)
        if (peer->pending_rts)
            return true;
    return !mep_poll_is_quiescent(endpoint);
}
