/* Fills in an MPI_Status. */
#ifndef MEP_INTERPOSE_REQUEST_STATUS_H
#define MEP_INTERPOSE_REQUEST_STATUS_H

#include "interpose/abi/host.h"

/* On MPICH a null pointer is an error, which the MPI library should raise. */
MEP_INLINE bool mep_status_is_valid(const MPI_Status *status)
{
    return status || status == MPI_STATUS_IGNORE;
}

/* Like the standard's calls on one request, this leaves MPI_ERROR alone. */
MEP_INLINE void mep_status_set(MPI_Status *status, int source, int tag, size_t bytes,
                               bool cancelled)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    mep_status_set_bytes(status, bytes, cancelled);
}

/* The standard asks for MPI_ERROR only after a failure, but programs read it anyway. */
static inline void mep_status_set_error(MPI_Status *status, int error)
{
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = error;
}

/* For a request that is null or inactive, or has no message. */
static inline void mep_status_set_empty(MPI_Status *status)
{
    mep_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, false);
    mep_status_set_error(status, MPI_SUCCESS);
}

/* For a complete request. Returns its error class. */
MEP_INLINE int mep_status_of(const mep_request_t *request, MPI_Status *status)
{
    mep_request_state_t state = mep_request_state(request);

    if (MEP_UNLIKELY(state == MEP_REQUEST_CANCELLED))
        mep_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0, true);
    else
        mep_status_set(status, request->envelope.source, request->envelope.tag,
                       request->buffer.bytes, false);
    return state == MEP_REQUEST_TRUNCATED ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

/* An error that is yet to be raised, on the communicator that owns `context`. */
typedef struct {
    int error;
    uint64_t context;
} mep_result_t;

static inline mep_result_t mep_result_of(const mep_request_t *request, MPI_Status *status)
{
    return (mep_result_t){mep_status_of(request, status), request->envelope.context};
}

#endif
