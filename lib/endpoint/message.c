#include "lib/endpoint/message.h"

#include <stdlib.h>

#include "lib/base/memory.h"

enum { SMALLEST_SHIFT = MEP_MESSAGE_SMALLEST_SHIFT, MAX_CACHED_BYTES = 2 << 20 };

_Static_assert(MEP_EAGER_BYTES == 1 << (SMALLEST_SHIFT + MEP_MESSAGE_SIZE_CLASSES - 1),
               "the largest class holds the largest eager message");

static unsigned size_class_for(size_t payload)
{
    if (payload <= 1 << SMALLEST_SHIFT)
        return 0;
    return (unsigned)(64 - __builtin_clzll(payload - 1) - SMALLEST_SHIFT);
}

mep_message_t *mep_message_new(mep_message_pool_t *pool, size_t bytes, bool rendezvous)
{
    MEP_ASSERT(rendezvous || bytes <= MEP_EAGER_BYTES);

    unsigned size_class = size_class_for(rendezvous ? 0 : bytes);
    mep_list_t *cached = pool->free_lists[size_class];
    mep_message_t *message;

    if (cached) {
        pool->free_lists[size_class] = cached->next;
        pool->cached_bytes -= mep_message_size(size_class);
        message = MEP_CONTAINER_OF(cached, mep_message_t, arrival);
    } else {
        message = mep_malloc(mep_message_size(size_class));
    }
    message->bytes = bytes;
    message->size_class = (uint8_t)size_class;
    message->rendezvous = rendezvous;
    return message;
}

void mep_message_free(mep_message_pool_t *pool, mep_message_t *message)
{
    unsigned size_class = message->size_class;

    if (pool->cached_bytes >= MAX_CACHED_BYTES) {
        free(message);
        return;
    }
    message->arrival.next = pool->free_lists[size_class];
    pool->free_lists[size_class] = &message->arrival;
    pool->cached_bytes += mep_message_size(size_class);
}

void mep_message_pool_destroy(mep_message_pool_t *pool)
{
    for (int size_class = 0; size_class < MEP_MESSAGE_SIZE_CLASSES; size_class++) {
        for (mep_list_t *cached = pool->free_lists[size_class], *next; cached; cached = next) {
            next = cached->next;
            free(MEP_CONTAINER_OF(cached, mep_message_t, arrival));
        }
    }
}
