/* Waits and tests for some requests of an array. */
#include "interpose/request/array.h"
#include "interpose/request/complete.h"

/* Returns how many of the host's requests have ended, or MPI_UNDEFINED if none was active. */
static int collect_some_hosts(mep_batch_t *batch, bool waiting, int indices[],
                              MPI_Status statuses[])
{
    const mep_host_batch_t *host = &batch->host;
    int done = MPI_UNDEFINED;

    if (!host->count)
        return done;
    mep_batch_heed_host(
        batch, batch->peeking ? HOST(Request_get_status_some)(host->count, host->requests, &done,
                                                              indices, host->statuses)
                              : (waiting ? HOST(Waitsome) : HOST(Testsome))(
                                    host->count, host->requests, &done, indices, host->statuses));
    for (int i = 0; done != MPI_UNDEFINED && i < done; i++) {
        indices[i] = host->places[indices[i]];
        mep_batch_copy_host_status(batch, i, mep_status_at(statuses, i));
    }
    return done;
}

/* The same for all requests, without waiting. */
static int collect_some(mep_batch_t *batch, int indices[], MPI_Status statuses[],
                        mep_pending_t *pending)
{
    int done = collect_some_hosts(batch, false, indices, statuses);
    bool host_active = done != MPI_UNDEFINED;

    done = host_active ? done : 0;
    *pending = (mep_pending_t){0};
    for (int i = 0; i < batch->count; i++) {
        if (mep_batch_is_ready(batch, i, pending)) {
            MPI_Status *status = mep_status_at(statuses, done);

            mep_status_set_error(status, mep_batch_collect(batch, i, status));
            indices[done++] = i;
        }
    }
    return done || host_active || pending->first ? done : MPI_UNDEFINED;
}

static bool open_some(mep_batch_t *batch, const int *done, const int indices[],
                      const MPI_Status statuses[])
{
    if (!done || !indices || !mep_status_is_valid(statuses))
        return false;
    /* These calls must be fair: a message that has arrived may not be passed over for ever. */
    mep_batch_poll(batch, NULL);
    return true;
}

int mep_wait_some(int count, MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[])
{
    mep_waiter_t waiter = {0};
    mep_batch_t batch;
    mep_pending_t pending;

    if (!mep_batch_has_ours(count, requests))
        return MEP_PASS;
    mep_batch_open(&batch, count, requests, false);
    if (!open_some(&batch, done, indices, statuses))
        return mep_batch_refuse(&batch);
    while ((*done = collect_some(&batch, indices, statuses, &pending)) == 0 &&
           batch.host.error == MPI_SUCCESS) {
        if (!pending.first) {
            *done = collect_some_hosts(&batch, true, indices, statuses);
            break;
        }
        mep_batch_wait_step(&batch, &waiter, pending);
    }
    return mep_batch_close(&batch, true);
}

static int test_some(int count, const MPI_Request requests[], int *done, int indices[],
                     MPI_Status statuses[], bool peeking)
{
    mep_batch_t batch;
    mep_pending_t pending;
    int polls = 0;

    if (!mep_batch_has_ours(count, requests))
        return MEP_PASS;
    mep_batch_open(&batch, count, requests, peeking);
    if (!open_some(&batch, done, indices, statuses))
        return mep_batch_refuse(&batch);
    do
        *done = collect_some(&batch, indices, statuses, &pending);
    while (*done == 0 && batch.host.error == MPI_SUCCESS &&
           mep_batch_poll_again(&batch, pending, &polls));
    return mep_batch_close(&batch, true);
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
