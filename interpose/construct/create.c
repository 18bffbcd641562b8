#include "interpose/construct/create.h"

#include <execinfo.h>
#include <stdlib.h>

#include "interpose/comm/shadow.h"
#include "interpose/construct/hints.h"
#include "interpose/construct/idup.h"
#include "interpose/p2p/bsend.h"
#include "interpose/process/exchange.h"
#include "lib/base/memory.h"
#include "lib/endpoint/wait.h"

/* Where mep_file_open() returns to, while it runs or if an error handler has thrown out of it. */
static MEP_THREAD_LOCAL const void *file_opener;

static bool is_opening_file(void)
{
    void *frames[64];

    if (!file_opener)
        return false;

    int count = backtrace(frames, MEP_COUNT_OF(frames)), at = 0;
    while (at < count && frames[at] != file_opener)
        at++;
    /* No frames at all means that there is no unwinder, and so no exception. */
    if (count && at == count)
        file_opener = NULL;
    return file_opener;
}

static mep_comm_t *new_record(MPI_Comm handle)
{
    mep_comm_t *comm = mep_calloc_isolated(sizeof *comm);

    comm->handle = handle;
    return comm;
}

static mep_comm_t *describe(MPI_Comm handle)
{
    mep_comm_t *comm = new_record(handle);

    HOST(Comm_rank)(handle, &comm->rank);
    HOST(Comm_size)(handle, &comm->size);
    return comm;
}

static void add_members(mep_comm_t *comm)
{
    mep_members_t *members = mep_malloc(sizeof *members + (size_t)comm->size * sizeof(int));

    atomic_init(&members->references, 1);
    atomic_init(&members->group, NULL);
    mep_exchange_allgather(&mep_job.rank, members->world_ranks, sizeof(int), comm->handle);
    comm->members = members;
    comm->world_ranks = members->world_ranks;
    comm->carried = mep_job.carrying;
    for (int rank = 0; rank < comm->size; rank++)
        comm->carried &= mep_engine_reaches(&mep_job.engine, comm->world_ranks[rank]);
}

/* Asks the host nothing, as the duplicate may not be ready. */
static mep_comm_t *describe_duplicate(const mep_comm_t *parent, MPI_Comm handle)
{
    mep_comm_t *comm = new_record(handle);

    comm->rank = parent->rank;
    comm->size = parent->size;
    comm->carried = parent->carried;
    comm->members = parent->members;
    comm->world_ranks = parent->world_ranks;
    if (comm->members)
        atomic_fetch_add(&comm->members->references, 1);
    return comm;
}

static void destroy(mep_comm_t *comm)
{
    if (!comm->shunned)
        mep_hints_release(comm);
    mep_lanes_free(comm);
    if (comm->members && atomic_fetch_sub(&comm->members->references, 1) == 1) {
        free(MEP_LOAD_RELAXED(&comm->members->group));
        free(comm->members);
    }
    mep_comm_let_go(comm);
}

static void adopt_predefined(MPI_Comm handle, uint64_t context)
{
    mep_comm_t *comm = describe(handle);

    add_members(comm);
    mep_hints_assign(comm, context, 0);
    if (mep_job.lanes && !mep_lanes_create(comm, handle, NULL))
        HOST(Abort)(MPI_COMM_WORLD, EXIT_FAILURE);
    mep_comm_register(comm);
}

void mep_comms_open(void)
{
    adopt_predefined(MPI_COMM_WORLD, 0);
    adopt_predefined(MPI_COMM_SELF, MEP_CONTEXTS_PER_COMM);
}

void mep_comms_close(void)
{
    for (mep_comm_t *comm; (comm = mep_comm_any());) {
        mep_comm_unregister(comm);
        destroy(comm);
    }
}

/* Frees the group. */
static bool is_within_world(MPI_Group group)
{
    MPI_Group world, outside;
    int outsiders;

    HOST(Comm_group)(mep_job.world, &world);
    HOST(Group_difference)(group, world, &outside);
    HOST(Group_size)(outside, &outsiders);
    if (outsiders)
        HOST(Group_free)(&outside);
    HOST(Group_free)(&world);
    HOST(Group_free)(&group);
    return !outsiders;
}

/* Other jobs may lack multiep, so nothing can be agreed with them. */
bool mep_comm_is_within_world(MPI_Comm handle)
{
    MPI_Group group;

    HOST(Comm_group)(handle, &group);
    if (!is_within_world(group))
        return false;
    if (!mep_comm_is_inter(handle))
        return true;
    HOST(Comm_remote_group)(handle, &group);
    return is_within_world(group);
}

/* Deals with a new communicator that gets no full record, and returns true then. Its members agree
 * on `parent`, which is NULL if that had no record. */
static bool leave_to_host(const mep_comm_t *parent, MPI_Comm made)
{
    if (is_opening_file() || (parent && parent->shunned))
        mep_comm_shun(made);
    else if (!mep_job.tracking || (!parent && !mep_comm_is_within_world(made)))
        mep_comm_forget(made);
    else
        return false;
    return true;
}

/* Collective. The lanes are duplicates of `lane_source`. */
static int finish(mep_comm_t *comm, MPI_Info info, MPI_Comm lane_source,
                  const mep_subgroup_t *subgroup, MPI_Comm parent, MPI_Comm *made)
{
    if (comm->members && (comm->carried || mep_job.lanes))
        mep_hints_agree(comm, info);
    else
        mep_hints_assign(comm, 0, 0);
    if (mep_job.lanes && !mep_lanes_create(comm, lane_source, subgroup)) {
        destroy(comm);
        HOST(Comm_free)(made);
        return mep_raise(parent, MPI_ERR_OTHER);
    }
    mep_comm_register(comm);
    return MPI_SUCCESS;
}

static int adopt(MPI_Comm parent_handle, MPI_Comm *made, MPI_Info info,
                 const mep_subgroup_t *subgroup)
{
    const mep_comm_t *parent = mep_comm_find(parent_handle);

    if (*made == MPI_COMM_NULL || leave_to_host(parent, *made))
        return MPI_SUCCESS;

    mep_comm_t *comm = describe(*made);
    if (!mep_comm_is_inter(*made))
        add_members(comm);
    return finish(comm, info, *made, subgroup, parent_handle, made);
}

int mep_comm_adopt(MPI_Comm parent, MPI_Comm *made, MPI_Info info)
{
    const mep_comm_t *record = MEP_ABI_MINDS_RIVAL_CONSTRUCTORS ? mep_comm_find(parent) : NULL;
    int error = adopt(parent, made, info, NULL);

    /* Ranks that have no lanes to make wait for the rest. If they went on to the parent's next
     * constructor, Open MPI 4.1 would give that priority, and could deadlock with other threads'.
     */
    if (record && record->lanes)
        HOST(Barrier)(mep_lane_of(parent));
    return error;
}

int mep_comm_create_group(MPI_Comm handle, MPI_Group group, int tag, MPI_Comm *made)
{
    MPI_Comm lane = mep_lane_of(handle);
    MPI_Group unused;

    /* MPICH 4.0 crashes on a communicator that has never been asked for its group. */
    if (lane != handle && HOST(Comm_group)(lane, &unused) == MPI_SUCCESS)
        HOST(Group_free)(&unused);

    int error = HOST(Comm_create_group)(lane, group, tag, made);
    return error != MPI_SUCCESS
               ? error
               : adopt(handle, made, MPI_INFO_NULL, &(mep_subgroup_t){lane, group, tag});
}

int mep_intercomm_create(MPI_Comm handle, int leader, MPI_Comm bridge, int remote_leader, int tag,
                         MPI_Comm *made)
{
    const mep_comm_t *local = mep_comm_find(handle);

    /* On other ranks the bridge may be anything. */
    if (local && local->rank == leader)
        bridge = mep_lane_of(bridge);

    int error =
        HOST(Intercomm_create)(mep_lane_of(handle), leader, bridge, remote_leader, tag, made);
    if (error != MPI_SUCCESS)
        return error;

    /* The two sides have different parents, so only what both can see may decide. */
    if (!mep_job.tracking || !mep_comm_is_within_world(*made))
        mep_comm_forget(*made);
    else if (mep_exchange_on_either_side(local && local->shunned, *made))
        mep_comm_shun(*made);
    else
        return finish(describe(*made), MPI_INFO_NULL, *made, NULL, handle, made);
    return MPI_SUCCESS;
}

static MPI_Comm lane_to_duplicate(const mep_comm_t *parent)
{
    return parent->lanes ? parent->lanes[mep_lane_number(parent)].comm : MPI_COMM_NULL;
}

/* Only the program's own handle has its attributes, and only one thread at a time may use it. */
static MPI_Comm handle_to_duplicate(const mep_comm_t *parent, MPI_Comm handle)
{
    return parent && parent->lanes && mep_lane_number(parent) ? lane_to_duplicate(parent) : handle;
}

static int adopt_duplicate(const mep_comm_t *parent, MPI_Comm *made, MPI_Info info)
{
    if (!parent)
        mep_comm_forget(*made);
    if (!parent || leave_to_host(parent, *made))
        return MPI_SUCCESS;
    return finish(describe_duplicate(parent, *made), info, lane_to_duplicate(parent), NULL,
                  parent->handle, made);
}

int mep_comm_dup(MPI_Comm handle, MPI_Comm *made)
{
    const mep_comm_t *parent = mep_comm_find(handle);
    int error = HOST(Comm_dup)(handle_to_duplicate(parent, handle), made);

    return error != MPI_SUCCESS ? error : adopt_duplicate(parent, made, MPI_INFO_NULL);
}

int mep_comm_dup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *made)
{
    const mep_comm_t *parent = mep_comm_find(handle);
    int error = HOST(Comm_dup_with_info)(handle_to_duplicate(parent, handle), info, made);

    return error != MPI_SUCCESS ? error : adopt_duplicate(parent, made, info);
}

/* Members may not communicate here, but they count the parent's idups alike. Agreed contexts have
 * the top bit clear; two of these meet with a chance of 2^-63 for each lane in use. */
static void derive_binding(mep_comm_t *comm, mep_comm_t *parent)
{
    uint64_t lane = parent->lanes ? (uint64_t)mep_lane_number(parent) : 0;
    uint64_t serial = parent->lanes ? ++parent->lanes[lane].idups : ++parent->idups;
    uint64_t context = mep_hash_mix(mep_hash_mix(parent->context, lane), serial);
    uint64_t home = (uint64_t)MEP_ACQUIRE(&parent->binding).home + serial;

    mep_hints_assign(comm, context | UINT64_C(1) << 63,
                     (int)(home % (uint64_t)mep_job.engine.endpoint_count));
}

static int adopt_pending(mep_comm_t *parent, MPI_Comm made, MPI_Request *request)
{
    int error = MPI_SUCCESS;

    mep_job_note_host_busy();
    if (!parent)
        mep_comm_forget(made);
    if (!parent || leave_to_host(parent, made))
        return MPI_SUCCESS;

    mep_comm_t *comm = describe_duplicate(parent, made);
    derive_binding(comm, parent);
    if (parent->lanes)
        error = mep_late_lanes_begin(comm, handle_to_duplicate(parent, parent->handle),
                                     lane_to_duplicate(parent), request);
    mep_comm_register(comm);
    return error;
}

int mep_comm_idup(MPI_Comm handle, MPI_Comm *made, MPI_Request *request)
{
    mep_comm_t *parent = mep_comm_find(handle);
    int error = HOST(Comm_idup)(handle_to_duplicate(parent, handle), made, request);

    return error != MPI_SUCCESS ? error : adopt_pending(parent, *made, request);
}

int mep_comm_idup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *made, MPI_Request *request)
{
    /* Hints may always be ignored. */
    if (!HOST(Comm_idup_with_info))
        return mep_comm_idup(handle, made, request);

    mep_comm_t *parent = mep_comm_find(handle);
    int error = HOST(Comm_idup_with_info)(handle_to_duplicate(parent, handle), info, made, request);
    return error != MPI_SUCCESS ? error : adopt_pending(parent, *made, request);
}

static bool has_fatal_handler(MPI_Comm handle)
{
    MPI_Errhandler handler;

    HOST(Comm_get_errhandler)(handle, &handler);
    bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    HOST(Errhandler_free)(&handler);
    return fatal;
}

/* The program has nothing else by which to wait for its freed and buffered operations. */
static void finish_communication(mep_comm_t *comm)
{
    for (int lane = 0; comm->lanes && lane < mep_job.lanes; lane++)
        HOST(Comm_disconnect)(&comm->lanes[lane].comm);
    if (!comm->carried)
        return;
    mep_bsend_wait_for(comm);
    for (int index = 0; index < mep_job.engine.endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(&mep_job.engine, index);
        mep_waiter_t waiter = {0};

        while (endpoint && mep_post_has_detached(endpoint, comm->context, MEP_CONTEXTS_PER_COMM))
            mep_wait_step(&waiter, endpoint);
    }
}

/* The record outlives the host's call, since attribute callbacks may still communicate in it. */
static int release(MPI_Comm *handle, bool disconnecting)
{
    mep_comm_t *comm = handle ? mep_comm_find(*handle) : NULL;

    if (comm && comm->carried && MEP_LOAD_RELAXED(&comm->use) == MEP_COMM_USED &&
        !has_fatal_handler(*handle))
        mep_comm_remember_lenient(comm->context);

    int error = disconnecting ? HOST(Comm_disconnect)(handle) : HOST(Comm_free)(handle);
    if (error == MPI_SUCCESS && comm) {
        mep_comm_unregister(comm);
        if (disconnecting)
            finish_communication(comm);
        destroy(comm);
    }
    return error;
}

int mep_comm_free(MPI_Comm *handle)
{
    return release(handle, false);
}

int mep_comm_disconnect(MPI_Comm *handle)
{
    return release(handle, true);
}

int mep_file_open(MPI_Comm handle, const char *name, int mode, MPI_Info info, MPI_File *file)
{
    const void *outer = is_opening_file() ? file_opener : NULL;

    mep_job_note_host_busy();
    file_opener = __builtin_return_address(0);
    int error = HOST(File_open)(mep_lane_of(handle), name, mode, info, file);
    file_opener = outer;
    return error;
}
