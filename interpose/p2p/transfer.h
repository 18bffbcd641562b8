/* One side of a message: from MPI's arguments to the endpoint's, and back to a status.
 *
 * Bad ranks and tags are passed to the MPI library, which raises its own error for them. So is
 * MPI_PROC_NULL, unless fast_path.h has answered it. */
#ifndef MEP_INTERPOSE_TRANSFER_H
#define MEP_INTERPOSE_TRANSFER_H

#include "interpose/comm/route.h"
#include "interpose/request/request.h"
#include "interpose/type/type.h"

/* The endpoint is chosen at each start, since the rule may change in between. */
typedef struct {
    mep_router_t *router;
    int peer, tag;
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

/* NULL if the call is for the MPI library. */
MEP_INLINE mep_comm_t *mep_comm_for_send(MPI_Comm handle, int dest, int tag)
{
    mep_comm_t *comm = mep_comm_find_carried(handle);

    return comm && mep_is_send_address(comm, dest, tag) && !mep_comm_leaves_to_host(comm, dest)
               ? comm
               : NULL;
}

MEP_INLINE mep_comm_t *mep_comm_for_receive(MPI_Comm handle, int source, int tag)
{
    mep_comm_t *comm = mep_comm_find_carried(handle);

    return comm && mep_is_receive_address(comm, source, tag) &&
                   !mep_comm_leaves_to_host(comm, source)
               ? comm
               : NULL;
}

/* Explains and raises the error. */
int mep_transfer_refuse_any_tag(const mep_comm_t *comm);

/* These fill in all but the buffer. */
MEP_INLINE void mep_transfer_to(mep_transfer_t *transfer, mep_comm_t *comm, int dest, int tag)
{
    transfer->router = mep_route(comm);
    transfer->peer = dest;
    transfer->tag = tag;
}

MEP_INLINE int mep_transfer_from(mep_transfer_t *transfer, mep_comm_t *comm, int source, int tag)
{
    mep_transfer_to(transfer, comm, mep_source_pattern(source), mep_tag_pattern(tag));
    if (MEP_UNLIKELY(tag == MPI_ANY_TAG) && mep_binding_is_by_tag(MEP_ACQUIRE(&comm->binding)))
        return mep_transfer_refuse_any_tag(comm);
    return MPI_SUCCESS;
}

MEP_INLINE mep_request_t *mep_transfer_send(const mep_transfer_t *transfer, mep_send_mode_t mode)
{
    if (mode != MEP_SEND_SYNCHRONOUS && !transfer->buffer.layout &&
        mep_router_send_fast(transfer->router, transfer->peer, transfer->tag, transfer->buffer.base,
                             transfer->buffer.bytes))
        return mep_request_sent();
    return mep_router_send(transfer->router, transfer->peer, transfer->tag, &transfer->buffer,
                           mode);
}

MEP_INLINE mep_request_t *mep_transfer_receive(const mep_transfer_t *transfer)
{
    mep_request_t *receive =
        transfer->buffer.layout
            ? NULL
            : mep_router_receive_fast(transfer->router, transfer->peer, transfer->tag,
                                      transfer->buffer.base, transfer->buffer.bytes);

    if (receive)
        return receive;

    /* Its tally is written after the match, when another thread may free the communicator. */
    mep_comm_t *mixed = transfer->router->setup.is_mixed
                            ? MEP_CONTAINER_OF(transfer->router, mep_comm_t, router)
                            : NULL;
    if (MEP_UNLIKELY(mixed))
        mep_comm_hold(mixed);
    receive =
        mep_router_receive(transfer->router, transfer->peer, transfer->tag, &transfer->buffer);
    if (MEP_UNLIKELY(mixed))
        mep_comm_release(mixed);
    return receive;
}

#endif
