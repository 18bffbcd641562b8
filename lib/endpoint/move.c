#include "lib/endpoint/move.h"

void mep_move_receives_out(mep_endpoint_t *endpoint, uint64_t context, mep_queue_t *taken)
{
    mep_thread_t *self = mep_thread_self();
    mep_queue_t own = {0};

    mep_lock_enter(&endpoint->lock, self);
    /* The threads that have fought over it are about to part. */
    mep_lock_forget_revocations(&endpoint->lock);
    mep_posted_take_all(&endpoint->posted, context, &own);
    while (own.first) {
        mep_request_t *receive = mep_queue_pop(&own);

        if (receive->flags & MEP_REQUEST_DETACHED)
            mep_list_remove(&receive->detached);
        mep_request_set_state(receive, MEP_REQUEST_MOVING);
        mep_queue_push(taken, receive);
    }
    mep_lock_leave(&endpoint->lock, self);
}

static void take_messages(mep_unexpected_t *unexpected, uint64_t context,
                          mep_moved_messages_t *taken)
{
    for (mep_list_t *at = unexpected->arrivals.next, *next; at != &unexpected->arrivals;
         at = next) {
        mep_message_t *message = MEP_CONTAINER_OF(at, mep_message_t, arrival);

        next = at->next;
        if (message->envelope.context != context)
            continue;
        if (taken->count == taken->capacity) {
            taken->capacity = 2 * taken->capacity + 16;
            taken->of = mep_realloc((void *)taken->of, taken->capacity, sizeof(mep_message_t *));
        }
        mep_unexpected_remove(unexpected, message);
        taken->of[taken->count++] = message;
    }
}

void mep_move_messages_out(mep_endpoint_t *endpoint, uint64_t context, mep_moved_messages_t *taken)
{
    mep_thread_t *self = mep_thread_self();
    size_t first = taken->count;

    mep_lock_enter(&endpoint->lock, self);
    take_messages(&endpoint->unexpected, context, taken);
    for (size_t i = first; i < taken->count; i++) {
        mep_message_t *message = taken->of[i];

        if (message->rendezvous && !MEP_LOAD_RELAXED(&message->loan)) {
            MEP_STORE_RELAXED(&message->loan, MEP_LENT);
            mep_list_insert_before(&endpoint->lent, mep_message_loan_link(message));
        }
    }
    mep_lock_leave(&endpoint->lock, self);
}

void mep_move_messages_in(mep_endpoint_t *endpoint, mep_message_t *const *messages, size_t count)
{
    mep_thread_t *self = mep_thread_self();
    mep_moved_messages_t newer = {0};

    mep_lock_enter(&endpoint->lock, self);
    take_messages(&endpoint->unexpected, messages[0]->envelope.context, &newer);
    for (size_t i = 0; i < count; i++)
        mep_unexpected_add(&endpoint->unexpected, messages[i]);
    for (size_t i = 0; i < newer.count; i++)
        mep_unexpected_add(&endpoint->unexpected, newer.of[i]);
    mep_lock_leave(&endpoint->lock, self);
    free((void *)newer.of);
}
