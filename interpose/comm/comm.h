/* The one table of communicators. Each that the program has a handle for gets a record, carried or
 * not. Plain requests never point at a record, so it can be freed while they are under way. */
#ifndef MEP_INTERPOSE_COMM_COMM_H
#define MEP_INTERPOSE_COMM_COMM_H

#include "interpose/comm/leaders.h"
#include "interpose/process/job.h"
#include "lib/base/hash.h"
#include "lib/base/table.h"
#include "lib/spread/router.h"

/* A communicator owns a range of contexts: one of each of these kinds for each shadow. The kind is
 * the remainder of the context. */
enum {
    MEP_CONTEXT_POINT_TO_POINT,
    MEP_CONTEXT_COLLECTIVE,
    MEP_CONTEXT_PRIVATE, /* matches partitioned calls; the kind of those from the next function */
    MEP_CONTEXTS_PER_SHADOW,
    MEP_CONTEXTS_PER_COMM = MEP_CONTEXTS_PER_SHADOW * MEP_MAX_ENDPOINTS
};

/* A context for one request on each member. It lies outside the communicator's range, and meets
 * that of another request by a chance of 2^-61. */
static inline uint64_t mep_context_private(uint64_t first, uint64_t number)
{
    uint64_t hash = mep_hash_mix(first, number) >> 1;

    return hash - hash % MEP_CONTEXTS_PER_SHADOW + MEP_CONTEXT_PRIVATE;
}

static inline bool mep_context_is_of(uint64_t first, uint64_t context)
{
    return context - first < MEP_CONTEXTS_PER_COMM;
}

/* Who moves a communicator's messages: multiep, or else the MPI library for one of these reasons.
 * All members have the same. */
typedef enum {
    MEP_COMM_NOT_CARRYING,
    MEP_COMM_INTERNAL, /* of a session or of MPI-IO, as are all that are made from it */
    MEP_COMM_OTHER_JOB,
    MEP_COMM_INTER,
    MEP_COMM_OUT_OF_REACH,
    MEP_COMM_MIXED, /* multiep within each node, and the MPI library between them */
    MEP_COMM_CARRIED
} mep_comm_path_t;

/* Shared with duplicates, and with collectives that may outlast the communicator. */
typedef struct {
    _Atomic size_t references;
    _Atomic(struct mep_group *) group; /* from the first collective on */
    int world_ranks[];
} mep_members_t;

typedef enum {
    MEP_BIND_HOME,       /* everything on one endpoint */
    MEP_BIND_ADAPTIVE,   /* the same, until threads meet there */
    MEP_BIND_TAG,        /* by tag, under the tag mapping */
    MEP_BIND_TAG_HINTED, /* by tag, for as long as the members assert mpi_assert_no_any_tag */
    MEP_BIND_THREAD
} mep_bind_kind_t;

/* How operations find their endpoint. The same on all members. */
typedef struct {
    mep_bind_kind_t kind;
    int home;
} mep_binding_t;

MEP_INLINE bool mep_binding_is_by_tag(mep_binding_t binding)
{
    return binding.kind == MEP_BIND_TAG || binding.kind == MEP_BIND_TAG_HINTED;
}

typedef struct {
    int thread_id; /* -1 if not given */
    bool no_any_tag;
} mep_hints_t;

typedef enum { MEP_COMM_UNUSED, MEP_COMM_REBINDING, MEP_COMM_USED } mep_comm_use_t;

/* A handle on which all members make their collective calls in the same order, so that counting
 * the calls gives each one a number that the members agree on. */
typedef struct {
    MPI_Comm comm;
    uint64_t duplicates, collective_requests;
} mep_shadow_t;

typedef struct mep_comm {
    uint64_t context;
    int rank, size;
    const int *world_ranks; /* those of `members`, or NULL */
    atomic_bool collects;   /* a collective has been carried, and so will the rest */
    mep_comm_path_t path;
    _Atomic mep_comm_use_t use;
    _Atomic mep_binding_t binding;
    mep_router_t router; /* opened by the first use, unless the binding is MEP_BIND_THREAD */

    MPI_Comm handle;
    int peers; /* the size of the remote group, or else `size` */
    bool is_inter;
    mep_members_t *members;                      /* of a tracked intracommunicator */
    _Atomic(struct mep_neighbours *) neighbours; /* from the first neighbourhood collective on */
    mep_hints_t hints;                           /* this rank's */
    int own_home;                                /* the endpoint that it has without hints */
    const char *why_bound;
    mep_shadow_t *shadows;        /* under the thread mapping */
    mep_router_t *thread_routers; /* one for each of those */
    mep_shadow_t unshadowed;
    mep_leaders_t leaders;         /* of a mixed one, like the next two */
    _Atomic unsigned last_finding; /* of a probe for MPI_ANY_SOURCE */
    _Atomic MPI_Request anchor; /* keeps `handle` valid for the holders, once it is freed; or 0 */
    _Atomic size_t bsend_bytes;
    _Atomic(struct mep_comm_profile *) profile; /* while a report is being made */
    _Atomic size_t holders;                     /* besides the handle */
    mep_list_t link;
    char name[MPI_MAX_OBJECT_NAME]; /* under the table's lock */
} mep_comm_t;

extern MEP_HIDDEN mep_table_t mep_comm_table;

/* NULL for a handle that is not valid. */
MEP_INLINE mep_comm_t *mep_comm_find(MPI_Comm handle)
{
    return mep_table_get(&mep_comm_table, mep_handle_key(handle));
}

/* At least in part. */
MEP_INLINE bool mep_comm_is_carried(const mep_comm_t *comm)
{
    return comm && comm->path >= MEP_COMM_MIXED;
}

MEP_INLINE bool mep_comm_is_mixed(const mep_comm_t *comm)
{
    return comm && comm->path == MEP_COMM_MIXED;
}

/* For a carried one: whether that member's messages are the MPI library's in any case. */
MEP_INLINE bool mep_comm_leaves_to_host(const mep_comm_t *comm, int member)
{
    return MEP_UNLIKELY(comm->path == MEP_COMM_MIXED) && member >= 0 &&
           !mep_segment_reaches(&mep_job.engine.fabric.segment, comm->world_ranks[member]);
}

MEP_INLINE mep_comm_t *mep_comm_find_carried(MPI_Comm handle)
{
    mep_comm_t *comm = mep_comm_find(handle);

    return mep_comm_is_carried(comm) ? comm : NULL;
}

/* The path to tell the user of: in a job that carries nothing, that is the only reason. */
MEP_INLINE mep_comm_path_t mep_comm_path(const mep_comm_t *comm)
{
    if (!mep_job.carrying)
        return MEP_COMM_NOT_CARRYING;
    return comm ? comm->path : MEP_COMM_OTHER_JOB;
}

/* Makes a finished record known. It replaces that of a freed communicator with the same handle. */
void mep_comm_register(mep_comm_t *comm);

/* Undoes that, unless the handle has been given to another communicator meanwhile. */
void mep_comm_unregister(mep_comm_t *comm);

/* For a hidden communicator, whose handle may be that of one which another thread is freeing. */
void mep_comm_forget(MPI_Comm handle);

/* For a persistent request, or a call that goes on routing while it blocks. Only the routers
 * outlive the communicator. The handle's own hold ends with mep_comm_release() too. */
MEP_INLINE void mep_comm_hold(mep_comm_t *comm)
{
    atomic_fetch_add_explicit(&comm->holders, 1, memory_order_relaxed);
}

void mep_comm_release(mep_comm_t *comm);

/* Call this before the MPI library frees the handle. */
void mep_comm_anchor(mep_comm_t *comm);

/* Both take NULL. */
mep_members_t *mep_members_hold(mep_members_t *members);
void mep_members_release(mep_members_t *members);

/* No record is freed between these, which a thread needs if it looks at one that is not an argument
 * of its own call. It must not call the MPI library meanwhile. */
void mep_comms_lock(void);
void mep_comms_unlock(void);

/* With the lock: the carried communicator that owns a context, or NULL if it is freed. Slow. */
mep_comm_t *mep_comm_owner(uint64_t context);

/* The same as a handle, or MPI_COMM_NULL. Takes the lock. */
MPI_Comm mep_comm_handle_of(uint64_t context);

/* For shutdown: the record made before `comm`, or the newest for NULL. It skips internal ones,
 * which may outlive MPI_Finalize. */
mep_comm_t *mep_comm_older(const mep_comm_t *comm);

/* The context of a request whose error the MPI library has raised. */
#define MEP_CONTEXT_RAISED UINT64_MAX

/* Raises the error of a request on its communicator, and returns it. */
int mep_comm_raise(uint64_t context, int error);

/* Lets mep_comm_raise() honour a handler that is not fatal after its communicator is gone. */
void mep_comm_remember_nonfatal(uint64_t context);

#endif
