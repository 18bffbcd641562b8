#include "interpose/comm/comm.h"

#include <stdlib.h>

#include "lib/base/memory.h"

enum { LENIENT_REMEMBERED = 1024 };

mep_table_t mep_comm_table;

/* Never held across a call of the host. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_list_t records = {&records, &records};
static uint64_t lenient[LENIENT_REMEMBERED];
static size_t lenient_count;

const char *mep_comm_why_passed(mep_comm_path_t path)
{
    const char *reasons[MEP_COMM_CARRIED] = {
        [MEP_COMM_NOT_CARRYING] = mep_job.carrying ? "" : mep_job.why_not_carrying,
        [MEP_COMM_SHUNNED] = "the communicator belongs to MPI-IO or to a session",
        [MEP_COMM_OTHER_JOB] = "the communicator has processes of another job",
        [MEP_COMM_INTER] = "the communicator is an intercommunicator",
        [MEP_COMM_OUT_OF_REACH] = "the communicator has ranks that multiep does not reach"};

    return reasons[path];
}

static void set_entry(MPI_Comm handle, mep_comm_t *comm)
{
    pthread_mutex_lock(&mutex);
    mep_table_set(&mep_comm_table, mep_handle_key(handle), comm);
    pthread_mutex_unlock(&mutex);
}

void mep_comm_register(mep_comm_t *comm)
{
    pthread_mutex_lock(&mutex);
    mep_list_insert_before(&records, &comm->link);
    mep_table_set(&mep_comm_table, mep_handle_key(comm->handle), comm);
    pthread_mutex_unlock(&mutex);
}

void mep_comm_unregister(mep_comm_t *comm)
{
    pthread_mutex_lock(&mutex);
    if (!comm->shunned)
        mep_list_remove(&comm->link);
    if (mep_comm_find(comm->handle) == comm)
        mep_table_set(&mep_comm_table, mep_handle_key(comm->handle), NULL);
    pthread_mutex_unlock(&mutex);
}

void mep_comm_let_go(mep_comm_t *comm)
{
    if (atomic_fetch_sub_explicit(&comm->holders, 1, memory_order_acq_rel) > 0)
        return;
    free(comm->ledger);
    free(comm);
}

void mep_comm_forget(MPI_Comm handle)
{
    set_entry(handle, NULL);
}

void mep_comm_shun(MPI_Comm handle)
{
    if (handle == MPI_COMM_NULL)
        return;

    mep_comm_t *comm = mep_calloc_isolated(sizeof *comm);
    comm->handle = handle;
    comm->shunned = true;
    set_entry(handle, comm);
}

mep_comm_t *mep_comm_any(void)
{
    pthread_mutex_lock(&mutex);
    mep_list_t *last = records.prev;
    pthread_mutex_unlock(&mutex);
    return last == &records ? NULL : MEP_CONTAINER_OF(last, mep_comm_t, link);
}

static bool owns(uint64_t first, uint64_t context)
{
    return context - first < MEP_CONTEXTS_PER_COMM;
}

bool mep_comm_visit(uint64_t context, void (*visit)(mep_comm_t *comm, void *result), void *result)
{
    bool found = false;

    pthread_mutex_lock(&mutex);
    for (mep_list_t *link = records.next; !found && link != &records; link = link->next) {
        mep_comm_t *comm = MEP_CONTAINER_OF(link, mep_comm_t, link);

        found = comm->carried && owns(comm->context, context);
        if (found)
            visit(comm, result);
    }
    pthread_mutex_unlock(&mutex);
    return found;
}

void mep_comm_visit_handle(MPI_Comm handle, void (*visit)(mep_comm_t *comm, void *result),
                           void *result)
{
    pthread_mutex_lock(&mutex);
    mep_comm_t *comm = mep_comm_find(handle);
    if (comm)
        visit(comm, result);
    pthread_mutex_unlock(&mutex);
}

static void copy_handle(mep_comm_t *comm, void *handle)
{
    *(MPI_Comm *)handle = comm->handle;
}

MPI_Comm mep_comm_handle_of(uint64_t context)
{
    MPI_Comm handle = MPI_COMM_NULL;

    mep_comm_visit(context, copy_handle, &handle);
    return handle;
}

void mep_comm_remember_lenient(uint64_t context)
{
    pthread_mutex_lock(&mutex);
    lenient[lenient_count++ % LENIENT_REMEMBERED] = context;
    pthread_mutex_unlock(&mutex);
}

static bool was_lenient(uint64_t context)
{
    bool found = false;

    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < MEP_MIN(lenient_count, LENIENT_REMEMBERED); i++)
        found |= owns(lenient[i], context);
    pthread_mutex_unlock(&mutex);
    return found;
}

int mep_comm_raise(uint64_t context, int error)
{
    MPI_Comm handle = mep_comm_handle_of(context);

    if (handle != MPI_COMM_NULL)
        return mep_raise(handle, error);
    return was_lenient(context) ? error : mep_raise(MPI_COMM_WORLD, error);
}
