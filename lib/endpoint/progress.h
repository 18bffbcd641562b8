/* Operations of several steps, such as a non-blocking collective, that advance by themselves.
 *
 * Each endpoint has a list of those that are running, in no particular order. Whoever polls the
 * endpoint, in a wait, a test or the background thread, advances them afterwards, outside the lock.
 * That thread takes the whole list and puts back what has not finished, so nobody waits for the
 * list and no operation is advanced twice at once.
 *
 * A poll may complete an operation's request while another thread has the list and is already past
 * it. The next poll makes up for that: a waiter's sleep is bounded, and the background thread
 * advances the operations of an endpoint that nobody polls.
 */
#ifndef MEP_ENDPOINT_PROGRESS_H
#define MEP_ENDPOINT_PROGRESS_H

#include "lib/endpoint/endpoint.h"

typedef enum { MEP_STEP_NONE, MEP_STEP_TAKEN, MEP_STEP_LAST } mep_step_t;

typedef struct mep_operation {
    /* Goes as far as it can. Calls never overlap, but may come from the background thread: so it
     * may post sends and receives and start operations, but must not wait, poll or call the MPI
     * library. It is not called again after MEP_STEP_LAST. */
    mep_step_t (*advance)(struct mep_operation *operation);
    struct mep_operation *next;
    atomic_bool finished;
} mep_operation_t;

/* Takes the first steps at once, so the caller must not hold the lock. The operation must stay in
 * place until it has finished. */
void mep_operation_start(mep_operation_t *operation, mep_endpoint_t *endpoint,
                         mep_step_t (*advance)(mep_operation_t *operation));

/* Pairs with the release in progress.c. */
static inline bool mep_operation_is_finished(const mep_operation_t *operation)
{
    return MEP_ACQUIRE(&operation->finished);
}

bool mep_progress_slow(mep_endpoint_t *endpoint);

/* Advances the operations that no other thread is advancing. True if any took a step. */
MEP_INLINE bool mep_progress(mep_endpoint_t *endpoint)
{
    return MEP_UNLIKELY(MEP_LOAD_RELAXED(&endpoint->operations)) && mep_progress_slow(endpoint);
}

#endif
