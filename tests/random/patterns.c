/* Steps with a fixed shape, for what an exchange cannot do. */
#include "tests/random/programs.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void record(const scope_t *scope, const buffer_t *buffer, const MPI_Status *status)
{
    scope->lane->digest = digest_received(scope->lane->digest, buffer, status);
}

static int neighbour(const scope_t *scope, int distance, bool wraps)
{
    int rank = scope->rank + distance;

    if (!wraps && (rank < 0 || rank >= scope->size))
        return MPI_PROC_NULL;
    return (rank + scope->size) % scope->size;
}

/* MPI_Sendrecv along a ring, or along a line with MPI_PROC_NULL at its ends. */
void step_shift(scope_t *scope, dice_t *dice)
{
    signature_t signature = random_signature(dice, random_size(dice));
    int distance = dice_below(dice, scope->size), tag = scope->first_tag;
    bool wraps = !dice_one_in(dice, 3);
    int target = neighbour(scope, distance, wraps), source = neighbour(scope, -distance, wraps);
    buffer_t out = buffer_to_send(&signature), in = buffer_to_receive(&signature);
    MPI_Status status;

    buffer_fill(&out, dice_next(dice) + (uint64_t)scope->rank);
    if (dice_one_in(dice, 2)) {
        MPI_Sendrecv(out.address, out.count, out.type, target, tag, in.address, in.count, in.type,
                     source, tag, scope->comm, &status);
        record(scope, &in, &status);
    } else {
        MPI_Sendrecv_replace(out.address, out.count, out.type, target, tag, source, tag,
                             scope->comm, &status);
        record(scope, &out, &status);
    }
    buffer_free(&in);
    buffer_free(&out);
}

/* A chain of blocking sends to blocking receives, on which ranks wait for each other. */
void step_relay(scope_t *scope, dice_t *dice)
{
    int holder = dice_below(dice, scope->size);

    for (int hops = scope->size > 1 ? dice_between(dice, 1, 6) : 0; hops > 0; hops--) {
        int next = (holder + dice_between(dice, 1, scope->size - 1)) % scope->size;
        signature_t signature = random_signature(dice, random_size(dice));
        bool synchronous = dice_one_in(dice, 3);
        buffer_t buffer = {0};
        MPI_Status status;

        if (scope->rank == holder) {
            buffer = buffer_to_send(&signature);
            (synchronous ? MPI_Ssend : MPI_Send)(buffer.address, buffer.count, buffer.type, next,
                                                 scope->first_tag, scope->comm);
        } else if (scope->rank == next) {
            buffer = buffer_to_receive(&signature);
            MPI_Recv(buffer.address, buffer.count, buffer.type, holder, scope->first_tag,
                     scope->comm, &status);
            record(scope, &buffer, &status);
        }
        buffer_free(&buffer);
        holder = next;
    }
}

static void drain_funnel(const scope_t *scope, dice_t *dice, const signature_t *signature,
                         int count)
{
    buffer_t *buffers = allocate((size_t)count, sizeof(buffer_t));
    MPI_Request *requests = allocate((size_t)count, sizeof(MPI_Request));
    MPI_Status *statuses = allocate((size_t)count, sizeof(MPI_Status));
    uint64_t by_source[MAX_RANKS] = {0};

    for (int i = 0; i < count; i++) {
        buffers[i] = buffer_to_receive(signature);
        MPI_Irecv(buffers[i].address, buffers[i].count, buffers[i].type, MPI_ANY_SOURCE,
                  scope->first_tag, scope->comm, &requests[i]);
    }
    complete_all(dice, count, requests, statuses);
    for (int i = 0; i < count; i++) {
        int source = statuses[i].MPI_SOURCE;

        if (source < 0 || source >= scope->size)
            lane_fail(scope->lane, "a status names no rank");
        by_source[source] = digest_received(by_source[source], &buffers[i], &statuses[i]);
        buffer_free(&buffers[i]);
    }
    scope->lane->digest = digest_bytes(scope->lane->digest, by_source, sizeof by_source);
    free(statuses);
    free(requests);
    free(buffers);
}

/* All race to one rank's MPI_ANY_SOURCE. Only the order within each source is promised. */
void step_funnel(scope_t *scope, dice_t *dice)
{
    signature_t signature = random_signature(dice, random_size(dice));
    int root = dice_below(dice, scope->size), each = dice_between(dice, 1, 4);

    if (scope->rank == root) {
        drain_funnel(scope, dice, &signature, each * (scope->size - 1));
        return;
    }
    buffer_t buffer = buffer_to_send(&signature);
    for (int i = 0; i < each; i++) {
        buffer_fill(&buffer, dice_next(dice) + (uint64_t)scope->rank);
        MPI_Send(buffer.address, buffer.count, buffer.type, root, scope->first_tag, scope->comm);
    }
    buffer_free(&buffer);
}

/* Cancels some receives of a row, so the messages that follow must go to the others. */
void step_cancel(scope_t *scope, dice_t *dice)
{
    enum { ROW = 5 };
    int source = neighbour(scope, -1, true), values[ROW] = {0}, kept = 0;
    MPI_Request requests[ROW];
    MPI_Status statuses[ROW];

    for (int i = 0; i < ROW; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, dice_one_in(dice, 3) ? MPI_ANY_SOURCE : source,
                  scope->first_tag, scope->comm, &requests[i]);
    for (int i = 0; i < ROW; i++) {
        int cancelled;

        if (dice_one_in(dice, 2)) {
            kept++;
            continue;
        }
        MPI_Cancel(&requests[i]);
        complete_all(dice, 1, &requests[i], &statuses[i]);
        MPI_Test_cancelled(&statuses[i], &cancelled);
        if (!cancelled)
            lane_fail(scope->lane, "a receive that nothing matches was not cancelled");
    }
    MPI_Barrier(scope->own);
    for (int i = 1; i <= kept; i++)
        MPI_Send(&i, 1, MPI_INT, neighbour(scope, 1, true), scope->first_tag, scope->comm);
    complete_all(dice, ROW, requests, statuses);
    scope->lane->digest = digest_bytes(scope->lane->digest, values, sizeof values);
}

typedef struct {
    MPI_Request request;
    unsigned delay_us;
} cancellation_t;

static void *cancel_later(void *argument)
{
    cancellation_t *cancellation = argument;

    usleep(cancellation->delay_us);
    MPI_Cancel(&cancellation->request);
    return NULL;
}

/* A listener waits until another thread cancels its receive, frees that, and listens again. */
void step_cancel_from_afar(scope_t *scope, dice_t *dice)
{
    bool persistent = dice_one_in(dice, 2);
    int value = -1, level, cancelled;
    MPI_Request request;
    MPI_Status status;
    pthread_t canceller;

    MPI_Query_thread(&level);
    (persistent ? MPI_Recv_init : MPI_Irecv)(&value, 1, MPI_INT, scope->rank, scope->first_tag,
                                             scope->comm, &request);
    if (persistent)
        MPI_Start(&request);

    cancellation_t cancellation = {request, (unsigned)dice_below(dice, 1500)};
    if (level != MPI_THREAD_MULTIPLE)
        MPI_Cancel(&request);
    else if (pthread_create(&canceller, NULL, cancel_later, &cancellation) != 0)
        abort();
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    if (persistent)
        MPI_Request_free(&request);

    MPI_Irecv(&value, 1, MPI_INT, scope->rank, scope->first_tag, scope->comm, &request);
    if (level == MPI_THREAD_MULTIPLE)
        pthread_join(canceller, NULL);
    MPI_Send(&cancelled, 1, MPI_INT, scope->rank, scope->first_tag, scope->comm);
    complete_all(dice, 1, &request, &status);
    if (value != 1)
        lane_fail(scope->lane, "a cancel from another thread missed, or hit the next receive");
}

static int tag_of(int message, int count)
{
    return message == count ? 2 : message % 2;
}

static void produce(const scope_t *scope, dice_t *dice, const buffer_t *buffer, int count, int to,
                    bool blocking)
{
    MPI_Request *requests = allocate((size_t)count + 1, sizeof(MPI_Request));
    MPI_Status *statuses = allocate((size_t)count + 1, sizeof(MPI_Status));

    for (int i = 0; i <= count; i++) {
        int tag = scope->first_tag + tag_of(i, count);

        requests[i] = MPI_REQUEST_NULL;
        if (blocking)
            MPI_Send(buffer->address, buffer->count - i % 3, buffer->type, to, tag, scope->comm);
        else
            MPI_Isend(buffer->address, buffer->count - i % 3, buffer->type, to, tag, scope->comm,
                      &requests[i]);
    }
    complete_all(dice, count + 1, requests, statuses);
    free(statuses);
    free(requests);
}

/* More than a rank keeps unasked. Unless its sends block, the last one is received first. */
void step_slow_consumer(scope_t *scope, dice_t *dice)
{
    int bytes = dice_between(dice, 20 * KIB, 64 * KIB), count = 12 * KIB * KIB / bytes;
    signature_t signature = {dice_split(dice), 0, bytes};
    int producer = dice_below(dice, scope->size), consumer = (producer + 1) % scope->size;
    bool blocking = dice_one_in(dice, 2);
    dice_t own = dice_split(dice);

    if (scope->size == 1 || (scope->rank != producer && scope->rank != consumer))
        return;

    buffer_t buffer = (scope->rank == producer ? buffer_to_send : buffer_to_receive)(&signature);
    if (scope->rank == producer)
        produce(scope, &own, &buffer, count, consumer, blocking);
    for (int i = 0; scope->rank == consumer && i <= count; i++) {
        MPI_Request request;
        MPI_Status status;

        if (i % 64 == 0)
            usleep(i ? 200 : 8000);
        MPI_Irecv(buffer.address, buffer.count, buffer.type, producer,
                  scope->first_tag + tag_of(blocking ? i : (i + count) % (count + 1), count),
                  scope->comm, &request);
        complete_all(&own, 1, &request, &status);
        record(scope, &buffer, &status);
    }
    buffer_free(&buffer);
}
