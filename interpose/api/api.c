/* The functions of multiep.h. */
#include "interpose/api/api.h"

#include <stdio.h>

#include "config.h"
#include "interpose/comm/route.h"
#include "interpose/comm/shadow.h"
#include "interpose/init/init.h"
#include "interpose/init/network.h"
#include "interpose/process/exchange.h"
#include "interpose/process/thread_id.h"
#include "lib/base/log.h"

const char *multiep_version(void)
{
    return PACKAGE_VERSION;
}

void multiep_set_thread_id(int id)
{
    mep_thread_id_set(id);
}

void mep_api_require_job(const char *call)
{
    int initialized, finalized;

    HOST(Initialized)(&initialized);
    HOST(Finalized)(&finalized);
    if (!initialized || finalized)
        mep_fatal("%s must be called between MPI_Init and MPI_Finalize", call);
    if (mep_host.off)
        mep_init_while_off();
    if (!mep_job.size)
        mep_fatal("%s: multiep did not see MPI_Init. Link %s before the MPI library, as "
                  "pkg-config does, or use the multiep launcher",
                  call, MEP_ABI_LIBRARY);
}

static int refuse(const char *call, MPI_Comm comm, int error, const char *why)
{
    mep_log_error("%s: %s", call, why);
    return mep_raise(comm == MPI_COMM_NULL ? MPI_COMM_WORLD : comm, error);
}

static bool is_inter(MPI_Comm comm)
{
    int inter = 0;

    HOST(Comm_test_inter)(comm, &inter);
    return inter;
}

/* Collective, since ranks that went on to make unlike numbers would hang. */
static int agree_on_count(MPI_Comm parent, int count)
{
    mep_comm_t *comm = mep_comm_find(parent);
    MPI_Comm over = comm ? mep_shadow_current(comm)->comm : parent;
    int64_t most[2] = {count, -(int64_t)count};
    int rank, error = mep_exchange_reduce(most, 2, MPI_INT64_T, MPI_MAX, over);

    if (error != MPI_SUCCESS || (most[0] == -most[1] && count >= 0))
        return error;
    HOST(Comm_rank)(parent, &rank);
    if (rank == 0 && most[1] > 0)
        mep_log_error("multiep_comms_create: a rank gave a negative count or no array");
    else if (rank == 0)
        mep_log_error("multiep_comms_create: ranks ask for %d to %d communicators; give all the "
                      "same count, such as the largest number of threads",
                      (int)-most[1], (int)most[0]);
    /* The message must be out before another rank's handler ends the job. */
    mep_exchange_reduce(most, 2, MPI_INT64_T, MPI_MAX, over);
    return mep_raise(parent, MPI_ERR_ARG);
}

/* Communicators are made and freed by our own exported calls, so that the report sees them. */
static int duplicate_for_thread(MPI_Comm parent, int thread, MPI_Comm *made)
{
    char id[16];
    MPI_Info info;

    snprintf(id, sizeof id, "%d", thread);
    HOST(Info_create)(&info);
    HOST(Info_set)(info, mep_job.settings.of[MEP_SET_ID_KEY].text, id);
    int error = PMPI_Comm_dup_with_info(parent, info, made);
    HOST(Info_free)(&info);
    if (error != MPI_SUCCESS)
        *made = MPI_COMM_NULL;
    return error;
}

int multiep_comms_create(MPI_Comm parent, int count, MPI_Comm comms[])
{
    mep_api_require_job(__func__);
    for (int thread = 0; comms && thread < count; thread++)
        comms[thread] = MPI_COMM_NULL;
    if (parent == MPI_COMM_NULL || is_inter(parent))
        return refuse(__func__, parent, MPI_ERR_COMM, "the parent must be an intracommunicator");

    int error = agree_on_count(parent, comms || !count ? count : -1);
    for (int thread = 0; comms && error == MPI_SUCCESS && thread < count; thread++) {
        error = duplicate_for_thread(parent, thread, &comms[thread]);
        if (error != MPI_SUCCESS)
            multiep_comms_free(thread, comms);
    }
    return error;
}

int multiep_comms_free(int count, MPI_Comm comms[])
{
    int error = MPI_SUCCESS;

    mep_api_require_job(__func__);
    if (count < 0 || (count && !comms))
        return refuse(__func__, MPI_COMM_NULL, MPI_ERR_ARG, "a negative count or no array");
    for (int thread = 0; error == MPI_SUCCESS && thread < count; thread++)
        if (comms[thread] != MPI_COMM_NULL)
            error = PMPI_Comm_free(&comms[thread]);
    return error;
}

static int check_envelope(const char *call, MPI_Comm comm, int rank, int tag)
{
    int size = 0;

    if (comm == MPI_COMM_NULL)
        return refuse(call, comm, MPI_ERR_COMM, "the communicator is MPI_COMM_NULL");
    (is_inter(comm) ? HOST(Comm_remote_size) : HOST(Comm_size))(comm, &size);
    if (rank < 0 || rank >= size)
        return refuse(call, comm, MPI_ERR_RANK, "the rank is not one of the communicator's");
    if (tag < 0 || tag > mep_job.tag_limit)
        return refuse(call, comm, MPI_ERR_TAG, "the tag must be from 0 to MPI_TAG_UB");
    return MPI_SUCCESS;
}

int multiep_comm_route(MPI_Comm comm, int rank, int tag, int *endpoint, const char **transport,
                       const char **provider)
{
    mep_api_require_job(__func__);

    int error = check_envelope(__func__, comm, rank, tag);
    if (error != MPI_SUCCESS)
        return error;

    const mep_comm_t *carried = mep_comm_find_carried(comm);
    if (carried && mep_route_goes_by_host(carried, rank))
        carried = NULL;

    bool remote = carried && mep_fabric_path(&mep_job.engine.fabric, carried->world_ranks[rank]) ==
                                 MEP_PATH_NET;
    if (endpoint)
        *endpoint = carried ? mep_route_peek(carried, rank, tag, true) : -1;
    if (transport)
        *transport = remote ? "ofi" : carried ? "shm" : "host";
    if (provider)
        *provider = remote ? mep_job_network_provider() : "none";
    return MPI_SUCCESS;
}
