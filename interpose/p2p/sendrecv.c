#include "interpose/p2p/sendrecv.h"

#include "interpose/p2p/bsend.h"
#include "interpose/request/composite.h"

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
    mep_transfer_to(&transfer, comm, dest, tag, MEP_TRIP_SEND);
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
    return mep_transfer_finish(send, MPI_STATUS_IGNORE);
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
        error = mep_transfer_from(&transfer, comm, source, tag, MEP_TRIP_RECEIVE);
    if (error == MPI_SUCCESS)
        *receive = mep_transfer_receive(&transfer);
    return error;
}

int mep_recv(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag, MPI_Comm handle,
             MPI_Status *status)
{
    mep_request_t *receive;
    int error = mep_status_is_valid(status)
                    ? start_receive(buf, count, type, source, tag, handle, &receive)
                    : MEP_PASS;

    return error != MPI_SUCCESS ? error : mep_transfer_finish(receive, status);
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

/* The arguments of one half of an exchange. */
typedef struct {
    const void *buf;
    MPI_Count count;
    MPI_Datatype type;
    int rank, tag;
} half_t;

/* A half with MPI_PROC_NULL has no request. */
typedef struct {
    mep_request_t *send, *receive;
} exchange_t;

static bool is_for_us(const mep_comm_t *comm, const half_t *out, const half_t *in)
{
    bool sends = out->rank != MPI_PROC_NULL, receives = in->rank != MPI_PROC_NULL;

    return comm && (sends || receives) &&
           mep_is_send_address(comm, sends ? out->rank : 0, out->tag) &&
           mep_is_receive_address(comm, receives ? in->rank : 0, in->tag);
}

/* The send goes first: when it shares the buffer, its data must be safe before any arrives. */
static int start_exchange(const half_t *out, const half_t *in, MPI_Comm handle,
                          mep_send_mode_t mode, exchange_t *exchange)
{
    mep_comm_t *comm = mep_comm_find_carried(handle);
    bool sends = out->rank != MPI_PROC_NULL, receives = in->rank != MPI_PROC_NULL;
    mep_transfer_t send, receive;
    int error = is_for_us(comm, out, in) ? MPI_SUCCESS : MEP_PASS;

    if (error == MPI_SUCCESS && sends)
        error = mep_type_buffer(out->buf, out->count, out->type, handle, &send.buffer);
    if (error == MPI_SUCCESS && receives)
        error = mep_type_buffer(in->buf, in->count, in->type, handle, &receive.buffer);
    if (error == MPI_SUCCESS && receives)
        error = mep_transfer_from(&receive, comm, in->rank, in->tag, MEP_TRIP_RECEIVE);
    if (error != MPI_SUCCESS)
        return error;
    if (sends)
        mep_transfer_to(&send, comm, out->rank, out->tag, MEP_TRIP_SEND);
    exchange->send = sends ? mep_transfer_send(&send, mode) : NULL;
    exchange->receive = receives ? mep_transfer_receive(&receive) : NULL;
    return MPI_SUCCESS;
}

static int exchange_blocking(const half_t *out, const half_t *in, MPI_Comm handle,
                             mep_send_mode_t mode, MPI_Status *status)
{
    exchange_t exchange;
    int error =
        mep_status_is_valid(status) ? start_exchange(out, in, handle, mode, &exchange) : MEP_PASS;

    if (error != MPI_SUCCESS)
        return error;
    if (exchange.send)
        mep_transfer_finish(exchange.send, MPI_STATUS_IGNORE);
    if (exchange.receive)
        return mep_transfer_finish(exchange.receive, status);
    mep_status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0, false);
    return MPI_SUCCESS;
}

static int exchange_immediate(const half_t *out, const half_t *in, MPI_Comm handle,
                              mep_send_mode_t mode, MPI_Request *request)
{
    exchange_t exchange;
    int error = request ? start_exchange(out, in, handle, mode, &exchange) : MEP_PASS;

    if (error != MPI_SUCCESS)
        return error;

    mep_compound_t *both = mep_compound_new(MEP_COMPOUND_EXCHANGE);
    both->active = true;
    both->main = exchange.receive;
    both->other = exchange.send;
    *request = mep_compound_handle(both);
    return MPI_SUCCESS;
}

int mep_sendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                 int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source,
                 int recvtag, MPI_Comm handle, MPI_Status *status)
{
    return exchange_blocking(&(half_t){sendbuf, sendcount, sendtype, dest, sendtag},
                             &(half_t){recvbuf, recvcount, recvtype, source, recvtag}, handle,
                             MEP_SEND_STANDARD, status);
}

int mep_isendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                  int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int source, int recvtag, MPI_Comm handle, MPI_Request *request)
{
    return exchange_immediate(&(half_t){sendbuf, sendcount, sendtype, dest, sendtag},
                              &(half_t){recvbuf, recvcount, recvtype, source, recvtag}, handle,
                              MEP_SEND_STANDARD, request);
}

int mep_sendrecv_replace(void *buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag,
                         int source, int recvtag, MPI_Comm handle, MPI_Status *status)
{
    return exchange_blocking(&(half_t){buf, count, type, dest, sendtag},
                             &(half_t){buf, count, type, source, recvtag}, handle, MEP_SEND_COPIED,
                             status);
}

int mep_isendrecv_replace(void *buf, MPI_Count count, MPI_Datatype type, int dest, int sendtag,
                          int source, int recvtag, MPI_Comm handle, MPI_Request *request)
{
    return exchange_immediate(&(half_t){buf, count, type, dest, sendtag},
                              &(half_t){buf, count, type, source, recvtag}, handle, MEP_SEND_COPIED,
                              request);
}
