#include "interpose/report/traffic.h"

#include "interpose/p2p/compound.h"
#include "interpose/p2p/passed.h"
#include "interpose/report/circle.h"
#include "interpose/report/collectives.h"
#include "lib/base/memory.h"

typedef enum {
    NOT_CARRYING,
    SHUNNED,
    OTHER_JOB,
    INTERCOMMUNICATOR,
    OUT_OF_REACH,
    COLLECTIVE,
    ALWAYS_HOSTS,
    REASON_COUNT
} reason_t;

_Static_assert((int)REASON_COUNT <= (int)MEP_PASS_REASONS, "a tally has room for each");

mep_tally_names_t mep_traffic_names(void)
{
    return (mep_tally_names_t){
        mep_call_names,
        {[NOT_CARRYING] = mep_job.carrying ? "" : mep_job.why_not_carrying,
         [SHUNNED] = "the communicator belongs to MPI-IO or to a session",
         [OTHER_JOB] = "the communicator has processes of another job",
         [INTERCOMMUNICATOR] = "the communicator is an intercommunicator",
         [OUT_OF_REACH] = "the communicator has ranks that multiep does not reach",
         [COLLECTIVE] = "a blocking collective that is left to the host",
         [ALWAYS_HOSTS] = "non-blocking collectives and partitioned calls are always the host's"}};
}

static reason_t why_passed(const mep_call_t *call)
{
    const mep_comm_t *comm = mep_comm_find(call->comm);

    if (!mep_job.carrying)
        return NOT_CARRYING;
    if (!comm || comm->shunned)
        return comm ? SHUNNED : OTHER_JOB;
    if (!comm->carried)
        return comm->members ? OUT_OF_REACH : INTERCOMMUNICATOR;
    return call->blocks ? COLLECTIVE : ALWAYS_HOSTS;
}

MEP_INLINE uint64_t bytes_of(const mep_call_t *call)
{
    const mep_type_t *type = mep_type_find(call->type);
    MPI_Count size = type ? (MPI_Count)type->plain_bytes : 0;

    if (!size && call->count)
        HOST(Type_size_x)(call->type, &size);
    return (uint64_t)call->count * (uint64_t)size;
}

MEP_INLINE void count_message(mep_tally_t *tally, int rank, uint64_t bytes)
{
    mep_tally_size(tally, bytes);
    if (rank != MEP_NO_RANK)
        mep_flow_add(&tally->peers[rank], bytes);
}

MEP_INLINE mep_endpoint_tally_t *count_use(mep_tally_t *tally, const mep_endpoint_t *endpoint,
                                           int tag)
{
    mep_endpoint_tally_t *use = &tally->endpoints[endpoint->index];
    uint64_t bit = tag < 0 ? MEP_ANY_TAG_BIT : UINT64_C(1) << (unsigned)tag % 63;

    mep_counter_add(&use->calls, 1);
    MEP_POKE(&use->tags, MEP_PEEK(&use->tags) | bit);
    return use;
}

MEP_INLINE void count_carried_send(mep_tally_t *tally, const mep_endpoint_t *endpoint, int rank,
                                   int tag, uint64_t bytes)
{
    const mep_peer_t *peer = endpoint->peers[rank];
    bool near = !peer || peer->path != MEP_PATH_NET;

    mep_counter_add(&count_use(tally, endpoint, tag)->bytes, bytes);
    mep_counter_add(near ? &tally->shm_bytes : &tally->ofi_bytes, bytes);
    count_message(tally, rank, bytes);
}

static void count_passed_send(mep_tally_t *tally, reason_t reason, int rank, uint64_t bytes)
{
    mep_flow_add(&tally->passed[reason].sent, bytes);
    count_message(tally, rank, bytes);
}

/* A persistent send of the host's, for when it is started. */
typedef struct {
    reason_t reason;
    int rank;
    uint64_t bytes;
} kept_send_t;

static mep_table_t kept_sends;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* The host gives out the same few handles again and again, so their records are kept. */
static void keep_send(MPI_Request handle, kept_send_t send)
{
    pthread_mutex_lock(&mutex);
    kept_send_t *kept = mep_table_get(&kept_sends, mep_handle_key(handle));
    kept = kept ? kept : mep_malloc(sizeof *kept);
    *kept = send;
    mep_table_set(&kept_sends, mep_handle_key(handle), kept);
    pthread_mutex_unlock(&mutex);
}

MEP_NOINLINE static void count_start(mep_tally_t *tally, MPI_Request handle)
{
    if (!mep_handle_is_compound(handle)) {
        const kept_send_t *kept = mep_passed_is_persistent_send(handle)
                                      ? mep_table_get(&kept_sends, mep_handle_key(handle))
                                      : NULL;

        if (kept)
            count_passed_send(tally, kept->reason, kept->rank, kept->bytes);
        return;
    }

    const mep_compound_t *compound = mep_compound_of(handle);
    const mep_transfer_t *transfer = &compound->transfer;
    if (compound->kind == MEP_COMPOUND_SEND)
        count_carried_send(tally, transfer->endpoint, transfer->world_rank, transfer->envelope.tag,
                           transfer->buffer.bytes);
    else
        count_use(tally, transfer->endpoint, transfer->envelope.tag);
}

MEP_NOINLINE static void count_passed(mep_tally_t *tally, const mep_call_t *call)
{
    int dest = call->address.dest, source = call->address.source;
    bool addressed = dest != MEP_ABSENT || source != MEP_ABSENT;
    bool sends = dest != MEP_ABSENT && dest != MPI_PROC_NULL;

    if (addressed ? !sends && (source == MEP_ABSENT || source == MPI_PROC_NULL)
                  : !call->has_data && !call->made_request && !mep_collective_shapes[call->id])
        return;

    reason_t reason = why_passed(call);
    mep_counter_add(&tally->passed[reason].calls, 1);
    if (!sends || call->id == MEP_CALL_Psend_init)
        return;

    kept_send_t send = {reason, mep_circle_world_rank(call->comm, dest), bytes_of(call)};
    if (call->made_request && mep_passed_is_persistent_send(*call->made_request))
        keep_send(*call->made_request, send);
    else
        count_passed_send(tally, reason, send.rank, send.bytes);
}

/* Routing a probe leaves no trace. */
MEP_INLINE const mep_endpoint_t *endpoint_for(mep_comm_t *comm, int tag)
{
    return mep_route(comm, (mep_trip_t){.tag = tag, .kind = MEP_TRIP_PROBE}).endpoint;
}

static bool is_persistent(const MPI_Request *request)
{
    return request && mep_handle_is_compound(*request) && !mep_compound_of(*request)->active;
}

MEP_NOINLINE static void count_carried(mep_tally_t *tally, const mep_call_t *call)
{
    const mep_address_t *address = &call->address;
    bool receives = address->source >= 0 || address->source == MPI_ANY_SOURCE;
    mep_comm_t *comm = address->dest >= 0 || receives ? mep_comm_find(call->comm) : NULL;

    if (!comm || is_persistent(call->made_request))
        return;
    if (address->dest >= 0)
        count_carried_send(tally, endpoint_for(comm, address->send_tag),
                           comm->world_ranks[address->dest], address->send_tag, bytes_of(call));
    if (receives)
        count_use(tally, endpoint_for(comm, address->tag), address->tag);
}

void mep_traffic_count(mep_tally_t *tally, const mep_call_t *call, bool passed)
{
    if (call->id == MEP_CALL_Start || call->id == MEP_CALL_Startall)
        for (int i = 0; i < call->request_count; i++)
            count_start(tally, call->requests[i]);
    else if (call->address.comm && passed)
        count_passed(tally, call);
    else if (call->address.comm)
        count_carried(tally, call);
}
