/* An endpoint: matching queues and transport state behind one lock.
 *
 * Endpoint i of a rank talks only to endpoint i of the others, and writes no cache line that
 * another endpoint of its rank writes.
 */
#ifndef MEP_ENDPOINT_ENDPOINT_H
#define MEP_ENDPOINT_ENDPOINT_H

#include "lib/base/lock.h"
#include "lib/endpoint/match.h"
#include "lib/endpoint/turn.h"
#include "lib/transport/net.h"
#include "lib/transport/shm/port.h"

typedef enum { MEP_PATH_SELF, MEP_PATH_SHM, MEP_PATH_NET } mep_path_t;

/* The receiver's side of flow_control.h, for one sender. */
typedef struct {
    size_t footprint;    /* of its unexpected messages */
    uint64_t held_since; /* first seen held; 0 once a message is received */
    size_t credit_due;   /* network credit not yet returned to it */
    bool held, throttled;
    bool ignores_limit;           /* the allowance applies past the rank's limit too */
    size_t release_at, allowance; /* values of `footprint` */
    uint64_t allowance_ends;
    mep_envelope_t held_after; /* the message that got it held */
} mep_peer_flow_t;

/* An endpoint's state for one rank, created by the first message in either direction. */
typedef struct mep_peer {
    size_t fast_limit; /* smaller messages take the fast path; 0 with a backlog */
    uint64_t sent;
    mep_shm_link_t shm;
    mep_net_link_t *net;
    mep_path_t path;
    int rank;
    struct mep_endpoint *endpoint;
    size_t eager_limit; /* larger messages go by rendezvous */

    mep_queue_t backlog;       /* sends and control frames, in order, that found no room */
    mep_queue_t rndv_sends;    /* sends that have its CTS */
    mep_queue_t rndv_receives; /* receives that wait for its DATA */
    size_t pending_rts;        /* sends that wait for its CTS */
    int pid;                   /* for single_copy.h; 0 if that is not possible */
    bool pid_is_known;

    /* Where its EAGER_MIDDLE frames go: one of the two. */
    mep_request_t *arriving_receive;
    mep_message_t *arriving_message;
    size_t arrived;

    mep_peer_flow_t flow;
    int64_t credit;       /* what is left of the network window to it */
    size_t credit_unsent; /* returned to it, but there was no room to say so */
    bool busy;            /* in the endpoint's list */
    struct mep_peer *next, *next_busy;

    /* While we wait for it: its ring positions, since when they have not changed, and when to ring
     * its doorbell. */
    uint64_t position_mark, stuck_since, doorbell_time;
} mep_peer_t;

/* A ring that a peer writes to us. The place and stamp of its next frame are all that an idle poll
 * reads. */
typedef struct {
    const mep_frame_t *frame;
    uint32_t stamp;
    mep_peer_t *peer;
} mep_inbound_ring_t;

/* Call this when the reader has moved. The ring of a held peer is made to look empty. */
static inline void mep_inbound_ring_update(mep_inbound_ring_t *ring)
{
    static const mep_frame_t never;
    const mep_ring_cursor_t *reader = &ring->peer->shm.in;

    ring->frame = MEP_UNLIKELY(ring->peer->flow.held) ? &never : mep_ring_next_frame(reader);
    ring->stamp = mep_ring_stamp(reader->position);
}

/* What all endpoints of a rank have in common. */
typedef struct {
    int rank, size;
    mep_segment_t segment;
    mep_net_t *net; /* NULL if only this node is in reach */
    bool only_net;  /* `net` is used within this node too */
} mep_fabric_t;

static inline mep_path_t mep_fabric_path(const mep_fabric_t *fabric, int rank)
{
    if (rank == fabric->rank)
        return MEP_PATH_SELF;
    return !fabric->only_net && mep_segment_reaches(&fabric->segment, rank) ? MEP_PATH_SHM
                                                                            : MEP_PATH_NET;
}

enum { MEP_RING_HINTS = 512 };

typedef struct mep_endpoint {
    mep_lock_t lock;
    mep_peer_t **peers; /* by rank */
    int rank;
    int index;
    mep_posted_t posted;
    mep_unexpected_t unexpected;
    uint64_t self_sent;
    _Atomic uint32_t posts; /* counts sends and receives, for turn.h */

    mep_inbound_ring_t *rings;  /* as many as `shm.attached` */
    uint32_t first_ring;        /* the one polled first */
    unsigned ring_streak;       /* drains since `first_ring` was last made to move on */
    _Atomic(mep_peer_t *) busy; /* those with frames that found no room */
    _Atomic uint32_t polls;     /* by the program's threads; the background one watches it */
    atomic_bool yielding;       /* a waiter has given its core away, and will be back */
    _Atomic(struct mep_operation *) operations; /* running; see progress.h */
    mep_shm_port_t shm;
    _Atomic(mep_net_port_t *) net; /* NULL until it has a remote peer */
    size_t offers_taken;           /* sends whose receivers are fetching them */
    mep_queue_t coalesced;         /* sends whose frames wait there for the next poll */
    int64_t net_frames_in_flight;  /* written there, less those read */
    atomic_bool net_urgent;        /* the port needs the background thread soon */

    mep_list_t detached; /* requests that nobody waits for */
    mep_list_t lent;     /* RTSs that arrived here, and have been moved */
    mep_message_pool_t messages;
    struct {
        int64_t unreported; /* footprint not yet added to the engine's total */
        _Atomic int held_peers, throttled_peers;
        mep_queue_t self_sends; /* delivered, but incomplete while this rank is held */
        size_t self_send_count;
    } flow;
    mep_peer_t *peer_list; /* all peers, linked by `next` */
    const mep_fabric_t *fabric;
    struct mep_engine *engine;
    mep_thread_t *first_user;
    bool shared; /* another thread has posted here too */

    /* For finding a ring with a frame when there are many; see poll.c. */
    unsigned searches;
    uint32_t round_robin_next;
    uint16_t ring_hints[MEP_RING_HINTS]; /* indexes of `rings`, by context and source */
    mep_turn_t turn;
    uint64_t single_copy_bytes;
} mep_endpoint_t;

#define MEP_ASSERT_LOCKED(endpoint) MEP_ASSERT(mep_lock_is_held(&(endpoint)->lock))
#define MEP_ASSERT_UNLOCKED(endpoint) MEP_ASSERT(!mep_lock_is_held(&(endpoint)->lock))

/* Messages sent, and what the summary at exit needs. */
typedef struct {
    uint64_t shm, net, single_copy_bytes;
    bool used, shared;
} mep_endpoint_usage_t;

mep_endpoint_t *mep_endpoint_new(const mep_fabric_t *fabric, int index);
void mep_endpoint_free(mep_endpoint_t *endpoint);
mep_endpoint_usage_t mep_endpoint_usage(mep_endpoint_t *endpoint);

/* For a thread of the program that lacks the bias, before it takes the lock. True if a turn of its
 * own begins. */
MEP_INLINE bool mep_endpoint_await_turn(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    const mep_thread_t *last = MEP_LOAD_RELAXED(&endpoint->lock.last);

    mep_lock_concede(&endpoint->lock, self);
    return last != self && last && mep_turn_wait(&endpoint->turn, &endpoint->posts, self);
}

void mep_endpoint_lock_slow(mep_endpoint_t *endpoint, mep_thread_t *self);

/* Takes the lock to send, receive or probe, which records the thread as a user of the endpoint. */
MEP_INLINE mep_thread_t *mep_endpoint_lock(mep_endpoint_t *endpoint)
{
    mep_thread_t *self = mep_thread_self();

    if (!mep_lock_try_biased(&endpoint->lock, self))
        mep_endpoint_lock_slow(endpoint, self);
    return self;
}

MEP_INLINE void mep_endpoint_unlock(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    mep_lock_leave(&endpoint->lock, self);
}

MEP_INLINE void mep_endpoint_count_post(mep_endpoint_t *endpoint)
{
    MEP_ASSERT_LOCKED(endpoint);
    MEP_STORE_RELAXED(&endpoint->posts, MEP_LOAD_RELAXED(&endpoint->posts) + 1);
}

/* Locks and returns the endpoint of a request, which may be on its way to another. */
mep_endpoint_t *mep_endpoint_lock_for(const mep_request_t *request);

/* For an incomplete request. Needs the lock. */
static inline void mep_endpoint_detach(mep_endpoint_t *endpoint, mep_request_t *request)
{
    MEP_ASSERT_LOCKED(endpoint);
    MEP_ASSERT(!mep_request_is_complete(request) && !(request->flags & MEP_REQUEST_DETACHED));
    request->flags |= MEP_REQUEST_DETACHED;
    mep_list_insert_before(&endpoint->detached, &request->detached);
}

MEP_INLINE mep_net_port_t *mep_endpoint_port(const mep_endpoint_t *endpoint)
{
    return MEP_ACQUIRE(&endpoint->net);
}

mep_peer_t *mep_endpoint_connect(mep_endpoint_t *endpoint, int rank);

MEP_INLINE mep_peer_t *mep_endpoint_peer(mep_endpoint_t *endpoint, int rank)
{
    MEP_ASSERT_LOCKED(endpoint);
    MEP_ASSERT(rank >= 0 && rank < endpoint->fabric->size);

    mep_peer_t *peer = endpoint->peers[rank];

    return MEP_LIKELY(peer) ? peer : mep_endpoint_connect(endpoint, rank);
}

#endif
