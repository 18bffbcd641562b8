/* Non-blocking and persistent collectives that are under way together, and beside all else. */
#include <fenv.h>
#include <pthread.h>

#include "tests/mpi/check.h"

enum { AT_ONCE = 2000, COUNT = MIB / sizeof(int) + 3 };

static int *operands(int count, int seed)
{
    int *values = allocate((size_t)count * sizeof *values);

    for (int i = 0; i < count; i++)
        values[i] = i + seed + rank;
    return values;
}

static void check_sums(const int *values, int count, int seed)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(values[i], ranks * (i + seed) + ranks * (ranks - 1) / 2);
}

static int count_for(int call)
{
    return call % 200 == 7 ? COUNT : call % 10 == 3 ? 1000 : 1;
}

static void *complete_backwards(void *requests)
{
    for (int i = AT_ONCE - 1; i >= 0; i--)
        MPI_Wait((MPI_Request *)requests + i, MPI_STATUS_IGNORE);
    return NULL;
}

static void thousands_in_any_order_and_thread(void)
{
    static MPI_Request requests[AT_ONCE];
    static int *values[AT_ONCE];
    pthread_t thread;

    for (int i = 0; i < AT_ONCE; i++) {
        values[i] = operands(count_for(i), i);
        if (i % 100 == 50)
            MPI_Allreduce(MPI_IN_PLACE, values[i], count_for(i), MPI_INT, MPI_SUM, WORLD);
        requests[i] = MPI_REQUEST_NULL;
        if (i % 100 != 50)
            MPI_Iallreduce(MPI_IN_PLACE, values[i], count_for(i), MPI_INT, MPI_SUM, WORLD,
                           &requests[i]);
    }
    if (leads) {
        CHECK_EQ(pthread_create(&thread, NULL, complete_backwards, requests), 0);
        pthread_join(thread, NULL);
    }
    MPI_Waitall(AT_ONCE, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < AT_ONCE; i++) {
        check_sums(values[i], count_for(i), i);
        free(values[i]);
    }
}

/* New objects take the places of the freed ones before the latecomer lets anything move. */
static void types_and_communicator_are_freed(void)
{
    enum { BLOCK = 20000 };
    int *out = operands(2 * BLOCK * ranks, 0), *in = operands(BLOCK * ranks, 0);
    int *shared = operands(2 * BLOCK, 0), ones[64], from[64], to[64];
    MPI_Datatype even, plain, evens[64], plains[64];
    MPI_Request requests[2];
    MPI_Comm comm;

    MPI_Comm_split(WORLD, 0, rank, &comm);
    MPI_Type_vector(BLOCK, 1, 2, MPI_INT, &even);
    MPI_Type_contiguous(BLOCK, MPI_INT, &plain);
    MPI_Type_commit(&even);
    MPI_Type_commit(&plain);
    for (int i = 0; i < ranks; i++) {
        ones[i] = 1, evens[i] = even, plains[i] = plain;
        to[i] = i * BLOCK * (int)sizeof(int), from[i] = 2 * to[i];
    }
    sleep_ms(rank == 1 ? 30 : 0);
    MPI_Ialltoallw(out, ones, from, evens, in, ones, to, plains, comm, &requests[0]);
    MPI_Ibcast(shared, 1, even, 0, comm, &requests[1]);
    MPI_Type_free(&even);
    MPI_Type_free(&plain);
    MPI_Comm_free(&comm);
    MPI_Type_vector(BLOCK, 1, 3, MPI_INT, &even);
    MPI_Type_commit(&even);
    MPI_Sendrecv(out, 1, even, MPI_PROC_NULL, 0, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < BLOCK * ranks; i++)
        CHECK_EQ(in[i], 2 * (rank * BLOCK + i % BLOCK) + i / BLOCK);
    for (int i = 0; i < 2 * BLOCK; i++)
        CHECK_EQ(shared[i], i + (i % 2 ? rank : 0));
    MPI_Type_free(&even);
    free(shared);
    free(in);
    free(out);
}

/* The leaders go on only when their peers have the result, so they must do their part meanwhile. */
static void while_leaders_are_in(void (*block)(MPI_Comm comm), MPI_Comm comm)
{
    for (int count = 1; count <= COUNT; count += COUNT - 1) {
        int *values = operands(count, 0);
        MPI_Request request;

        sleep_ms(leads ? 0 : 20);
        MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, WORLD, &request);
        if (leads)
            block(comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (!leads)
            block(comm);
        check_sums(values, count, 0);
        free(values);
    }
}

static void hear_from_peer(MPI_Comm comm)
{
    int inter;

    MPI_Comm_test_inter(comm, &inter);
    if (leads)
        CHECK_EQ(receive_int(inter ? pair_number() : peer, 0, comm), 7);
    else
        send_int(7, inter ? pair_number() : peer, 0, comm);
}

static void while_blocked_elsewhere(void)
{
    MPI_Comm others[2] = {between_halves()};

    MPI_Comm_dup(WORLD, &others[1]);
    for (int i = 0; i < LENGTH(others); i++) {
        while_leaders_are_in(hear_from_peer, others[i]);
        MPI_Comm_free(&others[i]);
    }
}

static void watch_for_a_file(MPI_Comm unused)
{
    char name[32];

    (void)unused;
    snprintf(name, sizeof name, "left.%d", pair_number());
    if (!leads)
        CHECK_EQ(fclose(fopen(name, "w")), 0);
    while (leads && unlink(name) != 0)
        sleep_ms(1);
}

static void while_computing(void)
{
    while_leaders_are_in(watch_for_a_file, WORLD);
}

/* The leaders' background threads do their sums, and by then the leaders round another way. */
static void in_the_callers_rounding(void)
{
    enum { SUMS = 100000 };
    static double terms[SUMS], blocking[SUMS], sums[SUMS], nearest[SUMS];
    MPI_Request request;

    for (int i = 0; i < SUMS; i++)
        terms[i] = 1.0 / (i + 3 + 7 * rank);
    MPI_Allreduce(terms, nearest, SUMS, MPI_DOUBLE, MPI_SUM, WORLD);
    fesetround(FE_UPWARD);
    MPI_Allreduce(terms, blocking, SUMS, MPI_DOUBLE, MPI_SUM, WORLD);
    sleep_ms(leads ? 0 : 20);
    MPI_Iallreduce(terms, sums, SUMS, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    fesetround(FE_DOWNWARD);
    if (leads)
        watch_for_a_file(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (!leads)
        watch_for_a_file(WORLD);
    CHECK_EQ(fegetround(), FE_DOWNWARD);
    fesetround(FE_TONEAREST);

    int rounded_up = 0;
    for (int i = 0; i < SUMS; i++) {
        CHECK(sums[i] == blocking[i]);
        rounded_up += sums[i] > nearest[i];
    }
    CHECK(rounded_up > 0);
}

static void persistent_ones_start_in_any_order(void)
{
#if MPI_VERSION >= 4
    const int counts[] = {1, COUNT, 1, 1000, COUNT};
    int *in[LENGTH(counts)], *out[LENGTH(counts)];
    MPI_Request requests[LENGTH(counts)];

    for (int i = 0; i < LENGTH(counts); i++) {
        in[i] = operands(counts[i], i);
        out[i] = operands(counts[i], i);
        MPI_Allreduce_init(in[i], out[i], counts[i], MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           &requests[i]);
    }
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i < LENGTH(counts); i++)
            MPI_Start(&requests[(i + rank * round) % LENGTH(counts)]);
        MPI_Waitall(LENGTH(counts), requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < LENGTH(counts); i++) {
            check_sums(out[i], counts[i], i + round);
            for (int k = 0; k < counts[i]; k++)
                in[i][k]++;
        }
    }
    for (int i = 0; i < LENGTH(counts); i++) {
        MPI_Request_free(&requests[i]);
        free(out[i]);
        free(in[i]);
    }
#endif
}

/* Each rank lists its one neighbour's edges in order, and they are too long to go eagerly. */
static void a_neighbour_hundreds_of_times(void)
{
    enum { EDGES = 200, BYTES = 70 * KIB };
    char *out = allocate_filled((size_t)EDGES * BYTES, rank), *in = allocate((size_t)EDGES * BYTES);
    int peers[EDGES], weights[EDGES];
    MPI_Comm pair;

    for (int i = 0; i < EDGES; i++)
        peers[i] = peer, weights[i] = 1;
    MPI_Dist_graph_create_adjacent(WORLD, EDGES, peers, weights, EDGES, peers, weights,
                                   MPI_INFO_NULL, false, &pair);
    MPI_Neighbor_alltoall(out, BYTES, MPI_BYTE, in, BYTES, MPI_BYTE, pair);
    CHECK_FILLED(in, EDGES * BYTES, peer);
    MPI_Comm_free(&pair);
    free(in);
    free(out);
}

static void stuck(void)
{
    MPI_Request request;

    if (rank == 0) {
        MPI_Iallreduce(MPI_IN_PLACE, &peer, 1, MPI_INT, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(thousands_in_any_order_and_thread),
           NAMED(types_and_communicator_are_freed), NAMED(while_blocked_elsewhere),
           NAMED(persistent_ones_start_in_any_order), NAMED(a_neighbour_hundreds_of_times),
           ONLY_BY_NAME(while_computing), ONLY_BY_NAME(in_the_callers_rounding),
           ONLY_BY_NAME(stuck))
