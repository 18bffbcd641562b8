#include "lib/endpoint/message.h"

void mep_message_pool_destroy(mep_message_pool_t *pool)
{
    for (int size_class = 0; size_class < MEP_MESSAGE_SIZE_CLASSES; size_class++) {
        for (mep_list_t *cached = pool->free_lists[size_class], *next; cached; cached = next) {
            next = cached->next;
            free(MEP_CONTAINER_OF(cached, mep_message_t, arrival));
        }
    }
}
