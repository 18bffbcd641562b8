#include "interpose/comm/explain.h"

#include "lib/base/log.h"
#include "lib/report/report.h"

int mep_comm_set_name(MPI_Comm handle, const char *name)
{
    mep_comm_t *comm = mep_comm_find(handle);

    if (!comm)
        return MPI_SUCCESS;
    mep_comms_lock();
    MEP_SET_NAME(comm->name, name);
    mep_comms_unlock();
    mep_comm_explain(comm);
    return MPI_SUCCESS;
}

mep_words_t mep_comm_label_locked(MPI_Comm handle, const mep_comm_t *comm)
{
    size_t key = mep_handle_key(handle);

    if (comm && *comm->name)
        return mep_words("\"%s\"", comm->name);
    if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF)
        return mep_words("MPI_COMM_%s", handle == MPI_COMM_WORLD ? "WORLD" : "SELF");
    if (handle == MPI_COMM_NULL)
        return mep_words("a freed communicator");
    if (comm && comm->size != mep_job.size)
        return mep_words("communicator %#zx of size %d", key, comm->size);
    return mep_words("communicator %#zx", key);
}

mep_words_t mep_comm_label(MPI_Comm handle)
{
    mep_comms_lock();
    mep_words_t label = mep_comm_label_locked(handle, mep_comm_find(handle));
    mep_comms_unlock();
    return label;
}

const char *mep_comm_why_passed(mep_comm_path_t path)
{
    const char *reasons[MEP_COMM_CARRIED] = {
        [MEP_COMM_NOT_CARRYING] = mep_job.why_not_carrying ? mep_job.why_not_carrying : "",
        [MEP_COMM_INTERNAL] = "the communicator belongs to MPI-IO or to a session",
        [MEP_COMM_OTHER_JOB] = "the communicator has processes of another job",
        [MEP_COMM_INTER] = "the communicator is an intercommunicator",
        [MEP_COMM_OUT_OF_REACH] = "the communicator has ranks that multiep does not reach",
        [MEP_COMM_MIXED] = "the communicator spans nodes, and multiep carries it only within each"};

    return reasons[path];
}

static const char *transports_of(const mep_comm_t *comm)
{
    int remote = 0;

    if (mep_comm_is_mixed(comm))
        return "shm in each node and the MPI library between them";
    for (int member = 0; member < comm->size; member++)
        remote +=
            mep_fabric_path(&mep_job.engine.fabric, comm->world_ranks[member]) == MEP_PATH_NET;
    return !remote ? "shm" : remote < comm->size - 1 ? "shm and ofi" : "ofi";
}

static mep_words_t endpoints_of(mep_binding_t binding)
{
    if (binding.kind == MEP_BIND_HOME || binding.kind == MEP_BIND_ADAPTIVE)
        return mep_words("endpoint %d", binding.home);
    return mep_words("an endpoint for each %s", binding.kind == MEP_BIND_THREAD ? "thread" : "tag");
}

void mep_comm_explain(const mep_comm_t *comm)
{
    if (mep_job.settings.of[MEP_SET_VERBOSE].number < 2 || !mep_job.size || comm->rank != 0 ||
        comm->handle == MPI_COMM_SELF)
        return;
    if (mep_comm_is_carried(comm))
        mep_log_debug("%s: carried by %s, on %s, since %s", mep_comm_label(comm->handle).text,
                      transports_of(comm), endpoints_of(MEP_ACQUIRE(&comm->binding)).text,
                      comm->why_bound);
    else
        mep_log_debug("%s: passed to the MPI library, since %s", mep_comm_label(comm->handle).text,
                      mep_comm_why_passed(mep_comm_path(comm)));
}
