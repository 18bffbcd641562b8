/* From a collective's communicator and buffers to lib/coll's, and back to an error code.
 *
 * A call is passed to the MPI library only for a reason that every member sees, so a rank raises
 * the errors in its own arguments itself. */
#ifndef MEP_INTERPOSE_COLL_CALL_H
#define MEP_INTERPOSE_COLL_CALL_H

#include "interpose/coll/policy.h"
#include "interpose/comm/route.h"
#include "interpose/type/type.h"
#include "lib/coll/coll.h"

typedef struct {
    mep_coll_t coll;
    mep_comm_t *comm;
    int error;             /* the first, already raised */
    mep_layout_t *held[2]; /* another thread may free a datatype during the call */
} mep_coll_call_t;

/* NULL if the communicator's collectives are the MPI library's. */
MEP_INLINE mep_comm_t *mep_coll_comm(MPI_Comm handle)
{
    return mep_coll_policy.native ? mep_comm_find_carried(handle) : NULL;
}

typedef struct {
    mep_endpoint_t *endpoint;
    uint64_t context;
} mep_coll_route_t;

const mep_group_t *mep_coll_learn_group(mep_comm_t *comm);
mep_coll_route_t mep_coll_route_slow(mep_comm_t *comm);

/* False if the call is for the MPI library. */
MEP_INLINE bool mep_coll_begin(mep_coll_call_t *call, MPI_Comm handle)
{
    mep_comm_t *comm = mep_coll_comm(handle);

    if (!comm)
        return false;

    /* Pairs with the exchange in mep_coll_learn_group(). */
    const mep_group_t *group = MEP_ACQUIRE(&comm->members->group);
    if (MEP_UNLIKELY(!group))
        group = mep_coll_learn_group(comm);
    if (!group->all.local && !mep_coll_policy.across_nodes)
        return false;
    if (MEP_UNLIKELY(!MEP_LOAD_RELAXED(&comm->collects)))
        MEP_STORE_RELAXED(&comm->collects, true);

    mep_coll_route_t route = {MEP_ACQUIRE(&comm->router.direct), comm->context};
    if (!route.endpoint)
        route = mep_coll_route_slow(comm);
    *call = (mep_coll_call_t){
        .coll = {route.endpoint, route.context + MEP_CONTEXT_COLLECTIVE, group, false, false},
        .comm = comm};
    return true;
}

MEP_INLINE bool mep_coll_begin_rooted(mep_coll_call_t *call, MPI_Comm handle, int root)
{
    return mep_coll_begin(call, handle) && (unsigned)root < (unsigned)call->comm->size;
}

/* For this member's messages in a new non-blocking collective. The tag tells it from the others
 * that are under way, so all members must ask once for each. */
mep_envelope_t mep_coll_nonblocking_envelope(const mep_coll_call_t *call);

/* Raises `error`, unless one has been raised already. */
void mep_coll_refuse(mep_coll_call_t *call, int error);

MEP_INLINE int mep_coll_end(mep_coll_call_t *call)
{
    if (MEP_UNLIKELY(call->held[0])) {
        mep_layout_release(call->held[0]);
        mep_layout_release(call->held[1]);
    }
    if (MEP_UNLIKELY(call->coll.truncated))
        mep_coll_refuse(call, MPI_ERR_TRUNCATE);
    return call->error;
}

MEP_INLINE void mep_coll_hold(mep_coll_call_t *call, mep_layout_t *layout)
{
    if (MEP_UNLIKELY(layout)) {
        mep_layout_hold(layout);
        call->held[call->held[0] != NULL] = layout;
    }
}

/* The sum of a count for each member. Refuses negative ones. */
MPI_Count mep_coll_total(mep_coll_call_t *call, mep_numbers_t counts);

#endif
