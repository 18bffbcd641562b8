/* Waits and tests for any one request of an array. */
#include "interpose/request/array.h"
#include "interpose/request/complete.h"

static bool collect_any(mep_batch_t *batch, int *index, MPI_Status *status, mep_pending_t *pending)
{
    *pending = (mep_pending_t){0};
    for (*index = 0; *index < batch->count; ++*index) {
        if (mep_batch_is_ready(batch, *index, pending)) {
            mep_batch_collect(batch, *index, status);
            return true;
        }
    }
    *index = MPI_UNDEFINED;
    return false;
}

/* Takes over the outcome of the host's call, in which `index` counts only its own requests. */
static bool heed_any_host(mep_batch_t *batch, int error, int *index)
{
    if ((unsigned)*index < (unsigned)batch->host.count)
        *index = batch->host.places[*index];
    return mep_batch_heed_host(batch, error);
}

/* True if the call is over: one of the host's has ended, or no request at all is active. */
static bool test_any_host(mep_batch_t *batch, int *index, MPI_Status *status, mep_pending_t pending)
{
    const mep_host_batch_t *host = &batch->host;
    int done = 1;

    if (!host->count) {
        if (!pending.first)
            mep_status_set_empty(status);
        return !pending.first;
    }

    int error = batch->peeking ? HOST(Request_get_status_any)(host->count, host->requests, index,
                                                              &done, status)
                               : HOST(Testany)(host->count, host->requests, index, &done, status);
    return heed_any_host(batch, error, index) ||
           (done && (*index != MPI_UNDEFINED || !pending.first));
}

int mep_wait_any(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    mep_waiter_t waiter = {0};
    mep_batch_t batch;
    mep_pending_t pending;

    if (!mep_batch_has_ours(count, requests))
        return MEP_PASS;
    mep_batch_open(&batch, count, requests, false);
    if (!index || !mep_status_is_valid(status))
        return mep_batch_refuse(&batch);
    while (!collect_any(&batch, index, status, &pending) &&
           !test_any_host(&batch, index, status, pending)) {
        if (!pending.first) {
            heed_any_host(
                &batch, HOST(Waitany)(batch.host.count, batch.host.requests, index, status), index);
            break;
        }
        mep_batch_wait_step(&batch, &waiter, pending);
    }
    return mep_batch_close(&batch, false);
}

static int test_any(int count, const MPI_Request requests[], int *index, int *flag,
                    MPI_Status *status, bool peeking)
{
    mep_batch_t batch;
    mep_pending_t pending;
    int polls = 0;

    if (!mep_batch_has_ours(count, requests))
        return MEP_PASS;
    mep_batch_open(&batch, count, requests, peeking);
    if (!index || !flag || !mep_status_is_valid(status))
        return mep_batch_refuse(&batch);
    do
        *flag = collect_any(&batch, index, status, &pending);
    while (!*flag && mep_batch_poll_again(&batch, pending, &polls));
    *flag = *flag || test_any_host(&batch, index, status, pending);
    return mep_batch_close(&batch, false);
}

/* The endpoint of all requests, if they are plain, incomplete and on one; else NULL. */
static mep_endpoint_t *sole_pending(int count, const MPI_Request requests[])
{
    mep_endpoint_t *endpoint = NULL;

    for (int i = 0; i < count; i++) {
        if (!mep_handle_is_request(requests[i]))
            return NULL;

        const mep_request_t *request = mep_request_of(requests[i]);
        if (mep_request_is_complete(request) || (i && request->endpoint != endpoint))
            return NULL;
        endpoint = request->endpoint;
    }
    return endpoint;
}

int mep_test_any(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    mep_endpoint_t *endpoint = requests && index && flag ? sole_pending(count, requests) : NULL;

    /* Programs call this in their inner loops, where it nearly always finds nothing. */
    if (endpoint && !mep_wait_poll(endpoint)) {
        mep_wait_missed(endpoint);
        *index = MPI_UNDEFINED;
        *flag = 0;
        return MPI_SUCCESS;
    }
    return test_any(count, requests, index, flag, status, false);
}

int mep_peek_any(int count, const MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    return test_any(count, requests, index, flag, status, true);
}
