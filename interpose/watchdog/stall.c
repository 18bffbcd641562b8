#include "interpose/watchdog/stall.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpose/comm/explain.h"
#include "interpose/p2p/transfer.h"
#include "interpose/profile/activity.h"
#include "interpose/watchdog/mailbox.h"
#include "interpose/watchdog/unmatched.h"
#include "lib/base/clock.h"

enum { MOST_THREADS = 8, MOST_REQUESTS = 3, REQUESTS_READ = 256 };

/* A thread that waits for an endpoint notes that it is idle far more often than this. */
#define IDLE_LATELY (200 * MEP_MS)

static bool stands_still(mep_activity_t *thread)
{
    unsigned call = MEP_ACQUIRE(&thread->call);
    uint64_t idle_since = MEP_LOAD_RELAXED(&thread->idle_since),
             idle_at = MEP_LOAD_RELAXED(&thread->idle_at);
    bool still = idle_since == thread->idle_since_seen &&
                 (call ? call >= MEP_CALL_SEEN : idle_at != thread->idle_at_seen);

    if (call)
        atomic_compare_exchange_strong(&thread->call, &call, call | MEP_CALL_SEEN);
    thread->idle_since_seen = idle_since;
    thread->idle_at_seen = idle_at;
    return still;
}

uint64_t mep_stall_look(uint64_t passed)
{
    uint64_t longest = 0;

    for (mep_activity_t *thread = mep_activity_first(); thread; thread = thread->next) {
        bool still = stands_still(thread);

        thread->still_for = still ? thread->still_for + passed : 0;
        thread->explained &= still;
        if (!thread->explained)
            longest = MEP_MAX(longest, thread->still_for);
    }
    return longest;
}

static void print_comm(FILE *text, MPI_Comm handle)
{
    fprintf(text, " on %s", mep_comm_label(handle).text);
}

static void print_peers(FILE *text, const mep_call_peers_t *peers)
{
    if (peers->sends)
        mep_print_peer(text, " to", peers->comm, peers->dest, peers->send_tag);
    if (peers->receives)
        mep_print_peer(text, peers->sends ? " and from" : " from", peers->comm, peers->source,
                       peers->tag);
    if (peers->comm)
        print_comm(text, peers->comm);
}

/* Returns the pattern of a receive that has no message yet; else one without an endpoint. */
static mep_unmatched_t print_request(FILE *text, const mep_request_t *request)
{
    mep_thread_t *self = mep_thread_self();
    mep_endpoint_t *endpoint = request->endpoint;

    mep_lock_enter(&endpoint->lock, self);
    if (!mep_request_is_at(request, endpoint)) {
        mep_lock_leave(&endpoint->lock, self);
        fputs("the ranks of this node to answer a change of endpoints", text);
        return (mep_unmatched_t){0};
    }

    mep_request_state_t state = mep_request_state(request);
    mep_envelope_t envelope = request->envelope;
    bool in_host = mep_request_is_in_host(request);
    bool receives = state == MEP_REQUEST_POSTED || state == MEP_REQUEST_RECEIVING ||
                    (in_host && !(request->flags & MEP_REQUEST_SENDS));
    /* A send has none if it only paces the network, or has been reused on another endpoint. */
    const mep_peer_t *peer = receives || state >= MEP_REQUEST_CLAIMED ? NULL : request->peer;
    int receiver = peer ? peer->rank : MEP_NO_RANK;
    mep_lock_leave(&endpoint->lock, self);

    MPI_Comm handle = mep_comm_handle_of(envelope.context);
    if (receives)
        mep_print_peer(text, "a message from", handle, mep_source_of_pattern(envelope.source),
                       mep_tag_of_pattern(envelope.tag));
    else if (in_host)
        mep_print_peer(text, "a receive by", handle, envelope.source, envelope.tag);
    else
        mep_print_peer(text, "a receive by", MPI_COMM_WORLD, receiver, envelope.tag);
    print_comm(text, handle);
    if (in_host)
        fputs(", through the host", text);
    else
        fprintf(text, ", endpoint %d", endpoint->index);
    return (mep_unmatched_t){state == MEP_REQUEST_POSTED ? endpoint : NULL, envelope};
}

/* The array is the program's, and is gone if the call has just returned. A pipe tells us so. */
static int copy_requests(MPI_Request *copy, const MPI_Request *requests, int count)
{
    int ends[2];

    if (count <= 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return 0;

    ssize_t bytes = write(ends[1], requests, (size_t)MEP_MIN(count, REQUESTS_READ) * sizeof *copy);
    bytes = bytes > 0 ? read(ends[0], copy, (size_t)bytes) : 0;
    close(ends[0]);
    close(ends[1]);
    return (int)(MEP_MAX(bytes, 0) / (ssize_t)sizeof *copy);
}

static bool has_item(const mep_arena_t *arena, const void *address, size_t bytes)
{
    size_t offset = (uintptr_t)address - (uintptr_t)arena->base;

    return offset < MEP_ACQUIRE(&arena->used) && offset % bytes == 0;
}

/* The array may also have been reused, so what looks like a request of ours need not be one. */
static mep_description_t describe_if_valid(MPI_Request handle)
{
    bool is_stray = mep_handle_is_composite(handle) &&
                    !has_item(&mep_composite_arena, mep_composite_of(handle), MEP_COMPOSITE_BYTES);

    return is_stray ? (mep_description_t){0} : mep_handle_describe(handle);
}

static const mep_request_t *pending_part(const mep_description_t *request)
{
    for (size_t i = 0; i < MEP_COUNT_OF(request->parts); i++) {
        const mep_request_t *part = request->parts[i];

        if (part && has_item(&mep_request_arena, part, sizeof *part) && part->endpoint &&
            !mep_request_is_complete(part))
            return part;
    }
    return NULL;
}

static void print_host_request(FILE *text, mep_activity_t *thread, MPI_Request handle)
{
    /* The newest first, since the MPI library reuses handles. */
    for (unsigned age = 1; age <= MEP_HOST_REQUESTS; age++) {
        mep_host_request_t known =
            thread->host_requests[(thread->host_request_count - age) % MEP_HOST_REQUESTS];

        if (known.handle == handle) {
            fprintf(text, "the host's %s", mep_call_names[known.call]);
            print_peers(text, &known.peers);
            return;
        }
    }
    fputs("a request of the host's", text);
}

static mep_unmatched_t print_requests(FILE *text, mep_activity_t *thread)
{
    MPI_Request handles[REQUESTS_READ];
    int count = copy_requests(handles, thread->requests, thread->request_count), pending = 0;
    mep_unmatched_t first = {0};

    for (int i = 0; i < count; i++) {
        mep_description_t request = describe_if_valid(handles[i]);
        const mep_request_t *part = pending_part(&request);

        if (handles[i] == MPI_REQUEST_NULL ||
            (mep_handle_is_ours(handles[i]) && !part && !request.name) || ++pending > MOST_REQUESTS)
            continue;
        fputs(pending == 1 ? " for " : "; for ", text);
        if (part) {
            mep_unmatched_t receive = print_request(text, part);

            first = first.endpoint ? first : receive;
        } else if (request.name) {
            fputs(request.name, text);
            if (request.endpoint)
                print_comm(text, mep_comm_handle_of(request.envelope.context));
        } else {
            print_host_request(text, thread, handles[i]);
        }
    }
    if (pending > MOST_REQUESTS)
        fputs("; and for more", text);
    return first;
}

static mep_unmatched_t print_probe(FILE *text, const mep_activity_t *thread,
                                   mep_endpoint_t *endpoint)
{
    mep_call_peers_t peers = thread->peers;
    mep_unmatched_t probe = {NULL,
                             {0, mep_source_pattern(peers.source), mep_tag_pattern(peers.tag)}};

    mep_comms_lock();
    const mep_comm_t *comm = mep_comm_find_carried(peers.comm);
    if (comm) {
        bool by_thread = MEP_ACQUIRE(&comm->binding).kind == MEP_BIND_THREAD;
        int shadow = by_thread ? MEP_LOAD_RELAXED(&thread->team_number) : 0;

        probe.endpoint = endpoint;
        probe.pattern.context = comm->context + MEP_CONTEXTS_PER_SHADOW * (uint64_t)shadow;
    }
    mep_comms_unlock();
    print_peers(text, &peers);
    fprintf(text, ", endpoint %d", endpoint->index);
    return probe;
}

/* A carried collective's messages name their source by its rank in the job. */
static void print_collective(FILE *text, const mep_activity_t *thread,
                             const mep_endpoint_t *endpoint, const mep_request_t *awaited)
{
    if (awaited && mep_request_state(awaited) == MEP_REQUEST_POSTED &&
        awaited->envelope.source >= 0)
        fprintf(text, " for rank %d", awaited->envelope.source);
    print_peers(text, &thread->peers);
    if (endpoint)
        fprintf(text, ", endpoint %d", endpoint->index);
}

/* NULL unless the thread is waiting for an endpoint. */
static mep_endpoint_t *idle_endpoint(const mep_activity_t *thread)
{
    uint64_t idle_at = MEP_ACQUIRE(&thread->idle_at);

    return idle_at && mep_clock_now() - idle_at < IDLE_LATELY ? MEP_LOAD_RELAXED(&thread->endpoint)
                                                              : NULL;
}

static void describe_thread(FILE *text, mep_activity_t *thread, unsigned call,
                            mep_endpoint_t *endpoint)
{
    const mep_request_t *awaited = endpoint ? MEP_LOAD_RELAXED(&thread->awaited) : NULL;
    mep_unmatched_t receive = {0};

    fprintf(text, "rank %d", mep_job.rank);
    if (endpoint && MEP_LOAD_RELAXED(&thread->team_number))
        fprintf(text, ", thread %d", MEP_LOAD_RELAXED(&thread->team_number));
    if (MEP_LOAD_RELAXED(&thread->tid) != getpid())
        fprintf(text, ", tid %d,", MEP_LOAD_RELAXED(&thread->tid));
    fprintf(text, " waits in %s", mep_call_names[call ? call : MEP_CALL_Recv]);
    if (call && thread->request_count) {
        receive = print_requests(text, thread);
    } else if (call && !thread->peers.sends && !thread->peers.receives) {
        print_collective(text, thread, endpoint, awaited);
    } else if (awaited) {
        fputs(" for ", text);
        receive = print_request(text, awaited);
    } else if (endpoint) {
        receive = print_probe(text, thread, endpoint);
    } else {
        print_peers(text, &thread->peers);
    }
    fputs(endpoint || call == MEP_CALL_Finalize ? "\n" : ", inside the host\n", text);
    if (receive.endpoint)
        mep_unmatched_print(text, receive);
}

size_t mep_stall_describe(char *buffer, size_t room)
{
    FILE *text = fmemopen(memset(buffer, 0, room), room - 1, "w");
    int waiting = 0;

    if (!text)
        return 0;
    for (mep_activity_t *thread = mep_activity_first(); thread; thread = thread->next) {
        unsigned call = MEP_ACQUIRE(&thread->call) % MEP_CALL_SEEN;
        mep_endpoint_t *endpoint = idle_endpoint(thread);

        thread->explained = call || endpoint;
        if (thread->explained && ++waiting <= MOST_THREADS)
            describe_thread(text, thread, call, endpoint);
    }
    if (waiting > MOST_THREADS)
        fprintf(text, "rank %d has %d more threads that wait\n", mep_job.rank,
                waiting - MOST_THREADS);

    mep_net_t *net = mep_job.engine.fabric.net;
    mep_words_t silence = waiting && net ? net->describe_silence(net) : (mep_words_t){""};
    if (*silence.text)
        fprintf(text, "%s\n", silence.text);
    fclose(text);
    return strlen(buffer) + 1;
}

/* Those whose answer has this many bytes. */
static void list_ranks(FILE *text, size_t answer_bytes, const char *what)
{
    int listed = 0;
    size_t bytes;

    for (int rank = 0; rank < mep_job.size; rank++) {
        if (!mep_mailbox_answer_of(rank, &bytes) || bytes != answer_bytes)
            continue;
        if (listed++)
            fprintf(text, ", %d", rank);
        else
            fprintf(text, "multiep:   %s: rank %d", what, rank);
    }
    if (listed)
        fputc('\n', text);
}

static void print_answers(FILE *text)
{
    size_t bytes;

    for (int rank = 0; rank < mep_job.size; rank++) {
        const char *line = mep_mailbox_answer_of(rank, &bytes);

        for (size_t length; bytes && *line; line += length + (line[length] == '\n')) {
            length = strcspn(line, "\n");
            fprintf(text, "multiep:   %.*s\n", (int)length, line);
        }
    }
    list_ranks(text, 1, "outside MPI");
    list_ranks(text, 0, "stopped, gone or not watched");
}

/* In one write, so that the nodes' blocks do not mix. */
void mep_stall_explain(uint64_t still_for)
{
    char host[HOST_NAME_MAX + 1] = "", *block = NULL;
    size_t bytes = 0;
    FILE *text = open_memstream(&block, &bytes);

    if (!text)
        return;
    gethostname(host, sizeof host - 1);
    fprintf(text, "multiep[%d]: warning: stall on %s: a thread has made no progress for %d s\n",
            mep_job.rank, host, (int)(still_for / MEP_SECOND));
    print_answers(text);
    if (!mep_job.settings.of[MEP_SET_STALL_ABORT].number)
        fputs("multiep:   the job goes on; MULTIEP_STALL_ABORT=1 would end it, and MULTIEP_STALL=0 "
              "silences this\n",
              text);
    fclose(text);
    for (ssize_t done = 0, step = 1; step > 0 && (size_t)done < bytes; done += step)
        step = write(STDERR_FILENO, block + done, bytes - (size_t)done);
    free(block);
}
