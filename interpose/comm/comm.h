/* What we keep for a communicator, found by its handle.
 *
 * Each one whose processes are all in MPI_COMM_WORLD has a record, carried or not. Requests never
 * point at it, so it can be freed while they are under way.
 */
#ifndef MEP_INTERPOSE_COMM_H
#define MEP_INTERPOSE_COMM_H

#include "interpose/process/job.h"
#include "lib/base/table.h"

/* A communicator owns this many contexts: two for each lane, the odd one for collectives. */
enum { MEP_CONTEXTS_PER_COMM = 2 * MEP_MAX_ENDPOINTS };

/* Shared with duplicates. */
typedef struct {
    _Atomic size_t references;
    _Atomic(struct mep_group *) group; /* from the first collective on */
    int world_ranks[];
} mep_members_t;

typedef enum {
    MEP_BIND_HOME,       /* everything on one endpoint */
    MEP_BIND_TAG,        /* by tag, under the tag mapping */
    MEP_BIND_TAG_HINTED, /* by tag, for as long as the members assert mpi_assert_no_any_tag */
    MEP_BIND_THREAD
} mep_bind_kind_t;

/* How operations find their endpoint. The same on all members. */
typedef struct {
    mep_bind_kind_t kind;
    int home;
} mep_binding_t;

typedef struct {
    int thread_id; /* -1 if not given */
    bool no_any_tag;
} mep_hints_t;

typedef enum { MEP_COMM_UNUSED, MEP_COMM_REBINDING, MEP_COMM_USED } mep_comm_use_t;

typedef struct {
    MPI_Comm comm;
    uint64_t idups;
} mep_lane_t;

typedef struct mep_comm {
    /* The endpoint of every operation, once that is settled for good. */
    _Atomic(mep_endpoint_t *) direct;
    uint64_t context;
    int rank, size;
    const int *world_ranks;
    atomic_bool by_tag; /* likewise settled: MEP_BIND_TAG, from `own_home` on */
    bool carried;
    atomic_bool collects; /* a collective has been carried, and so will the rest */
    bool shunned;         /* belongs to a session or to MPI-IO, as do all that are made from it */
    _Atomic mep_comm_use_t use;
    _Atomic mep_binding_t binding;

    MPI_Comm handle;
    mep_members_t *members; /* NULL in an intercommunicator */
    mep_hints_t hints;      /* this rank's */
    int own_home;           /* the endpoint that it has without hints */
    struct mep_ledger *ledger;
    mep_lane_t *lanes; /* under the thread mapping */
    uint64_t idups;
    _Atomic size_t bsend_bytes;
    _Atomic size_t holders; /* besides the handle */
    mep_list_t link;
} mep_comm_t;

extern MEP_HIDDEN mep_table_t mep_comm_table;

MEP_INLINE mep_comm_t *mep_comm_find(MPI_Comm handle)
{
    return mep_table_get(&mep_comm_table, mep_handle_key(handle));
}

MEP_INLINE mep_comm_t *mep_comm_find_carried(MPI_Comm handle)
{
    mep_comm_t *comm = mep_comm_find(handle);

    return comm && comm->carried ? comm : NULL;
}

/* Who moves a communicator's messages: multiep, or else the host, for one of these reasons. */
typedef enum {
    MEP_COMM_NOT_CARRYING,
    MEP_COMM_SHUNNED,
    MEP_COMM_OTHER_JOB,
    MEP_COMM_INTER,
    MEP_COMM_OUT_OF_REACH,
    MEP_COMM_CARRIED
} mep_comm_path_t;

/* `comm` is NULL for a communicator without a record. */
MEP_INLINE mep_comm_path_t mep_comm_path(const mep_comm_t *comm)
{
    if (MEP_LIKELY(comm && comm->carried))
        return MEP_COMM_CARRIED;
    if (!mep_job.carrying)
        return MEP_COMM_NOT_CARRYING;
    if (!comm || comm->shunned)
        return comm ? MEP_COMM_SHUNNED : MEP_COMM_OTHER_JOB;
    return comm->members ? MEP_COMM_OUT_OF_REACH : MEP_COMM_INTER;
}

/* For any path but MEP_COMM_CARRIED. */
const char *mep_comm_why_passed(mep_comm_path_t path);

static inline bool mep_comm_is_inter(MPI_Comm handle)
{
    int inter = 0;

    HOST(Comm_test_inter)(handle, &inter);
    return inter;
}

/* Makes a finished record known. It replaces that of a freed communicator with the same handle. */
void mep_comm_register(mep_comm_t *comm);

/* Undoes that, unless the handle has been given to another communicator meanwhile. */
void mep_comm_unregister(mep_comm_t *comm);

/* For a call that goes on routing while it blocks: another thread may free the communicator. Only
 * what mep_route() reads outlives that. The handle's own hold ends with mep_comm_let_go() too. */
MEP_INLINE void mep_comm_hold(mep_comm_t *comm)
{
    atomic_fetch_add_explicit(&comm->holders, 1, memory_order_relaxed);
}

void mep_comm_let_go(mep_comm_t *comm);

/* For a new communicator without a record, and one that is to be shunned. */
void mep_comm_forget(MPI_Comm handle);
void mep_comm_shun(MPI_Comm handle);

/* Any record, or NULL if none is left. */
mep_comm_t *mep_comm_any(void);

/* Calls `visit` on the owner of a context, under a lock. False if that has been freed. Slow. */
bool mep_comm_visit(uint64_t context, void (*visit)(mep_comm_t *comm, void *result), void *result);

/* Likewise by handle, for a thread that cannot know whether it is being freed. */
void mep_comm_visit_handle(MPI_Comm handle, void (*visit)(mep_comm_t *comm, void *result),
                           void *result);

/* MPI_COMM_NULL if the context's owner has been freed. Slow. */
MPI_Comm mep_comm_handle_of(uint64_t context);

/* Raises the error of a request on its communicator, and returns it. */
int mep_comm_raise(uint64_t context, int error);

/* Lets mep_comm_raise() honour a handler that is not fatal after its communicator is gone. */
void mep_comm_remember_lenient(uint64_t context);

#endif
