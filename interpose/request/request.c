#include "interpose/request/request.h"

#include "interpose/request/passed.h"
#include "lib/endpoint/wait.h"

static mep_result_t request_status(const mep_request_t *request, MPI_Status *status)
{
    return (mep_result_t){mep_status_of(request, status), request->envelope.context};
}

mep_result_t mep_handle_status(MPI_Request handle, MPI_Status *status)
{
    if (mep_handle_is_request(handle))
        return request_status(mep_request_of(handle), status);

    const mep_compound_t *compound = mep_compound_of(handle);
    if (compound->main)
        return request_status(compound->main, status);
    if (compound->kind == MEP_COMPOUND_EXCHANGE)
        mep_status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0, false);
    else
        mep_status_set_empty(status);
    return (mep_result_t){.error = compound->task_error};
}

static const mep_request_t *if_pending(const mep_request_t *request)
{
    return request && !mep_request_is_complete(request) ? request : NULL;
}

const mep_request_t *mep_handle_pending_part(MPI_Request handle)
{
    if (!mep_handle_is_compound(handle))
        return mep_handle_is_request(handle) ? if_pending(mep_request_of(handle)) : NULL;

    const mep_compound_t *compound = mep_compound_of(handle);
    const mep_request_t *main = if_pending(compound->main);
    return main ? main : if_pending(compound->other);
}

static bool is_persistent(const mep_compound_t *compound)
{
    return compound->kind == MEP_COMPOUND_SEND || compound->kind == MEP_COMPOUND_RECEIVE;
}

void mep_handle_retire(MPI_Request *handle)
{
    if (mep_handle_is_request(*handle)) {
        mep_request_release(mep_request_of(*handle));
    } else if (is_persistent(mep_compound_of(*handle))) {
        mep_compound_deactivate(mep_compound_of(*handle));
        return;
    } else {
        mep_compound_free(mep_compound_of(*handle));
    }
    *handle = MPI_REQUEST_NULL;
}

int mep_result_raise(mep_result_t outcome)
{
    /* Any other error is the host's, which has raised it. */
    return outcome.error == MPI_ERR_TRUNCATE ? mep_comm_raise(outcome.context, outcome.error)
                                             : outcome.error;
}

static int finish(MPI_Request *handle, MPI_Status *status)
{
    mep_result_t outcome = mep_handle_status(*handle, status);

    mep_handle_retire(handle);
    return mep_result_raise(outcome);
}

static int refuse_null_argument(void)
{
    return mep_raise(MPI_COMM_WORLD, MPI_ERR_ARG);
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
        return mep_transfer_finish(plain, status);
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
        mep_transfer_cancel(mep_request_of(*request));
    else
        mep_compound_cancel(mep_compound_of(*request));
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
        mep_compound_free(mep_compound_of(*request));
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}
