#include "lib/endpoint/poll.h"

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/endpoint/inbound.h"
#include "lib/endpoint/outbound.h"
#include "lib/endpoint/remote.h"

enum {
    BYTES_PER_TURN = 32 << 10, /* read from a ring before the writer gets the room back */
    LONGEST_STREAK = 16,       /* turns, so that one busy sender cannot shut out the rest */
    FEW_CALLERS = 4,           /* looking at each of these costs less than a guess */
    LOOKS_PER_TURN = 256
};

#define LONGEST_KNOCK_PAUSE (4 * MEP_MS)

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
        uint32_t shape = frame->kind_and_bytes;

        if (MEP_UNLIKELY(shape > MEP_FRAME_MAX_PAYLOAD ||
                         !mep_posted_try_deliver(posted, frame->envelope, frame->payload, shape))) {
            if (mep_frame_kind(frame) == MEP_FRAME_PRIVATE) {
                mep_shm_follow(&endpoint->shm, &peer->shm, frame);
                return;
            }
            mep_inbound_frame(endpoint, peer, frame);
            if (MEP_UNLIKELY(peer->flow.held))
                turn = 0;
        }
        reader.position += mep_ring_span(shape & MEP_FRAME_MAX_PAYLOAD);
    } while (!(mep_posted_is_empty(posted) && had_receives) && reader.position - start < turn &&
             (frame = mep_ring_peek(&reader)));
    peer->shm.in.position = reader.position;
}

/* Pairs with the release in mep_ring_publish(). */
MEP_INLINE bool has_frame(const mep_caller_t *caller)
{
    return MEP_ACQUIRE(&caller->frame->stamp) == caller->stamp;
}

MEP_NOINLINE static void drain(mep_endpoint_t *endpoint, mep_caller_t *caller)
{
    mep_peer_t *peer = caller->peer;
    mep_ring_cursor_t reader = peer->shm.in;
    const mep_frame_t *frame = drain_tiny(&endpoint->posted, &reader, caller->frame);

    peer->shm.in.position = reader.position;
    if (frame)
        drain_any(endpoint, peer, frame);
    mep_shm_free_consumed(&peer->shm);
    mep_endpoint_watch(caller);
    endpoint->latest = (uint32_t)(caller - endpoint->callers);
    if (++endpoint->streak == LONGEST_STREAK) {
        endpoint->streak = 0;
        endpoint->latest++;
    }
}

MEP_NOINLINE static void adopt_callers(mep_endpoint_t *endpoint)
{
    for (int rank; (rank = mep_shm_next_caller(&endpoint->shm)) >= 0;) {
        mep_caller_t *caller = &endpoint->callers[endpoint->shm.adopted];

        caller->peer = mep_endpoint_peer(endpoint, rank);
        mep_shm_adopt(&endpoint->shm, &caller->peer->shm);
        mep_endpoint_watch(caller);
    }
}

MEP_INLINE mep_caller_t *first_with_frame(mep_endpoint_t *endpoint, uint32_t from, uint32_t to)
{
    for (mep_caller_t *caller = endpoint->callers + from, *end = endpoint->callers + to;
         caller < end; caller++)
        if (has_frame(caller))
            return caller;
    return NULL;
}

MEP_INLINE mep_caller_t *next_with_frame(mep_endpoint_t *endpoint, uint32_t start)
{
    mep_caller_t *caller = first_with_frame(endpoint, start, endpoint->shm.adopted);

    return caller ? caller : first_with_frame(endpoint, 0, start);
}

static uint16_t *guess_for(mep_endpoint_t *endpoint, mep_envelope_t envelope)
{
    uint32_t start = (uint32_t)(envelope.context * MEP_HASH_FACTOR >> 32);

    return &endpoint->guesses[(start + (uint32_t)envelope.source) % MEP_CALLER_GUESSES];
}

/* First tries the ring that last brought what the oldest receive asks for, so that no order of
 * senders costs more when there are many. Guesses defeat the streak, so now and then the
 * callers have a turn in strict order. */
MEP_NOINLINE static mep_caller_t *next_of_many(mep_endpoint_t *endpoint)
{
    const mep_request_t *oldest = endpoint->posted.recent.first;
    bool by_turn = ++endpoint->looks % LOOKS_PER_TURN == 0;

    if (oldest && !by_turn) {
        mep_caller_t *guess = &endpoint->callers[*guess_for(endpoint, oldest->envelope)];

        if (has_frame(guess))
            return guess;
    }

    mep_caller_t *caller = next_with_frame(endpoint, by_turn ? endpoint->turn : endpoint->latest);
    if (!caller)
        return NULL;

    uint32_t place = (uint32_t)(caller - endpoint->callers);
    *guess_for(endpoint, caller->frame->envelope) = (uint16_t)place;
    if (by_turn)
        endpoint->turn = place + 1;
    return caller;
}

/* Reads one ring: the first with a frame, going round from the one that last had any. */
static bool read_rings(mep_endpoint_t *endpoint)
{
    if (MEP_UNLIKELY(mep_shm_has_caller(&endpoint->shm)))
        adopt_callers(endpoint);

    mep_caller_t *caller = endpoint->shm.adopted > FEW_CALLERS
                               ? next_of_many(endpoint)
                               : next_with_frame(endpoint, endpoint->latest);
    if (caller)
        drain(endpoint, caller);
    return caller != NULL;
}

bool mep_poll(mep_endpoint_t *endpoint)
{
    bool moved = read_rings(endpoint);
    mep_net_port_t *port = mep_endpoint_port(endpoint);

    if (port)
        moved |= mep_remote_poll(endpoint, port);
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&endpoint->busy)))
        moved |= mep_outbound_resume(endpoint);
    return moved;
}

/* Either it must read our frames before we can go on, or it has frames that it has not written. */
static bool holds_us_up(const mep_peer_t *peer)
{
    const mep_ring_t *in = peer->shm.in.ring;

    if ((peer->busy || peer->offers || peer->accepted.first) &&
        !mep_ring_looks_empty(peer->shm.out.ring))
        return true;
    return in && MEP_LOAD_RELAXED(&in->stalled) && !peer->flow.held;
}

/* Changes whenever the peer reads or writes a frame. */
static uint64_t movement_mark(const mep_peer_t *peer)
{
    const mep_ring_t *out = peer->shm.out.ring;

    return (uint64_t)(out ? MEP_LOAD_RELAXED(&out->tail) : 0) << 32 | peer->shm.in.position;
}

void mep_poll_knock(mep_endpoint_t *endpoint, uint64_t now, uint64_t patience)
{
    for (mep_peer_t *peer = endpoint->known; peer; peer = peer->next) {
        if (peer->path != MEP_PATH_SHM || !holds_us_up(peer)) {
            peer->stuck_since = 0;
        } else if (!peer->stuck_since || peer->stuck_mark != movement_mark(peer)) {
            peer->stuck_mark = movement_mark(peer);
            peer->stuck_since = now;
            peer->knock_time = now + patience;
        } else if (now >= peer->knock_time) {
            mep_shm_knock(&endpoint->shm, &peer->shm);
            peer->knock_time = now + MEP_MIN(2 * (now - peer->stuck_since), LONGEST_KNOCK_PAUSE);
        }
    }
}

bool mep_poll_is_settled(const mep_endpoint_t *endpoint)
{
    for (const mep_peer_t *peer = endpoint->known; peer; peer = peer->next)
        if (peer->busy || peer->accepted.first || peer->arriving_receive)
            return false;
    return !mep_remote_is_busy(endpoint);
}
