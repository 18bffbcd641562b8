/* A message that arrived before its receive. */
#ifndef MEP_ENDPOINT_MESSAGE_H
#define MEP_ENDPOINT_MESSAGE_H

#include <stdlib.h>

#include "lib/base/list.h"
#include "lib/base/memory.h"
#include "lib/transport/frame.h"

/* A receive names its source or not, and its tag or not. */
enum { MEP_PATTERN_ANY_SOURCE = 1, MEP_PATTERN_ANY_TAG = 2, MEP_PATTERNS = 4 };

/* No MPI library buffers more by default, and programs rely on that buffering. */
enum { MEP_EAGER_BYTES = 64 << 10 };

/* An RTS that has been moved is in a queue of another endpoint than the one where its sender may
 * cancel it. Each has its own lock, so a receive and a cancel compete for this word. */
typedef enum { MEP_NOT_LENT, MEP_LENT, MEP_LENT_MATCHED, MEP_LENT_CANCELLED } mep_loan_t;

typedef struct mep_message {
    mep_list_t arrival;
    mep_envelope_t envelope;
    size_t bytes;
    uint8_t indexed; /* a bit for each pattern whose link is in use */
    uint8_t size_class;
    bool rendezvous; /* an RTS: the data waits at the sender */
    _Atomic uint8_t loan;
    uint64_t send_id;
    mep_send_number_t number;
    struct mep_peer *peer; /* of the endpoint where it arrived, whose lock receiving it takes */
    mep_list_t links[MEP_PATTERNS];
    char payload[];
} mep_message_t;

/* What an RTS has for a payload. */
typedef struct {
    mep_list_t loan_link; /* in that endpoint's list of lent messages */
    uint64_t address;     /* of the sender's buffer, or 0 */
    bool has_data;
    char data[];
} mep_rts_payload_t;

MEP_INLINE mep_rts_payload_t *mep_message_rts(mep_message_t *message)
{
    return (mep_rts_payload_t *)(void *)message->payload;
}

MEP_INLINE mep_list_t *mep_message_loan_link(mep_message_t *message)
{
    return &mep_message_rts(message)->loan_link;
}

enum { MEP_MESSAGE_SIZE_CLASSES = 12, MEP_MESSAGE_SMALLEST_SHIFT = 5 };

_Static_assert(MEP_EAGER_BYTES == 1 << (MEP_MESSAGE_SMALLEST_SHIFT + MEP_MESSAGE_SIZE_CLASSES - 1),
               "the largest class holds the largest eager message");

MEP_INLINE unsigned mep_message_size_class(size_t payload)
{
    if (payload <= 1 << MEP_MESSAGE_SMALLEST_SHIFT)
        return 0;
    return (unsigned)(64 - __builtin_clzll(payload - 1) - MEP_MESSAGE_SMALLEST_SHIFT);
}

MEP_INLINE size_t mep_message_size(unsigned size_class)
{
    return sizeof(mep_message_t) + ((size_t)1 << (MEP_MESSAGE_SMALLEST_SHIFT + size_class));
}

/* With what malloc adds. */
MEP_INLINE size_t mep_message_footprint(unsigned size_class)
{
    return mep_message_size(size_class) + 2 * sizeof(void *);
}

/* Keeps some freed messages, so that a steady flow allocates nothing. All zeros is empty. */
typedef struct {
    mep_list_t *free_lists[MEP_MESSAGE_SIZE_CLASSES];
    size_t cached_bytes;
} mep_message_pool_t;

enum { MEP_MESSAGE_POOL_BYTES = 2 << 20 };

/* With `room` for a payload. The caller sets `bytes`. */
MEP_INLINE mep_message_t *mep_message_new(mep_message_pool_t *pool, size_t room, bool rendezvous)
{
    MEP_ASSERT(room <= MEP_EAGER_BYTES);

    unsigned size_class = mep_message_size_class(room);
    mep_list_t *cached = pool->free_lists[size_class];
    mep_message_t *message;

    if (cached) {
        pool->free_lists[size_class] = cached->next;
        pool->cached_bytes -= mep_message_size(size_class);
        message = MEP_CONTAINER_OF(cached, mep_message_t, arrival);
    } else {
        message = mep_malloc(mep_message_size(size_class));
    }
    message->size_class = (uint8_t)size_class;
    message->rendezvous = rendezvous;
    MEP_STORE_RELAXED(&message->loan, MEP_NOT_LENT);
    return message;
}

MEP_INLINE void mep_message_free(mep_message_pool_t *pool, mep_message_t *message)
{
    unsigned size_class = message->size_class;

    if (pool->cached_bytes >= MEP_MESSAGE_POOL_BYTES) {
        free(message);
        return;
    }
    message->arrival.next = pool->free_lists[size_class];
    pool->free_lists[size_class] = &message->arrival;
    pool->cached_bytes += mep_message_size(size_class);
}

void mep_message_pool_destroy(mep_message_pool_t *pool);

#endif
