/* Calls on one request, plain or compound. Each returns MEP_PASS if the request is the host's. */
#ifndef MEP_INTERPOSE_REQUEST_REQUEST_H
#define MEP_INTERPOSE_REQUEST_REQUEST_H

#include "interpose/request/composite.h"

int mep_wait_one(MPI_Request *request, MPI_Status *status);
int mep_test_one(MPI_Request *request, int *flag, MPI_Status *status);
int mep_peek_one(MPI_Request request, int *flag, MPI_Status *status);
int mep_cancel(MPI_Request *request);
int mep_request_free(MPI_Request *request);

/* The parts of those, for calls on many. They take only handles that are ours. */

MEP_INLINE bool mep_handle_is_active(MPI_Request handle)
{
    return mep_handle_is_request(handle) || mep_compound_of(handle)->active;
}

/* The endpoint to poll, or NULL if the request is complete or inactive. */
MEP_INLINE mep_endpoint_t *mep_handle_pending(MPI_Request handle)
{
    if (!mep_handle_is_request(handle))
        return mep_compound_pending(mep_compound_of(handle));

    const mep_request_t *request = mep_request_of(handle);
    return mep_request_is_complete(request) ? NULL : request->endpoint;
}

/* An incomplete request that a handle stands for, or NULL. Takes any handle, and calls no host. */
const mep_request_t *mep_handle_pending_part(MPI_Request handle);

/* An error that is yet to be raised. */
typedef struct {
    int error;
    uint64_t context;
} mep_result_t;

/* For a request that is not pending. */
mep_result_t mep_handle_status(MPI_Request handle, MPI_Status *status);

/* Frees such a request, or makes it inactive if it is persistent. */
void mep_handle_retire(MPI_Request *handle);

int mep_result_raise(mep_result_t outcome);

#endif
