/* Persistent sends and receives. */
#include "interpose/p2p/bsend.h"
#include "interpose/p2p/handlers.h"

typedef struct {
    mep_comm_t *comm; /* held, for its router */
    mep_transfer_t transfer;
    bool sends;
    mep_send_mode_t mode;
    mep_request_t *latest; /* of the last start, or else mep_request_sent() */
} persistent_t;

static int start(void *state)
{
    persistent_t *self = state;
    const mep_transfer_t *transfer = &self->transfer;

    mep_post_detach(self->latest);
    self->latest = mep_request_sent();
    if (self->mode != MEP_SEND_COPIED) {
        self->latest =
            self->sends ? mep_transfer_send(transfer, self->mode) : mep_transfer_receive(transfer);
        return MPI_SUCCESS;
    }

    uint64_t attached;
    int error =
        mep_bsend_find_room(transfer->router->setup.context, transfer->buffer.bytes, &attached);
    if (error == MPI_SUCCESS)
        self->latest = mep_bsend_start(transfer, attached);
    return error;
}

static mep_endpoint_t *test(void *state)
{
    return mep_plain_test(((persistent_t *)state)->latest);
}

static mep_result_t get_status(const void *state, MPI_Status *status)
{
    return mep_result_of(((const persistent_t *)state)->latest, status);
}

static void cancel(void *state)
{
    mep_post_cancel(((persistent_t *)state)->latest);
}

static void describe(const void *state, mep_description_t *description)
{
    const persistent_t *self = state;
    const mep_transfer_t *transfer = &self->transfer;
    const mep_router_t *router = transfer->router;
    int index = mep_router_peek(router, transfer->peer, transfer->tag, self->sends);

    *description = (mep_description_t){
        .parts = {self->latest},
        .endpoint = mep_engine_endpoint(&mep_job.engine, index),
        .envelope = mep_router_envelope(router, self->sends ? router->setup.rank : transfer->peer,
                                        transfer->tag),
        .receiver = self->sends ? router->setup.world_ranks[transfer->peer] : -1,
        .bytes = transfer->buffer.bytes,
        .goes_by_host = self->sends && mep_route_goes_by_host(self->comm, transfer->peer)};
}

static void release(void *state)
{
    persistent_t *self = state;

    mep_post_detach(self->latest);
    mep_layout_release(self->transfer.buffer.layout);
    mep_comm_release(self->comm);
}

static void keep(persistent_t state, MPI_Request *request)
{
    static const mep_composite_ops_t ops = {start,    test,    get_status, cancel,
                                            describe, release, true};

    mep_comm_hold(state.comm);
    mep_layout_hold(state.transfer.buffer.layout);
    state.latest = mep_request_sent();
    *MEP_COMPOSITE_NEW(persistent_t, &ops, request) = state;
}

static int init_send(const void *buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                     MPI_Comm handle, mep_send_mode_t mode, MPI_Request *request)
{
    mep_comm_t *comm = request ? mep_comm_for_send(handle, dest, tag) : NULL;
    mep_transfer_t transfer;
    int error = comm ? mep_type_buffer(buf, count, type, handle, &transfer.buffer) : MEP_PASS;

    if (error != MPI_SUCCESS)
        return error;
    mep_transfer_to(&transfer, comm, dest, tag);
    keep((persistent_t){.comm = comm, .transfer = transfer, .sends = true, .mode = mode}, request);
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
    mep_transfer_t transfer;
    int error = comm ? mep_type_buffer(buf, count, type, handle, &transfer.buffer) : MEP_PASS;

    if (error == MPI_SUCCESS)
        error = mep_transfer_from(&transfer, comm, source, tag);
    if (error == MPI_SUCCESS)
        keep((persistent_t){.comm = comm, .transfer = transfer}, request);
    return error;
}
