/* Waits and tests for some requests of an array. */
#include "interpose/request/array.h"
#include "interpose/request/request.h"

/* Returns how many of the MPI library's requests have ended, or MPI_UNDEFINED if none was
 * active. */
static int collect_some_hosts(mep_array_t *array, bool waiting, int indices[],
                              MPI_Status statuses[])
{
    const mep_host_array_t *host = &array->host;
    int done = MPI_UNDEFINED;

    if (!host->count)
        return done;
    mep_array_update_from_host(
        array, array->peeking ? HOST(Request_get_status_some)(host->count, host->requests, &done,
                                                              indices, host->statuses)
                              : (waiting ? HOST(Waitsome) : HOST(Testsome))(
                                    host->count, host->requests, &done, indices, host->statuses));
    for (int i = 0; done != MPI_UNDEFINED && i < done; i++) {
        indices[i] = host->places[indices[i]];
        mep_array_copy_host_status(array, i, mep_status_at(statuses, i));
    }
    return done;
}

/* The same for all requests, without waiting. */
static int collect_some(mep_array_t *array, int indices[], MPI_Status statuses[],
                        mep_pending_t *pending)
{
    int done = collect_some_hosts(array, false, indices, statuses);
    bool host_active = done != MPI_UNDEFINED;

    done = host_active ? done : 0;
    *pending = (mep_pending_t){0};
    for (int i = 0; i < array->count; i++) {
        if (mep_array_is_ready(array, i, pending)) {
            MPI_Status *status = mep_status_at(statuses, done);

            mep_status_set_error(status, mep_array_collect(array, i, status));
            indices[done++] = i;
        }
    }
    return done || host_active || pending->first ? done : MPI_UNDEFINED;
}

static bool open_some(mep_array_t *array, const int *done, const int indices[],
                      const MPI_Status statuses[])
{
    if (!done || !indices || !mep_status_is_valid(statuses))
        return false;
    /* These calls must be fair: a message that has arrived may not be passed over for ever. */
    mep_array_poll(array, NULL);
    return true;
}

int mep_wait_some(int count, MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[])
{
    mep_waiter_t waiter = {0};
    mep_array_t array;
    mep_pending_t pending;

    if (!mep_array_has_ours(count, requests))
        return MEP_PASS;
    mep_array_open(&array, count, requests, false);
    if (!open_some(&array, done, indices, statuses))
        return mep_array_refuse(&array);
    while ((*done = collect_some(&array, indices, statuses, &pending)) == 0 &&
           array.host.error == MPI_SUCCESS) {
        if (!pending.first) {
            *done = collect_some_hosts(&array, true, indices, statuses);
            break;
        }
        mep_array_wait_step(&array, &waiter, pending);
    }
    return mep_array_close(&array, true);
}

static int test_some(int count, const MPI_Request requests[], int *done, int indices[],
                     MPI_Status statuses[], bool peeking)
{
    mep_array_t array;
    mep_pending_t pending;
    int polls = 0;

    if (!mep_array_has_ours(count, requests))
        return MEP_PASS;
    mep_array_open(&array, count, requests, peeking);
    if (!open_some(&array, done, indices, statuses))
        return mep_array_refuse(&array);
    do
        *done = collect_some(&array, indices, statuses, &pending);
    while (*done == 0 && array.host.error == MPI_SUCCESS &&
           mep_array_poll_again(&array, pending, &polls));
    return mep_array_close(&array, true);
}

int mep_test_some(int count, MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[])
{
    return test_some(count, requests, done, indices, statuses, false);
}

int mep_peek_some(int count, const MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[])
{
    return test_some(count, requests, done, indices, statuses, true);
}
