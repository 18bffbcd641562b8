#include "interpose/p2p/handlers.h"

#include "interpose/p2p/transfer.h"
#include "lib/endpoint/wait.h"
#include "lib/spread/tally.h"

typedef struct {
    mep_comm_t *comm;
    int source, tag;
    MPI_Message *message; /* NULL unless the probe is a matched one */
    MPI_Status *status;
    mep_endpoint_t *endpoint;
    mep_transfer_t transfer;
} probe_t;

static bool look_in_host(const probe_t *probe, int source, MPI_Message *message, MPI_Status *status)
{
    int found = 0;

    if (message)
        HOST(Improbe)(source, probe->tag, probe->comm->handle, &found, message, status);
    else
        HOST(Iprobe)(source, probe->tag, probe->comm->handle, &found, status);
    return found;
}

static void give_status(const probe_t *probe, MPI_Status found)
{
    if (probe->status == MPI_STATUS_IGNORE)
        return;
    found.MPI_ERROR = probe->status->MPI_ERROR;
    *probe->status = found;
}

MEP_NOINLINE static bool look_under_host_rule(const probe_t *probe)
{
    MPI_Status status;
    bool found = look_in_host(probe, probe->source, probe->message, &status);

    mep_tally_release(probe->transfer.router, found && probe->message ? status.MPI_SOURCE : -1);
    if (found)
        give_status(probe, status);
    return found;
}

static bool look_near(probe_t *probe)
{
    mep_request_t *claim;
    mep_probe_t found;
    bool holds;

    probe->endpoint =
        mep_router_probe(probe->transfer.router, probe->transfer.peer, probe->transfer.tag, &found,
                         probe->message ? &claim : NULL, &holds);
    if (probe->endpoint)
        return MEP_UNLIKELY(holds) && look_under_host_rule(probe);
    if (probe->message)
        *probe->message = mep_request_handle(claim);
    mep_status_set(probe->status, found.envelope.source, found.envelope.tag, found.bytes, false);
    return true;
}

/* A near message is not for this to take: the rule has changed, and a leftover may precede it. */
static bool look_far(const probe_t *probe)
{
    MPI_Status status;

    if (!look_in_host(probe, MPI_ANY_SOURCE, NULL, &status) ||
        !mep_comm_leaves_to_host(probe->comm, status.MPI_SOURCE) ||
        (probe->message && !look_in_host(probe, status.MPI_SOURCE, probe->message, &status)))
        return false;
    give_status(probe, status);
    return true;
}

/* The two sides take turns, so that neither starves. But programs count on receiving the message
 * that they have just probed. */
MEP_NOINLINE static bool look_on_both_sides(probe_t *probe)
{
    enum { WAS_FAR = 1, WAS_LEFT = 2 };
    unsigned last = MEP_LOAD_RELAXED(&probe->comm->last_finding);
    bool far_first = !(last & WAS_FAR) != (probe->message && last & WAS_LEFT);
    bool is_far = far_first && look_far(probe);

    if (!is_far && !look_near(probe) && !(is_far = !far_first && look_far(probe)))
        return false;
    MEP_STORE_RELAXED(&probe->comm->last_finding,
                      (is_far ? WAS_FAR : 0U) | (probe->message ? 0U : WAS_LEFT));
    return true;
}

/* True once there is a message. */
static bool look(probe_t *probe)
{
    if (MEP_UNLIKELY(probe->source == MPI_ANY_SOURCE && mep_comm_is_mixed(probe->comm)))
        return look_on_both_sides(probe);
    return look_near(probe);
}

static int prepare(probe_t *probe, MPI_Comm handle)
{
    probe->comm = mep_comm_for_receive(handle, probe->source, probe->tag);
    if (!probe->comm || !mep_status_is_valid(probe->status))
        return MEP_PASS;
    return mep_transfer_from(&probe->transfer, probe->comm, probe->source, probe->tag);
}

static int wait_for_message(probe_t probe, MPI_Comm handle)
{
    int error = prepare(&probe, handle);

    if (error != MPI_SUCCESS || look(&probe))
        return error;

    mep_waiter_t waiter = {.needs_polling = mep_comm_is_mixed(probe.comm)};
    mep_comm_hold(probe.comm);
    do
        mep_wait_step(&waiter, probe.endpoint);
    while (!look(&probe));
    mep_comm_release(probe.comm);
    return MPI_SUCCESS;
}

static int test_for_message(probe_t probe, MPI_Comm handle, int *flag)
{
    int error = flag ? prepare(&probe, handle) : MEP_PASS;

    if (error != MPI_SUCCESS && error != MEP_PASS)
        *flag = 0;
    if (error != MPI_SUCCESS)
        return error;

    bool found = look(&probe);
    for (int polls = 0; !found && polls < MEP_POLLS_PER_TEST && mep_wait_poll(probe.endpoint);
         polls++)
        found = look(&probe);
    if (!found)
        mep_wait_missed(probe.endpoint);
    if (!found && probe.message)
        *probe.message = MPI_MESSAGE_NULL;
    *flag = found;
    return MPI_SUCCESS;
}

int mep_probe(int source, int tag, MPI_Comm handle, MPI_Status *status)
{
    return wait_for_message((probe_t){.source = source, .tag = tag, .status = status}, handle);
}

int mep_iprobe(int source, int tag, MPI_Comm handle, int *flag, MPI_Status *status)
{
    return test_for_message((probe_t){.source = source, .tag = tag, .status = status}, handle,
                            flag);
}

int mep_mprobe(int source, int tag, MPI_Comm handle, MPI_Message *message, MPI_Status *status)
{
    probe_t probe = {.source = source, .tag = tag, .message = message, .status = status};

    return message ? wait_for_message(probe, handle) : MEP_PASS;
}

int mep_improbe(int source, int tag, MPI_Comm handle, int *flag, MPI_Message *message,
                MPI_Status *status)
{
    probe_t probe = {.source = source, .tag = tag, .message = message, .status = status};

    return message ? test_for_message(probe, handle, flag) : MEP_PASS;
}

static int describe_buffer(void *buf, MPI_Count count, MPI_Datatype type, uint64_t context,
                           mep_buffer_t *buffer)
{
    /* Only an error needs the communicator, and finding that is slow. */
    bool looks_good = mep_type_find(type) && count >= 0 && (buf || !count);
    MPI_Comm comm = looks_good ? MPI_COMM_NULL : mep_comm_handle_of(context);

    return mep_type_buffer(buf, count, type, comm == MPI_COMM_NULL ? MPI_COMM_WORLD : comm, buffer);
}

static int start_claimed(void *buf, MPI_Count count, MPI_Datatype type, MPI_Message *message,
                         bool has_result, mep_request_t **receive)
{
    if (!message || !mep_handle_is_request(*message))
        return MEP_PASS;

    mep_request_t *claim = mep_request_of(*message);
    if (!has_result)
        return mep_comm_raise(claim->envelope.context, MPI_ERR_ARG);

    mep_buffer_t buffer;
    int error = describe_buffer(buf, count, type, claim->envelope.context, &buffer);
    if (error != MPI_SUCCESS)
        return error;
    mep_post_claimed(claim, &buffer);
    *message = MPI_MESSAGE_NULL;
    *receive = claim;
    return MPI_SUCCESS;
}

int mep_mrecv(void *buf, MPI_Count count, MPI_Datatype type, MPI_Message *message,
              MPI_Status *status)
{
    mep_request_t *receive = NULL;
    int error = start_claimed(buf, count, type, message, mep_status_is_valid(status), &receive);

    return receive ? mep_plain_finish(receive, status) : error;
}

int mep_imrecv(void *buf, MPI_Count count, MPI_Datatype type, MPI_Message *message,
               MPI_Request *request)
{
    mep_request_t *receive = NULL;
    int error = start_claimed(buf, count, type, message, request != NULL, &receive);

    if (receive)
        *request = mep_request_handle(receive);
    return error;
}

int mep_recv_by_probing(void *buf, int count, MPI_Datatype type, int tag, MPI_Comm handle,
                        MPI_Status *status)
{
    MPI_Message message;
    mep_buffer_t buffer;
    int error =
        mep_status_is_valid(status) ? mep_type_buffer(buf, count, type, handle, &buffer) : MEP_PASS;

    if (error == MPI_SUCCESS)
        error = mep_mprobe(MPI_ANY_SOURCE, tag, handle, &message, MPI_STATUS_IGNORE);
    if (error != MPI_SUCCESS)
        return error;
    if (!mep_handle_is_request(message))
        return HOST(Mrecv)(buf, count, type, &message, status);
    mep_post_claimed(mep_request_of(message), &buffer);
    return mep_plain_finish(mep_request_of(message), status);
}
