/* Waits and tests for all requests of an array. */
#include "interpose/process/host_work.h"
#include "interpose/request/array.h"
#include "interpose/request/request.h"

/* A waiter asks the MPI library about its requests only this often, since that takes the MPI
 * library's lock. */
enum { POLLS_PER_HOST_TEST = 16 };

/* The MPI library's own progress moves all of its requests, except those of files and MPICH's
 * generalized ones with a polling function. The latter are rare, and testing is dear. */
enum { MISSES_PER_HOST_TEST = 256 };

/* Gives the statuses of all entries that are not ours. */
static void collect_hosts(const mep_array_t *array, MPI_Status statuses[])
{
    for (int i = 0, next = 0; statuses != MPI_STATUSES_IGNORE && i < array->count; i++) {
        if (next < array->host.count && array->host.places[next] == i)
            mep_array_copy_host_status(array, next++, &statuses[i]);
        else if (array->handles[i] == MPI_REQUEST_NULL)
            mep_status_set_empty(&statuses[i]);
    }
}

static void collect_all(mep_array_t *array, MPI_Status statuses[])
{
    collect_hosts(array, statuses);
    for (int i = 0; i < array->count; i++) {
        MPI_Status *status = mep_status_at(statuses, i);

        if (mep_handle_is_ours(array->handles[i]))
            mep_status_set_error(status, mep_array_collect(array, i, status));
    }
}

/* Tests the first `count` of the MPI library's array. True if they are complete. */
static bool test_all_hosts(mep_array_t *array, int count)
{
    const mep_host_array_t *host = &array->host;
    int done = 1;

    if (count && array->peeking)
        mep_array_update_from_host(
            array, HOST(Request_get_status_all)(count, host->requests, &done, host->statuses));
    else if (count)
        mep_array_update_from_host(array,
                                   HOST(Testall)(count, host->requests, &done, host->statuses));
    return done;
}

/* Ends the MPI library's requests in turn, up to one that is incomplete. True once none is left.
 * MPI_Testall would do, but in MPICH 5 and Intel MPI it fails on partitioned requests. */
static bool end_next_hosts(mep_array_t *array, int *turn)
{
    mep_host_array_t *host = &array->host;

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
        array->handles[host->places[i]] = host->requests[i];
        host->requests[i] = MPI_REQUEST_NULL;
    }
    return true;
}

/* Non-blocking I/O moves only inside the MPI library's tests of it, and a peer may depend on it. */
static void wait_on_both_sides(mep_array_t *array)
{
    const mep_host_array_t *host = &array->host;
    mep_endpoint_t *latest = NULL;
    mep_waiter_t waiter = {0};
    bool hosts_done = !host->count;
    int turn = -1;

    for (int i = 0, polls = 0; i < array->count; i++) {
        for (mep_endpoint_t *endpoint; (endpoint = mep_array_pending_at(array, i));
             latest = endpoint) {
            if (!hosts_done && ++polls % POLLS_PER_HOST_TEST == 0)
                hosts_done = end_next_hosts(array, &turn);
            waiter.needs_polling = !hosts_done;
            mep_wait_step(&waiter, endpoint);
        }
    }
    if (!hosts_done && turn < 0)
        mep_array_update_from_host(array,
                                   HOST(Waitall)(host->count, host->requests, host->statuses));
    else if (!hosts_done)
        while (!end_next_hosts(array, &turn))
            mep_wait_missed_in_both(latest);
}

MEP_NOINLINE static int wait_all_mixed(int count, MPI_Request requests[], MPI_Status statuses[])
{
    mep_array_t array;

    mep_array_open(&array, count, requests, false);
    if (!mep_status_is_valid(statuses))
        return mep_array_refuse(&array);
    wait_on_both_sides(&array);
    collect_all(&array, statuses);
    return mep_array_close(&array, true);
}

static bool has_open_file(void)
{
    return MEP_LOAD_RELAXED(&mep_host_objects.files) > 0;
}

/* Whether one of the MPI library's requests may need attention while we wait for ours. */
static bool may_need_host(int count, const MPI_Request requests[])
{
    if (MEP_LIKELY(!MEP_LOAD_RELAXED(&mep_job.engine.host_is_busy) && !has_open_file()))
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
        return mep_array_has_ours(count, requests) ? wait_all_mixed(count, requests, statuses)
                                                   : MEP_PASS;

    int done = statuses == MPI_STATUSES_IGNORE
                   ? wait_plain_prefix(count, requests, MPI_STATUSES_IGNORE)
                   : wait_plain_prefix(count, requests, statuses);
    if (MEP_LIKELY(done == count))
        return MPI_SUCCESS;
    if (!done && !mep_array_has_ours(count, requests))
        return MEP_PASS;
    return wait_all_mixed(count - done, requests + done, mep_status_at(statuses, done));
}

/* Lets the MPI library move its requests without completing any, by testing them beside a receive
 * that nothing matches. MPI_Request_get_status would lose a persistent request's status on MPICH
 * 5. */
static void progress_host_requests(mep_array_t *array, MPI_Status statuses[])
{
    MPI_Request *obstacle = &array->host.requests[array->host.count];

    HOST(Irecv)(NULL, 0, MPI_BYTE, mep_job.rank, 0, mep_job.world, obstacle);
    test_all_hosts(array, array->host.count + 1);
    HOST(Cancel)(obstacle);
    HOST(Wait)(obstacle, MPI_STATUS_IGNORE);
    if (array->host.error == MPI_SUCCESS)
        return;
    collect_hosts(array, statuses);
    for (int i = 0; i < array->count; i++)
        if (mep_handle_is_ours(array->handles[i]))
            mep_status_set_error(mep_status_at(statuses, i), MPI_ERR_PENDING);
}

static bool is_time_to_test_hosts(void)
{
    static MEP_THREAD_LOCAL unsigned misses;

    return has_open_file() || ++misses % MISSES_PER_HOST_TEST == 0;
}

MEP_NOINLINE static int end_test_all(mep_array_t *array, bool ours_done, int *flag,
                                     MPI_Status statuses[])
{
    mep_array_add_hosts(array);
    *flag = ours_done && test_all_hosts(array, array->host.count);
    if (*flag || array->host.error != MPI_SUCCESS)
        collect_all(array, statuses);
    else if (!ours_done && array->host.count)
        progress_host_requests(array, statuses);
    return mep_array_close(array, true);
}

static int test_all(int count, const MPI_Request requests[], int *flag, MPI_Status statuses[],
                    bool peeking)
{
    mep_array_t array;
    mep_pending_t pending;
    int polls = 0;

    if (!mep_array_has_ours(count, requests))
        return MEP_PASS;
    if (!flag || !mep_status_is_valid(statuses))
        return mep_raise(MPI_COMM_WORLD, MPI_ERR_ARG);
    mep_array_open_ours(&array, count, requests, peeking);
    do {
        pending = (mep_pending_t){0};
        for (int i = 0; i < count && !pending.elsewhere; i++)
            mep_array_is_ready(&array, i, &pending);
    } while (mep_array_poll_again(&array, pending, &polls));

    if (!pending.first || is_time_to_test_hosts())
        return end_test_all(&array, !pending.first, flag, statuses);
    *flag = 0;
    return MPI_SUCCESS;
}

int mep_test_all(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(count, requests, flag, statuses, false);
}

int mep_peek_all(int count, const MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(count, requests, flag, statuses, true);
}
