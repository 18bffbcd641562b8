/* Calls on requests, plain or composite. Each returns MEP_PASS if the request is the MPI
 * library's. A plain request is one send or receive of an endpoint. */
#ifndef MEP_INTERPOSE_REQUEST_REQUEST_H
#define MEP_INTERPOSE_REQUEST_REQUEST_H

#include "interpose/process/job.h"
#include "interpose/request/composite.h"

int mep_start(MPI_Request *request);
int mep_startall(int count, MPI_Request requests[]);
int mep_wait_one(MPI_Request *request, MPI_Status *status);
int mep_test_one(MPI_Request *request, int *flag, MPI_Status *status);
int mep_peek_one(MPI_Request request, int *flag, MPI_Status *status);
int mep_cancel(MPI_Request *request);
int mep_request_free(MPI_Request *request);

/* Waits for a plain request, gives its status, releases it, and raises its error if it has one. */
int mep_plain_finish(mep_request_t *request, MPI_Status *status);

/* The endpoint to poll, or NULL if the request is complete. */
MEP_INLINE mep_endpoint_t *mep_plain_test(const mep_request_t *request)
{
    return mep_request_is_complete(request) ? NULL : request->endpoint;
}

/* The rest is for calls on many requests, and takes only handles that are ours. */

MEP_INLINE bool mep_handle_is_active(MPI_Request handle)
{
    return mep_handle_is_request(handle) ||
           MEP_LOAD_RELAXED(&mep_composite_of(handle)->phase) != MEP_INACTIVE;
}

/* The endpoint to poll, or NULL if the request is complete or inactive. */
MEP_INLINE mep_endpoint_t *mep_handle_pending(MPI_Request handle)
{
    return mep_handle_is_request(handle) ? mep_plain_test(mep_request_of(handle))
                                         : mep_composite_test(mep_composite_of(handle));
}

/* For a request that is not pending. */
mep_result_t mep_handle_status(MPI_Request handle, MPI_Status *status);

/* Frees such a request, or makes it inactive if it is persistent. */
void mep_handle_retire(MPI_Request *handle);

int mep_result_raise(mep_result_t result);

/* Takes any handle, and does not call the MPI library. Empty unless the request is ours and may
 * still be pending. */
mep_description_t mep_handle_describe(MPI_Request handle);

/* Waits and tests on arrays, in which our requests and the MPI library's may be mixed. The "peek"
 * forms are MPI_Request_get_status_*. Each returns MEP_PASS if no request is ours. */
int mep_wait_all(int count, MPI_Request requests[], MPI_Status statuses[]);
int mep_test_all(int count, MPI_Request requests[], int *flag, MPI_Status statuses[]);
int mep_peek_all(int count, const MPI_Request requests[], int *flag, MPI_Status statuses[]);

int mep_wait_any(int count, MPI_Request requests[], int *index, MPI_Status *status);
int mep_test_any(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status);
int mep_peek_any(int count, const MPI_Request requests[], int *index, int *flag,
                 MPI_Status *status);

int mep_wait_some(int count, MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[]);
int mep_test_some(int count, MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[]);
int mep_peek_some(int count, const MPI_Request requests[], int *done, int indices[],
                  MPI_Status statuses[]);

#endif
