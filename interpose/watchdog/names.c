#include "interpose/watchdog/names.h"

#include <stdlib.h>

#include "interpose/comm/comm.h"
#include "lib/base/memory.h"
#include "lib/report/report.h"

static mep_table_t names;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void mep_names_set(MPI_Comm handle, const char *name)
{
    uintptr_t key = mep_handle_key(handle);

    if (!key || (!name && !mep_table_get(&names, key)))
        return;

    char *copy = name ? mep_malloc(MPI_MAX_OBJECT_NAME) : NULL;
    if (copy)
        mep_name_copy(copy, MPI_MAX_OBJECT_NAME, name);
    pthread_mutex_lock(&mutex);
    free(mep_table_get(&names, key));
    mep_table_set(&names, key, copy);
    pthread_mutex_unlock(&mutex);
}

typedef struct {
    int peer, world_rank, size;
    bool carried, by_thread;
    uint64_t context;
} facts_t;

static void copy_facts(mep_comm_t *comm, void *result)
{
    facts_t *facts = result;

    if (comm->world_ranks && (unsigned)facts->peer < (unsigned)comm->size)
        facts->world_rank = comm->world_ranks[facts->peer];
    facts->size = comm->size;
    facts->carried = comm->carried;
    facts->by_thread = MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_THREAD;
    facts->context = comm->context;
}

static facts_t facts_of(MPI_Comm handle, int peer)
{
    facts_t facts = {.peer = peer, .world_rank = peer};

    mep_comm_visit_handle(handle, copy_facts, &facts);
    return facts;
}

bool mep_names_context(uintptr_t key, int team_number, uint64_t *context)
{
    facts_t facts = facts_of(mep_names_handle(key), 0);

    *context = facts.context + (facts.by_thread ? 2 * (uint64_t)team_number : 0);
    return facts.carried;
}

void mep_names_print_comm(FILE *text, MPI_Comm handle)
{
    int size = facts_of(handle, 0).size;

    pthread_mutex_lock(&mutex);
    const char *name = mep_table_get(&names, mep_handle_key(handle));
    if (name)
        fprintf(text, " on \"%s\"", name);
    else if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF)
        fputs(handle == MPI_COMM_WORLD ? " on MPI_COMM_WORLD" : " on MPI_COMM_SELF", text);
    else if (handle == MPI_COMM_NULL)
        fputs(" on a freed communicator", text);
    else
        fprintf(text, " on communicator %#zx", (size_t)mep_handle_key(handle));
    if (!name && size && size != mep_job.size && handle != MPI_COMM_SELF)
        fprintf(text, " of size %d", size);
    pthread_mutex_unlock(&mutex);
}

void mep_names_print_peer(FILE *text, const char *words, MPI_Comm handle, int rank, int tag)
{
    int world_rank = facts_of(handle, rank).world_rank;

    if (rank == MPI_ANY_SOURCE || rank == MPI_PROC_NULL)
        fprintf(text, "%s %s", words, rank == MPI_PROC_NULL ? "nobody" : "any rank");
    else if (world_rank != rank)
        fprintf(text, "%s member %d (rank %d)", words, rank, world_rank);
    else
        fprintf(text, "%s rank %d", words, rank);
    if (tag == MPI_ANY_TAG)
        fputs(" with any tag", text);
    else
        fprintf(text, " with tag %d", tag);
}
