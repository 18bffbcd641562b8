/* Waits and tests for any one request of an array. */
#include "interpose/request/array.h"
#include "interpose/request/request.h"

static bool collect_any(mep_array_t *array, int *index, MPI_Status *status, mep_pending_t *pending)
{
    *pending = (mep_pending_t){0};
    for (*index = 0; *index < array->count; ++*index) {
        if (mep_array_is_ready(array, *index, pending)) {
            mep_array_collect(array, *index, status);
            return true;
        }
    }
    *index = MPI_UNDEFINED;
    return false;
}

/* Takes over the outcome of the MPI library's call, in which `index` counts only its own
 * requests. */
static bool update_from_host(mep_array_t *array, int error, int *index)
{
    if ((unsigned)*index < (unsigned)array->host.count)
        *index = array->host.places[*index];
    return mep_array_update_from_host(array, error);
}

/* True if the call is over: one of the MPI library's has ended, or no request at all is active. */
static bool test_any_host(mep_array_t *array, int *index, MPI_Status *status, mep_pending_t pending)
{
    const mep_host_array_t *host = &array->host;
    int done = 1;

    if (!host->count) {
        if (!pending.first)
            mep_status_set_empty(status);
        return !pending.first;
    }

    int error = array->peeking ? HOST(Request_get_status_any)(host->count, host->requests, index,
                                                              &done, status)
                               : HOST(Testany)(host->count, host->requests, index, &done, status);
    return update_from_host(array, error, index) ||
           (done && (*index != MPI_UNDEFINED || !pending.first));
}

int mep_wait_any(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    mep_waiter_t waiter = {0};
    mep_array_t array;
    mep_pending_t pending;

    if (!mep_array_has_ours(count, requests))
        return MEP_PASS;
    mep_array_open(&array, count, requests, false);
    if (!index || !mep_status_is_valid(status))
        return mep_array_refuse(&array);
    while (!collect_any(&array, index, status, &pending) &&
           !test_any_host(&array, index, status, pending)) {
        if (!pending.first) {
            update_from_host(
                &array, HOST(Waitany)(array.host.count, array.host.requests, index, status), index);
            break;
        }
        mep_array_wait_step(&array, &waiter, pending);
    }
    return mep_array_close(&array, false);
}

static int test_any(int count, const MPI_Request requests[], int *index, int *flag,
                    MPI_Status *status, bool peeking)
{
    mep_array_t array;
    mep_pending_t pending;
    int polls = 0;

    if (!mep_array_has_ours(count, requests))
        return MEP_PASS;
    mep_array_open(&array, count, requests, peeking);
    if (!index || !flag || !mep_status_is_valid(status))
        return mep_array_refuse(&array);
    do
        *flag = collect_any(&array, index, status, &pending);
    while (!*flag && mep_array_poll_again(&array, pending, &polls));
    *flag = *flag || test_any_host(&array, index, status, pending);
    return mep_array_close(&array, false);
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
