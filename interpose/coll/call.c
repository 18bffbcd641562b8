#include "interpose/coll/call.h"

#include <stdlib.h>

const mep_group_t *mep_coll_learn_group(mep_comm_t *comm)
{
    mep_group_t *rival = NULL, *group = mep_group_new(&mep_job.engine.fabric.segment.share,
                                                      comm->world_ranks, comm->size, comm->rank);

    if (atomic_compare_exchange_strong(&comm->members->group, &rival, group))
        return group;
    free(group);
    return rival;
}

mep_coll_route_t mep_coll_route_slow(mep_comm_t *comm)
{
    mep_binding_t binding = MEP_ACQUIRE(&comm->binding);

    if (binding.kind == MEP_BIND_THREAD) {
        const mep_router_t *router = mep_route_slow(comm);

        return (mep_coll_route_t){mep_engine_endpoint(&mep_job.engine, router->setup.home),
                                  router->setup.context};
    }
    /* This is no use of the binding. It changes only once all members are in MPI_Comm_set_info,
     * and by then each has finished the collectives before, or has started them on this endpoint.
     */
    return (mep_coll_route_t){mep_engine_endpoint(&mep_job.engine, binding.home), comm->context};
}

void mep_coll_refuse(mep_coll_call_t *call, int error)
{
    if (call->error == MPI_SUCCESS)
        call->error = mep_raise(call->comm->handle, error);
}

MPI_Count mep_coll_total(mep_coll_call_t *call, mep_numbers_t counts, int blocks)
{
    MPI_Count total = 0;

    if (!counts.values && blocks) {
        mep_coll_refuse(call, MPI_ERR_ARG);
        return 0;
    }
    for (int block = 0; block < blocks; block++) {
        MPI_Count count = mep_numbers_at(counts, block);

        if (count < 0)
            mep_coll_refuse(call, MPI_ERR_COUNT);
        total += count;
    }
    return total;
}
