/* The hot path, inlined into MPI_Send, MPI_Isend, MPI_Recv, MPI_Irecv and MPI_Wait: a known plain
 * type, on an endpoint that is quickly found and biased to the caller. All else is MEP_PASS. */
#ifndef MEP_INTERPOSE_P2P_FAST_PATH_H
#define MEP_INTERPOSE_P2P_FAST_PATH_H

#include "interpose/p2p/handlers.h"
#include "interpose/p2p/transfer.h"

/* True for good arguments with MPI_PROC_NULL. Answering that here also keeps the MPI library's
 * requests out of the arrays of a rank at the edge of a grid. */
MEP_INLINE bool mep_is_for_nobody(const mep_comm_t *comm, int rank, int tag, const void *buf,
                                  MPI_Count count, MPI_Datatype type)
{
    return MEP_UNLIKELY(rank == MPI_PROC_NULL) && mep_comm_is_carried(comm) &&
           mep_is_send_address(comm, 0, tag) && buf && count >= 0 && mep_type_find(type);
}

MEP_INLINE int mep_send_fast(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                             MPI_Comm handle)
{
    const mep_comm_t *comm = mep_comm_find(handle);
    size_t bytes;

    if (MEP_UNLIKELY(!comm || !mep_is_send_address(comm, dest, tag)))
        return mep_is_for_nobody(comm, dest, tag, buf, count, type) ? MPI_SUCCESS : MEP_PASS;

    if (MEP_LIKELY(mep_type_is_plain(buf, count, type, &bytes) &&
                   mep_router_send_fast(&comm->router, dest, tag, buf, bytes)))
        return MPI_SUCCESS;
    return MEP_PASS;
}

MEP_INLINE int mep_isend_fast(const void *buf, MPI_Count count, MPI_Datatype type, int dest,
                              int tag, MPI_Comm handle, MPI_Request *request)
{
    if (MEP_UNLIKELY(!request || mep_send_fast(buf, count, type, dest, tag, handle) == MEP_PASS))
        return MEP_PASS;
    *request = mep_sent_handle();
    return MPI_SUCCESS;
}

MEP_INLINE mep_request_t *mep_start_receive_fast(void *buf, MPI_Count count, MPI_Datatype type,
                                                 int source, int tag, MPI_Comm handle)
{
    const mep_comm_t *comm = mep_comm_find(handle);
    size_t bytes;

    if (MEP_UNLIKELY(!comm || !mep_is_receive_address(comm, source, tag)))
        return mep_is_for_nobody(comm, source, tag, buf, count, type) ? mep_request_sent() : NULL;

    if (MEP_UNLIKELY(!mep_type_is_plain(buf, count, type, &bytes)))
        return NULL;
    return mep_router_receive_fast(&comm->router, mep_source_pattern(source), mep_tag_pattern(tag),
                                   buf, bytes);
}

MEP_INLINE int mep_recv_fast(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag,
                             MPI_Comm handle, MPI_Status *status)
{
    mep_request_t *receive = mep_status_is_valid(status)
                                 ? mep_start_receive_fast(buf, count, type, source, tag, handle)
                                 : NULL;

    return MEP_LIKELY(receive) ? mep_plain_finish(receive, status) : MEP_PASS;
}

MEP_INLINE int mep_irecv_fast(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag,
                              MPI_Comm handle, MPI_Request *request)
{
    mep_request_t *receive =
        MEP_LIKELY(request) ? mep_start_receive_fast(buf, count, type, source, tag, handle) : NULL;

    if (MEP_UNLIKELY(!receive))
        return MEP_PASS;
    *request = mep_request_handle(receive);
    return MPI_SUCCESS;
}

/* For a request that has already succeeded. */
MEP_INLINE int mep_wait_one_fast(MPI_Request *handle, MPI_Status *status)
{
    mep_thread_t *self = mep_thread_current;

    if (MEP_UNLIKELY(!handle || !mep_handle_is_request(*handle) || !mep_status_is_valid(status)))
        return MEP_PASS;

    mep_request_t *request = mep_request_of(*handle);
    if (mep_request_state(request) != MEP_REQUEST_DONE || self == &mep_thread_unknown ||
        self->cached_requests >= MEP_REQUEST_CACHE_LIMIT)
        return MEP_PASS;
    mep_status_set(status, request->envelope.source, request->envelope.tag, request->buffer.bytes,
                   false);
    *handle = MPI_REQUEST_NULL;
    if (request != mep_request_sent())
        mep_request_recycle(request, self);
    return MPI_SUCCESS;
}

#endif
