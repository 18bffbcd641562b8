/* Collectives beside the rest of MPI, and with bad arguments. */
#include <malloc.h>
#include <omp.h>

#include "tests/mpi/check.h"

static void check_sum(MPI_Comm comm, int count)
{
    int *values = allocate((size_t)count * sizeof *values);

    for (int i = 0; i < count; i++)
        values[i] = i + rank;
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm);
    for (int i = 0; i < count; i++)
        CHECK_EQ(values[i], i * ranks + ranks * (ranks - 1) / 2);
    free(values);
}

static void sums(void)
{
    check_sum(WORLD, 1);
    check_sum(WORLD, LARGE);
}

/* Some members give no elements, and the others elements of no size. A message from either kind
 * would spoil the sums. */
static void empty_in_two_ways(void)
{
    MPI_Datatype nothing;
    int in[1] = {7}, out[1] = {8};

    MPI_Type_contiguous(0, MPI_INT, &nothing);
    MPI_Type_commit(&nothing);
    for (int round = 0; round < 2; round++) {
        int count = (rank + round) % 2;
        MPI_Datatype type = count ? nothing : MPI_INT;

        MPI_Bcast(in, count, type, 0, WORLD);
        MPI_Gather(out, count, type, in, count, type, 0, WORLD);
        MPI_Scatter(out, count, type, in, count, type, 0, WORLD);
        MPI_Allgather(out, count, type, in, count, type, WORLD);
        MPI_Alltoall(out, count, type, in, count, type, WORLD);
        MPI_Reduce(out, in, 0, MPI_INT, MPI_SUM, 0, WORLD);
        MPI_Allreduce(out, in, 0, MPI_INT, MPI_SUM, WORLD);
        MPI_Reduce_scatter_block(out, in, 0, MPI_INT, MPI_SUM, WORLD);
        CHECK_EQ(in[0], 7);
        sums();
    }
    MPI_Type_free(&nothing);
}

enum { ALONE = 3 }; /* elements */

typedef enum {
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    COLLECTIVES
} collective_t;

/* Each of these has one member copy `from` to `to`. A broadcast has only the one buffer. */
static int call_alone(collective_t which, int *from, int *to, bool in_place, MPI_Comm comm)
{
    const int counts[] = {ALONE}, places[] = {0};
    const void *source = in_place ? MPI_IN_PLACE : from;
    void *scattered = in_place ? MPI_IN_PLACE : to;

    switch (which) {
    case BCAST:
        return MPI_Bcast(to, ALONE, MPI_INT, 0, comm);
    case GATHER:
        return MPI_Gather(source, ALONE, MPI_INT, to, ALONE, MPI_INT, 0, comm);
    case GATHERV:
        return MPI_Gatherv(source, ALONE, MPI_INT, to, counts, places, MPI_INT, 0, comm);
    case SCATTER:
        return MPI_Scatter(from, ALONE, MPI_INT, scattered, ALONE, MPI_INT, 0, comm);
    case SCATTERV:
        return MPI_Scatterv(from, counts, places, MPI_INT, scattered, ALONE, MPI_INT, 0, comm);
    case ALLGATHER:
        return MPI_Allgather(source, ALONE, MPI_INT, to, ALONE, MPI_INT, comm);
    case ALLGATHERV:
        return MPI_Allgatherv(source, ALONE, MPI_INT, to, counts, places, MPI_INT, comm);
    case ALLTOALL:
        return MPI_Alltoall(source, ALONE, MPI_INT, to, ALONE, MPI_INT, comm);
    case ALLTOALLV:
        return MPI_Alltoallv(source, counts, places, MPI_INT, to, counts, places, MPI_INT, comm);
    case REDUCE:
        return MPI_Reduce(source, to, ALONE, MPI_INT, MPI_SUM, 0, comm);
    case ALLREDUCE:
        return MPI_Allreduce(source, to, ALONE, MPI_INT, MPI_SUM, comm);
    case REDUCE_SCATTER:
        return MPI_Reduce_scatter(source, to, counts, MPI_INT, MPI_SUM, comm);
    default:
        return MPI_Reduce_scatter_block(source, to, ALONE, MPI_INT, MPI_SUM, comm);
    }
}

/* A communicator's first collective takes the general way, and later ones may be cut short. */
static void check_alone_twice(collective_t which, bool in_place)
{
    bool copies = !in_place && which != BCAST;
    MPI_Comm comm;

    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    for (int round = 0; round < 2; round++) {
        int from[ALONE + 1] = {1, 2, 3, 4}, to[ALONE + 1] = {-1, -2, -3, -4};

        CHECK_EQ(call_alone(which, from, to, in_place, comm), MPI_SUCCESS);
        for (int i = 0; i <= ALONE; i++) {
            CHECK_EQ(from[i], i + 1);
            CHECK_EQ(to[i], copies && i < ALONE ? from[i] : -from[i]);
        }
    }
    CHECK_EQ(MPI_Barrier(comm), MPI_SUCCESS);
    MPI_Comm_free(&comm);
}

static void one_member(void)
{
    for (collective_t which = 0; which < COLLECTIVES; which++) {
        check_alone_twice(which, false);
        check_alone_twice(which, true);
    }
}

/* Uses the communicator's own endpoint, and then 5 and 6. */
static void rebinding(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    check_sum(comm, LARGE);
    hint(comm, "thread_id", "5");
    check_sum(comm, LARGE);
    hint(comm, "thread_id", "6");
    check_ring(comm, 1);
    check_sum(comm, LARGE);
    MPI_Comm_free(&comm);
}

static void check_bcast(MPI_Comm comm, int bytes, int seed)
{
    void *data = allocate_filled((size_t)bytes, rank == 0 ? seed : -1);

    MPI_Bcast(data, bytes, MPI_BYTE, 0, comm);
    CHECK_FILLED(data, bytes, seed);
    free(data);
}

/* The root's threads broadcast on one endpoint, and the others receive in the opposite order. The
 * first broadcast may fit the stage and return, or hold it and wait. */
static void crossed_on_one_endpoint(void)
{
    MPI_Comm comms[2];

    for (int i = 0; i < 2; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        hint(comms[i], "thread_id", "1");
    }
    for (int bytes = 100 * KIB; bytes < 2 * MIB; bytes *= 4) {
        if (rank != 0) {
            check_bcast(comms[1], MIB, 1);
            check_bcast(comms[0], bytes, 0);
            continue;
        }
#pragma omp parallel num_threads(2)
        {
            int i = omp_get_thread_num();

            sleep_ms(20L * i);
            check_bcast(comms[i], i ? MIB : bytes, i);
        }
    }
    for (int i = 0; i < 2; i++)
        MPI_Comm_free(&comms[i]);
}

static void root_runs_ahead(void)
{
    if (rank != 0)
        sleep_ms(50);
    for (int i = 0; i < 300; i++)
        check_bcast(WORLD, 1 + i * i, i);
}

/* Each leader enters the barrier only once its peer, who is in there, has received. */
static void check_receive_advances(MPI_Comm comm, int other)
{
    void *data = allocate_filled(LARGE, leads);
    MPI_Request request = MPI_REQUEST_NULL;

    if (leads) {
        sleep_ms(30);
        MPI_Ssend(data, LARGE, MPI_BYTE, other, 0, comm);
    } else {
        MPI_Irecv(data, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    }
    MPI_Barrier(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_FILLED(data, LARGE, 1);
    free(data);
}

static void other_traffic_advances(void)
{
    MPI_Comm inter = between_halves();

    check_receive_advances(WORLD, peer);
    check_receive_advances(inter, pair_number());
    MPI_Comm_free(&inter);
}

static void barrier_waits_for_the_last(void)
{
    for (int late = 0; late < ranks; late++) {
        int done = 0;
        MPI_Request request = MPI_REQUEST_NULL;

        /* A message that was sent after the barrier cannot arrive before this rank enters it. */
        if (rank == late) {
            sleep_ms(10);
            MPI_Iprobe(MPI_ANY_SOURCE, late, WORLD, &done, MPI_STATUS_IGNORE);
            CHECK(!done);
        }
        MPI_Barrier(WORLD);
        MPI_Isend(&rank, 1, MPI_INT, late, late, WORLD, &request);
        for (int other = 0; rank == late && other < ranks; other++)
            CHECK_EQ(receive_int(other, late, WORLD), other);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* With signed zeros and NaNs, even swapping two operands changes the bits. */
static void special_values_agree(void)
{
    enum { COUNT = 12 };
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    uint64_t bits[COUNT], result[COUNT], first[COUNT];

    /* There the last step is the MPI library's, and Intel MPI's ranks do differ. */
    if (getenv("CHECK_MIXED"))
        return;
    for (int i = 0; i < COUNT; i++) {
        bits[i] = (uint64_t)(rank >> i % 2 & 1) << 63;
        if (i % 3 == 0 || (i % 3 == 1 && rank % 2))
            bits[i] |= UINT64_C(0x7ff8) << 48 | (uint64_t)rank;
    }
    for (int i = 0; i < LENGTH(ops); i++) {
        MPI_Allreduce(bits, result, COUNT, MPI_DOUBLE, ops[i], WORLD);
        memcpy(first, result, sizeof first);
        MPI_Bcast(first, COUNT, MPI_UINT64_T, 0, WORLD);
        CHECK(memcmp(first, result, sizeof first) == 0);
    }
}

static void absolute_addresses(void)
{
    int value = rank, *all = allocate((size_t)ranks * sizeof *all);
    MPI_Datatype types[2];
    MPI_Aint addresses[2];

    MPI_Get_address(&value, &addresses[0]);
    MPI_Get_address(all, &addresses[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Type_create_hindexed_block(1, 1, &addresses[i], MPI_INT, &types[i]);
        MPI_Type_commit(&types[i]);
    }
    MPI_Allgather(MPI_BOTTOM, 1, types[0], MPI_BOTTOM, 1, types[1], WORLD);
    for (int other = 0; other < ranks; other++)
        CHECK_EQ(all[other], other);
    for (int i = 0; i < 2; i++)
        MPI_Type_free(&types[i]);
    free(all);
}

static void large_count_forms(void)
{
#if MPI_VERSION >= 4
    enum { MOST = 16 };
    MPI_Count counts[MOST];
    MPI_Aint places[MOST];
    int all[MOST], share = 0;

    CHECK(ranks <= MOST);
    for (int other = 0; other < ranks; other++) {
        counts[other] = 1;
        places[other] = ranks - 1 - other;
    }
    MPI_Allgatherv_c(&rank, 1, MPI_INT, all, counts, places, MPI_INT, WORLD);
    MPI_Reduce_scatter_c(all, &share, counts, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQ(share, ranks * (ranks - 1 - rank));
#endif
}

static void bad_arguments_of_requests(MPI_Comm comm)
{
    int in[2] = {0}, out[2];
    MPI_Request request;

    CHECK_CLASS(MPI_Ibcast(in, 1, MPI_INT, ranks, comm, &request), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Iallreduce(in, out, -1, MPI_INT, MPI_SUM, comm, &request), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Iscan(in, NULL, 1, MPI_INT, MPI_SUM, comm, &request), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Iallreduce(in, out, 1, MPI_INT, MPI_SUM, comm, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_INT, MPI_MAXLOC, comm), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_DATATYPE_NULL, own_sum(), comm), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Ibcast(in, rank == 0 ? 2 : 1, MPI_INT, 0, comm, &request), MPI_SUCCESS);
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
}

static void bad_arguments(void)
{
    int in[64] = {0}, out[64], counts[64] = {-1}, places[64] = {0};
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, ranks, comm), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, -7, comm), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(in, -1, MPI_INT, 0, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allreduce(in, out, -1, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allgatherv(in, 0, MPI_INT, out, counts, places, MPI_INT, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Alltoall(in, 1, MPI_DATATYPE_NULL, out, 1, MPI_INT, comm), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_INT, MPI_OP_NULL, comm), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(in, out, 1, MPI_FLOAT, MPI_BXOR, comm), MPI_ERR_OP);
    CHECK_CLASS(MPI_Allreduce(in, NULL, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Bcast(in, 0, MPI_INT, ranks, comm), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Allreduce(in, out, 0, MPI_INT, MPI_OP_NULL, comm), MPI_ERR_OP);
    for (int bytes = 8; bytes < 2 * MIB; bytes *= 16) {
        char *data = allocate_filled((size_t)bytes, rank);
        int error = MPI_Bcast(data, rank == 0 ? bytes : 4, MPI_BYTE, 0, comm);

        CHECK_CLASS(error, rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
        CHECK_FILLED(data, 4, 0);
        CHECK_FILLED(fill(data, 4, rank), bytes, rank);
        free(data);
    }
    bad_arguments_of_requests(comm);
    check_sum(comm, LARGE);
    MPI_Comm_free(&comm);
}

static void endless_communicators(void)
{
    enum { WARM_UP = 200, ROUNDS = 1500 };
    size_t before = 0;

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm;

        if (round == WARM_UP)
            before = mallinfo2().uordblks;
        MPI_Comm_split(WORLD, 0, -rank, &comm);
        check_sum(comm, 1 + round);
        MPI_Comm_free(&comm);
    }
    CHECK(mallinfo2().uordblks < before + (size_t)(ROUNDS - WARM_UP) * 64);
}

static void past_two_gib(void)
{
    enum { COUNT = 300 * MIB };
    uint64_t *values = allocate(COUNT * sizeof *values);

    for (uint64_t i = 0; rank == 0 && i < COUNT; i++)
        values[i] = i;
    MPI_Bcast(values, COUNT, MPI_UINT64_T, 0, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_UINT64_T, MPI_SUM, WORLD);
    for (uint64_t i = 0; i < COUNT; i++)
        CHECK_EQ(values[i], i * (uint64_t)ranks);
    free(values);
}

/* From 4 MiB on, data is stored past the caches, which takes whole aligned lines. */
static void huge_and_askew(void)
{
    enum { BLOCK = 4 * MIB + 32 * KIB + 13 };
    char *out = allocate((size_t)ranks * BLOCK), *room = allocate((size_t)ranks * BLOCK + 5);
    char *in = room + 5;

    for (int other = 0; other < ranks; other++)
        fill(out + (size_t)other * BLOCK, BLOCK, rank * ranks + other);
    MPI_Alltoall(out, BLOCK, MPI_BYTE, in, BLOCK, MPI_BYTE, WORLD);
    for (int other = 0; other < ranks; other++)
        CHECK_FILLED(in + (size_t)other * BLOCK, BLOCK, other * ranks + rank);
    MPI_Gather(out, BLOCK, MPI_BYTE, in, BLOCK, MPI_BYTE, 1, WORLD);
    for (int other = 0; rank == 1 && other < ranks; other++)
        CHECK_FILLED(in + (size_t)other * BLOCK, BLOCK, other * ranks);
    CHECK(room[4] == 0 && in[(size_t)ranks * BLOCK] == 0);
    check_bcast(WORLD, BLOCK, 3);
    free(room);
    free(out);
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(sums), ONLY_BY_NAME(empty_in_two_ways), NAMED(one_member),
           NAMED(huge_and_askew), NAMED(rebinding), NAMED(crossed_on_one_endpoint),
           NAMED(root_runs_ahead), NAMED(other_traffic_advances), NAMED(barrier_waits_for_the_last),
           NAMED(special_values_agree), NAMED(absolute_addresses), NAMED(large_count_forms),
           ONLY_BY_NAME(bad_arguments), ONLY_BY_NAME(endless_communicators),
           ONLY_BY_NAME(past_two_gib))
