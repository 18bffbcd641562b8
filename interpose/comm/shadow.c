#include "interpose/comm/shadow.h"

#include <stdlib.h>

#include "interpose/comm/route.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"

MPI_Comm mep_lane_of_slow(MPI_Comm handle)
{
    mep_comm_t *comm = mep_comm_find(handle);

    if (!comm || !comm->lanes || mep_route_use(comm).kind != MEP_BIND_THREAD)
        return handle;
    return comm->lanes[mep_route_lane()].comm;
}

int mep_lane_number(const mep_comm_t *comm)
{
    return MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_THREAD ? mep_route_lane() : 0;
}

void mep_lanes_allocate(mep_comm_t *comm)
{
    comm->lanes = mep_calloc((size_t)mep_job.lanes, sizeof *comm->lanes);
    for (int lane = 0; lane < mep_job.lanes; lane++)
        comm->lanes[lane].comm = MPI_COMM_NULL;
}

static bool duplicate(MPI_Comm source, const mep_subgroup_t *subgroup, MPI_Comm *made)
{
    int error =
        MEP_ABI_MINDS_RIVAL_CONSTRUCTORS && subgroup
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
    for (int lane = 0; lane < mep_job.lanes; lane++)
        HOST(Comm_set_errhandler)(comm->lanes[lane].comm, handler);
}

bool mep_lanes_create(mep_comm_t *comm, MPI_Comm source, const mep_subgroup_t *subgroup)
{
    MPI_Errhandler handler;
    MPI_Comm spare;
    bool good = true;

    mep_lanes_allocate(comm);
    HOST(Comm_get_errhandler)(source, &handler);
    HOST(Comm_set_errhandler)(source, MPI_ERRORS_RETURN);
    for (int lane = 0; good && lane < mep_job.lanes; lane++)
        good = duplicate(source, subgroup, &comm->lanes[lane].comm);
    /* With one to spare, the host runs out here, where we can explain it, and never in the
     * program's next constructor. */
    good = good && duplicate(source, subgroup, &spare);
    HOST(Comm_set_errhandler)(source, handler);
    if (good) {
        HOST(Comm_free)(&spare);
        set_errhandlers(comm, handler);
    } else {
        mep_lanes_free(comm);
        if (comm->rank == 0)
            mep_log_error("the MPI library has run out of communicators: under MULTIEP_MAP=thread "
                          "each of the program's takes %d more. Free some, set MULTIEP_ENDPOINTS "
                          "to the number of threads, or use MULTIEP_MAP=comm",
                          mep_job.lanes);
    }
    HOST(Errhandler_free)(&handler);
    return good;
}

void mep_lanes_free(mep_comm_t *comm)
{
    for (int lane = 0; comm->lanes && lane < mep_job.lanes; lane++)
        if (comm->lanes[lane].comm != MPI_COMM_NULL)
            HOST(Comm_free)(&comm->lanes[lane].comm);
    free(comm->lanes);
    comm->lanes = NULL;
}

int mep_comm_set_errhandler(MPI_Comm handle, MPI_Errhandler handler)
{
    const mep_comm_t *comm = mep_comm_find(handle);
    int error = HOST(Comm_set_errhandler)(handle, handler);

    if (error == MPI_SUCCESS && comm && comm->lanes)
        set_errhandlers(comm, handler);
    return error;
}
