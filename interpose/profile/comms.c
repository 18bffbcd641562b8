#include "interpose/profile/comms.h"

#include <stdlib.h>

#include "interpose/construct/create.h"
#include "interpose/profile/await.h"
#include "lib/base/memory.h"
#include "lib/report/report.h"

enum { SENDERS_REMEMBERED = 16 };

/* Where an id comes from. That of an MPI_Comm_idup comes from its parent's. */
enum { PREDEFINED, BY_CONTEXT, BY_AGREEMENT };

static mep_table_t table;
static mep_list_t circles = {&circles, &circles};
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static mep_circle_t *new_circle(mep_circle_t facts)
{
    mep_circle_t *circle = mep_calloc_isolated(sizeof *circle);

    *circle = facts;
    circle->world_ranks = mep_calloc((size_t)circle->peers, sizeof *circle->world_ranks);
    return circle;
}

void mep_circle_destroy(mep_circle_t *circle)
{
    free(circle->world_ranks);
    free(circle);
}

static mep_circle_t *describe(MPI_Comm handle)
{
    mep_circle_t facts = {.handle = handle, .inter = mep_comm_is_inter(handle)};

    HOST(Comm_rank)(handle, &facts.rank);
    HOST(Comm_size)(handle, &facts.size);
    facts.peers = facts.size;
    if (facts.inter)
        HOST(Comm_remote_size)(handle, &facts.peers);
    return new_circle(facts);
}

/* Asks the host nothing, as the duplicate may not be ready. */
static mep_circle_t *describe_duplicate(const mep_circle_t *parent, MPI_Comm handle)
{
    return new_circle(
        (mep_circle_t){handle, parent->rank, parent->size, parent->peers, .inter = parent->inter});
}

static void set_entry(MPI_Comm handle, mep_circle_t *circle)
{
    pthread_mutex_lock(&mutex);
    if (circle)
        mep_list_insert_before(&circles, &circle->link);
    mep_table_set(&table, mep_handle_key(handle), circle);
    pthread_mutex_unlock(&mutex);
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
    mep_await_host(&request);
    return make_id(BY_AGREEMENT, (uint64_t)offer);
}

/* Each test here has the same outcome on all members. */
static uint64_t choose_id(const mep_circle_t *circle, mep_circle_t *parent, bool pending)
{
    const mep_comm_t *comm = mep_comm_find(circle->handle);

    if (circle->inter)
        return 0;
    if (comm && (comm->carried || mep_job.lanes))
        return make_id(BY_CONTEXT, comm->context);
    if (pending)
        return parent->id ? make_id(parent->id, ++parent->idups) : 0;
    if (comm || (parent && parent->id) || mep_comm_is_within_world(circle->handle))
        return agree_on_id(circle->handle);
    return 0;
}

void mep_circle_add(MPI_Comm handle, MPI_Comm parent_handle, bool pending)
{
    const mep_comm_t *comm = mep_comm_find(handle);
    mep_circle_t *parent = parent_handle ? mep_circle_of(parent_handle) : NULL, *circle = NULL;

    if (handle == MPI_COMM_NULL)
        return;
    if ((comm ? !comm->shunned : !mep_job.tracking) && (parent || !pending)) {
        circle = pending ? describe_duplicate(parent, handle) : describe(handle);
        circle->id = choose_id(circle, parent, pending);
    }
    set_entry(handle, circle);
}

static void add_predefined(MPI_Comm handle, uint64_t number)
{
    mep_circle_t *circle = describe(handle);

    circle->id = make_id(PREDEFINED, number);
    set_entry(handle, circle);
}

void mep_circles_open(void)
{
    add_predefined(MPI_COMM_WORLD, 0);
    add_predefined(MPI_COMM_SELF, 1);
}

mep_circle_t *mep_circle_of(MPI_Comm handle)
{
    return mep_table_get(&table, mep_handle_key(handle));
}

mep_circle_t *mep_circle_remove(MPI_Comm handle)
{
    /* The host will refuse to free these. */
    if (!handle || handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF)
        return NULL;
    pthread_mutex_lock(&mutex);
    mep_circle_t *circle = mep_circle_of(handle);
    if (circle) {
        mep_list_remove(&circle->link);
        mep_table_set(&table, mep_handle_key(handle), NULL);
    }
    pthread_mutex_unlock(&mutex);
    return circle;
}

void mep_circles_visit(void (*visit)(mep_circle_t *circle))
{
    for (mep_list_t *link = circles.next; link != &circles; link = link->next)
        visit(MEP_CONTAINER_OF(link, mep_circle_t, link));
}

static int ask_host(const mep_circle_t *circle, int peer)
{
    MPI_Group group, world;
    int rank;

    (circle->inter ? HOST(Comm_remote_group) : HOST(Comm_group))(circle->handle, &group);
    HOST(Comm_group)(mep_job.world, &world);
    HOST(Group_translate_ranks)(group, 1, &peer, world, &rank);
    HOST(Group_free)(&world);
    HOST(Group_free)(&group);
    return rank == MPI_UNDEFINED ? MEP_NO_RANK : rank;
}

int mep_circle_world_rank(MPI_Comm handle, int peer)
{
    const mep_comm_t *comm = mep_comm_find(handle);

    if (comm && comm->world_ranks)
        return (unsigned)peer < (unsigned)comm->size ? comm->world_ranks[peer] : MEP_NO_RANK;

    mep_circle_t *circle = mep_circle_of(handle);
    if (!circle || (unsigned)peer >= (unsigned)circle->peers)
        return MEP_NO_RANK;
    if (!MEP_LOAD_RELAXED(&circle->world_ranks[peer]))
        MEP_STORE_RELAXED(&circle->world_ranks[peer], ask_host(circle, peer) + 2);
    return MEP_LOAD_RELAXED(&circle->world_ranks[peer]) - 2;
}

typedef struct {
    uint64_t context;
    int source, rank;
    bool known;
} sender_t;

static void look_up_sender(mep_comm_t *comm, void *result)
{
    sender_t *sender = result;

    if (sender->source < comm->size)
        sender->rank = comm->world_ranks[sender->source];
}

int mep_circle_sender(uint64_t context, int source)
{
    /* Finding a context's owner takes a lock. No context is used twice, so this is never stale. */
    static _Thread_local sender_t remembered[SENDERS_REMEMBERED];
    sender_t *sender = &remembered[mep_hash_mix(context, (uint32_t)source) % SENDERS_REMEMBERED];

    if (source < 0)
        return MEP_NO_RANK;
    if (context < MEP_CONTEXTS_PER_COMM)
        return source < mep_job.size ? source : MEP_NO_RANK;
    if (!sender->known || sender->context != context || sender->source != source) {
        *sender = (sender_t){context, source, MEP_NO_RANK, true};
        mep_comm_visit(context, look_up_sender, sender);
    }
    return sender->rank;
}
