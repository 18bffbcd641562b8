#include "interpose/comm/route.h"

#include <sched.h>

#include "interpose/process/thread_id.h"
#include "lib/base/log.h"

mep_binding_t mep_route_use(mep_comm_t *comm)
{
    /* A rebinding begins only when all members are in MPI_Comm_set_info, so it ends without us. */
    for (mep_comm_use_t use; (use = MEP_ACQUIRE(&comm->use)) != MEP_COMM_USED;)
        if (use == MEP_COMM_REBINDING)
            sched_yield();
        else
            atomic_compare_exchange_strong(&comm->use, &use, MEP_COMM_USED);
    return MEP_ACQUIRE(&comm->binding);
}

int mep_route_thread(void)
{
    int id = mep_thread_id();

    if (id >= mep_job.shadow_count)
        mep_fatal("thread %d calls MPI, but MULTIEP_MAP=thread was set up for %d threads; set "
                  "MULTIEP_ENDPOINTS to the number of threads, at most %d",
                  id, mep_job.shadow_count, MEP_MAX_ENDPOINTS);
    return id;
}

static mep_router_setup_t setup_of(const mep_comm_t *comm, mep_binding_t binding)
{
    int count = mep_job.engine.endpoint_count;
    mep_router_setup_t setup = {.context = comm->context,
                                .rank = comm->rank,
                                .size = comm->size,
                                .world_ranks = comm->world_ranks,
                                .home = binding.home,
                                .by_tag = mep_binding_is_by_tag(binding),
                                .never_any_tag = binding.kind == MEP_BIND_TAG,
                                .is_mixed = mep_comm_is_mixed(comm),
                                .adapts = binding.kind != MEP_BIND_HOME &&
                                          binding.kind != MEP_BIND_THREAD && count > 1};

    if (binding.kind == MEP_BIND_THREAD) {
        int thread = mep_route_thread();

        /* Threads that share an endpoint must still not see each other's messages. */
        setup.context += MEP_CONTEXTS_PER_SHADOW * (uint64_t)thread;
        setup.home = thread % count;
    }
    return setup;
}

mep_router_t *mep_route_slow(mep_comm_t *comm)
{
    mep_binding_t binding = mep_route_use(comm);
    mep_router_t *router =
        binding.kind == MEP_BIND_THREAD ? &comm->thread_routers[mep_route_thread()] : &comm->router;

    if (!mep_router_is_open(router))
        mep_router_open(router, &mep_job.spreader, setup_of(comm, binding));
    return router;
}

int mep_route_peek_slow(const mep_comm_t *comm, int peer, int tag, bool sends)
{
    if (mep_router_is_open(&comm->router))
        return mep_router_peek(&comm->router, peer, tag, sends);

    mep_router_setup_t setup = setup_of(comm, MEP_ACQUIRE(&comm->binding));
    return (int)(((unsigned)setup.home + (setup.by_tag ? (unsigned)tag : 0)) %
                 (unsigned)mep_job.engine.endpoint_count);
}
