#include "interpose/comm/shadow.h"

#include "interpose/process/host_work.h"
#include <stdlib.h>

#include "interpose/comm/route.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"

MPI_Comm mep_shadow_of_slow(MPI_Comm handle)
{
    mep_comm_t *comm = mep_comm_find(handle);

    if (!comm || !comm->shadows || mep_route_use(comm).kind != MEP_BIND_THREAD)
        return handle;
    return comm->shadows[mep_route_thread()].comm;
}

int mep_shadow_index(const mep_comm_t *comm)
{
    return comm->shadows && MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_THREAD ? mep_route_thread()
                                                                                : 0;
}

void mep_shadows_allocate(mep_comm_t *comm)
{
    comm->shadows = mep_calloc((size_t)mep_job.shadow_count, sizeof *comm->shadows);
    comm->thread_routers = mep_calloc((size_t)mep_job.shadow_count, sizeof(mep_router_t));
    for (int i = 0; i < mep_job.shadow_count; i++)
        comm->shadows[i].comm = MPI_COMM_NULL;
}

static bool duplicate(MPI_Comm source, const mep_subgroup_t *subgroup, MPI_Comm *made)
{
    int error =
        MEP_HOST_ORDERS_CONSTRUCTORS && subgroup
            ? HOST(Comm_create_group)(subgroup->parent, subgroup->group, subgroup->tag, made)
            : HOST(Comm_dup)(source, made);

    if (error == MPI_SUCCESS) {
        mep_comm_forget(*made);
        return true;
    }
    *made = MPI_COMM_NULL;
    return false;
}

static void set_errhandlers(const mep_comm_t *comm, MPI_Errhandler handler)
{
    for (int i = 0; i < mep_job.shadow_count; i++)
        HOST(Comm_set_errhandler)(comm->shadows[i].comm, handler);
}

bool mep_shadows_create(mep_comm_t *comm, MPI_Comm source, const mep_subgroup_t *subgroup)
{
    MPI_Errhandler handler;
    MPI_Comm spare;
    bool good = true;

    mep_shadows_allocate(comm);
    HOST(Comm_get_errhandler)(source, &handler);
    HOST(Comm_set_errhandler)(source, MPI_ERRORS_RETURN);
    for (int i = 0; good && i < mep_job.shadow_count; i++)
        good = duplicate(source, subgroup, &comm->shadows[i].comm);
    /* With one to spare, the MPI library runs out here, where we can explain it, and never in the
     * program's next constructor. */
    good = good && duplicate(source, subgroup, &spare);
    HOST(Comm_set_errhandler)(source, handler);
    if (good) {
        HOST(Comm_free)(&spare);
        set_errhandlers(comm, handler);
    } else {
        mep_shadows_free(comm);
        if (comm->rank == 0)
            mep_log_error("the MPI library has run out of communicators: under MULTIEP_MAP=thread "
                          "each of the program's takes %d more. Free some, set MULTIEP_ENDPOINTS "
                          "to the number of threads, or unset MULTIEP_MAP",
                          mep_job.shadow_count);
    }
    HOST(Errhandler_free)(&handler);
    return good;
}

void mep_shadows_free(mep_comm_t *comm)
{
    for (int i = 0; comm->shadows && i < mep_job.shadow_count; i++)
        if (comm->shadows[i].comm != MPI_COMM_NULL)
            HOST(Comm_free)(&comm->shadows[i].comm);
    free(comm->shadows);
    comm->shadows = NULL;
}

int mep_shadows_set_errhandler(MPI_Comm handle, MPI_Errhandler handler)
{
    const mep_comm_t *comm = mep_comm_find(handle);

    if (handler != MPI_ERRORS_ARE_FATAL)
        MEP_STORE_RELAXED(&mep_host_objects.any_error_handler, true);
    if (comm && comm->shadows)
        set_errhandlers(comm, handler);
    return MPI_SUCCESS;
}
