/* From a collective's communicator and buffers to lib/coll's, and back to an error code.
 *
 * A call is passed to the MPI library only for a reason that every member sees, so a rank raises
 * the errors in its own arguments itself. */
#ifndef MEP_INTERPOSE_COLL_CALL_H
#define MEP_INTERPOSE_COLL_CALL_H

#include "interpose/coll/form.h"
#include "interpose/coll/held.h"
#include "interpose/coll/policy.h"
#include "interpose/comm/route.h"
#include "interpose/type/type.h"
#include "lib/coll/coll.h"
#include "lib/spread/host_rule.h"

typedef struct {
    mep_coll_t coll;
    mep_comm_t *comm;
    const mep_form_t *form;
    int error;         /* the first, already raised */
    bool refuses_less; /* data than a buffer holds */
    mep_held_t held;
} mep_coll_call_t;

/* NULL unless the communicator's collectives are wholly ours. */
MEP_INLINE mep_comm_t *mep_coll_comm(MPI_Comm handle)
{
    mep_comm_t *comm = mep_comm_find(handle);

    mep_host_rule_note_collective(&mep_job.spreader);
    return mep_coll_policy.native && comm && comm->path == MEP_COMM_CARRIED ? comm : NULL;
}

typedef struct {
    mep_endpoint_t *endpoint;
    uint64_t context;
} mep_coll_route_t;

const mep_group_t *mep_coll_learn_group(mep_comm_t *comm);
mep_coll_route_t mep_coll_route_slow(mep_comm_t *comm);

MEP_INLINE const mep_group_t *mep_coll_group(mep_comm_t *comm)
{
    /* Pairs with the exchange in mep_coll_learn_group(). */
    const mep_group_t *group = MEP_ACQUIRE(&comm->members->group);

    return MEP_LIKELY(group) ? group : mep_coll_learn_group(comm);
}

MEP_INLINE void mep_coll_open(mep_coll_call_t *call, const mep_form_t *form, mep_comm_t *comm,
                              const mep_group_t *group)
{
    mep_coll_route_t route = {MEP_ACQUIRE(&comm->router.direct), comm->context};

    if (!route.endpoint)
        route = mep_coll_route_slow(comm);
    call->comm = comm;
    call->form = form;
    call->error = MPI_SUCCESS;
    call->refuses_less = false;
    call->held = (mep_held_t){0};
    call->coll.group = group;
    call->coll.schedule = form->kind == MEP_FORM_BLOCKING ? NULL : mep_schedule_new();
    mep_pipeline_open(&call->coll.pipeline, route.endpoint, route.context + MEP_CONTEXT_COLLECTIVE);
}

/* False if the call is for the MPI library. Else it must end with mep_coll_end(). */
MEP_INLINE bool mep_coll_begin_rooted(mep_coll_call_t *call, const mep_form_t *form, int root)
{
    mep_comm_t *comm = mep_coll_comm(form->comm);

    /* The persistent forms came together, and we add no call that the MPI library lacks. */
    if (!comm || (unsigned)root >= (unsigned)comm->size ||
        (form->kind == MEP_FORM_PERSISTENT && !HOST(Barrier_init)))
        return false;

    const mep_group_t *group = mep_coll_group(comm);
    if (!group->all.local && !mep_coll_policy.across_nodes)
        return false;
    if (MEP_UNLIKELY(!MEP_LOAD_RELAXED(&comm->collects)))
        MEP_STORE_RELAXED(&comm->collects, true);
    mep_coll_open(call, form, comm, group);
    return true;
}

MEP_INLINE bool mep_coll_begin(mep_coll_call_t *call, const mep_form_t *form)
{
    return mep_coll_begin_rooted(call, form, 0);
}

/* Raises `error`, unless one has been raised already. */
void mep_coll_refuse(mep_coll_call_t *call, int error);

/* What the lengths of the data that arrived make of a finished collective. */
MEP_INLINE int mep_coll_length_error(const mep_pipeline_t *pipeline, bool refuses_less)
{
    if (refuses_less && pipeline->fell_short)
        return MPI_ERR_OTHER;
    return pipeline->truncated ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

/* Takes over the schedule and what is held. */
int mep_coll_make_request(mep_coll_call_t *call);

MEP_INLINE int mep_coll_end(mep_coll_call_t *call)
{
    if (call->coll.schedule)
        return mep_coll_make_request(call);
    mep_held_release(&call->held);

    int error = mep_coll_length_error(&call->coll.pipeline, call->refuses_less);
    if (MEP_UNLIKELY(error))
        mep_coll_refuse(call, error);
    return call->error;
}

/* The sum of a count for each block. Refuses negative ones. */
MPI_Count mep_coll_total(mep_coll_call_t *call, mep_numbers_t counts, int blocks);

#endif
