/* Programs for MULTIEP_MAP=thread: all threads on one communicator and one tag at once. */
#include "tests/mpi/check.h"

#include <omp.h>

enum { THREADS = 3, MOST_RANKS = 16 };

/* The ranks' threads start in opposite orders, so any mixing of threads shows. */
static void in_team(void (*body)(MPI_Comm comm, int thread), MPI_Comm comm)
{
#pragma omp parallel num_threads(THREADS)
    {
        int thread = omp_get_thread_num();

        CHECK_EQ(omp_get_num_threads(), THREADS);
        sleep_ms(3L * (leads ? thread : THREADS - thread));
        body(comm, thread);
    }
}

static void exchange(MPI_Comm comm, int thread)
{
    for (int bytes = 4; bytes < MIB; bytes *= 16) {
        void *out = allocate_filled((size_t)bytes, thread);
        void *in = allocate((size_t)bytes);
        MPI_Request requests[2];
        MPI_Message message;
        MPI_Status status;

        MPI_Send_init(out, bytes, MPI_BYTE, peer, 0, comm, &requests[0]);
        MPI_Start(&requests[0]);
        MPI_Issend(out, bytes, MPI_BYTE, peer, 0, comm, &requests[1]);
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
        CHECK_STATUS(status, peer, 0, MPI_BYTE, bytes);
        MPI_Recv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
        CHECK_FILLED(in, bytes, thread);
        MPI_Mprobe(peer, 0, comm, &message, &status);
        MPI_Mrecv(memset(in, 0, (size_t)bytes), bytes, MPI_BYTE, &message, &status);
        CHECK_FILLED(in, bytes, thread);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Request_free(&requests[0]);
        fill(in, (size_t)bytes, thread * ranks + rank);
        MPI_Sendrecv_replace(in, bytes, MPI_BYTE, peer, 0, peer, 0, comm, &status);
        CHECK_FILLED(in, bytes, thread * ranks + peer);
        free(out);
        free(in);
    }
}

static void point_to_point(void)
{
    in_team(exchange, WORLD);
}

/* Runs a collective in its blocking form, or in its non-blocking one with a wait. */
#define EITHER(blocking, starting, ...)                                                     \
    (memset(in, 0, sizeof in),                                                              \
     start ? (starting(__VA_ARGS__, comm, &request), MPI_Wait(&request, MPI_STATUS_IGNORE)) \
           : blocking(__VA_ARGS__, comm))

static void reductions(MPI_Comm comm, int value, bool start)
{
    int out[MOST_RANKS];
    int ones[MOST_RANKS];
    int in[1];
    MPI_Request request;

    for (int i = 0; i < ranks; i++) {
        out[i] = value;
        ones[i] = 1;
    }
    EITHER(MPI_Allreduce, MPI_Iallreduce, out, in, 1, MPI_INT, MPI_SUM);
    CHECK_EQ(in[0], ranks * value);
    EITHER(MPI_Reduce, MPI_Ireduce, out, in, 1, MPI_INT, MPI_SUM, 1);
    CHECK(rank != 1 || in[0] == ranks * value);
    EITHER(MPI_Scan, MPI_Iscan, out, in, 1, MPI_INT, MPI_SUM);
    CHECK_EQ(in[0], (rank + 1) * value);
    EITHER(MPI_Exscan, MPI_Iexscan, out, in, 1, MPI_INT, MPI_SUM);
    CHECK(rank == 0 || in[0] == rank * value);
    EITHER(MPI_Reduce_scatter, MPI_Ireduce_scatter, out, in, ones, MPI_INT, MPI_SUM);
    CHECK_EQ(in[0], ranks * value);
    EITHER(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, out, in, 1, MPI_INT, MPI_SUM);
    CHECK_EQ(in[0], ranks * value);
}

static void movements(MPI_Comm comm, int value, bool start)
{
    int out[MOST_RANKS];
    int in[MOST_RANKS];
    int ones[MOST_RANKS];
    int at[MOST_RANKS];
    int offsets[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    MPI_Request request;

    for (int i = 0; i < ranks; i++) {
        out[i] = value;
        ones[i] = 1;
        at[i] = i;
        offsets[i] = i * (int)sizeof(int);
        types[i] = MPI_INT;
    }
    EITHER(MPI_Bcast, MPI_Ibcast, rank ? in : out, 1, MPI_INT, 0);
    CHECK(rank == 0 || in[0] == value);
    EITHER(MPI_Gather, MPI_Igather, out, 1, MPI_INT, in, 1, MPI_INT, 0);
    CHECK(rank != 0 || in[peer] == value);
    EITHER(MPI_Gatherv, MPI_Igatherv, out, 1, MPI_INT, in, ones, at, MPI_INT, 0);
    CHECK(rank != 0 || in[peer] == value);
    EITHER(MPI_Scatter, MPI_Iscatter, out, 1, MPI_INT, in, 1, MPI_INT, 0);
    CHECK_EQ(in[0], value);
    EITHER(MPI_Scatterv, MPI_Iscatterv, out, ones, at, MPI_INT, in, 1, MPI_INT, 0);
    CHECK_EQ(in[0], value);
    EITHER(MPI_Allgather, MPI_Iallgather, out, 1, MPI_INT, in, 1, MPI_INT);
    CHECK_EQ(in[peer], value);
    EITHER(MPI_Allgatherv, MPI_Iallgatherv, out, 1, MPI_INT, in, ones, at, MPI_INT);
    CHECK_EQ(in[peer], value);
    EITHER(MPI_Alltoall, MPI_Ialltoall, out, 1, MPI_INT, in, 1, MPI_INT);
    CHECK_EQ(in[peer], value);
    EITHER(MPI_Alltoallv, MPI_Ialltoallv, out, ones, at, MPI_INT, in, ones, at, MPI_INT);
    CHECK_EQ(in[peer], value);
    EITHER(MPI_Alltoallw, MPI_Ialltoallw, out, ones, offsets, types, in, ones, offsets, types);
    CHECK_EQ(in[peer], value);
}

static void every_collective(MPI_Comm comm, int thread)
{
    MPI_Request request;

    CHECK(ranks <= MOST_RANKS);
    for (int start = 0; start < 2; start++) {
        reductions(comm, thread + 1, start);
        movements(comm, thread + 1, start);
    }
    MPI_Barrier(comm);
    MPI_Ibarrier(comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void collectives(void)
{
    in_team(every_collective, WORLD);
}

static void exchange_and_sum(MPI_Comm comm, int thread)
{
    int sum;

    check_ring(comm, 100 * thread);
    MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, ranks * thread);
}

static void derived_communicators(void)
{
    MPI_Comm comms[3];
    MPI_Request request;

    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_split(comms[0], 0, -rank, &comms[1]);
    MPI_Comm_idup(comms[1], &comms[2], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(comms); i++) {
        in_team(exchange_and_sum, comms[i]);
        MPI_Comm_free(&comms[i]);
    }
}

static void greet_neighbours(MPI_Comm comm, int thread)
{
    int in[2] = {-1, -1};

    MPI_Neighbor_allgather(&thread, 1, MPI_INT, in, 1, MPI_INT, comm);
    CHECK(in[0] == thread && in[1] == thread);
}

static void neighbourhood(void)
{
    MPI_Comm ring;

    MPI_Cart_create(WORLD, 1, &ranks, &(int){1}, 0, &ring);
    in_team(greet_neighbours, ring);
    MPI_Comm_free(&ring);
}

/* omp_get_thread_num is 0 for every thread in here. */
static void nest(MPI_Comm comm, int thread)
{
#pragma omp parallel num_threads(1)
    exchange_and_sum(comm, thread);
}

static void nested_regions(void)
{
    in_team(nest, WORLD);
}

static void from_a_different_thread(MPI_Comm comm, int thread)
{
    if (thread == (leads ? 1 : 2))
        exchange_and_sum(comm, 7);
}

static void thread_id_overrides_the_thread(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    hint(comm, "thread_id", "1");
    in_team(from_a_different_thread, comm);
    MPI_Comm_free(&comm);
}

static void make_a_mistake(MPI_Comm comm, int thread)
{
    CHECK_CLASS(MPI_Send(&thread, 1, MPI_INT, ranks, 0, comm), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Bcast(&thread, 1, MPI_INT, ranks, comm), MPI_ERR_ROOT);
}

static void handler_set_later_reaches_every_thread(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    in_team(make_a_mistake, comm);
    MPI_Comm_free(&comm);
}

static void endless_communicators(void)
{
    for (;;) {
        MPI_Comm comm;

        MPI_Comm_dup(MPI_COMM_SELF, &comm);
    }
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(point_to_point), NAMED(collectives),
           NAMED(derived_communicators), NAMED(neighbourhood), NAMED(nested_regions),
           NAMED(thread_id_overrides_the_thread), NAMED(handler_set_later_reaches_every_thread),
           ONLY_BY_NAME(endless_communicators))
