/* MPI_Sendrecv in all its forms. */
#include "interpose/p2p/handlers.h"
#include "interpose/p2p/transfer.h"

/* The arguments of one half of an exchange. */
typedef struct {
    const void *buf;
    MPI_Count count;
    MPI_Datatype type;
    int rank, tag;
} half_t;

/* A half with MPI_PROC_NULL is mep_request_sent(), whose status is just right for it. */
typedef struct {
    mep_request_t *send, *receive;
} exchange_t;

static bool is_for_us(const mep_comm_t *comm, const half_t *out, const half_t *in)
{
    bool sends = out->rank != MPI_PROC_NULL, receives = in->rank != MPI_PROC_NULL;

    return comm && mep_is_send_address(comm, sends ? out->rank : 0, out->tag) &&
           mep_is_receive_address(comm, receives ? in->rank : 0, in->tag) &&
           ((sends && !mep_comm_leaves_to_host(comm, out->rank)) ||
            (receives && !mep_comm_leaves_to_host(comm, in->rank)));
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
        error = mep_transfer_from(&receive, comm, in->rank, in->tag);
    if (error != MPI_SUCCESS)
        return error;
    if (sends)
        mep_transfer_to(&send, comm, out->rank, out->tag);
    exchange->send = sends ? mep_transfer_send(&send, mode) : mep_request_sent();
    exchange->receive = receives ? mep_transfer_receive(&receive) : mep_request_sent();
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
    mep_plain_finish(exchange.send, MPI_STATUS_IGNORE);
    return mep_plain_finish(exchange.receive, status);
}

static mep_endpoint_t *test(void *state)
{
    const exchange_t *exchange = state;
    mep_endpoint_t *endpoint = mep_plain_test(exchange->receive);

    return endpoint ? endpoint : mep_plain_test(exchange->send);
}

static mep_result_t get_status(const void *state, MPI_Status *status)
{
    const exchange_t *exchange = state;

    return mep_result_of(exchange->receive, status);
}

static void cancel(void *state)
{
    mep_post_cancel(((exchange_t *)state)->receive);
    mep_post_cancel(((exchange_t *)state)->send);
}

static void describe(const void *state, mep_description_t *description)
{
    description->parts[0] = ((const exchange_t *)state)->receive;
    description->parts[1] = ((const exchange_t *)state)->send;
}

static void release(void *state)
{
    mep_post_detach(((exchange_t *)state)->receive);
    mep_post_detach(((exchange_t *)state)->send);
}

static int exchange_immediate(const half_t *out, const half_t *in, MPI_Comm handle,
                              mep_send_mode_t mode, MPI_Request *request)
{
    static const mep_composite_ops_t ops = {NULL,     test,    get_status, cancel,
                                            describe, release, false};
    exchange_t exchange;
    int error = request ? start_exchange(out, in, handle, mode, &exchange) : MEP_PASS;

    if (error == MPI_SUCCESS)
        *MEP_COMPOSITE_NEW(exchange_t, &ops, request) = exchange;
    return error;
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
