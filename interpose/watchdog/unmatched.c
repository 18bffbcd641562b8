#include "interpose/watchdog/unmatched.h"

#include "interpose/comm/explain.h"
#include "lib/endpoint/poll.h"

enum { MOST_SHOWN = 3, MOST_READ = 100000, MOST_POLLS = 64 };

typedef enum { OTHER_THREAD, OTHER_TAG, OTHER_SOURCE, OTHER_COMM, FAR } miss_t;

typedef struct {
    mep_envelope_t envelope;
    size_t bytes;
    int endpoint;
} found_t;

typedef struct {
    mep_envelope_t pattern;
    uint64_t first_context; /* of the communicator */
    int sender;             /* in the job, or -1 for any */
    found_t found[FAR][MOST_SHOWN];
    int count[FAR];
} search_t;

static miss_t miss_of(const search_t *search, const mep_message_t *message)
{
    mep_envelope_t pattern = search->pattern, envelope = message->envelope;
    bool tag_fits = pattern.tag == MEP_ANY || pattern.tag == envelope.tag;
    bool source_fits = pattern.source == MEP_ANY || pattern.source == envelope.source;

    if (envelope.context % MEP_CONTEXTS_PER_SHADOW != MEP_CONTEXT_POINT_TO_POINT)
        return FAR;
    if (!mep_context_is_of(search->first_context, envelope.context))
        return tag_fits && (search->sender < 0 || search->sender == message->peer->rank)
                   ? OTHER_COMM
                   : FAR;
    if (source_fits && tag_fits)
        return envelope.context != pattern.context ? OTHER_THREAD : FAR;
    return source_fits ? OTHER_TAG : tag_fits ? OTHER_SOURCE : FAR;
}

static void search_endpoint(search_t *search, mep_endpoint_t *endpoint)
{
    mep_thread_t *self = mep_thread_self();
    mep_list_t *arrivals = &endpoint->unexpected.arrivals;
    int read = 0;

    mep_lock_enter(&endpoint->lock, self);
    for (int polls = 0; polls < MOST_POLLS && mep_poll(endpoint); polls++)
        continue;
    for (mep_list_t *at = arrivals->next; at != arrivals && read++ < MOST_READ; at = at->next) {
        const mep_message_t *message = MEP_CONTAINER_OF(at, mep_message_t, arrival);
        miss_t miss = miss_of(search, message);

        if (miss != FAR && search->count[miss] < MOST_SHOWN)
            search->found[miss][search->count[miss]++] =
                (found_t){message->envelope, message->bytes, endpoint->index};
    }
    mep_lock_leave(&endpoint->lock, self);
}

/* A message for a thread that has never called MPI waits in the ring of an unopened endpoint. */
static void search_endpoints(search_t *search)
{
    mep_engine_t *engine = &mep_job.engine;

    for (int index = 0; index < engine->endpoint_count; index++)
        if (mep_engine_peek_endpoint(engine, index) ||
            MEP_LOAD_RELAXED(
                &mep_segment_inbox(&engine->fabric.segment, mep_job.rank, index)->count))
            search_endpoint(search, mep_engine_endpoint(engine, index));
}

/* A thread that has gone on may have left the rank of another communicator: that gives -1. */
static int world_rank_of(const mep_comm_t *comm, int rank)
{
    return comm && comm->world_ranks && (unsigned)rank < (unsigned)comm->size
               ? comm->world_ranks[rank]
               : -1;
}

void mep_print_peer(FILE *text, const char *words, MPI_Comm handle, int rank, int tag)
{
    mep_comms_lock();
    int world_rank = world_rank_of(mep_comm_find(handle), rank);
    mep_comms_unlock();

    if (rank == MPI_ANY_SOURCE || rank == MPI_PROC_NULL)
        fprintf(text, "%s %s", words, rank == MPI_PROC_NULL ? "nobody" : "any rank");
    else if (world_rank >= 0 && world_rank != rank)
        fprintf(text, "%s member %d (rank %d)", words, rank, world_rank);
    else
        fprintf(text, "%s rank %d", words, rank);
    if (tag == MPI_ANY_TAG)
        fputs(" with any tag", text);
    else
        fprintf(text, " with tag %d", tag);
}

static void print_found(FILE *text, const search_t *search, miss_t miss, const found_t *found)
{
    static const char *const differences[FAR] = {"thread", "tag", "source", "communicator"};
    MPI_Comm handle = mep_comm_handle_of(found->envelope.context);

    fprintf(text, "  unmatched, with another %s: %zu bytes ", differences[miss], found->bytes);
    mep_print_peer(text, "from", handle, found->envelope.source, found->envelope.tag);
    fprintf(text, " on %s, endpoint %d\n", mep_comm_label(handle).text, found->endpoint);
    if (miss == OTHER_THREAD)
        fprintf(text,
                "  the promise of MULTIEP_MAP=thread is broken: thread %d sent that, but thread %d "
                "waits for it. Unset MULTIEP_MAP\n",
                (int)((found->envelope.context - search->first_context) / MEP_CONTEXTS_PER_SHADOW),
                (int)((search->pattern.context - search->first_context) / MEP_CONTEXTS_PER_SHADOW));
}

void mep_unmatched_print(FILE *text, mep_unmatched_t receive)
{
    search_t search = {.pattern = receive.pattern};
    int shown = 0;

    mep_comms_lock();
    const mep_comm_t *comm = mep_comm_owner(receive.pattern.context);
    search.first_context = comm ? comm->context : receive.pattern.context;
    search.sender = world_rank_of(comm, receive.pattern.source);
    mep_comms_unlock();
    search_endpoints(&search);
    for (miss_t miss = 0; miss < FAR; miss++)
        for (int i = 0; i < search.count[miss] && shown < MOST_SHOWN; i++, shown++)
            print_found(text, &search, miss, &search.found[miss][i]);
}
