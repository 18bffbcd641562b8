/* Standard sends and receives: sizes, order, wildcards and probes. */
#include "tests/mpi/check.h"

enum { GUARD = 64, GUARD_SEED = 99 };

/* Around each size at which a protocol might change, allowing for a header of up to 64 bytes. */
static void for_each_size(void (*check)(int bytes))
{
    static const int edges[] = {256, KIB, 2 * KIB, 4 * KIB, 8 * KIB, 32 * KIB, 64 * KIB, 128 * KIB};
    static const int offsets[] = {-64, -32, -16, -8, -1, 0, 1};

    for (int bytes = 0; bytes <= 66; bytes++)
        check(bytes);
    for (int edge = 0; edge < LENGTH(edges); edge++)
        for (int offset = 0; offset < LENGTH(offsets); offset++)
            check(edges[edge] + offsets[offset]);
    check(MIB);
    check(5 * MIB + 3);
}

/* Through odd addresses, into a longer buffer whose remainder must stay as it was. */
static void exchange(int other, int bytes, bool posted_first)
{
    size_t skew = (size_t)bytes % 7;
    char *out = allocate((size_t)bytes + skew);
    char *in = allocate((size_t)bytes + 1 + GUARD);
    MPI_Request requests[2];
    MPI_Status statuses[2];

    fill(out + skew, (size_t)bytes, bytes + rank);
    fill(in + 1 + bytes, GUARD, GUARD_SEED);
    if (posted_first)
        MPI_Irecv(in + 1, bytes + GUARD, MPI_BYTE, other, 1, WORLD, &requests[0]);
    else
        MPI_Isend(out + skew, bytes, MPI_BYTE, other, 1, WORLD, &requests[1]);
    MPI_Sendrecv(NULL, 0, MPI_BYTE, other, 2, NULL, 0, MPI_BYTE, other, 2, WORLD, statuses);
    if (posted_first)
        MPI_Isend(out + skew, bytes, MPI_BYTE, other, 1, WORLD, &requests[1]);
    else
        MPI_Irecv(in + 1, bytes + GUARD, MPI_BYTE, other, 1, WORLD, &requests[0]);
    MPI_Waitall(2, requests, statuses);

    CHECK_STATUS(statuses[0], other, 1, MPI_BYTE, bytes);
    CHECK_FILLED(in + 1, bytes, bytes + other);
    CHECK_FILLED(in + 1 + bytes, GUARD, GUARD_SEED);
    CHECK_EQ(in[0], 0);
    free(out);
    free(in);
}

static void exchange_four_ways(int bytes)
{
    exchange(peer, bytes, true);
    exchange(peer, bytes, false);
    exchange(rank, bytes, true);
    exchange(rank, bytes, false);
}

static void sizes(void)
{
    for_each_size(exchange_four_ways);
}

/* The buffer is the sender's again as soon as MPI_Send returns. */
static void send_and_overwrite(int bytes)
{
    char *data = allocate((size_t)bytes);

    if (leads) {
        MPI_Send(fill(data, (size_t)bytes, bytes), bytes, MPI_BYTE, peer, 0, WORLD);
        fill(data, (size_t)bytes, -1);
    } else {
        MPI_Recv(data, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, bytes, bytes);
    }
    free(data);
}

static void blocking_sizes(void)
{
    for_each_size(send_and_overwrite);
}

static int mixed_size(int i)
{
    static const int choices[] = {0, 8, 9, 300, 4, 9 * KIB, 8, 2 * KIB, 40, 24, 1};

    return i % 97 == 50 ? LARGE : i % 41 == 7 ? 64 * KIB : choices[i % LENGTH(choices)];
}

/* Both sides send far more than a ring holds before either receives; small never passes large. */
static void order_through_full_rings(void)
{
    enum { COUNT = 4000 };
    static MPI_Request requests[COUNT];
    static void *buffers[COUNT];
    void *in = allocate(LARGE);
    MPI_Status status;

    for (int i = 0; i < COUNT; i++) {
        buffers[i] = allocate_filled((size_t)mixed_size(i), i);
        MPI_Isend(buffers[i], mixed_size(i), MPI_BYTE, peer, i % 3, WORLD, &requests[i]);
    }
    for (int i = 0; i < COUNT; i++) {
        MPI_Recv(in, LARGE, MPI_BYTE, i % 5 ? peer : MPI_ANY_SOURCE, i % 2 ? MPI_ANY_TAG : i % 3,
                 WORLD, &status);
        CHECK_STATUS(status, peer, i % 3, MPI_BYTE, mixed_size(i));
        CHECK_FILLED(in, mixed_size(i), i);
    }
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COUNT; i++)
        free(buffers[i]);
    free(in);
}

/* More payload than any credit allows, and the receiver starts with the last message. */
static void last_sent_is_received_first(void)
{
    enum { COUNT = 1500, BYTES = 60 * KIB };
    static MPI_Request requests[COUNT];
    char *data = allocate_filled(BYTES, 1);

    for (int i = 0; i < COUNT; i++) {
        if (leads) {
            MPI_Isend(data, BYTES, MPI_BYTE, peer, i, WORLD, &requests[i]);
        } else {
            MPI_Recv(memset(data, 0, BYTES), BYTES, MPI_BYTE, peer, COUNT - 1 - i, WORLD,
                     MPI_STATUS_IGNORE);
            CHECK_FILLED(data, BYTES, 1);
        }
    }
    MPI_Waitall(leads ? COUNT : 0, requests, MPI_STATUSES_IGNORE);
    free(data);
}

/* Whatever its wildcards, the oldest receive that matches gets the message. */
static void oldest_receive_wins(void)
{
    enum { COUNT = 600 };
    MPI_Request requests[COUNT];
    int got[COUNT];

    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(&got[i], 1, MPI_INT, i % 2 ? MPI_ANY_SOURCE : peer, i % 3 ? 5 : MPI_ANY_TAG,
                  WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < COUNT; i++)
        send_int(i, peer, 5, WORLD);
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COUNT; i++)
        CHECK_EQ(got[i], i);
}

static void any_source_keeps_each_order(void)
{
    enum { COUNT = 200 };
    MPI_Request *requests = allocate(sizeof(MPI_Request[COUNT]) * (size_t)ranks);
    int *next = allocate(sizeof(int) * (size_t)ranks);
    int values[COUNT];
    MPI_Status status;

    for (int i = 0; i < COUNT; i++) {
        values[i] = i;
        for (int to = 0; to < ranks; to++)
            MPI_Isend(&values[i], 1, MPI_INT, to, rank, WORLD, &requests[i * ranks + to]);
    }
    for (int i = 0, got; i < COUNT * ranks; i++) {
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        CHECK_EQ(status.MPI_SOURCE, status.MPI_TAG);
        CHECK_EQ(got, next[status.MPI_SOURCE]++);
    }
    MPI_Waitall(COUNT * ranks, requests, MPI_STATUSES_IGNORE);
    free(requests);
    free(next);
}

static void every_tag_bit_counts(void)
{
    MPI_Request requests[33];
    int tags[33] = {0};
    int count = 1;
    int *limit;
    int found;

    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &limit, &found);
    for (long tag = 1; tag < *limit; tag *= 2)
        tags[count++] = (int)tag;
    tags[count++] = *limit;
    for (int i = 0; i < count; i++)
        MPI_Isend(&tags[i], 1, MPI_INT, peer, tags[i], WORLD, &requests[i]);
    for (int i = count - 1; i >= 0; i--)
        CHECK_EQ(receive_int(peer, tags[i], WORLD), tags[i]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void probe_then_receive(int bytes, int source, int tag)
{
    void *out = allocate_filled((size_t)bytes, rank);
    void *in = allocate((size_t)bytes);
    MPI_Request request;
    MPI_Status status;
    int found = 0;

    MPI_Isend(out, bytes, MPI_BYTE, peer, 6, WORLD, &request);
    while (!found && bytes % 2)
        MPI_Iprobe(source, tag, WORLD, &found, MPI_STATUS_IGNORE);
    for (int again = 0; again < 2; again++) {
        MPI_Probe(source, tag, WORLD, &status);
        CHECK_STATUS(status, peer, 6, MPI_BYTE, bytes);
    }
    MPI_Iprobe(source, 7, WORLD, &found, &status);
    CHECK(!found);
    MPI_Recv(in, bytes, MPI_BYTE, peer, 6, WORLD, MPI_STATUS_IGNORE);
    CHECK_FILLED(in, bytes, peer);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(out);
    free(in);
}

static void probes(void)
{
    static const int lengths[] = {0, 1, 8, 9 * KIB + 1, 64 * KIB, LARGE, LARGE + 1};

    for (int i = 0; i < LENGTH(lengths); i++)
        for (int wild = 0; wild < 4; wild++)
            probe_then_receive(lengths[i], wild & 1 ? MPI_ANY_SOURCE : peer,
                               wild & 2 ? MPI_ANY_TAG : 6);
}

static void probe_skips_matched_messages(void)
{
    MPI_Request request;
    MPI_Status status;
    int got;

    MPI_Irecv(&got, 1, MPI_INT, peer, 1, WORLD, &request);
    send_int(10, peer, 1, WORLD);
    send_int(20, peer, 2, WORLD);
    MPI_Probe(peer, MPI_ANY_TAG, WORLD, &status);
    CHECK_EQ(status.MPI_TAG, 2);
    CHECK_EQ(receive_int(peer, 2, WORLD), 20);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(got, 10);
}

/* Collectives that multiep carries must stay out of sight of the program's wildcards. */
static void wildcards_miss_collectives(void)
{
    MPI_Request request;
    int got;
    int sum;
    int done;

    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Bcast(&sum, 1, MPI_INT, 0, WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done && sum == ranks);
    MPI_Barrier(WORLD);
    send_int(4, peer, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(got, 4);
}

static void replace_in_a_ring(int bytes)
{
    void *data = allocate_filled((size_t)bytes, rank);
    int previous = (rank + ranks - 1) % ranks;
    MPI_Status status;

    MPI_Sendrecv_replace(data, bytes, MPI_BYTE, (rank + 1) % ranks, 8, previous, 8, WORLD, &status);
    CHECK_STATUS(status, previous, 8, MPI_BYTE, bytes);
    CHECK_FILLED(data, bytes, previous);
    MPI_Sendrecv_replace(data, bytes, MPI_BYTE, rank, 8, rank, 8, WORLD, &status);
    CHECK_FILLED(data, bytes, previous);
    free(data);
}

static void sendrecv_replace(void)
{
    for_each_size(replace_in_a_ring);
}

static void proc_null(void)
{
    MPI_Request request;
    MPI_Request edge[3];
    MPI_Status status, statuses[3];
    int value = 7;
    int found;

    MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
    MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Test(&request, &found, &status);
    CHECK(found && request == MPI_REQUEST_NULL && count_of(&status, MPI_INT) == 0);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &edge[0]);
    MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &edge[1]);
    MPI_Irecv(&found, 1, MPI_INT, rank, 0, WORLD, &edge[2]);
    send_int(8, rank, 0, WORLD);
    MPI_Waitall(LENGTH(edge), edge, statuses);
    CHECK(count_of(&statuses[0], MPI_INT) == 0 && found == 8);
    MPI_Probe(MPI_PROC_NULL, 0, WORLD, &status);
    CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
    MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &found, &status);
    CHECK(found && value == 7);

    MPI_Sendrecv(&rank, 1, MPI_INT, leads ? peer : MPI_PROC_NULL, 0, &value, 1, MPI_INT,
                 leads ? MPI_PROC_NULL : peer, 0, WORLD, &status);
    CHECK_EQ(value, leads ? 7 : peer);
    CHECK_EQ(status.MPI_SOURCE, leads ? MPI_PROC_NULL : peer);
}

/* No collective, so that a report's counts are known: each rank sends 100 and 10 to itself. */
static void counted(void)
{
    for (int i = 0, got; i < 110; i++) {
        int other = i < 100 ? peer : rank;

        MPI_Sendrecv(&i, 1, MPI_INT, other, 0, &got, 1, MPI_INT, other, 0, WORLD,
                     MPI_STATUS_IGNORE);
        CHECK_EQ(got, i);
    }
}

static void silent(void)
{
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(sizes), NAMED(blocking_sizes), NAMED(order_through_full_rings),
           NAMED(last_sent_is_received_first), NAMED(oldest_receive_wins),
           NAMED(any_source_keeps_each_order), NAMED(every_tag_bit_counts), NAMED(probes),
           NAMED(probe_skips_matched_messages), NAMED(wildcards_miss_collectives),
           NAMED(sendrecv_replace), NAMED(proc_null), ONLY_BY_NAME(counted), ONLY_BY_NAME(silent))
