#include "interpose/p2p/persistent.h"

#include "interpose/p2p/bsend.h"
#include "interpose/request/composite.h"
#include "interpose/request/passed.h"

static mep_compound_t *keep(mep_compound_kind_t kind, const mep_transfer_t *transfer,
                            MPI_Request *request)
{
    mep_compound_t *compound = mep_compound_new(kind);

    compound->transfer = *transfer;
    mep_layout_hold(transfer->buffer.layout);
    *request = mep_compound_handle(compound);
    return compound;
}

static int init_send(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                     MPI_Comm handle, mep_send_mode_t mode, MPI_Request *request)
{
    mep_comm_t *comm = request ? mep_comm_for_send(handle, dest, tag) : NULL;
    mep_transfer_t transfer;
    int error = comm ? mep_type_buffer(buf, count, type, handle, &transfer.buffer) : MEP_PASS;

    if (error != MPI_SUCCESS)
        return error;
    mep_transfer_to(&transfer, comm, dest, tag, MEP_TRIP_PERSISTENT);
    keep(MEP_COMPOUND_SEND, &transfer, request)->mode = mode;
    return MPI_SUCCESS;
}

int mep_send_init(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                  MPI_Comm handle, MPI_Request *request)
{
    return init_send(buf, count, type, dest, tag, handle, MEP_SEND_STANDARD, request);
}

int mep_ssend_init(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                   MPI_Comm handle, MPI_Request *request)
{
    return init_send(buf, count, type, dest, tag, handle, MEP_SEND_SYNCHRONOUS, request);
}

int mep_bsend_init(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                   MPI_Comm handle, MPI_Request *request)
{
    return init_send(buf, count, type, dest, tag, handle, MEP_SEND_COPIED, request);
}

int mep_recv_init(void *buf, MPI_Count count, MPI_Datatype type, int source, int tag,
                  MPI_Comm handle, MPI_Request *request)
{
    mep_comm_t *comm = request ? mep_comm_for_receive(handle, source, tag) : NULL;
    mep_transfer_t transfer = {0};
    int error = comm ? mep_type_buffer(buf, count, type, handle, &transfer.buffer) : MEP_PASS;

    if (error == MPI_SUCCESS)
        error = mep_transfer_from(&transfer, comm, source, tag, MEP_TRIP_PERSISTENT);
    if (error == MPI_SUCCESS)
        keep(MEP_COMPOUND_RECEIVE, &transfer, request);
    return error;
}

int mep_start(MPI_Request *request)
{
    if (!request)
        return MEP_PASS;
    if (!mep_handle_is_ours(*request)) {
        mep_passed_start(*request);
        return MEP_PASS;
    }
    if (mep_handle_is_request(*request))
        return mep_comm_raise(mep_request_of(*request)->envelope.context, MPI_ERR_REQUEST);

    mep_compound_t *compound = mep_compound_of(*request);
    const mep_transfer_t *transfer = &compound->transfer;
    if (compound->active)
        return mep_comm_raise(transfer->envelope.context, MPI_ERR_REQUEST);
    if (compound->mode == MEP_SEND_COPIED) {
        uint64_t attached;
        int error =
            mep_bsend_find_room(transfer->envelope.context, transfer->buffer.bytes, &attached);

        if (error != MPI_SUCCESS)
            return error;
        compound->main = mep_bsend_start(transfer, attached);
    } else {
        compound->main = compound->kind == MEP_COMPOUND_SEND
                             ? mep_transfer_send(transfer, compound->mode)
                             : mep_transfer_receive(transfer);
    }
    compound->active = true;
    return MPI_SUCCESS;
}

int mep_startall(int count, MPI_Request requests[])
{
    if (count <= 0 || !requests)
        return MEP_PASS;
    for (int i = 0; i < count;) {
        int first = i;

        /* The host gets each run of its own requests in one call. */
        while (i < count && !mep_handle_is_ours(requests[i]))
            mep_passed_start(requests[i++]);
        int error =
            i > first ? HOST(Startall)(i - first, &requests[first]) : mep_start(&requests[i++]);
        if (error != MPI_SUCCESS)
            return error;
    }
    return MPI_SUCCESS;
}
