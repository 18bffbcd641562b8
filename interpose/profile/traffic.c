#include "interpose/profile/traffic.h"

#include "interpose/profile/comms.h"
#include "interpose/request/composite.h"
#include "interpose/request/passed.h"
#include "lib/base/memory.h"

/* Why a call is passed: its communicator's path, or on a carried communicator one of these. */
enum { COLLECTIVE = MEP_COMM_CARRIED, ALWAYS_HOSTS, REASON_COUNT };

_Static_assert((int)REASON_COUNT <= (int)MEP_PASS_REASONS, "a tally has room for each");

mep_profile_names_t mep_traffic_names(void)
{
    mep_profile_names_t names = {
        mep_call_names,
        {[COLLECTIVE] = "a blocking collective that is left to the host",
         [ALWAYS_HOSTS] = "non-blocking collectives and partitioned calls are always the host's"}};

    for (mep_comm_path_t path = 0; path < MEP_COMM_CARRIED; path++)
        names.reasons[path] = mep_comm_why_passed(path);
    return names;
}

MEP_INLINE uint64_t bytes_of(const mep_call_t *call)
{
    const mep_type_t *type = mep_type_find(call->type);
    MPI_Count size = type ? (MPI_Count)type->plain_bytes : 0;

    /* The error for a null type must be the call's own, on the call's communicator. */
    if (!size && call->count > 0 && call->type && call->type != MPI_DATATYPE_NULL)
        HOST(Type_size_x)(call->type, &size);
    return (uint64_t)call->count * (uint64_t)size;
}

MEP_INLINE int endpoint_for(const mep_comm_t *comm, int tag)
{
    const mep_endpoint_t *endpoint = mep_route_fast(comm, tag);

    return MEP_LIKELY(endpoint) ? endpoint->index : mep_route_peek(comm, tag);
}

void mep_traffic_foresee(mep_traffic_t *traffic, const mep_call_t *call)
{
    const mep_call_peers_t *address = &call->address;
    const mep_comm_t *comm = mep_comm_find(call->comm);
    bool carried = comm && comm->carried;

    traffic->reason = carried && !call->blocks ? ALWAYS_HOSTS : (int)mep_comm_path(comm);
    traffic->send_endpoint = traffic->receive_endpoint = -1;
    if (address->dest >= 0) {
        traffic->bytes = bytes_of(call);
        if (carried && address->dest < comm->size) {
            traffic->receiver = comm->world_ranks[address->dest];
            traffic->send_endpoint = endpoint_for(comm, address->send_tag);
        } else {
            traffic->receiver = mep_circle_world_rank(call->comm, address->dest);
        }
    }
    if (carried && (address->source >= 0 || address->source == MPI_ANY_SOURCE)) {
        traffic->receive_endpoint = endpoint_for(comm, address->tag);
        traffic->context = comm->context;
    }
}

MEP_INLINE void count_message(mep_counters_t *tally, int rank, uint64_t bytes)
{
    mep_counters_size(tally, bytes);
    if (rank != MEP_NO_RANK)
        mep_volume_add(&tally->peers[rank], bytes);
}

MEP_INLINE mep_endpoint_counters_t *count_use(mep_counters_t *tally, int index, int tag)
{
    mep_endpoint_counters_t *use = &tally->endpoints[index];
    uint64_t bit = tag < 0 ? MEP_ANY_TAG_BIT : UINT64_C(1) << (unsigned)tag % 63;

    mep_counter_add(&use->calls, 1);
    MEP_STORE_RELAXED(&use->tags, MEP_LOAD_RELAXED(&use->tags) | bit);
    return use;
}

MEP_INLINE void count_carried_send(mep_counters_t *tally, int index, int rank, int tag,
                                   uint64_t bytes)
{
    const mep_endpoint_t *endpoint = mep_engine_peek_endpoint(&mep_job.engine, index);
    const mep_peer_t *peer = endpoint ? endpoint->peers[rank] : NULL;
    bool near = !peer || peer->path != MEP_PATH_NET;

    mep_counter_add(&count_use(tally, index, tag)->bytes, bytes);
    mep_counter_add(near ? &tally->shm_bytes : &tally->ofi_bytes, bytes);
    count_message(tally, rank, bytes);
}

static void count_passed_send(mep_counters_t *tally, const mep_traffic_t *send)
{
    mep_volume_add(&tally->passed[send->reason].sent, send->bytes);
    count_message(tally, send->receiver, send->bytes);
}

/* The host's persistent sends, for when they are started. */
static mep_table_t kept_sends;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* The host gives out the same few handles again and again, so their records are kept. */
static void keep_send(MPI_Request handle, const mep_traffic_t *send)
{
    pthread_mutex_lock(&mutex);
    mep_traffic_t *kept = mep_table_get(&kept_sends, mep_handle_key(handle));
    kept = kept ? kept : mep_malloc(sizeof *kept);
    *kept = *send;
    mep_table_set(&kept_sends, mep_handle_key(handle), kept);
    pthread_mutex_unlock(&mutex);
}

MEP_NOINLINE static void count_start(mep_counters_t *tally, MPI_Request handle)
{
    if (!mep_handle_is_compound(handle)) {
        const mep_traffic_t *kept = mep_passed_is_persistent_send(handle)
                                        ? mep_table_get(&kept_sends, mep_handle_key(handle))
                                        : NULL;

        if (kept)
            count_passed_send(tally, kept);
        return;
    }

    const mep_compound_t *compound = mep_compound_of(handle);
    const mep_transfer_t *transfer = &compound->transfer;
    if (compound->kind == MEP_COMPOUND_SEND)
        count_carried_send(tally, transfer->endpoint->index, transfer->world_rank,
                           transfer->envelope.tag, transfer->buffer.bytes);
    else
        count_use(tally, transfer->endpoint->index, transfer->envelope.tag);
}

MEP_NOINLINE static void count_passed(mep_counters_t *tally, const mep_call_t *call,
                                      const mep_traffic_t *traffic)
{
    if (!mep_call_communicates(call))
        return;
    mep_counter_add(&tally->passed[traffic->reason].calls, 1);
    if (call->address.dest < 0 || call->id == MEP_CALL_Psend_init)
        return;
    if (call->made_request && mep_passed_is_persistent_send(*call->made_request))
        keep_send(*call->made_request, traffic);
    else
        count_passed_send(tally, traffic);
}

static bool is_persistent(const MPI_Request *request)
{
    return request && mep_handle_is_compound(*request) && !mep_compound_of(*request)->active;
}

MEP_INLINE void count_carried(mep_counters_t *tally, const mep_call_t *call,
                              const mep_traffic_t *traffic)
{
    if (is_persistent(call->made_request))
        return;
    if (traffic->send_endpoint >= 0)
        count_carried_send(tally, traffic->send_endpoint, traffic->receiver, call->address.send_tag,
                           traffic->bytes);
    if (traffic->receive_endpoint >= 0)
        count_use(tally, traffic->receive_endpoint, call->address.tag);
}

void mep_traffic_count(mep_counters_t *tally, const mep_call_t *call, const mep_traffic_t *traffic,
                       bool passed)
{
    if (call->id == MEP_CALL_Start || call->id == MEP_CALL_Startall)
        for (int i = 0; i < call->request_count; i++)
            count_start(tally, call->requests[i]);
    else if (call->address.comm && passed)
        count_passed(tally, call, traffic);
    else if (call->address.comm)
        count_carried(tally, call, traffic);
}
