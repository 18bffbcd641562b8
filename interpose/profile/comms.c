#include "interpose/profile/comms.h"

#include "interpose/process/exchange.h"
#include "lib/base/memory.h"
#include "lib/report/report.h"

enum { SENDERS_REMEMBERED = 16 };

/* Where an id comes from. That of an MPI_Comm_idup comes from its parent's. */
enum { PREDEFINED, BY_CONTEXT, BY_AGREEMENT };

static void add(mep_comm_t *comm, uint64_t id)
{
    size_t ranks = comm->world_ranks ? 0 : (size_t)comm->peers;
    mep_comm_profile_t *profile = mep_calloc(1, sizeof *profile + ranks * sizeof(int));

    profile->id = id;
    MEP_RELEASE(&comm->profile, profile);
}

static uint64_t make_id(uint64_t origin, uint64_t number)
{
    return mep_hash_mix(origin, number) | 1;
}

/* Intel MPI would set shared memory aside for a blocking allreduce, and can run out of it. */
static uint64_t agree_on_id(MPI_Comm handle)
{
    static _Atomic int64_t offers;
    int64_t offer = atomic_fetch_add(&offers, 1) * mep_job.size + mep_job.rank;
    MPI_Request request;

    if (HOST(Iallreduce)(MPI_IN_PLACE, &offer, 1, MPI_INT64_T, MPI_MAX, handle, &request) !=
        MPI_SUCCESS)
        return 0;
    mep_exchange_wait(&request);
    return make_id(BY_AGREEMENT, (uint64_t)offer);
}

/* Each test here has the same outcome on all members. */
static uint64_t choose_id(const mep_comm_t *comm, const mep_comm_t *parent, bool pending)
{
    if (comm->is_inter || comm->path == MEP_COMM_OTHER_JOB)
        return 0;
    if (mep_comm_is_carried(comm) || mep_job.shadow_count)
        return make_id(BY_CONTEXT, comm->context);
    if (!pending)
        return agree_on_id(comm->handle);

    mep_comm_profile_t *origin = MEP_ACQUIRE(&parent->profile);
    return origin && origin->id ? make_id(origin->id, ++origin->idups) : 0;
}

void mep_profile_add_comm(MPI_Comm handle, MPI_Comm parent, bool pending)
{
    mep_comm_t *comm = mep_comm_find(handle);

    if (comm && comm->path != MEP_COMM_INTERNAL)
        add(comm, choose_id(comm, mep_comm_find(parent), pending));
}

void mep_profile_comms_open(void)
{
    add(mep_comm_find(MPI_COMM_WORLD), make_id(PREDEFINED, 0));
    add(mep_comm_find(MPI_COMM_SELF), make_id(PREDEFINED, 1));
}

static int translate(const mep_comm_t *comm, int peer)
{
    MPI_Group group, world;
    int rank;

    (comm->is_inter ? HOST(Comm_remote_group) : HOST(Comm_group))(comm->handle, &group);
    HOST(Comm_group)(mep_job.world, &world);
    HOST(Group_translate_ranks)(group, 1, &peer, world, &rank);
    HOST(Group_free)(&world);
    HOST(Group_free)(&group);
    return rank == MPI_UNDEFINED ? MEP_NO_RANK : rank;
}

int mep_profile_world_rank(const mep_comm_t *comm, int peer)
{
    if (!comm || (unsigned)peer >= (unsigned)comm->peers)
        return MEP_NO_RANK;
    if (comm->world_ranks)
        return comm->world_ranks[peer];

    mep_comm_profile_t *profile = MEP_ACQUIRE(&comm->profile);
    if (!profile)
        return MEP_NO_RANK;
    if (!MEP_LOAD_RELAXED(&profile->world_ranks[peer]))
        MEP_STORE_RELAXED(&profile->world_ranks[peer], translate(comm, peer) + 2);
    return MEP_LOAD_RELAXED(&profile->world_ranks[peer]) - 2;
}

typedef struct {
    uint64_t context;
    int source, rank;
} sender_t;

int mep_profile_sender(uint64_t context, int source)
{
    /* Finding a context's owner takes a lock. No context is used twice, so this is never stale. */
    static _Thread_local sender_t remembered[SENDERS_REMEMBERED];
    sender_t *sender = &remembered[mep_hash_mix(context, (uint32_t)source) % SENDERS_REMEMBERED];

    if (source < 0)
        return MEP_NO_RANK;
    if (context < MEP_CONTEXTS_PER_COMM)
        return source < mep_job.size ? source : MEP_NO_RANK;
    if (sender->context != context || sender->source != source) {
        mep_comms_lock();
        *sender =
            (sender_t){context, source, mep_profile_world_rank(mep_comm_owner(context), source)};
        mep_comms_unlock();
    }
    return sender->rank;
}

/* The MPI library cannot be asked under the lock, so this knows only ranks that have been named. */
int mep_profile_sender_on(MPI_Comm handle, int source)
{
    int rank = MEP_NO_RANK;

    mep_comms_lock();
    const mep_comm_t *comm = mep_comm_find(handle);
    const mep_comm_profile_t *profile = comm ? MEP_ACQUIRE(&comm->profile) : NULL;
    if (profile && (unsigned)source < (unsigned)comm->peers)
        rank = handle == MPI_COMM_WORLD ? source
               : comm->world_ranks
                   ? comm->world_ranks[source]
                   : MEP_MAX(MEP_LOAD_RELAXED(&profile->world_ranks[source]) - 2, MEP_NO_RANK);
    mep_comms_unlock();
    return rank;
}
