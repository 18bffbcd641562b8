/* Waits and tests for all requests of an array. */
#include "interpose/request/array.h"
#include "interpose/request/complete.h"

/* A waiter asks the host about its requests only this often, since that takes the host's lock. */
enum { POLLS_PER_HOST_TEST = 16 };

/* Gives the statuses of all entries that are not ours. */
static void collect_hosts(const mep_batch_t *batch, MPI_Status statuses[])
{
    for (int i = 0, next = 0; statuses != MPI_STATUSES_IGNORE && i < batch->count; i++) {
        if (next < batch->host.count && batch->host.places[next] == i)
            mep_batch_copy_host_status(batch, next++, &statuses[i]);
        else if (batch->handles[i] == MPI_REQUEST_NULL)
            mep_status_set_empty(&statuses[i]);
    }
}

static void collect_all(mep_batch_t *batch, MPI_Status statuses[])
{
    collect_hosts(batch, statuses);
    for (int i = 0; i < batch->count; i++) {
        MPI_Status *status = mep_status_at(statuses, i);

        if (mep_handle_is_ours(batch->handles[i]))
            mep_status_set_error(status, mep_batch_collect(batch, i, status));
    }
}

/* Tests the first `count` of the host's array. True if they are complete. */
static bool test_all_hosts(mep_batch_t *batch, int count)
{
    const mep_host_batch_t *host = &batch->host;
    int done = 1;

    if (count && batch->peeking)
        mep_batch_heed_host(
            batch, HOST(Request_get_status_all)(count, host->requests, &done, host->statuses));
    else if (count)
        mep_batch_heed_host(batch, HOST(Testall)(count, host->requests, &done, host->statuses));
    return done;
}

/* Ends the host's requests in turn, up to one that is incomplete. True once none is left.
 * MPI_Testall would do, but in MPICH 5 and Intel MPI it fails on partitioned requests.
 */
static bool end_next_hosts(mep_batch_t *batch, int *turn)
{
    mep_host_batch_t *host = &batch->host;

    for (int left = host->count; left > 0; left--) {
        int i = *turn = (*turn + 1) % host->count, done;

        if (host->requests[i] == MPI_REQUEST_NULL)
            continue;

        int error = HOST(Test)(&host->requests[i], &done, &host->statuses[i]);
        if (error == MPI_SUCCESS && !done)
            return false;
        if (error != MPI_SUCCESS)
            host->error = MPI_ERR_IN_STATUS;
        host->statuses[i].MPI_ERROR = error;
        batch->handles[host->places[i]] = host->requests[i];
        host->requests[i] = MPI_REQUEST_NULL;
    }
    return true;
}

/* Non-blocking I/O moves only inside the host's tests of it, and a peer may depend on it. */
static void wait_on_both_sides(mep_batch_t *batch)
{
    const mep_host_batch_t *host = &batch->host;
    mep_endpoint_t *latest = NULL;
    mep_waiter_t waiter = {0};
    bool hosts_done = !host->count;
    int turn = -1;

    for (int i = 0, polls = 0; i < batch->count; i++) {
        for (mep_endpoint_t *endpoint; (endpoint = mep_batch_pending_at(batch, i));
             latest = endpoint) {
            if (!hosts_done && ++polls % POLLS_PER_HOST_TEST == 0)
                hosts_done = end_next_hosts(batch, &turn);
            waiter.needs_polling = !hosts_done;
            mep_wait_step(&waiter, endpoint);
        }
    }
    if (!hosts_done && turn < 0)
        mep_batch_heed_host(batch, HOST(Waitall)(host->count, host->requests, host->statuses));
    else if (!hosts_done)
        while (!end_next_hosts(batch, &turn))
            mep_wait_missed(latest);
}

MEP_NOINLINE static int wait_all_mixed(int count, MPI_Request requests[], MPI_Status statuses[])
{
    mep_batch_t batch;

    mep_batch_open(&batch, count, requests, false);
    if (!mep_status_is_valid(statuses))
        return mep_batch_refuse(&batch);
    wait_on_both_sides(&batch);
    collect_all(&batch, statuses);
    return mep_batch_close(&batch, true);
}

/* Whether one of the host's requests may need attention while we wait for ours. */
static bool may_need_host(int count, const MPI_Request requests[])
{
    if (MEP_LIKELY(!MEP_LOAD_RELAXED(&mep_job.engine.host_is_busy)))
        return false;
    for (int i = 0; i < count; i++)
        if (!mep_handle_is_request(requests[i]) && requests[i] != MPI_REQUEST_NULL)
            return true;
    return false;
}

/* Waits for plain requests from the front, retires those that succeed, and returns how many. */
MEP_INLINE int wait_plain_prefix(int count, MPI_Request requests[], MPI_Status *statuses)
{
    mep_thread_t *self = mep_thread_self();
    MPI_Request sent = mep_sent_handle(), null = MPI_REQUEST_NULL;
    int i = 0;

    for (; i < count; i++) {
        MPI_Request handle = requests[i];

        if (statuses == MPI_STATUSES_IGNORE && handle == sent) {
            requests[i] = null;
            continue;
        }
        if (MEP_UNLIKELY(!mep_handle_is_request(handle)))
            break;

        mep_request_t *request = mep_request_of(handle);
        if (MEP_UNLIKELY(mep_request_state(request) != MEP_REQUEST_DONE)) {
            mep_wait(request);
            if (mep_request_state(request) != MEP_REQUEST_DONE)
                break;
        }
        if (statuses != MPI_STATUSES_IGNORE)
            statuses[i].MPI_ERROR = mep_status_of(request, &statuses[i]);
        if (handle != sent)
            mep_request_recycle(request, self);
        requests[i] = null;
    }
    return i;
}

int mep_wait_all(int count, MPI_Request requests[], MPI_Status statuses[])
{
    if (!requests || count <= 0)
        return MEP_PASS;
    if (!mep_status_is_valid(statuses) || may_need_host(count, requests))
        return mep_batch_has_ours(count, requests) ? wait_all_mixed(count, requests, statuses)
                                                   : MEP_PASS;

    int done = statuses == MPI_STATUSES_IGNORE
                   ? wait_plain_prefix(count, requests, MPI_STATUSES_IGNORE)
                   : wait_plain_prefix(count, requests, statuses);
    if (MEP_LIKELY(done == count))
        return MPI_SUCCESS;
    if (!done && !mep_batch_has_ours(count, requests))
        return MEP_PASS;
    return wait_all_mixed(count - done, requests + done, mep_status_at(statuses, done));
}

/* Lets the host move its requests without completing any, by testing them beside a receive that
 * nothing matches. MPI_Request_get_status would lose a persistent request's status on MPICH 5. */
static void nudge_hosts(mep_batch_t *batch, MPI_Status statuses[])
{
    MPI_Request *obstacle = &batch->host.requests[batch->host.count];

    HOST(Irecv)(NULL, 0, MPI_BYTE, mep_job.rank, 0, mep_job.world, obstacle);
    test_all_hosts(batch, batch->host.count + 1);
    HOST(Cancel)(obstacle);
    HOST(Wait)(obstacle, MPI_STATUS_IGNORE);
    if (batch->host.error == MPI_SUCCESS)
        return;
    collect_hosts(batch, statuses);
    for (int i = 0; i < batch->count; i++)
        if (mep_handle_is_ours(batch->handles[i]))
            mep_status_set_error(mep_status_at(statuses, i), MPI_ERR_PENDING);
}

static int test_all(int count, const MPI_Request requests[], int *flag, MPI_Status statuses[],
                    bool peeking)
{
    mep_batch_t batch;
    mep_pending_t pending;
    int polls = 0;

    if (!mep_batch_has_ours(count, requests))
        return MEP_PASS;
    mep_batch_open(&batch, count, requests, peeking);
    if (!flag || !mep_status_is_valid(statuses))
        return mep_batch_refuse(&batch);
    do {
        pending = (mep_pending_t){0};
        for (int i = 0; i < count && !pending.elsewhere; i++)
            mep_batch_is_ready(&batch, i, &pending);
    } while (mep_batch_poll_again(&batch, pending, &polls));

    *flag = !pending.first && test_all_hosts(&batch, batch.host.count);
    if (*flag || batch.host.error != MPI_SUCCESS)
        collect_all(&batch, statuses);
    else if (pending.first && batch.host.count)
        nudge_hosts(&batch, statuses);
    return mep_batch_close(&batch, true);
}

int mep_test_all(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(count, requests, flag, statuses, false);
}

int mep_peek_all(int count, const MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(count, requests, flag, statuses, true);
}
