/* One MPI call, as the report and the stall watch see it. */
#ifndef MEP_INTERPOSE_PROFILE_CALL_H
#define MEP_INTERPOSE_PROFILE_CALL_H

#include "interpose/abi/host.h"

typedef enum {
    MEP_CALL_NONE,
#define MEP_USE(name)
#define MEP_USE_NEW(name, parameters)
#define MEP_ROW(name, ...) MEP_CALL_##name,
#include "interpose/abi/calls.def"
    MEP_CALL_Finalize,
    MEP_CALL_COUNT
} mep_call_id_t;

extern const char *const mep_call_names[MEP_CALL_COUNT];

/* For a rank or tag that the call does not take. No MPI gives this number a meaning. */
enum { MEP_ABSENT = INT_MIN };

typedef struct {
    uintptr_t comm; /* mep_handle_key() of it, or 0 */
    int dest, send_tag;
    int source, tag;
} mep_call_peers_t;

typedef struct {
    mep_call_id_t id;
    bool blocks, tests, has_data, makes_request;
    MPI_Comm comm;
    mep_call_peers_t address;
    int root;
    MPI_Count count; /* of what it sends */
    MPI_Datatype type;
    const MPI_Request *requests; /* that it is given */
    int request_count;
    const MPI_Request *made_request;
    const MPI_Comm *made_comm, *freed_comm;
    const MPI_Status *status;
} mep_call_t;

/* Whether it is a collective, or has a peer other than MPI_PROC_NULL. */
MEP_INLINE bool mep_call_communicates(const mep_call_t *call)
{
    int dest = call->address.dest, source = call->address.source;

    if (dest != MEP_ABSENT || source != MEP_ABSENT)
        return dest >= 0 || (source != MEP_ABSENT && source != MPI_PROC_NULL);
    return call->address.comm &&
           (call->has_data || call->makes_request || call->id == MEP_CALL_Barrier);
}

#endif
