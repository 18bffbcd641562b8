/* The communication steps of solvers, in plain MPI + OpenMP. Prints microseconds a step.
 *
 *   solvers SHAPE BYTES [SECONDS]        `solvers` alone lists them
 *
 * Ranks form a ring; a lone rank is its own neighbour. Results are checked, and a wrong one aborts.
 * Only the shapes whose threads call MPI ask for MPI_THREAD_MULTIPLE.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
enum { MAX_RANKS = 1024, PARTITIONS = 16 };

static int rank, size, left, right, count; /* count: doubles in BYTES */
static double *out, *in;
static double idle; /* seconds that do not count */

static void expect(int ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "solvers: %s\n", what);
        MPI_Abort(WORLD, 1);
    }
}

static void mark(double *block, long value)
{
    block[0] = block[count - 1] = (double)value;
}

static void check(const double *block, long value)
{
    expect(block[0] == (double)value && block[count - 1] == (double)value, "wrong result");
}

static void iallreduce(long step)
{
    MPI_Request request;

    mark(out, step);
    MPI_Iallreduce(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(in, step * size);
}

/* The rank's core is free for 2 ms, as while a GPU computes. Only the time in MPI counts. */
static void overlap(long step)
{
    MPI_Request request;

    mark(out, step);
    MPI_Iallreduce(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    idle -= MPI_Wtime();
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    idle += MPI_Wtime();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(in, step * size);
}

/* Ranks do not know who will send to them: synchronous sends, probes and a non-blocking barrier. */
static void sparse(long step)
{
    MPI_Request send, barrier = MPI_REQUEST_NULL;
    int tag = (int)(step % 2), received = 0;

    mark(out, step);
    MPI_Issend(out, count, MPI_DOUBLE, right, tag, WORLD, &send);
    for (int done = 0, found, sent; !done;) {
        MPI_Status status;

        MPI_Iprobe(MPI_ANY_SOURCE, tag, WORLD, &found, &status);
        if (found)
            MPI_Recv(in, count, MPI_DOUBLE, status.MPI_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
        received += found;
        if (barrier != MPI_REQUEST_NULL) {
            MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
        } else {
            MPI_Test(&send, &sent, MPI_STATUS_IGNORE);
            if (sent)
                MPI_Ibarrier(WORLD, &barrier);
        }
    }
    expect(received == 1, "wrong number of messages");
    check(in, step);
}

static void neighbours(long step)
{
    static MPI_Comm ring = MPI_COMM_NULL;
    int start = 0, weight = 1;

    if (ring == MPI_COMM_NULL)
        MPI_Dist_graph_create_adjacent(WORLD, 1, &left, &weight, 1, &right, &weight, MPI_INFO_NULL,
                                       0, &ring);
    mark(out, step + rank);
    MPI_Neighbor_alltoallv(out, &count, &start, MPI_DOUBLE, in, &count, &start, MPI_DOUBLE, ring);
    check(in, step + left);
}

static void add(void *from, void *to, int *n, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *n; i++)
        ((double *)to)[i] += ((double *)from)[i];
}

static void user_op(long step)
{
    static MPI_Op op = MPI_OP_NULL;

    if (op == MPI_OP_NULL)
        MPI_Op_create(add, 1, &op);
    mark(out, step);
    MPI_Allreduce(out, in, count, MPI_DOUBLE, op, WORLD);
    check(in, step * size);
}

static void maxloc(long step)
{
    struct {
        double value;
        int rank;
    } mine = {(double)(step + rank), rank}, best;

    MPI_Allreduce(&mine, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
    expect(best.rank == size - 1 && best.value == (double)(step + size - 1), "wrong maximum");
}

/* A parallel FFT's transpose: each rank gets a strip of every row, described by a datatype. */
static void transpose(long step)
{
    static MPI_Datatype strips[MAX_RANKS], blocks[MAX_RANKS];
    static int ones[MAX_RANKS], from[MAX_RANKS], to[MAX_RANKS];
    int width = count < 64 ? count : 64, rows = count / width;

    expect(rows * width == count, "BYTES must be a multiple of 512");
    for (int r = 0; r < size; r++) {
        if (!ones[r]) {
            MPI_Type_vector(rows, width, width * size, MPI_DOUBLE, &strips[r]);
            MPI_Type_contiguous(count, MPI_DOUBLE, &blocks[r]);
            MPI_Type_commit(&strips[r]);
            MPI_Type_commit(&blocks[r]);
            ones[r] = 1, from[r] = r * width * 8, to[r] = r * count * 8;
        }
        out[(size_t)r * width] = out[(rows - 1) * width * size + (r + 1) * width - 1] =
            (double)(step + rank);
    }
    MPI_Alltoallw(out, ones, from, strips, in, ones, to, blocks, WORLD);
    for (int r = 0; r < size; r++)
        check(in + (size_t)r * count, step + r);
}

/* Unlike the yardstick's windows, this writes all that it sends and reads all that it gets. */
static void exchange(long step)
{
    double sum = 0;

    for (int i = 0; i < count; i++)
        out[i] = (double)step;
    MPI_Sendrecv(out, count, MPI_DOUBLE, right, 0, in, count, MPI_DOUBLE, left, 0, WORLD,
                 MPI_STATUS_IGNORE);
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += in[i];
    expect(sum == (double)step * count, "wrong result");
}

#if MPI_VERSION >= 4
/* Threads fill the partitions of one message, and each hands its own over. */
static void partitioned(long step)
{
    static MPI_Request both[2];
    static int made;

    if (!made++) {
        MPI_Precv_init(in, PARTITIONS, count, MPI_DOUBLE, left, 0, WORLD, MPI_INFO_NULL, &both[0]);
        MPI_Psend_init(out, PARTITIONS, count, MPI_DOUBLE, right, 0, WORLD, MPI_INFO_NULL,
                       &both[1]);
    }
    MPI_Startall(2, both);
#pragma omp parallel for
    for (int part = 0; part < PARTITIONS; part++) {
        mark(out + (size_t)part * count, step + part);
        MPI_Pready(part, both[1]);
    }
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    for (int part = 0; part < PARTITIONS; part++)
        check(in + (size_t)part * count, step + part);
}
#endif

/* The sender computes for 2 ms after MPI_Isend. Only the receiver's time in MPI counts. */
static void busy_sender(long step)
{
    MPI_Request request;
    double start = MPI_Wtime();

    if (rank % 2) {
        MPI_Recv(in, count, MPI_DOUBLE, left, 0, WORLD, MPI_STATUS_IGNORE);
        check(in, step);
        start = MPI_Wtime();
    } else {
        mark(out, step);
        MPI_Isend(out, count, MPI_DOUBLE, right, 0, WORLD, &request);
        while (MPI_Wtime() - start < 2e-3)
            continue;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    idle += MPI_Wtime() - start;
}

static const struct {
    const char *name;
    void (*step)(long);
    bool forks;
} shapes[] = {
    {"iallreduce", iallreduce, false},   {"overlap", overlap, false},
    {"sparse", sparse, false},           {"neighbours", neighbours, false},
    {"user_op", user_op, false},         {"maxloc", maxloc, false},
    {"transpose", transpose, false},     {"exchange", exchange, false},
    {"busy_sender", busy_sender, false},
#if MPI_VERSION >= 4
    {"partitioned", partitioned, true},
#endif
};
enum { SHAPES = sizeof shapes / sizeof *shapes };

/* Seconds that the slowest rank takes, in all and less its idle time. */
static void timed(int shape, long steps, double took[2])
{
    idle = 0;
    MPI_Barrier(WORLD);
    took[0] = -MPI_Wtime();
    for (long step = 0; step < steps; step++)
        shapes[shape].step(step);
    took[0] += MPI_Wtime();
    took[1] = took[0] - idle;
    MPI_Allreduce(MPI_IN_PLACE, took, 2, MPI_DOUBLE, MPI_MAX, WORLD);
}

static double *doubles(size_t n)
{
    size_t bytes = (n * sizeof(double) + 4095) / 4096 * 4096;

    return memset(aligned_alloc(4096, bytes), 0, bytes);
}

int main(int argc, char **argv)
{
    int shape = 0, bytes = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0, provided;

    while (argc >= 3 && shape < SHAPES && strcmp(shapes[shape].name, argv[1]) != 0)
        shape++;
    if (argc < 3 || shape == SHAPES || bytes < 8) {
        fputs("usage: solvers SHAPE BYTES [SECONDS], with at least 8 bytes and one of:\n", stderr);
        for (shape = 0; shape < SHAPES; shape++)
            puts(shapes[shape].name);
        return 2;
    }

    int level = shapes[shape].forks ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
    MPI_Init_thread(&argc, &argv, level, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    expect(provided >= level && size <= MAX_RANKS, "too low a thread level, or too many ranks");
    left = (rank + size - 1) % size, right = (rank + 1) % size, count = bytes / 8;

    size_t room = (size_t)count * (size + PARTITIONS);
    out = doubles(room), in = doubles(room);

    long steps = 2;
    double took[2], seconds = argc > 3 ? strtod(argv[3], NULL) : 0.3;
    timed(shape, steps, took);
    do
        timed(shape, steps *= 2, took);
    while (took[0] < seconds / 2);
    if (rank == 0)
        printf("%.3f\n", took[1] / (double)steps * 1e6);
    return MPI_Finalize();
}
