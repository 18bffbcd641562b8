/* One side of a message: from MPI's arguments to the endpoint's, and back to a status.
 *
 * Bad ranks and tags are passed to the host, which raises its own error for them. So is
 * MPI_PROC_NULL, unless quick.h has answered it.
 */
#ifndef MEP_INTERPOSE_TRANSFER_H
#define MEP_INTERPOSE_TRANSFER_H

#include "interpose/comm/route.h"
#include "interpose/type/type.h"
#include "lib/endpoint/post.h"

typedef struct {
    mep_endpoint_t *endpoint;
    int world_rank; /* of a send's receiver */
    mep_envelope_t envelope;
    mep_buffer_t buffer;
} mep_transfer_t;

MEP_INLINE bool mep_is_send_address(const mep_comm_t *comm, int dest, int tag)
{
    return (unsigned)dest < (unsigned)comm->size && (unsigned)tag <= (unsigned)mep_job.tag_limit;
}

MEP_INLINE bool mep_is_receive_address(const mep_comm_t *comm, int source, int tag)
{
    return (MEP_LIKELY((unsigned)source < (unsigned)comm->size) || source == MPI_ANY_SOURCE) &&
           (MEP_LIKELY((unsigned)tag <= (unsigned)mep_job.tag_limit) || tag == MPI_ANY_TAG);
}

_Static_assert(MPI_ANY_TAG == MEP_ANY, "tags need no translation");

MEP_INLINE int mep_source_pattern(int source)
{
    return source == MPI_ANY_SOURCE ? MEP_ANY : source;
}

/* NULL if the call is for the host. */
MEP_INLINE mep_comm_t *mep_comm_for_send(MPI_Comm handle, int dest, int tag)
{
    mep_comm_t *comm = mep_comm_find_carried(handle);

    return comm && mep_is_send_address(comm, dest, tag) ? comm : NULL;
}

MEP_INLINE mep_comm_t *mep_comm_for_receive(MPI_Comm handle, int source, int tag)
{
    mep_comm_t *comm = mep_comm_find_carried(handle);

    return comm && mep_is_receive_address(comm, source, tag) ? comm : NULL;
}

/* Explains and raises the error. */
int mep_transfer_refuse_any_tag(const mep_comm_t *comm);

/* These fill in all but the buffer. */
MEP_INLINE void mep_transfer_to(mep_transfer_t *transfer, mep_comm_t *comm, int dest, int tag,
                                mep_trip_kind_t kind)
{
    mep_route_t route = mep_route(comm, (mep_trip_t){comm->rank, dest, tag, kind});

    transfer->endpoint = route.endpoint;
    transfer->world_rank = comm->world_ranks[dest];
    transfer->envelope = (mep_envelope_t){route.context, comm->rank, tag};
}

MEP_INLINE int mep_transfer_from(mep_transfer_t *transfer, mep_comm_t *comm, int source, int tag,
                                 mep_trip_kind_t kind)
{
    mep_route_t route =
        mep_route(comm, (mep_trip_t){mep_source_pattern(source), comm->rank, tag, kind});

    transfer->endpoint = route.endpoint;
    transfer->envelope = (mep_envelope_t){route.context, mep_source_pattern(source), tag};
    return MEP_LIKELY(route.endpoint) ? MPI_SUCCESS : mep_transfer_refuse_any_tag(comm);
}

MEP_INLINE mep_request_t *mep_transfer_send(const mep_transfer_t *transfer, mep_send_mode_t mode)
{
    if (mode != MEP_SEND_SYNCHRONOUS && !transfer->buffer.layout &&
        mep_fast_send(transfer->endpoint, transfer->world_rank, transfer->envelope,
                      transfer->buffer.base, transfer->buffer.bytes))
        return mep_request_sent();
    return mep_post_send(transfer->endpoint, transfer->world_rank, transfer->envelope,
                         &transfer->buffer, mode);
}

MEP_INLINE mep_request_t *mep_transfer_receive(const mep_transfer_t *transfer)
{
    mep_request_t *receive = transfer->buffer.layout
                                 ? NULL
                                 : mep_fast_receive(transfer->endpoint, transfer->envelope,
                                                    transfer->buffer.base, transfer->buffer.bytes);

    return receive ? receive
                   : mep_post_receive(transfer->endpoint, transfer->envelope, &transfer->buffer);
}

/* On MPICH a null pointer is an error, which the host should raise. */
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

/* For a request that is null or inactive. */
void mep_status_set_empty(MPI_Status *status);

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

/* Its waiter may free the request before this returns. */
void mep_transfer_cancel(mep_request_t *request);

/* Waits for a request, gives its status, releases it, and raises its error if it has one. */
int mep_transfer_finish(mep_request_t *request, MPI_Status *status);

#endif
