#include "interpose/p2p/bsend.h"

#include <stdlib.h>

#include "interpose/process/host_work.h"
#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/endpoint/wait.h"

/* How long a full buffer may take to show that its sends have their receives. */
#define FULL_BUFFER_TIMEOUT (10 * MEP_MS)

enum { FEWEST_SWEPT = 16 };

/* A send that could not leave at once. */
typedef struct {
    mep_list_t link;
    mep_request_t *request;
    uint64_t buffer, serial;
    size_t bytes; /* of the buffer */
} queued_t;

/* Of all buffers, the oldest first. Those that have left are dropped when somebody looks. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_list_t queue = {&queue, &queue};
static size_t queued_count, sweep_at;
static _Atomic size_t queued_bytes;
static _Atomic uint64_t last_serial;

static _Atomic size_t process_capacity;
static atomic_bool any_comm_buffer;

typedef struct {
    uint64_t buffer;
    bool by_context; /* `buffer` is the sends' communicator instead */
    uint64_t last_serial;
} selection_t;

/* Of the selected sends that have not left. */
typedef struct {
    size_t bytes;
    mep_endpoint_t *endpoint; /* of the oldest, or NULL */
    bool some_need_no_receive;
} backlog_t;

static bool is_selected(const queued_t *send, selection_t selection)
{
    return send->serial <= selection.last_serial &&
           (selection.by_context
                ? mep_context_is_of(selection.buffer, send->request->envelope.context)
                : send->buffer == selection.buffer);
}

static void drop(queued_t *send)
{
    mep_list_remove(&send->link);
    queued_count--;
    queued_bytes -= send->bytes;
    mep_request_release(send->request);
    free(send);
}

/* Drops the sends that have left. It stops early once all buffers together hold `enough` or less,
 * or else if `first_only` and it has found one that has not. */
static backlog_t sweep(selection_t selection, size_t enough, bool first_only)
{
    backlog_t backlog = {0};

    pthread_mutex_lock(&mutex);
    for (mep_list_t *link = queue.next, *next;
         link != &queue && queued_bytes > enough && !(first_only && backlog.endpoint);
         link = next) {
        queued_t *send = MEP_CONTAINER_OF(link, queued_t, link);
        mep_request_state_t state = mep_request_state(send->request);

        next = link->next;
        if (state >= MEP_REQUEST_DONE) {
            drop(send);
        } else if (is_selected(send, selection)) {
            backlog.bytes += send->bytes;
            backlog.endpoint = backlog.endpoint ? backlog.endpoint : send->request->endpoint;
            backlog.some_need_no_receive |=
                state != MEP_REQUEST_AWAITING_CTS && state != MEP_REQUEST_IN_HOST;
        }
    }
    pthread_mutex_unlock(&mutex);
    return backlog;
}

/* The endpoint to poll, or NULL if all have left. */
static mep_endpoint_t *pending(selection_t selection)
{
    return sweep(selection, 0, true).endpoint;
}

static void wait_for(selection_t selection)
{
    mep_waiter_t waiter = {0};

    for (mep_endpoint_t *endpoint; (endpoint = pending(selection));)
        mep_wait_step(&waiter, endpoint);
}

/* The sends that are in a buffer now. */
static selection_t contents_of(MPI_Comm handle)
{
    const mep_comm_t *comm = mep_comm_find_carried(handle);

    if (handle == MPI_COMM_NULL)
        return (selection_t){MEP_BSEND_PROCESS, false, last_serial};
    return comm ? (selection_t){comm->context, false, last_serial} : (selection_t){0};
}

static void set_capacity(MPI_Comm handle, size_t bytes)
{
    mep_comm_t *comm = mep_comm_find(handle);

    if (handle == MPI_COMM_NULL) {
        MEP_STORE_RELAXED(&process_capacity, bytes);
    } else if (comm) {
        MEP_STORE_RELAXED(&comm->bsend_bytes, bytes);
        MEP_STORE_RELAXED(&any_comm_buffer, true);
    }
}

int mep_comm_attach_buffer(MPI_Comm comm, const void *buffer, MPI_Count size)
{
    /* MPI_BUFFER_AUTOMATIC is newer than some mpi.h. In each ABI it is next to address 0. */
    enum { NEXT_TO_NULL = 16 };
    bool automatic = buffer && (uintptr_t)buffer + NEXT_TO_NULL < 2 * NEXT_TO_NULL;

    set_capacity(comm, automatic ? SIZE_MAX : (size_t)size);
    return MPI_SUCCESS;
}

int mep_comm_detach_buffer(MPI_Comm comm, const void *buffer, const void *size)
{
    (void)buffer, (void)size;
    set_capacity(comm, 0);
    return mep_comm_flush_buffer(comm);
}

int mep_comm_flush_buffer(MPI_Comm comm)
{
    wait_for(contents_of(comm));
    return MPI_SUCCESS;
}

void mep_bsend_wait_for(const mep_comm_t *comm)
{
    wait_for((selection_t){comm->context, true, last_serial});
}

typedef struct {
    selection_t sends;
    MPI_Request passed; /* the MPI library's own flush */
    int error;
} flush_t;

static mep_endpoint_t *test_flush(void *state)
{
    flush_t *flush = state;
    mep_endpoint_t *endpoint = pending(flush->sends);
    int done = 0;

    if (endpoint)
        return endpoint;
    flush->error = HOST(Test)(&flush->passed, &done, MPI_STATUS_IGNORE);
    return done || flush->error != MPI_SUCCESS ? NULL : mep_engine_endpoint(&mep_job.engine, 0);
}

static mep_result_t flush_status(const void *state, MPI_Status *status)
{
    mep_status_set_empty(status);
    return (mep_result_t){.error = ((const flush_t *)state)->error};
}

static void free_flush(void *state)
{
    if (((flush_t *)state)->passed != MPI_REQUEST_NULL)
        HOST(Request_free)(&((flush_t *)state)->passed);
}

int mep_comm_iflush_buffer(MPI_Comm comm, MPI_Request *request)
{
    static const mep_composite_ops_t ops = {
        .test = test_flush, .status = flush_status, .free = free_flush};
    flush_t flush = {contents_of(comm), *request, MPI_SUCCESS};

    if (pending(flush.sends))
        *MEP_COMPOSITE_NEW(flush_t, &ops, request) = flush;
    else
        mep_host_count_requests(1);
    return MPI_SUCCESS;
}

/* An MPI library would have let go of small messages by now, so those are waited for in any
 * case. */
static bool wait_until_at_most(uint64_t buffer, size_t bytes)
{
    mep_waiter_t waiter = {0};

    for (uint64_t deadline = 0; MEP_LOAD_RELAXED(&queued_bytes) > bytes;) {
        backlog_t backlog = sweep((selection_t){buffer, false, UINT64_MAX}, bytes, false);

        if (backlog.bytes <= bytes)
            break;
        if (backlog.some_need_no_receive || !deadline)
            deadline = mep_clock_now() + FULL_BUFFER_TIMEOUT;
        else if (mep_clock_now() > deadline)
            return false;
        mep_wait_step(&waiter, backlog.endpoint);
    }
    return true;
}

int mep_bsend_find_room(uint64_t context, size_t bytes, uint64_t *buffer)
{
    size_t capacity = MEP_LOAD_RELAXED(&process_capacity);

    *buffer = MEP_BSEND_PROCESS;
    if (MEP_LOAD_RELAXED(&any_comm_buffer)) {
        mep_comms_lock();
        const mep_comm_t *comm = mep_comm_owner(context);
        if (comm && MEP_LOAD_RELAXED(&comm->bsend_bytes)) {
            *buffer = comm->context;
            capacity = MEP_LOAD_RELAXED(&comm->bsend_bytes);
        }
        mep_comms_unlock();
    }
    if (bytes <= capacity && wait_until_at_most(*buffer, capacity - bytes))
        return MPI_SUCCESS;
    return mep_comm_raise(context, MPI_ERR_BUFFER);
}

/* True if the queue has doubled since it was last swept for that reason. */
static bool enqueue(mep_request_t *request, uint64_t buffer, size_t bytes)
{
    queued_t *send = mep_malloc(sizeof *send);

    pthread_mutex_lock(&mutex);
    *send = (queued_t){{0}, request, buffer, ++last_serial, bytes + MPI_BSEND_OVERHEAD};
    mep_list_insert_before(&queue, &send->link);
    queued_bytes += send->bytes;
    sweep_at = MEP_MIN(sweep_at, 2 * queued_count + FEWEST_SWEPT);

    bool has_doubled = ++queued_count > sweep_at;
    if (has_doubled)
        sweep_at = SIZE_MAX;
    pthread_mutex_unlock(&mutex);
    return has_doubled;
}

mep_request_t *mep_bsend_start(const mep_transfer_t *transfer, uint64_t buffer)
{
    mep_request_t *request = mep_transfer_send(transfer, MEP_SEND_COPIED);

    if (mep_request_is_complete(request))
        mep_request_release(request);
    else if (enqueue(request, buffer, transfer->buffer.bytes))
        sweep((selection_t){0}, 0, false);
    return mep_request_sent();
}
