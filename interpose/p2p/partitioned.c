/* Partitioned sends and receives.
 *
 * The two sides match once: at its initialisation the send describes its partitions in a header,
 * which the receive takes in the order of its own. From then on each of the sender's partitions is
 * an ordinary message, a *piece*, in a context of the pair's own. In a node the pieces are dealt
 * over the endpoints, so threads with different partitions share no lock.
 */
#include "interpose/p2p/handlers.h"
#include "interpose/p2p/transfer.h"
#include "interpose/process/thread_id.h"
#include "lib/datatype/block.h"
#include "lib/endpoint/progress.h"
#include "lib/endpoint/wait.h"
#include "lib/pin/rank.h"

typedef struct {
    uint64_t context;
    uint64_t piece_bytes;
    int32_t pieces, lanes; /* the pieces use that many endpoints, from home on */
} header_t;

typedef struct {
    mep_operation_t operation; /* of a receive that awaits the header, or has data to unpack */
    mep_endpoint_t *home;
    int peer; /* in the job */
    bool sends;

    char *base;
    char *plain;          /* where the pieces lie one after another, if they do */
    mep_layout_t *layout; /* of an element; NULL if there is no data */
    int partitions;
    size_t count; /* of elements in a partition */

    header_t header;
    mep_request_t *header_request;
    char *packed; /* where pieces arrive that do not fit whole elements of the receive */
    _Atomic(mep_request_t *) *pieces; /* of the last start; NULL for one that has not begun */
    _Atomic uint64_t complete; /* all pieces before this one, counting on through the starts */
    _Atomic uint64_t end;      /* that number when the last start is complete */
} channel_t;

typedef struct {
    channel_t *channel;
    mep_description_t description;
} partitioned_t;

static size_t partition_bytes(const channel_t *channel)
{
    return channel->layout ? channel->count * channel->layout->bytes : 0;
}

static size_t own_bytes(const channel_t *channel)
{
    return (size_t)channel->partitions * partition_bytes(channel);
}

static size_t sent_bytes(const channel_t *channel)
{
    return (size_t)channel->header.pieces * channel->header.piece_bytes;
}

/* Neighbouring partitions are most often one thread's. */
static mep_endpoint_t *lane_of(const channel_t *channel, int piece)
{
    if (channel->header.lanes == 1)
        return channel->home;

    int lane = (int)((int64_t)piece * channel->header.lanes / channel->header.pieces);
    return mep_engine_endpoint(&mep_job.engine,
                               (channel->home->index + lane) % mep_job.engine.endpoint_count);
}

static mep_buffer_t buffer_of(const channel_t *channel, int piece)
{
    size_t bytes = channel->header.piece_bytes;

    if (channel->plain || !bytes)
        return (mep_buffer_t){mep_displace(channel->plain, (ptrdiff_t)((size_t)piece * bytes)),
                              bytes, NULL};

    size_t count = bytes / channel->layout->bytes;
    ptrdiff_t offset = (ptrdiff_t)((size_t)piece * count) * channel->layout->extent;
    return mep_layout_buffer(channel->layout, mep_displace(channel->base, offset), count);
}

static void begin_piece(channel_t *channel, int piece)
{
    mep_endpoint_t *endpoint = lane_of(channel, piece);
    mep_buffer_t buffer = buffer_of(channel, piece);
    mep_envelope_t envelope = {channel->header.context,
                               channel->sends ? endpoint->rank : channel->peer, piece};
    mep_request_t *request = channel->sends ? mep_post_send(endpoint, channel->peer, envelope,
                                                            &buffer, MEP_SEND_STANDARD)
                                            : mep_post_receive(endpoint, envelope, &buffer);

    /* Pairs with the acquire in test_piece(). */
    MEP_RELEASE(&channel->pieces[piece], request);
}

/* The endpoint to poll, or NULL if it is complete. */
static mep_endpoint_t *test_piece(const channel_t *channel, int piece)
{
    const mep_request_t *request = MEP_ACQUIRE(&channel->pieces[piece]);

    return request ? mep_plain_test(request) : channel->home;
}

/* A thread that is overtaken by the next start cannot set `complete` back. */
static mep_endpoint_t *test_pieces(channel_t *channel)
{
    uint64_t end = MEP_ACQUIRE(&channel->end), first = MEP_ACQUIRE(&channel->complete),
             next = first;
    mep_endpoint_t *endpoint = NULL;

    while (next < end &&
           !(endpoint = test_piece(channel, (int)(next % (uint64_t)channel->header.pieces))))
        next++;
    if (next > first)
        atomic_compare_exchange_strong(&channel->complete, &first, next);
    return endpoint;
}

static void release_pieces(channel_t *channel)
{
    for (int piece = 0; channel->pieces && piece < channel->header.pieces; piece++) {
        mep_request_t *request = MEP_LOAD_RELAXED(&channel->pieces[piece]);

        MEP_STORE_RELAXED(&channel->pieces[piece], NULL);
        if (request)
            mep_post_detach(request);
    }
}

static void start_pieces(channel_t *channel)
{
    uint64_t done = MEP_LOAD_RELAXED(&channel->end);

    if (!channel->pieces)
        channel->pieces = mep_calloc((size_t)channel->header.pieces + 1, sizeof *channel->pieces);
    release_pieces(channel);
    MEP_STORE_RELAXED(&channel->complete, done);
    MEP_RELEASE(&channel->end, done + (uint64_t)channel->header.pieces);
    for (int piece = 0; !channel->sends && piece < channel->header.pieces; piece++)
        begin_piece(channel, piece);
}

static mep_step_t unpack(channel_t *channel)
{
    size_t bytes = MEP_MIN(sent_bytes(channel), own_bytes(channel));

    if (test_pieces(channel))
        return MEP_STEP_NONE;
    if (bytes) {
        mep_buffer_t whole = mep_layout_buffer(channel->layout, channel->base,
                                               (size_t)channel->partitions * channel->count);

        mep_buffer_write(&whole, 0, channel->packed, bytes);
    }
    return MEP_STEP_LAST;
}

static bool fits_buffer(const channel_t *channel)
{
    return sent_bytes(channel) <= own_bytes(channel) &&
           (channel->plain || !channel->layout ||
            channel->header.piece_bytes % channel->layout->bytes == 0);
}

static mep_step_t advance_receive(mep_operation_t *operation)
{
    channel_t *channel = MEP_CONTAINER_OF(operation, channel_t, operation);

    if (channel->header_request) {
        if (!mep_request_is_complete(channel->header_request))
            return MEP_STEP_NONE;
        mep_request_release(channel->header_request);
        channel->header_request = NULL;
        if (!fits_buffer(channel))
            channel->plain = channel->packed = mep_malloc(sent_bytes(channel));
        start_pieces(channel);
    }
    return channel->packed ? unpack(channel) : MEP_STEP_LAST;
}

static int start(void *state)
{
    channel_t *channel = ((partitioned_t *)state)->channel;

    if (!channel->header_request)
        start_pieces(channel);
    if (channel->header_request || channel->packed)
        mep_operation_start(&channel->operation, channel->home, advance_receive);
    return MPI_SUCCESS;
}

static mep_endpoint_t *test(void *state)
{
    channel_t *channel = ((partitioned_t *)state)->channel;
    bool is_settled = mep_operation_is_finished(&channel->operation);
    mep_endpoint_t *endpoint = test_pieces(channel);

    return endpoint || is_settled ? endpoint : channel->home;
}

static mep_result_t get_status(const void *state, MPI_Status *status)
{
    const partitioned_t *self = state;
    const channel_t *channel = self->channel;
    mep_envelope_t envelope = self->description.envelope;

    mep_status_set(status, envelope.source, envelope.tag,
                   MEP_MIN(sent_bytes(channel), own_bytes(channel)), false);
    return (mep_result_t){sent_bytes(channel) > own_bytes(channel) ? MPI_ERR_TRUNCATE : MPI_SUCCESS,
                          envelope.context};
}

static void describe(const void *state, mep_description_t *description)
{
    *description = ((const partitioned_t *)state)->description;
}

/* A receive that was never started still takes its header, which the next must not get. */
static void drop_header(mep_request_t *receive)
{
    mep_endpoint_t *endpoint = mep_endpoint_lock_for(receive);

    receive->buffer.bytes = 0;
    mep_endpoint_unlock(endpoint, mep_thread_self());
    mep_post_detach(receive);
}

static void release(void *state)
{
    channel_t *channel = ((partitioned_t *)state)->channel;

    for (mep_waiter_t waiter = {0}; !mep_operation_is_finished(&channel->operation);)
        mep_wait_step(&waiter, channel->home);
    if (channel->header_request)
        drop_header(channel->header_request);
    release_pieces(channel);
    mep_layout_release(channel->layout);
    free((void *)channel->pieces);
    free(channel->packed);
    free(channel);
}

static const mep_composite_ops_t ops = {start, test, get_status, NULL, describe, release, true};

/* One for each thread that may run. Peers on other nodes stay at home, as each endpoint would need
 * connections of its own. */
static int count_lanes(int peer)
{
    int threads = mep_thread_id_limit(), endpoints = mep_job.engine.endpoint_count;

    if (mep_fabric_path(&mep_job.engine.fabric, peer) == MEP_PATH_NET)
        return 1;
    return MEP_MIN(threads > 1 ? threads : MEP_MAX(mep_cpus_count(mep_rank_cpus()), 1), endpoints);
}

static void exchange_header(channel_t *channel, mep_envelope_t envelope)
{
    static _Atomic uint64_t serial = UINT64_C(1) << 63; /* above those of collectives */
    mep_buffer_t header = {(char *)&channel->header, sizeof channel->header, NULL};
    uint64_t first = envelope.context;

    envelope.context += MEP_CONTEXT_PRIVATE;
    if (!channel->sends) {
        channel->header_request = mep_post_receive(channel->home, envelope, &header);
        return;
    }
    channel->header = (header_t){mep_context_private(first, atomic_fetch_add(&serial, 1)),
                                 partition_bytes(channel), channel->partitions,
                                 MEP_MIN(channel->partitions, count_lanes(channel->peer))};
    mep_post_detach(
        mep_post_send(channel->home, channel->peer, envelope, &header, MEP_SEND_COPIED));
}

static int init(const void *buf, int partitions, MPI_Count count, MPI_Datatype type, int peer,
                int tag, MPI_Comm handle, bool sends, MPI_Request *request)
{
    mep_comm_t *comm = mep_comm_for_send(handle, peer, tag);
    mep_buffer_t whole;

    if (!comm || mep_comm_is_mixed(comm) || !request || partitions < 0 || count < 0 ||
        !HOST(Psend_init))
        return MEP_PASS;

    int error = mep_type_buffer(buf, partitions * count, type, handle, &whole);
    if (error != MPI_SUCCESS)
        return error;

    const mep_router_setup_t *setup = &mep_route(comm)->setup;
    mep_envelope_t envelope = {setup->context, sends ? comm->rank : peer, tag};
    channel_t *channel = mep_calloc_isolated(sizeof *channel);
    *channel = (channel_t){.operation.finished = true,
                           .home = mep_engine_endpoint(&mep_job.engine, setup->home),
                           .peer = comm->world_ranks[peer],
                           .sends = sends,
                           .base = (char *)buf,
                           .plain = whole.bytes && !whole.layout ? whole.base : NULL,
                           .layout = whole.bytes ? mep_type_find(type)->layout : NULL,
                           .partitions = partitions,
                           .count = (size_t)count};
    mep_layout_hold(channel->layout);
    exchange_header(channel, envelope);
    *MEP_COMPOSITE_NEW(partitioned_t, &ops, request) =
        (partitioned_t){channel,
                        {.name = sends ? "MPI_Psend_init" : "MPI_Precv_init",
                         .endpoint = channel->home,
                         .envelope = envelope,
                         .receiver = sends ? channel->peer : -1,
                         .bytes = whole.bytes}};
    return MPI_SUCCESS;
}

int mep_psend_init(const void *buf, int partitions, MPI_Count count, MPI_Datatype type, int dest,
                   int tag, MPI_Comm handle, MPI_Info info, MPI_Request *request)
{
    (void)info;
    return init(buf, partitions, count, type, dest, tag, handle, true, request);
}

int mep_precv_init(void *buf, int partitions, MPI_Count count, MPI_Datatype type, int source,
                   int tag, MPI_Comm handle, MPI_Info info, MPI_Request *request)
{
    (void)info;
    return init(buf, partitions, count, type, source, tag, handle, false, request);
}

/* NULL unless a handle of ours is that of a partitioned send, or else receive. */
static channel_t *channel_of(MPI_Request handle, bool sends)
{
    const partitioned_t *self = mep_composite_state(handle, &ops);

    return self && self->channel->sends == sends ? self->channel : NULL;
}

static int refuse(MPI_Request handle, int error)
{
    const partitioned_t *self = mep_composite_state(handle, &ops);

    return self ? mep_comm_raise(self->description.envelope.context, error)
                : mep_raise(MPI_COMM_WORLD, error);
}

int mep_pready(int partition, MPI_Request handle)
{
    if (!mep_handle_is_ours(handle))
        return MEP_PASS;

    channel_t *channel = channel_of(handle, true);
    if (!channel || !mep_handle_is_active(handle))
        return refuse(handle, MPI_ERR_REQUEST);
    if ((unsigned)partition >= (unsigned)channel->partitions ||
        MEP_LOAD_RELAXED(&channel->pieces[partition]))
        return refuse(handle, MPI_ERR_ARG);

    /* Another thread may free the request as soon as the last piece is complete. */
    mep_inbox_t *inbox = channel->home->shm.inbox;
    begin_piece(channel, partition);
    mep_inbox_wake(inbox);
    return MPI_SUCCESS;
}

int mep_pready_range(int first, int last, MPI_Request handle)
{
    int error = mep_handle_is_ours(handle) ? MPI_SUCCESS : MEP_PASS;

    for (int64_t partition = first; partition <= last && error == MPI_SUCCESS; partition++)
        error = mep_pready((int)partition, handle);
    return error;
}

int mep_pready_list(int length, const int partitions[], MPI_Request handle)
{
    int error = mep_handle_is_ours(handle) ? MPI_SUCCESS : MEP_PASS;

    if (error == MPI_SUCCESS && (length < 0 || (length && !partitions)))
        return refuse(handle, MPI_ERR_ARG);
    for (int i = 0; i < length && error == MPI_SUCCESS; i++)
        error = mep_pready(partitions[i], handle);
    return error;
}

/* The endpoint to poll, or NULL once all pieces that overlap the partition are in place. */
static mep_endpoint_t *test_partition(channel_t *channel, int partition)
{
    if (!mep_operation_is_finished(&channel->operation))
        return test(&(partitioned_t){.channel = channel});

    size_t start = (size_t)partition * partition_bytes(channel),
           bytes = channel->header.piece_bytes;
    size_t end = MEP_MIN(start + partition_bytes(channel), sent_bytes(channel));
    mep_endpoint_t *endpoint = NULL;
    for (size_t at = start; at < end && !endpoint; at += bytes - at % bytes)
        endpoint = test_piece(channel, (int)(at / bytes));
    return endpoint;
}

int mep_parrived(MPI_Request handle, int partition, int *flag)
{
    if (!mep_handle_is_ours(handle))
        return MEP_PASS;

    channel_t *channel = channel_of(handle, false);
    if (!channel)
        return refuse(handle, MPI_ERR_REQUEST);
    if (!flag || (unsigned)partition >= (unsigned)channel->partitions)
        return refuse(handle, MPI_ERR_ARG);

    mep_endpoint_t *endpoint =
        mep_handle_is_active(handle) ? test_partition(channel, partition) : NULL;
    for (int polls = 0; endpoint && polls < MEP_POLLS_PER_TEST && mep_wait_poll(endpoint); polls++)
        endpoint = test_partition(channel, partition);
    if (endpoint)
        mep_wait_missed(endpoint);
    *flag = !endpoint;
    return MPI_SUCCESS;
}
