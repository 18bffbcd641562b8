#include "interpose/profile/traffic.h"

#include "interpose/coll/policy.h"
#include "interpose/comm/explain.h"
#include "interpose/comm/route.h"
#include "interpose/profile/comms.h"
#include "interpose/request/composite.h"
#include "interpose/type/type.h"

_Static_assert((int)MEP_PASSED_REASON_COUNT <= (int)MEP_PASS_REASONS, "each reason has a counter");

static const char *why_blocking_collectives_pass(void)
{
    if (!mep_coll_policy.native)
        return "collectives are left to the host, by MULTIEP_COLL or since its offload is "
               "requested";
    if (!mep_coll_policy.across_nodes)
        return "a blocking collective that is left to the host, as those across a fast NIC are "
               "without MULTIEP_COLL=native";
    return "a blocking collective that is left to the host, for its operation, datatype or "
           "arguments";
}

mep_profile_names_t mep_traffic_names(void)
{
    mep_profile_names_t names = {
        mep_call_names,
        {[MEP_PASSED_BLOCKING] = {"collective", why_blocking_collectives_pass()},
         [MEP_PASSED_NONBLOCKING] =
             {"collective",
              "a non-blocking collective or a partitioned call that is left to the host"},
         [MEP_PASSED_REQUEST] = {"request", "the call starts or completes what the host began"},
         [MEP_PASSED_UPKEEP] = {"upkeep", "the host makes and frees all communicators and buffers"},
         [MEP_PASSED_RMA] = {"rma", "multiep does not carry one-sided communication"},
         [MEP_PASSED_IO] = {"io", "independent file access is the host's"},
         [MEP_PASSED_COLLECTIVE_IO] = {"collective_io", "collective file access is the host's"}}};

    for (mep_comm_path_t path = 0; path < MEP_COMM_CARRIED; path++) {
        names.reasons[path].kind = "communicator";
        names.reasons[path].why = mep_comm_why_passed(path);
    }
    return names;
}

MEP_INLINE uint64_t bytes_of(MPI_Count count, MPI_Datatype handle)
{
    const mep_type_t *type = mep_type_find(handle);
    MPI_Count size = type ? (MPI_Count)type->plain_bytes : 0;

    /* The error for a null type must be the call's own, on the call's communicator. */
    if (!size && count > 0 && handle && handle != MPI_DATATYPE_NULL)
        HOST(Type_size_x)(handle, &size);
    return (uint64_t)count * (uint64_t)size;
}

void mep_traffic_prepare(mep_traffic_t *traffic, const mep_call_t *call)
{
    const mep_call_peers_t *peers = &call->peers;
    const mep_comm_t *comm = mep_comm_find(peers->comm);
    bool carried = mep_comm_is_carried(comm);

    traffic->send.reason = !carried || mep_comm_is_mixed(comm) ? (int)mep_comm_path(comm)
                           : call->effect == MEP_BLOCKS        ? MEP_PASSED_BLOCKING
                                                               : MEP_PASSED_NONBLOCKING;
    traffic->send_endpoint = traffic->receive_endpoint = -1;
    if (mep_call_receives(call))
        traffic->sender = mep_profile_world_rank(comm, peers->source);
    traffic->room = 0;
    if (mep_call_receives(call) && traffic->send.reason < MEP_COMM_CARRIED)
        traffic->room = call->receive_type ? bytes_of(call->receive_count, call->receive_type)
                                           : bytes_of(call->count, call->type);
    if (mep_call_sends(call)) {
        traffic->send.bytes = bytes_of(call->count, call->type);
        traffic->send.receiver = mep_profile_world_rank(comm, peers->dest);
        if (carried && peers->dest < comm->size && !mep_route_goes_by_host(comm, peers->dest))
            traffic->send_endpoint = mep_route_peek(comm, peers->dest, peers->send_tag, true);
    }
    if (carried && mep_call_receives(call) && peers->source < comm->size) {
        traffic->receive_endpoint = mep_route_peek(comm, MEP_MAX(peers->source, MEP_ANY),
                                                   mep_tag_pattern(peers->tag), false);
        traffic->context = comm->context;
    }
}

MEP_INLINE void count_message(mep_counters_t *counters, int rank, uint64_t bytes)
{
    mep_counters_size(counters, bytes);
    if (rank != MEP_NO_RANK)
        mep_volume_add(&counters->peers[rank], bytes);
}

MEP_INLINE mep_endpoint_counters_t *count_use(mep_counters_t *counters, int index, int tag)
{
    mep_endpoint_counters_t *use = &counters->endpoints[index];
    uint64_t bit = tag < 0 ? MEP_ANY_TAG_BIT : UINT64_C(1) << (unsigned)tag % 63;

    mep_counter_add(&use->calls, 1);
    MEP_STORE_RELAXED(&use->tags, MEP_LOAD_RELAXED(&use->tags) | bit);
    return use;
}

MEP_INLINE void count_carried_send(mep_counters_t *counters, int index, int rank, int tag,
                                   uint64_t bytes)
{
    const mep_endpoint_t *endpoint = mep_engine_peek_endpoint(&mep_job.engine, index);
    const mep_peer_t *peer = endpoint ? endpoint->peers[rank] : NULL;
    bool near = !peer || peer->path != MEP_PATH_NET;

    mep_counter_add(&count_use(counters, index, tag)->bytes, bytes);
    mep_counter_add(near ? &counters->shm_bytes : &counters->ofi_bytes, bytes);
    count_message(counters, rank, bytes);
}

static void count_passed_send(mep_counters_t *counters, const mep_passed_send_t *send)
{
    mep_volume_add(&counters->passed[send->reason].sent, send->bytes);
    count_message(counters, send->receiver, send->bytes);
}

MEP_NOINLINE static void count_start(mep_counters_t *counters, MPI_Request handle)
{
    if (!mep_handle_is_composite(handle)) {
        if (mep_passed_find_send(handle))
            count_passed_send(counters, mep_passed_find_send(handle));
        return;
    }

    mep_description_t started = mep_composite_describe(mep_composite_of(handle));
    if (started.receiver >= 0 && started.goes_by_host)
        count_passed_send(counters,
                          &(mep_passed_send_t){MEP_COMM_MIXED, started.receiver, started.bytes});
    else if (started.receiver >= 0)
        count_carried_send(counters, started.endpoint->index, started.receiver,
                           started.envelope.tag, started.bytes);
    else if (started.endpoint)
        count_use(counters, started.endpoint->index, started.envelope.tag);
}

MEP_NOINLINE static void count_passed(mep_counters_t *counters, const mep_call_t *call,
                                      const mep_traffic_t *traffic)
{
    if (mep_call_communicates(call))
        mep_counter_add(&counters->passed[traffic->send.reason].calls, 1);
    if (mep_call_sends(call) && call->is_persistent)
        *mep_passed_find_send(*call->made_request) = traffic->send;
    else if (mep_call_sends(call))
        count_passed_send(counters, &traffic->send);
}

MEP_INLINE void count_carried(mep_counters_t *counters, const mep_call_t *call,
                              const mep_traffic_t *traffic)
{
    const mep_call_peers_t *peers = &call->peers;

    if (mep_traffic_went_far(call, traffic))
        count_passed(counters, call, traffic);
    if (traffic->send_endpoint >= 0)
        count_carried_send(counters, traffic->send_endpoint, traffic->send.receiver,
                           peers->send_tag, traffic->send.bytes);
    if (traffic->receive_endpoint >= 0)
        count_use(counters, traffic->receive_endpoint, peers->tag);
}

void mep_traffic_count(mep_counters_t *counters, const mep_call_t *call,
                       const mep_traffic_t *traffic, bool passed)
{
    if (call->effect == MEP_STARTS)
        for (int i = 0; i < call->request_count; i++)
            count_start(counters, call->requests[i]);
    else if (call->peers.comm && passed)
        count_passed(counters, call, traffic);
    else if (call->peers.comm && !call->is_persistent)
        count_carried(counters, call, traffic);
}
