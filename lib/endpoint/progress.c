#include "lib/endpoint/progress.h"

/* Advances a list that only the caller can reach, and gives the endpoint those that go on. */
static bool advance_list(mep_endpoint_t *endpoint, mep_operation_t *first)
{
    mep_operation_t **link = &first;
    bool moved = false;

    MEP_ASSERT_UNLOCKED(endpoint);
    for (mep_operation_t *operation; (operation = *link);) {
        mep_step_t step = operation->advance(operation);

        moved |= step != MEP_STEP_NONE;
        if (step == MEP_STEP_LAST) {
            *link = operation->next;
            /* Its waiter may free it from here on. */
            MEP_RELEASE(&operation->finished, true);
            /* That waiter may have gone to sleep while we had the list. */
            mep_inbox_wake(endpoint->shm.inbox);
        } else {
            link = &operation->next;
        }
    }
    /* Others may have been started or put back meanwhile. They go behind ours. */
    for (mep_operation_t *others = NULL;
         first && !atomic_compare_exchange_weak(&endpoint->operations, &others, first);)
        *link = others;
    return moved;
}

void mep_operation_start(mep_operation_t *operation, mep_endpoint_t *endpoint,
                         mep_step_t (*advance)(mep_operation_t *operation))
{
    *operation = (mep_operation_t){.advance = advance};
    advance_list(endpoint, operation);
}

bool mep_progress_slow(mep_endpoint_t *endpoint)
{
    return advance_list(endpoint, atomic_exchange(&endpoint->operations, NULL));
}
