/* An endpoint: matching queues and transport state behind one lock.
 *
 * Endpoint i of a rank talks only to endpoint i of the others, and writes no cache line that
 * another endpoint of its rank writes.
 */
#ifndef MEP_ENDPOINT_ENDPOINT_H
#define MEP_ENDPOINT_ENDPOINT_H

#include "lib/base/lock.h"
#include "lib/endpoint/match.h"
#include "lib/transport/net.h"
#include "lib/transport/shm/port.h"

typedef enum { MEP_PATH_SELF, MEP_PATH_SHM, MEP_PATH_NET } mep_path_t;

/* The receiver's side of flow_control.h, for one sender. */
typedef struct {
    size_t footprint;       /* of its unexpected messages */
    uint64_t starved_since; /* when it was first seen held, if none has been received since */
    size_t credit_due;
    bool held, throttled;
    bool needed; /* the allowance holds past the rank's limit too */
    size_t release_at, allowance;
    uint64_t allowance_ends;
    mep_envelope_t held_after;
} mep_peer_flow_t;

/* An endpoint's dealings with one rank, from the first message either way. */
typedef struct mep_peer {
    size_t fast_limit; /* smaller messages may go straight into the ring; 0 while any wait */
    uint64_t sent;
    mep_shm_link_t shm;
    mep_net_link_t *net;
    mep_path_t path;
    int rank;
    size_t eager_limit; /* larger messages are offered */

    mep_queue_t backlog;  /* sends and notices, in order, that found no room */
    mep_queue_t streams;  /* sends that it has accepted */
    mep_queue_t accepted; /* receives that wait for its DATA */
    size_t offers;        /* sends that it has not answered */

    /* Where its MORE frames go: one of the two. */
    mep_request_t *arriving_receive;
    mep_message_t *arriving_message;
    size_t arrived;

    mep_peer_flow_t flow;
    int64_t credit;       /* what is left of the network window to it */
    size_t credit_unsent; /* returned to it, but there was no room to say so */
    bool busy;            /* in the endpoint's list */
    struct mep_peer *next, *next_busy;

    /* When it was last seen to move while we needed it to, and when to knock. */
    uint64_t stuck_mark, stuck_since, knock_time;
} mep_peer_t;

/* A peer with a ring to us, and what its next frame will look like: all that a poll must read. */
typedef struct {
    const mep_frame_t *frame;
    uint32_t stamp;
    mep_peer_t *peer;
} mep_caller_t;

/* Notes where the caller's next frame will be. A held one never seems to have any. */
static inline void mep_endpoint_watch(mep_caller_t *caller)
{
    static const mep_frame_t never;
    const mep_ring_cursor_t *reader = &caller->peer->shm.in;

    caller->frame = MEP_UNLIKELY(caller->peer->flow.held) ? &never : mep_ring_next_frame(reader);
    caller->stamp = mep_ring_stamp(reader->position);
}

/* What all endpoints of a rank have in common. */
typedef struct {
    int rank, size;
    mep_segment_t segment;
    mep_net_t *net; /* NULL if only this node is in reach */
    bool only_net;  /* it reaches the ranks of this node too */
} mep_fabric_t;

static inline mep_path_t mep_fabric_path(const mep_fabric_t *fabric, int rank)
{
    if (rank == fabric->rank)
        return MEP_PATH_SELF;
    return !fabric->only_net && mep_segment_reaches(&fabric->segment, rank) ? MEP_PATH_SHM
                                                                            : MEP_PATH_NET;
}

enum { MEP_CALLER_GUESSES = 512 };

typedef struct mep_endpoint {
    mep_lock_t lock;
    mep_peer_t **peers; /* by rank */
    int rank;
    int index;
    mep_posted_t posted;
    mep_unexpected_t unexpected;
    uint64_t self_sent;

    mep_caller_t *callers;      /* as many as `shm.adopted` */
    uint32_t latest;            /* the one polled first */
    unsigned streak;            /* turns since that last moved on unasked */
    _Atomic(mep_peer_t *) busy; /* those with frames that found no room */
    _Atomic uint32_t visits; /* polls by the program's threads, which the background one watches */
    _Atomic(struct mep_operation *) operations; /* running; see progress.h */
    mep_shm_port_t shm;
    _Atomic(mep_net_port_t *) net; /* NULL until it has a remote peer */
    mep_queue_t held;              /* sends whose frames wait there for the next poll */
    int64_t net_frames_owed;       /* written there, less those read */
    atomic_bool net_urgent;        /* the port has had work that cannot wait for a long nap */

    mep_list_t detached; /* requests that nobody waits for */
    mep_message_pool_t messages;
    struct {
        int64_t unreported; /* its part of the rank's footprint, less what the engine has */
        _Atomic int held_peers, throttled_peers;
        mep_queue_t self_sends; /* delivered, but incomplete while this rank is held */
        size_t self_send_count;
    } flow;
    mep_peer_t *known; /* all peers */
    const mep_fabric_t *fabric;
    struct mep_engine *engine;
    mep_thread_t *first_user;
    bool shared; /* another thread has posted here too */

    /* While there are many callers. */
    unsigned looks;
    uint32_t turn;
    uint16_t guesses[MEP_CALLER_GUESSES]; /* places in `callers`, by context and source */
} mep_endpoint_t;

/* Messages sent, and what the summary at exit needs. */
typedef struct {
    uint64_t shm, net;
    bool used, shared;
} mep_endpoint_usage_t;

mep_endpoint_t *mep_endpoint_new(const mep_fabric_t *fabric, int index);
void mep_endpoint_free(mep_endpoint_t *endpoint);
mep_endpoint_usage_t mep_endpoint_usage(mep_endpoint_t *endpoint);

void mep_endpoint_lock_shared(mep_endpoint_t *endpoint, mep_thread_t *self);

/* For a thread that has come to send, receive or probe. */
MEP_INLINE mep_thread_t *mep_endpoint_lock(mep_endpoint_t *endpoint)
{
    mep_thread_t *self = mep_thread_self();

    if (!mep_lock_try_biased(&endpoint->lock, self))
        mep_endpoint_lock_shared(endpoint, self);
    return self;
}

MEP_INLINE void mep_endpoint_unlock(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    mep_lock_leave(&endpoint->lock, self);
}

/* For an incomplete request. Needs the lock. */
static inline void mep_endpoint_detach(mep_endpoint_t *endpoint, mep_request_t *request)
{
    request->flags |= MEP_REQUEST_DETACHED;
    mep_list_insert_before(&endpoint->detached, &request->detached);
}

MEP_INLINE mep_net_port_t *mep_endpoint_port(const mep_endpoint_t *endpoint)
{
    return MEP_ACQUIRE(&endpoint->net);
}

mep_peer_t *mep_endpoint_meet(mep_endpoint_t *endpoint, int rank);

MEP_INLINE mep_peer_t *mep_endpoint_peer(mep_endpoint_t *endpoint, int rank)
{
    mep_peer_t *peer = endpoint->peers[rank];

    return MEP_LIKELY(peer) ? peer : mep_endpoint_meet(endpoint, rank);
}

#endif
