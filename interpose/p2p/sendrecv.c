#include "interpose/p2p/handlers.h"

#include "interpose/p2p/bsend.h"
#include "lib/base/log.h"

int mep_transfer_refuse_any_tag(const mep_comm_t *comm)
{
    static atomic_bool explained;

    if (!atomic_exchange(&explained, true))
        mep_log_error("MPI_ANY_TAG cannot be used %s",
                      mep_job.map == MEP_MAP_TAG
                          ? "under MULTIEP_MAP=tag; unset it for this program"
                          : "on a communicator that asserts mpi_assert_no_any_tag; drop the hint");
    return mep_raise(comm->handle, MPI_ERR_TAG);
}

MEP_INLINE int start_send(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                          MPI_Comm handle, mep_send_mode_t mode, mep_request_t **send)
{
    mep_comm_t *comm = mep_comm_for_send(handle, dest, tag);
    mep_transfer_t transfer;
    uint64_t attached = 0;
    int error = comm ? mep_type_buffer(buf, count, type, handle, &transfer.buffer) : MEP_PASS;

    if (error == MPI_SUCCESS && mode == MEP_SEND_COPIED)
        error = mep_bsend_find_room(comm->context, transfer.buffer.bytes, &attached);
    if (error != MPI_SUCCESS)
        return error;
    mep_transfer_to(&transfer, comm, dest, tag);
    *send = mode == MEP_SEND_COPIED ? mep_bsend_start(&transfer, attached)
                                    : mep_transfer_send(&transfer, mode);
    return MPI_SUCCESS;
}

MEP_INLINE int send_blocking(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                             MPI_Comm handle, mep_send_mode_t mode)
{
    mep_request_t *send;
    int error = start_send(buf, count, type, dest, tag, handle, mode, &send);

    if (error != MPI_SUCCESS || send == mep_request_sent())
        return error;
    return mep_plain_finish(send, MPI_STATUS_IGNORE);
}

MEP_INLINE int send_immediate(const void *buf, MPI_Count count, MPI_Datatype type, int dest,
                              int tag, MPI_Comm handle, mep_send_mode_t mode, MPI_Request *request)
{
    mep_request_t *send;
    int error = request ? start_send(buf, count, type, dest, tag, handle, mode, &send) : MEP_PASS;

    if (error == MPI_SUCCESS)
        *request = mep_request_handle(send);
    return error;
}

int mep_send(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
             MPI_Comm handle)
{
    return send_blocking(buf, count, type, dest, tag, handle, MEP_SEND_STANDARD);
}

int mep_ssend(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
              MPI_Comm handle)
{
    return send_blocking(buf, count, type, dest, tag, handle, MEP_SEND_SYNCHRONOUS);
}

int mep_bsend(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
              MPI_Comm handle)
{
    return send_blocking(buf, count, type, dest, tag, handle, MEP_SEND_COPIED);
}

int mep_isend(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
              MPI_Comm handle, MPI_Request *request)
{
    return send_immediate(buf, count, type, dest, tag, handle, MEP_SEND_STANDARD, request);
}

int mep_issend(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
               MPI_Comm handle, MPI_Request *request)
{
    return send_immediate(buf, count, type, dest, tag, handle, MEP_SEND_SYNCHRONOUS, request);
}

int mep_ibsend(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
               MPI_Comm handle, MPI_Request *request)
{
    return send_immediate(buf, count, type, dest, tag, handle, MEP_SEND_COPIED, request);
}

MEP_INLINE int start_receive(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag,
                             MPI_Comm handle, mep_request_t **receive)
{
    mep_comm_t *comm = mep_comm_for_receive(handle, source, tag);
    mep_transfer_t transfer;
    int error = comm ? mep_type_buffer(buf, count, type, handle, &transfer.buffer) : MEP_PASS;

    if (error == MPI_SUCCESS)
        error = mep_transfer_from(&transfer, comm, source, tag);
    if (error == MPI_SUCCESS)
        *receive = mep_transfer_receive(&transfer);
    return error;
}

int mep_recv(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm handle,
             MPI_Status *status)
{
    mep_request_t *receive;

    if (MEP_UNLIKELY(source == MPI_ANY_SOURCE) && count <= INT_MAX &&
        mep_comm_is_mixed(mep_comm_find(handle)))
        return mep_recv_by_probing(buf, (int)count, type, tag, handle, status);

    int error = mep_status_is_valid(status)
                    ? start_receive(buf, count, type, source, tag, handle, &receive)
                    : MEP_PASS;

    return error != MPI_SUCCESS ? error : mep_plain_finish(receive, status);
}

int mep_irecv(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm handle,
              MPI_Request *request)
{
    mep_request_t *receive;
    int error = request ? start_receive(buf, count, type, source, tag, handle, &receive) : MEP_PASS;

    if (error == MPI_SUCCESS)
        *request = mep_request_handle(receive);
    return error;
}
