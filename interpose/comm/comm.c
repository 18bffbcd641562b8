#include "interpose/comm/comm.h"

#include <stdlib.h>

#include "lib/base/assert.h"

enum { NONFATAL_REMEMBERED = 1024 };

mep_table_t mep_comm_table;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_list_t records = {&records, &records};
static uint64_t nonfatal[NONFATAL_REMEMBERED];
static size_t nonfatal_count;

void mep_comms_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void mep_comms_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

void mep_comm_register(mep_comm_t *comm)
{
    mep_comms_lock();
    if (comm->path != MEP_COMM_INTERNAL)
        mep_list_insert_before(&records, &comm->link);
    mep_table_set(&mep_comm_table, mep_handle_key(comm->handle), comm);
    mep_comms_unlock();
}

void mep_comm_unregister(mep_comm_t *comm)
{
    mep_comms_lock();
    if (comm->path != MEP_COMM_INTERNAL)
        mep_list_remove(&comm->link);
    if (mep_comm_find(comm->handle) == comm)
        mep_table_set(&mep_comm_table, mep_handle_key(comm->handle), NULL);
    mep_comms_unlock();
}

void mep_comm_forget(MPI_Comm handle)
{
    mep_comms_lock();
    mep_table_set(&mep_comm_table, mep_handle_key(handle), NULL);
    mep_comms_unlock();
}

/* A persistent request may start after its communicator is freed, and find the host rule. Its own
 * request in the MPI library would have kept the communicator alive, and so does this one. */
void mep_comm_anchor(mep_comm_t *comm)
{
    MPI_Request anchor;

    if (!mep_comm_is_mixed(comm) || !atomic_load(&comm->holders) || comm->anchor)
        return;
    HOST(Recv_init)(NULL, 0, MPI_BYTE, comm->rank, 0, comm->handle, &anchor);
    comm->anchor = anchor;
}

void mep_comm_release(mep_comm_t *comm)
{
    if (atomic_fetch_sub_explicit(&comm->holders, 1, memory_order_acq_rel) > 0)
        return;
    if (comm->anchor)
        HOST(Request_free)(&(MPI_Request){comm->anchor});
    for (int i = 0; comm->thread_routers && i < mep_job.shadow_count; i++)
        mep_router_close(&comm->thread_routers[i]);
    mep_router_close(&comm->router);
    if (mep_comm_is_mixed(comm) || (mep_comm_is_carried(comm) && mep_job.engine.endpoint_count > 1))
        mep_spreader_forget(&mep_job.spreader, comm->context);
    mep_members_release(comm->members);
    free(MEP_LOAD_RELAXED(&comm->neighbours));
    free(comm->thread_routers);
    free(comm);
}

mep_members_t *mep_members_hold(mep_members_t *members)
{
    if (members)
        atomic_fetch_add(&members->references, 1);
    return members;
}

void mep_members_release(mep_members_t *members)
{
    if (!members || atomic_fetch_sub(&members->references, 1) > 1)
        return;
    free(MEP_LOAD_RELAXED(&members->group));
    free(members);
}

mep_comm_t *mep_comm_older(const mep_comm_t *comm)
{
    mep_list_t *link = comm ? comm->link.prev : records.prev;

    return link == &records ? NULL : MEP_CONTAINER_OF(link, mep_comm_t, link);
}

mep_comm_t *mep_comm_owner(uint64_t context)
{
    MEP_ASSERT(pthread_mutex_trylock(&mutex) != 0);
    for (mep_list_t *link = records.next; link != &records; link = link->next) {
        mep_comm_t *comm = MEP_CONTAINER_OF(link, mep_comm_t, link);

        if (mep_comm_is_carried(comm) && mep_context_is_of(comm->context, context))
            return comm;
    }
    return NULL;
}

MPI_Comm mep_comm_handle_of(uint64_t context)
{
    mep_comms_lock();
    const mep_comm_t *comm = mep_comm_owner(context);
    MPI_Comm handle = comm ? comm->handle : MPI_COMM_NULL;
    mep_comms_unlock();
    return handle;
}

void mep_comm_remember_nonfatal(uint64_t context)
{
    mep_comms_lock();
    nonfatal[nonfatal_count++ % NONFATAL_REMEMBERED] = context;
    mep_comms_unlock();
}

static bool was_nonfatal(uint64_t context)
{
    bool found = false;

    mep_comms_lock();
    for (size_t i = 0; i < MEP_MIN(nonfatal_count, NONFATAL_REMEMBERED); i++)
        found |= mep_context_is_of(nonfatal[i], context);
    mep_comms_unlock();
    return found;
}

int mep_comm_raise(uint64_t context, int error)
{
    if (context == MEP_CONTEXT_RAISED)
        return error;

    MPI_Comm handle = mep_comm_handle_of(context);
    if (handle != MPI_COMM_NULL)
        return mep_raise(handle, error);
    return was_nonfatal(context) ? error : mep_raise(MPI_COMM_WORLD, error);
}
