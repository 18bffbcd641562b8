/* One MPI call, as its row in calls.def describes it to the wrapper, the report and the watchdog.
 */
#ifndef MEP_INTERPOSE_PROFILE_CALL_H
#define MEP_INTERPOSE_PROFILE_CALL_H

#include "interpose/abi/host.h"
#include "lib/report/arrival.h"

typedef enum {
    MEP_CALL_NONE,
#define MEP_USE(name, parameters)
#define MEP_ROW(name, ...) MEP_CALL_##name,
#include "interpose/abi/calls.def"
    MEP_CALL_COUNT
} mep_call_id_t;

extern const char *const mep_call_names[MEP_CALL_COUNT];

typedef struct {
    MPI_Comm comm; /* or 0 */
    bool sends, receives;
    int dest, send_tag;
    int source, tag;
} mep_call_peers_t;

typedef enum { MEP_BLOCKS, MEP_TESTS, MEP_STARTS, MEP_MAKES_REQUEST } mep_call_effect_t;

typedef enum {
    MEP_TOPIC_NONE,
    MEP_TOPIC_RMA,
    MEP_TOPIC_IO,
    MEP_TOPIC_COLLECTIVE_IO
} mep_call_topic_t;

/* calls/descriptions.h says what the fields mean. */
typedef struct {
    mep_call_id_t id;
    mep_call_effect_t effect;
    mep_call_topic_t topic;
    bool is_local, has_data, is_collective, is_persistent, receives_matched, is_buffered,
        synchronises, takes_requests;
    int windows, files; /* that it opens, or closes if negative */
    mep_coll_pattern_t pattern;
    int root;
    mep_call_peers_t peers;
    MPI_Count count, receive_count;
    MPI_Datatype type, receive_type;
    const MPI_Request *requests, *made_request;
    int request_count;
    MPI_Comm *comm_argument, *made_comm;
    const MPI_Comm *freed_comm;
    const MPI_Info *hints;
    const MPI_Status *status;
} mep_call_t;

/* A copy of the whole would make gcc build the call's description in memory, in every wrapper. */
MEP_INLINE void mep_call_copy_peers(mep_call_peers_t *to, const mep_call_t *call)
{
    to->comm = call->peers.comm;
    to->sends = call->peers.sends;
    to->receives = call->peers.receives;
    to->dest = call->peers.dest;
    to->send_tag = call->peers.send_tag;
    to->source = call->peers.source;
    to->tag = call->peers.tag;
}

/* Whether it has a message for a rank, rather than for MPI_PROC_NULL. */
MEP_INLINE bool mep_call_sends(const mep_call_t *call)
{
    return call->peers.sends && call->has_data && call->peers.dest >= 0;
}

MEP_INLINE bool mep_call_receives(const mep_call_t *call)
{
    return call->peers.receives && call->peers.source != MPI_PROC_NULL;
}

MEP_INLINE bool mep_call_communicates(const mep_call_t *call)
{
    return call->is_collective || (call->peers.sends && call->peers.dest >= 0) ||
           mep_call_receives(call);
}

#endif
