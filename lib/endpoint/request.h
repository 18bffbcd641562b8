/* A send or receive under way.
 *
 * Requests come from one arena, so an index names them in Fortran and on the wire. Each thread
 * caches free ones, so taking and returning one needs no lock, whoever waits for it.
 */
#ifndef MEP_ENDPOINT_REQUEST_H
#define MEP_ENDPOINT_REQUEST_H

#include "lib/base/arena.h"
#include "lib/base/list.h"
#include "lib/base/thread.h"
#include "lib/datatype/layout.h"
#include "lib/transport/frame.h"

typedef enum {
    MEP_REQUEST_POSTED,       /* a receive without a message */
    MEP_REQUEST_RECEIVING,    /* a receive whose data is on its way */
    MEP_REQUEST_QUEUED,       /* a send or control frame that waits for room to begin */
    MEP_REQUEST_AWAITING_CTS, /* a send that waits for its receive */
    MEP_REQUEST_SENDING,      /* a send whose data waits for room */
    MEP_REQUEST_CLAIMED,      /* holds the message of a matched probe */
    MEP_REQUEST_MOVING,       /* a receive between two endpoints; see move.h */
    MEP_REQUEST_IN_HOST,      /* the MPI library performs it, with the peer in the envelope */
    MEP_REQUEST_LEAVING_HOST, /* the same, and it is to be cancelled */
    MEP_REQUEST_DONE,         /* this state and those below are final */
    MEP_REQUEST_TRUNCATED,
    MEP_REQUEST_CANCELLED
} mep_request_state_t;

enum {
    MEP_REQUEST_DETACHED = 1,  /* nobody waits: completion frees it */
    MEP_REQUEST_OWNS_DATA = 2, /* completion frees the buffer */
    MEP_REQUEST_HAS_LAYOUT = 4,
    MEP_REQUEST_STAYS_EAGER = 8, /* it could not be cancelled, so it must not wait for a receive */
    MEP_REQUEST_MAY_MOVE = 16,   /* its buffer may be replaced by a copy */
    MEP_REQUEST_SENDS = 32,      /* said only of one in the MPI library */
    MEP_REQUEST_OFFERED = 64     /* its transfer is under way; see offer.h */
};

/* Until it is complete, its endpoint's lock guards all fields but `state` and `endpoint`. */
typedef struct mep_request {
    _Alignas(MEP_CACHE_PAIR) struct mep_request *next;
    mep_envelope_t envelope;                 /* a complete receive has that of its message */
    mep_buffer_t buffer;                     /* a complete receive has the bytes received */
    _Atomic(struct mep_endpoint *) endpoint; /* changes only while it is moving */
    _Atomic uint8_t state;
    uint8_t flags;

    /* The rest is unused by a small message that finds room and its receive. */
    uint8_t frame_kind; /* the next frame to write from the backlog */
    size_t moved, total;
    size_t message_bytes; /* of a receive: more than `total` if truncated */
    mep_list_t detached;  /* in its endpoint's list, while it has that flag */
    union {
        struct {
            mep_list_t link; /* of a posted receive in the index */
            uint64_t order;
        };
        struct {
            struct mep_peer *peer;
            uint64_t send_id; /* of its RTS or control frame */
            union {
                mep_send_number_t number;
                uint64_t address; /* of the other side's buffer, once they have matched; or 0 */
                char *landing;    /* of an offer that does not fit the buffer */
            };
        };
        struct mep_message *message; /* of a matched probe */
    };
} mep_request_t;

_Static_assert(sizeof(mep_request_t) == MEP_CACHE_PAIR, "indexes are shifts");

enum { MEP_REQUEST_INDEX_BITS = 25, MEP_REQUEST_CACHE_LIMIT = 2048 };

extern MEP_HIDDEN mep_arena_t mep_request_arena;

/* May be called more than once. */
void mep_requests_init(void);

MEP_INLINE mep_request_t *mep_request_at(size_t index)
{
    return (mep_request_t *)(void *)mep_request_arena.base + index;
}

MEP_INLINE size_t mep_request_index(const mep_request_t *request)
{
    return (size_t)(request - mep_request_at(0));
}

/* Stands for every send that was complete at once. Index 0 is no request. */
enum { MEP_REQUEST_SENT_INDEX = 1 };

MEP_INLINE mep_request_t *mep_request_sent(void)
{
    return mep_request_at(MEP_REQUEST_SENT_INDEX);
}

/* NULL unless `index` is that of some request, in use or not. */
mep_request_t *mep_request_find(uint64_t index);

/* For shutdown: afterwards no request refers to its endpoint, which may then be freed. */
void mep_requests_cancel_all(void);

/* Pairs with the release in mep_request_set_state(). */
MEP_INLINE mep_request_state_t mep_request_state(const mep_request_t *request)
{
    return (mep_request_state_t)MEP_ACQUIRE(&request->state);
}

MEP_INLINE void mep_request_set_state(mep_request_t *request, mep_request_state_t state)
{
    MEP_RELEASE(&request->state, (uint8_t)state);
}

MEP_INLINE bool mep_request_is_complete(const mep_request_t *request)
{
    return mep_request_state(request) >= MEP_REQUEST_DONE;
}

MEP_INLINE bool mep_request_is_in_host(const mep_request_t *request)
{
    mep_request_state_t state = mep_request_state(request);

    return state == MEP_REQUEST_IN_HOST || state == MEP_REQUEST_LEAVING_HOST;
}

/* With that endpoint's lock: whether this lock is the one that guards the request. */
MEP_INLINE bool mep_request_is_at(const mep_request_t *request, const struct mep_endpoint *endpoint)
{
    return mep_request_state(request) != MEP_REQUEST_MOVING && request->endpoint == endpoint;
}

/* Moves a batch from the thread's cache to the pool. */
void mep_request_spill(mep_thread_t *self);

MEP_INLINE mep_request_t *mep_request_take_cached(mep_thread_t *self)
{
    mep_request_t *request = self->request_cache;

    self->request_cache = request->next;
    self->cached_requests--;
    return request;
}

MEP_INLINE void mep_request_init(mep_request_t *request, struct mep_endpoint *endpoint,
                                 mep_envelope_t envelope, mep_buffer_t buffer,
                                 mep_request_state_t state)
{
    request->envelope = envelope;
    request->buffer = buffer;
    MEP_STORE_RELAXED(&request->endpoint, endpoint);
    request->flags = buffer.layout ? MEP_REQUEST_HAS_LAYOUT : 0;
    MEP_STORE_RELAXED(&request->state, (uint8_t)state);
    if (buffer.layout)
        mep_layout_hold(buffer.layout);
}

mep_request_t *mep_request_new(struct mep_endpoint *endpoint, mep_envelope_t envelope,
                               mep_buffer_t buffer, mep_request_state_t state);

/* For a complete request other than mep_request_sent(). */
MEP_INLINE void mep_request_recycle(mep_request_t *request, mep_thread_t *self)
{
    MEP_ASSERT(mep_request_is_complete(request) && request != mep_request_sent());
    MEP_ASSERT(self != &mep_thread_unknown && self->request_cache != request);
    request->next = self->request_cache;
    self->request_cache = request;
    if (MEP_UNLIKELY(++self->cached_requests > MEP_REQUEST_CACHE_LIMIT))
        mep_request_spill(self);
}

MEP_INLINE void mep_request_release(mep_request_t *request)
{
    if (request != mep_request_sent())
        mep_request_recycle(request, mep_thread_self());
}

/* Needs the lock. After this the request is its waiter's, and must not be touched. */
void mep_request_complete(mep_request_t *request, mep_request_state_t state);

/* First in, first out. */
typedef struct {
    mep_request_t *first;
    mep_request_t *last; /* meaningless while empty */
} mep_queue_t;

MEP_INLINE void mep_queue_push(mep_queue_t *queue, mep_request_t *request)
{
    request->next = NULL;
    if (queue->first)
        queue->last->next = request;
    else
        queue->first = request;
    queue->last = request;
}

MEP_INLINE mep_request_t *mep_queue_pop(mep_queue_t *queue)
{
    mep_request_t *request = queue->first;

    MEP_ASSERT(request);
    queue->first = request->next;
    return request;
}

#endif
