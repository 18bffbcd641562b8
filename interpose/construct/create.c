#include "interpose/construct/create.h"

#include <execinfo.h>
#include <stdlib.h>

#include "interpose/comm/busy.h"
#include "interpose/comm/explain.h"
#include "interpose/comm/shadow.h"
#include "interpose/construct/hints.h"
#include "interpose/p2p/bsend.h"
#include "interpose/process/exchange.h"
#include "interpose/process/host_work.h"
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

static mep_comm_t *new_record(MPI_Comm handle, mep_comm_path_t path)
{
    mep_comm_t *comm = mep_calloc_isolated(sizeof *comm);

    comm->handle = comm->unshadowed.comm = handle;
    comm->path = path;
    return comm;
}

static mep_comm_t *describe(MPI_Comm handle, mep_comm_path_t path)
{
    mep_comm_t *comm = new_record(handle, path);
    int inter = 0;

    HOST(Comm_rank)(handle, &comm->rank);
    HOST(Comm_size)(handle, &comm->size);
    HOST(Comm_test_inter)(handle, &inter);
    (inter ? HOST(Comm_remote_size) : HOST(Comm_size))(handle, &comm->peers);
    comm->is_inter = inter;
    return comm;
}

/* With a network, only MPI_COMM_WORLD may be left to the MPI library between nodes. */
static mep_comm_path_t path_of_duplicate(const mep_comm_t *parent)
{
    if (is_opening_file())
        return MEP_COMM_INTERNAL;
    /* Assertions are not inherited. */
    if (mep_job.has_gpu_buffers && parent->path >= MEP_COMM_OUT_OF_REACH)
        return MEP_COMM_NOT_CARRYING;
    return mep_job.engine.fabric.net && parent->path >= MEP_COMM_OUT_OF_REACH ? MEP_COMM_CARRIED
                                                                              : parent->path;
}

/* Asks the MPI library nothing, as the duplicate may not be ready. */
static mep_comm_t *describe_duplicate(const mep_comm_t *parent, MPI_Comm handle)
{
    mep_comm_t *comm = new_record(handle, path_of_duplicate(parent));

    comm->rank = parent->rank;
    comm->size = parent->size;
    comm->peers = parent->peers;
    comm->is_inter = parent->is_inter;
    if (comm->path != MEP_COMM_INTERNAL) {
        comm->members = mep_members_hold(parent->members);
        comm->world_ranks = parent->world_ranks;
    }
    return comm;
}

/* Whether it gets a binding, and shadows if there are any. */
static bool is_tracked(const mep_comm_t *comm)
{
    return mep_job.tracking && comm->path != MEP_COMM_INTERNAL && comm->path != MEP_COMM_OTHER_JOB;
}

static mep_comm_path_t path_by_members(const mep_comm_t *comm)
{
    const mep_fabric_t *fabric = &mep_job.engine.fabric;
    int nodes = mep_share_count_nodes(&fabric->segment.share, comm->world_ranks, comm->size);

    if (nodes == 1 || (fabric->net && !(mep_job.spares_world && comm->handle == MPI_COMM_WORLD)))
        return MEP_COMM_CARRIED;
    /* Under the other mappings a communicator has no one router that could take the host rule. */
    return nodes < comm->size && mep_job.map == MEP_MAP_COMM ? MEP_COMM_MIXED
                                                             : MEP_COMM_OUT_OF_REACH;
}

/* Collective. Learns the members of a tracked intracommunicator, and so whether it is carried. */
static void add_members(mep_comm_t *comm)
{
    mep_members_t *members = mep_malloc(sizeof *members + (size_t)comm->size * sizeof(int));

    atomic_init(&members->references, 1);
    atomic_init(&members->group, NULL);
    mep_exchange_allgather(&mep_job.rank, members->world_ranks, sizeof(int), comm->handle);
    comm->members = members;
    comm->world_ranks = members->world_ranks;
    if (mep_job.carrying && !mep_job.has_gpu_buffers)
        comm->path = path_by_members(comm);
}

static int publish(mep_comm_t *comm)
{
    mep_comm_register(comm);
    mep_comm_explain(comm);
    return MPI_SUCCESS;
}

static void destroy(mep_comm_t *comm)
{
    if (is_tracked(comm))
        mep_hints_release(comm);
    mep_shadows_free(comm);
    mep_leaders_free(&comm->leaders);
    mep_busy_remember(comm);
    mep_comm_release(comm);
}

static void adopt_predefined(MPI_Comm handle, uint64_t context)
{
    mep_comm_t *comm = describe(handle, MEP_COMM_NOT_CARRYING);

    if (mep_job.tracking) {
        add_members(comm);
        mep_hints_assign(comm, context, 0, "it is predefined");
    }
    if (mep_job.shadow_count && !mep_shadows_create(comm, handle, NULL))
        HOST(Abort)(MPI_COMM_WORLD, EXIT_FAILURE);
    publish(comm);
}

void mep_comms_open(void)
{
    MPI_Comm parent;

    adopt_predefined(MPI_COMM_WORLD, 0);
    adopt_predefined(MPI_COMM_SELF, MEP_CONTEXTS_PER_COMM);
    HOST(Comm_get_parent)(&parent);
    mep_comm_adopt_foreign(MPI_COMM_NULL, &parent, MPI_INFO_NULL);
}

void mep_comms_close(void)
{
    for (mep_comm_t *comm; (comm = mep_comm_older(NULL));) {
        mep_comm_unregister(comm);
        destroy(comm);
    }
}

static bool is_within_world(MPI_Comm handle, int (*get_group)(MPI_Comm, MPI_Group *))
{
    MPI_Group group, world, outside;
    int outsiders;

    get_group(handle, &group);
    HOST(Comm_group)(mep_job.world, &world);
    HOST(Group_difference)(group, world, &outside);
    HOST(Group_size)(outside, &outsiders);
    if (outsiders)
        HOST(Group_free)(&outside);
    HOST(Group_free)(&world);
    HOST(Group_free)(&group);
    return !outsiders;
}

/* The path, as far as it can be told without communicating. `parent` is NULL unless all members
 * have the same one. Other jobs may lack multiep, so nothing can be agreed with them. */
static mep_comm_path_t first_path(const mep_comm_t *comm, const mep_comm_t *parent)
{
    bool has_world = mep_comm_find(MPI_COMM_WORLD);

    if (!has_world || is_opening_file() || (parent && parent->path == MEP_COMM_INTERNAL))
        return MEP_COMM_INTERNAL;
    if ((!parent || parent->path == MEP_COMM_OTHER_JOB) &&
        !(is_within_world(comm->handle, HOST(Comm_group)) &&
          (!comm->is_inter || is_within_world(comm->handle, HOST(Comm_remote_group)))))
        return MEP_COMM_OTHER_JOB;
    return comm->is_inter ? MEP_COMM_INTER : MEP_COMM_NOT_CARRYING;
}

/* Collective. The shadows are duplicates of `shadow_source`. */
static int finish(mep_comm_t *comm, MPI_Info info, MPI_Comm shadow_source,
                  const mep_subgroup_t *subgroup, MPI_Comm parent, MPI_Comm *made)
{
    if (!is_tracked(comm))
        return publish(comm);
    if (comm->members && mep_job.has_gpu_buffers && mep_hints_deny_gpu_buffers(comm, info))
        comm->path = path_by_members(comm);
    if (comm->members && (mep_comm_is_carried(comm) || mep_job.shadow_count))
        mep_hints_agree(comm, info);
    else
        mep_hints_assign(comm, 0, 0, NULL);
    if (!mep_job.shadow_count || mep_shadows_create(comm, shadow_source, subgroup))
        return publish(comm);
    destroy(comm);
    HOST(Comm_free)(made);
    return mep_raise(parent, MPI_ERR_OTHER);
}

static int adopt(MPI_Comm parent, MPI_Comm *made, MPI_Info info, const mep_subgroup_t *subgroup)
{
    if (*made == MPI_COMM_NULL)
        return MPI_SUCCESS;

    mep_comm_t *comm = describe(*made, MEP_COMM_INTERNAL);
    comm->path = first_path(comm, mep_comm_find(parent));
    if (is_tracked(comm) && !comm->is_inter)
        add_members(comm);
    return finish(comm, info, *made, subgroup, parent, made);
}

int mep_comm_adopt(MPI_Comm parent, MPI_Comm *made, MPI_Info info)
{
    const mep_comm_t *record = MEP_HOST_ORDERS_CONSTRUCTORS ? mep_comm_find(parent) : NULL;
    int error = adopt(parent, made, info, NULL);

    /* Ranks that have no shadows to make wait for the rest. If they went on to the parent's next
     * constructor, Open MPI 4.1 would put that first, and could deadlock with other threads'. */
    if (record && record->shadows)
        HOST(Barrier)(mep_shadow_of(parent));
    return error;
}

int mep_comm_adopt_foreign(MPI_Comm parent, MPI_Comm *made, MPI_Info info)
{
    (void)parent, (void)info;
    return *made == MPI_COMM_NULL ? MPI_SUCCESS : publish(describe(*made, MEP_COMM_OTHER_JOB));
}

int mep_comm_adopt_internal(MPI_Comm parent, MPI_Comm *made, MPI_Info info)
{
    (void)parent, (void)info;
    return *made == MPI_COMM_NULL ? MPI_SUCCESS : publish(describe(*made, MEP_COMM_INTERNAL));
}

int mep_comm_create_group(MPI_Comm handle, MPI_Group group, int tag, MPI_Comm *made)
{
    MPI_Comm shadow = mep_shadow_of(handle);
    MPI_Group unused;

    /* MPICH 4.0 crashes on a communicator that has never been asked for its group. */
    if (shadow != handle && HOST(Comm_group)(shadow, &unused) == MPI_SUCCESS)
        HOST(Group_free)(&unused);

    int error = HOST(Comm_create_group)(shadow, group, tag, made);
    return error != MPI_SUCCESS
               ? error
               : adopt(handle, made, MPI_INFO_NULL, &(mep_subgroup_t){shadow, group, tag});
}

int mep_intercomm_create(MPI_Comm handle, int leader, MPI_Comm bridge, int remote_leader, int tag,
                         MPI_Comm *made)
{
    const mep_comm_t *local = mep_comm_find(handle);

    /* On other ranks the bridge may be anything. */
    if (local && local->rank == leader)
        bridge = mep_shadow_of(bridge);

    int error =
        HOST(Intercomm_create)(mep_shadow_of(handle), leader, bridge, remote_leader, tag, made);
    if (error != MPI_SUCCESS)
        return error;

    /* The two sides have different parents, so only what both can see may decide. */
    mep_comm_t *comm = describe(*made, MEP_COMM_INTERNAL);
    comm->path = first_path(comm, NULL);
    if (is_tracked(comm) &&
        mep_exchange_on_either_side(local && local->path == MEP_COMM_INTERNAL, *made))
        comm->path = MEP_COMM_INTERNAL;
    return finish(comm, MPI_INFO_NULL, *made, NULL, handle, made);
}

/* Only the program's own handle has its attributes, and only one thread at a time may use it. */
static MPI_Comm handle_to_duplicate(mep_comm_t *parent, MPI_Comm handle)
{
    return parent && mep_shadow_index(parent) ? mep_shadow_current(parent)->comm : handle;
}

static int adopt_duplicate(mep_comm_t *parent, MPI_Comm *made, MPI_Info info)
{
    if (!parent)
        return mep_comm_adopt_foreign(MPI_COMM_NULL, made, info);
    return finish(describe_duplicate(parent, *made), info, mep_shadow_current(parent)->comm, NULL,
                  parent->handle, made);
}

/* Needs no communication, as the members count the parent's duplicates alike. Agreed contexts have
 * the top bits clear; two of these collide with a chance of about 2^-60 for each shadow in use. */
static void derive_binding(mep_comm_t *comm, mep_comm_t *parent)
{
    uint64_t serial = ++mep_shadow_current(parent)->duplicates;
    uint64_t context =
        mep_hash_mix(mep_hash_mix(parent->context, (uint64_t)mep_shadow_index(parent)), serial);
    uint64_t home = (uint64_t)MEP_ACQUIRE(&parent->binding).home + serial;

    context |= UINT64_C(3) << 62;
    mep_hints_assign(comm, context - context % MEP_CONTEXTS_PER_SHADOW,
                     (int)(home % (uint64_t)mep_job.engine.endpoint_count),
                     "MPI_Comm_idup takes the endpoints after its parent's in turn");
}

static mep_comm_t *derive_duplicate(mep_comm_t *parent, MPI_Comm made)
{
    mep_comm_t *comm = describe_duplicate(parent, made);

    if (is_tracked(comm))
        derive_binding(comm, parent);
    return comm;
}

int mep_comm_dup(MPI_Comm handle, MPI_Comm *made)
{
    mep_comm_t *parent = mep_comm_find(handle);
    int error = HOST(Comm_dup)(handle_to_duplicate(parent, handle), made);

    if (error != MPI_SUCCESS)
        return error;
    /* With one endpoint and no hints there is nothing to agree on. */
    if (parent && mep_job.engine.endpoint_count == 1 && !mep_job.shadow_count)
        return publish(derive_duplicate(parent, *made));
    return adopt_duplicate(parent, made, MPI_INFO_NULL);
}

int mep_comm_dup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *made)
{
    mep_comm_t *parent = mep_comm_find(handle);
    int error = HOST(Comm_dup_with_info)(handle_to_duplicate(parent, handle), info, made);

    return error != MPI_SUCCESS ? error : adopt_duplicate(parent, made, info);
}

static int adopt_pending(mep_comm_t *parent, MPI_Comm made, MPI_Request *request)
{
    int error = MPI_SUCCESS;

    /* A hidden constructor could hang beside this one, and we do not see when this one ends. */
    if (MEP_HOST_ORDERS_CONSTRUCTORS)
        mep_leaders_forbid();
    mep_host_count_requests(1);
    if (!parent) {
        mep_comm_forget(made);
        return MPI_SUCCESS;
    }

    mep_comm_t *comm = derive_duplicate(parent, made);
    if (is_tracked(comm) && parent->shadows)
        error = mep_idup_make_shadows(comm, handle_to_duplicate(parent, parent->handle),
                                      mep_shadow_current(parent)->comm, request);
    publish(comm);
    return error;
}

/* With one member, MPICH's idup asks for a context over and over and never lets go of its lock. If
 * another thread is making a communicator, as shadows make likely, neither ends. A blocking
 * duplicate gives way, and has no member to wait for. */
static bool duplicates_at_once(const mep_comm_t *parent)
{
    return MEP_HOST_LONE_IDUP_SPINS && parent && parent->shadows && parent->size == 1 &&
           !parent->is_inter;
}

static int duplicate_at_once(MPI_Comm handle, MPI_Comm *made, MPI_Request *request)
{
    int error = mep_comm_dup(handle, made);

    if (error != MPI_SUCCESS)
        return error;
    mep_host_count_requests(1);
    return HOST(Ibarrier)(*made, request);
}

int mep_comm_idup(MPI_Comm handle, MPI_Comm *made, MPI_Request *request)
{
    mep_comm_t *parent = mep_comm_find(handle);

    if (duplicates_at_once(parent))
        return duplicate_at_once(handle, made, request);

    int error = HOST(Comm_idup)(handle_to_duplicate(parent, handle), made, request);
    return error != MPI_SUCCESS ? error : adopt_pending(parent, *made, request);
}

int mep_comm_idup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *made, MPI_Request *request)
{
    mep_comm_t *parent = mep_comm_find(handle);

    /* Hints may always be ignored. */
    if (!HOST(Comm_idup_with_info) || duplicates_at_once(parent))
        return mep_comm_idup(handle, made, request);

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
static void wait_for_unowned(mep_comm_t *comm)
{
    mep_bsend_wait_for(comm);
    for (int index = 0; index < mep_job.engine.endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(&mep_job.engine, index);
        mep_waiter_t waiter = {0};

        while (endpoint && mep_post_has_detached(endpoint, comm->context, MEP_CONTEXTS_PER_COMM))
            mep_wait_step(&waiter, endpoint);
    }
}

static void finish_communication(mep_comm_t *comm)
{
    for (int i = 0; comm->shadows && i < mep_job.shadow_count; i++)
        HOST(Comm_disconnect)(&comm->shadows[i].comm);
    if (!mep_comm_is_carried(comm))
        return;
    mep_router_retire(&comm->router);
    wait_for_unowned(comm);
}

/* The record outlives the MPI library's call, since attribute callbacks may still communicate in
 * it. */
static int release(MPI_Comm *handle, bool disconnecting)
{
    mep_comm_t *comm = handle ? mep_comm_find(*handle) : NULL;

    if (mep_comm_is_carried(comm) && MEP_LOAD_RELAXED(&comm->use) == MEP_COMM_USED &&
        !has_fatal_handler(*handle))
        mep_comm_remember_nonfatal(comm->context);
    /* Those of freed requests end only in a poll, and each keeps a communicator alive. */
    if (mep_comm_is_mixed(comm) && MEP_LOAD_RELAXED(&mep_job.engine.has_proxies))
        mep_job.engine.poll_proxies();
    /* The MPI library would wait for proxies that only we can end. */
    if (mep_comm_is_mixed(comm))
        (disconnecting ? wait_for_unowned : mep_comm_anchor)(comm);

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

    file_opener = __builtin_return_address(0);
    int error = HOST(File_open)(mep_shadow_of(handle), name, mode, info, file);
    file_opener = outer;
    if (error == MPI_SUCCESS)
        mep_host_count_objects(&mep_host_objects.files, 1);
    return error;
}
