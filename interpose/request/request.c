#include "interpose/request/request.h"

#include "interpose/comm/comm.h"
#include "interpose/request/passed.h"
#include "lib/endpoint/post.h"
#include "lib/endpoint/wait.h"

int mep_plain_finish(mep_request_t *request, MPI_Status *status)
{
    mep_wait(request);

    mep_result_t result = mep_result_of(request, status);
    mep_request_release(request);
    return mep_result_raise(result);
}

mep_result_t mep_handle_status(MPI_Request handle, MPI_Status *status)
{
    return mep_handle_is_request(handle) ? mep_result_of(mep_request_of(handle), status)
                                         : mep_composite_status(mep_composite_of(handle), status);
}

mep_description_t mep_handle_describe(MPI_Request handle)
{
    if (mep_handle_is_composite(handle) &&
        MEP_LOAD_RELAXED(&mep_composite_of(handle)->phase) == MEP_RUNNING)
        return mep_composite_describe(mep_composite_of(handle));
    return (mep_description_t){
        .parts = {mep_handle_is_request(handle) ? mep_request_of(handle) : NULL}, .receiver = -1};
}

void mep_handle_retire(MPI_Request *handle)
{
    if (mep_handle_is_request(*handle))
        mep_request_release(mep_request_of(*handle));
    else if (!mep_composite_retire(mep_composite_of(*handle)))
        return;
    *handle = MPI_REQUEST_NULL;
}

int mep_result_raise(mep_result_t result)
{
    /* Any other error comes from the MPI library, which has raised it. */
    return result.error == MPI_ERR_TRUNCATE ? mep_comm_raise(result.context, result.error)
                                            : result.error;
}

static int finish(MPI_Request *handle, MPI_Status *status)
{
    mep_result_t result = mep_handle_status(*handle, status);

    mep_handle_retire(handle);
    return mep_result_raise(result);
}

static int refuse_null_argument(void)
{
    return mep_raise(MPI_COMM_WORLD, MPI_ERR_ARG);
}

static void count_passed_start(MPI_Request request)
{
    if (mep_passed_find_send(request))
        mep_passed_count_send();
}

int mep_start(MPI_Request *request)
{
    if (!request)
        return MEP_PASS;
    if (mep_handle_is_composite(*request))
        return mep_composite_start(mep_composite_of(*request));
    if (mep_handle_is_request(*request))
        return mep_comm_raise(mep_request_of(*request)->envelope.context, MPI_ERR_REQUEST);
    count_passed_start(*request);
    return MEP_PASS;
}

int mep_startall(int count, MPI_Request requests[])
{
    if (count <= 0 || !requests)
        return MEP_PASS;
    for (int i = 0; i < count;) {
        int first = i;

        /* The MPI library gets each run of its own requests in one call. */
        while (i < count && !mep_handle_is_ours(requests[i]))
            count_passed_start(requests[i++]);
        int error =
            i > first ? HOST(Startall)(i - first, &requests[first]) : mep_start(&requests[i++]);
        if (error != MPI_SUCCESS)
            return error;
    }
    return MPI_SUCCESS;
}

int mep_wait_one(MPI_Request *request, MPI_Status *status)
{
    if (!request || !mep_handle_is_ours(*request))
        return MEP_PASS;
    if (MEP_UNLIKELY(!mep_status_is_valid(status)))
        return refuse_null_argument();
    if (MEP_LIKELY(mep_handle_is_request(*request))) {
        mep_request_t *plain = mep_request_of(*request);

        /* The handle stays meanwhile, since another thread may cancel through it. */
        mep_wait(plain);
        *request = MPI_REQUEST_NULL;
        return mep_plain_finish(plain, status);
    }

    mep_waiter_t waiter = {0};
    for (mep_endpoint_t *endpoint; (endpoint = mep_handle_pending(*request));)
        mep_wait_step(&waiter, endpoint);
    return finish(request, status);
}

static bool test(MPI_Request handle)
{
    mep_endpoint_t *endpoint = mep_handle_pending(handle);

    for (int polls = 0; endpoint && polls < MEP_POLLS_PER_TEST && mep_wait_poll(endpoint); polls++)
        endpoint = mep_handle_pending(handle);
    if (endpoint)
        mep_wait_missed(endpoint);
    return !endpoint;
}

int mep_test_one(MPI_Request *request, int *flag, MPI_Status *status)
{
    if (!request || !mep_handle_is_ours(*request))
        return MEP_PASS;
    if (!flag || !mep_status_is_valid(status))
        return refuse_null_argument();
    *flag = test(*request);
    return *flag ? finish(request, status) : MPI_SUCCESS;
}

int mep_peek_one(MPI_Request request, int *flag, MPI_Status *status)
{
    if (!mep_handle_is_ours(request))
        return MEP_PASS;
    if (!flag || !mep_status_is_valid(status))
        return refuse_null_argument();
    *flag = test(request);
    return *flag ? mep_result_raise(mep_handle_status(request, status)) : MPI_SUCCESS;
}

int mep_cancel(MPI_Request *request)
{
    if (!request || !mep_handle_is_ours(*request))
        return MEP_PASS;
    if (mep_handle_is_request(*request))
        mep_post_cancel(mep_request_of(*request));
    else
        mep_composite_cancel(mep_composite_of(*request));
    return MPI_SUCCESS;
}

int mep_request_free(MPI_Request *request)
{
    if (!request)
        return MEP_PASS;
    if (!mep_handle_is_ours(*request)) {
        mep_passed_free(*request);
        return MEP_PASS;
    }
    if (mep_handle_is_request(*request))
        mep_post_detach(mep_request_of(*request));
    else
        mep_composite_free(mep_composite_of(*request));
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}
