/* The communication steps of real programs. Their data are doubles, and ranks form a ring. */
#include <stdlib.h>
#include <time.h>

#include "tools/bench/worker/steps.h"

enum { PAUSE_NS = 2000000, STRIP_WIDTH = 64 };

static int count_of(const mep_bench_thread_t *self)
{
    return self->bytes / (int)sizeof(double);
}

static int left_of(const mep_bench_thread_t *self)
{
    return (self->rank + self->size - 1) % self->size;
}

static int right_of(const mep_bench_thread_t *self)
{
    return (self->rank + 1) % self->size;
}

static double *block_at(const mep_bench_thread_t *self, void *buffer, int index)
{
    return (double *)buffer + (size_t)index * (size_t)count_of(self);
}

/* A whole number, so that sums are exact, which differs with the step and the thread. */
static double value_of(const mep_bench_thread_t *self, int offset)
{
    return (double)(self->step % 65536) + self->thread + offset;
}

static int stride_of(const mep_bench_thread_t *self)
{
    return self->full_payload || count_of(self) < 2 ? 1 : count_of(self) - 1;
}

static void mark(const mep_bench_thread_t *self, void *block, double value)
{
    for (int i = 0, stride = stride_of(self); i < count_of(self); i += stride)
        ((double *)block)[i] = value;
}

static void check(const mep_bench_thread_t *self, const void *block, double value)
{
    for (int i = 0, stride = stride_of(self); i < count_of(self); i += stride)
        if (((const double *)block)[i] != value)
            mep_worker_fail_on_payload(self);
}

static void *keep(mep_bench_thread_t *self, size_t count, size_t bytes)
{
    if (!(self->objects = calloc(count, bytes)))
        mep_worker_fail("out of memory");
    return self->objects;
}

static void sum_and_pause(mep_bench_thread_t *self, long nanoseconds)
{
    MPI_Request request;

    mark(self, self->out, value_of(self, 0));
    self->mpi.Iallreduce(self->out, self->in, count_of(self), MPI_DOUBLE, MPI_SUM, self->comm,
                         &request);
    if (nanoseconds) {
        self->idle -= MPI_Wtime();
        nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
        self->idle += MPI_Wtime();
    }
    self->mpi.Wait(&request, MPI_STATUS_IGNORE);
    check(self, self->in, value_of(self, 0) * self->size);
}

static void iallreduce(mep_bench_thread_t *self)
{
    sum_and_pause(self, 0);
}

/* The core is free meanwhile, as while a GPU computes. */
static void overlap(mep_bench_thread_t *self)
{
    sum_and_pause(self, PAUSE_NS);
}

/* Ranks do not know who will send to them: synchronous sends, probes and a non-blocking barrier. */
static void sparse(mep_bench_thread_t *self)
{
    MPI_Request send, barrier;
    int tag = (int)(self->step % 2), sent = 0, received = 0;

    mark(self, self->out, value_of(self, 0));
    self->mpi.Issend(self->out, count_of(self), MPI_DOUBLE, right_of(self), tag, self->comm, &send);
    for (int done = 0, found; !done; received += found) {
        MPI_Status status;

        self->mpi.Iprobe(MPI_ANY_SOURCE, tag, self->comm, &found, &status);
        if (found)
            self->mpi.Recv(self->in, count_of(self), MPI_DOUBLE, status.MPI_SOURCE, tag, self->comm,
                           MPI_STATUS_IGNORE);
        if (sent) {
            self->mpi.Test(&barrier, &done, MPI_STATUS_IGNORE);
        } else {
            self->mpi.Test(&send, &sent, MPI_STATUS_IGNORE);
            if (sent)
                self->mpi.Ibarrier(self->comm, &barrier);
        }
    }
    if (received != 1)
        mep_worker_fail_on_payload(self);
    check(self, self->in, value_of(self, 0));
}

static void open_ring(mep_bench_thread_t *self)
{
    int left = left_of(self), right = right_of(self), weight = 1;

    self->mpi.Dist_graph_create_adjacent(self->comm, 1, &left, &weight, 1, &right, &weight,
                                         MPI_INFO_NULL, 0, keep(self, 1, sizeof(MPI_Comm)));
}

static void neighbours(mep_bench_thread_t *self)
{
    int count = count_of(self), start = 0;

    mark(self, self->out, value_of(self, self->rank));
    self->mpi.Neighbor_alltoallv(self->out, &count, &start, MPI_DOUBLE, self->in, &count, &start,
                                 MPI_DOUBLE, *(MPI_Comm *)self->objects);
    check(self, self->in, value_of(self, left_of(self)));
}

static void close_ring(mep_bench_thread_t *self)
{
    self->mpi.Comm_free(self->objects);
}

static void add(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((double *)to)[i] += ((double *)from)[i];
}

static void open_op(mep_bench_thread_t *self)
{
    MPI_Op_create(add, 1, keep(self, 1, sizeof(MPI_Op)));
}

static void user_op(mep_bench_thread_t *self)
{
    mark(self, self->out, value_of(self, 0));
    self->mpi.Allreduce(self->out, self->in, count_of(self), MPI_DOUBLE, *(MPI_Op *)self->objects,
                        self->comm);
    check(self, self->in, value_of(self, 0) * self->size);
}

static void close_op(mep_bench_thread_t *self)
{
    MPI_Op_free(self->objects);
}

static void maxloc(mep_bench_thread_t *self)
{
    struct pair {
        double value;
        int rank;
    } *mine = (void *)self->out, *best = (void *)self->in;
    int count = self->bytes / (int)sizeof *mine, last = self->size - 1;

    for (int i = 0; i < count; i++)
        mine[i] = (struct pair){value_of(self, self->rank), self->rank};
    self->mpi.Allreduce(mine, best, count, MPI_DOUBLE_INT, MPI_MAXLOC, self->comm);
    for (int i = 0; i < count; i++)
        if (best[i].rank != last || best[i].value != value_of(self, last))
            mep_worker_fail_on_payload(self);
}

/* The arguments of MPI_Alltoallw. Each array has an entry for each rank. */
typedef struct {
    MPI_Datatype *strips, *blocks;
    int *ones, *from, *to;
} transpose_t;

static transpose_t transpose_of(const mep_bench_thread_t *self)
{
    MPI_Datatype *types = self->objects;
    size_t ranks = (size_t)self->size;
    int *numbers = (int *)(void *)(types + 2 * ranks);

    return (transpose_t){types, types + ranks, numbers, numbers + ranks, numbers + 2 * ranks};
}

static void open_transpose(mep_bench_thread_t *self)
{
    MPI_Datatype strip, block;

    MPI_Type_vector(count_of(self) / STRIP_WIDTH, STRIP_WIDTH, STRIP_WIDTH * self->size, MPI_DOUBLE,
                    &strip);
    MPI_Type_contiguous(count_of(self), MPI_DOUBLE, &block);
    MPI_Type_commit(&strip);
    MPI_Type_commit(&block);
    keep(self, (size_t)self->size, 2 * sizeof(MPI_Datatype) + 3 * sizeof(int));

    transpose_t plan = transpose_of(self);
    for (int rank = 0; rank < self->size; rank++) {
        plan.strips[rank] = strip;
        plan.blocks[rank] = block;
        plan.ones[rank] = 1;
        plan.from[rank] = rank * STRIP_WIDTH * (int)sizeof(double);
        plan.to[rank] = rank * self->bytes;
    }
}

/* A parallel FFT's transpose: each rank gets a strip of every row, described by a datatype. */
static void transpose(mep_bench_thread_t *self)
{
    transpose_t plan = transpose_of(self);
    double *out = block_at(self, self->out, 0);

    for (int rank = 0; rank < self->size; rank++)
        for (int i = 0, stride = stride_of(self); i < count_of(self); i += stride)
            out[(i / STRIP_WIDTH * self->size + rank) * STRIP_WIDTH + i % STRIP_WIDTH] =
                value_of(self, self->rank);
    self->mpi.Alltoallw(out, plan.ones, plan.from, plan.strips, self->in, plan.ones, plan.to,
                        plan.blocks, self->comm);
    for (int rank = 0; rank < self->size; rank++)
        check(self, block_at(self, self->in, rank), value_of(self, rank));
}

static void close_transpose(mep_bench_thread_t *self)
{
    self->mpi.Type_free(transpose_of(self).strips);
    self->mpi.Type_free(transpose_of(self).blocks);
}

/* A halo that is written in full before it is sent, and read in full afterwards. */
static void exchange(mep_bench_thread_t *self)
{
    double *out = block_at(self, self->out, 0), *in = block_at(self, self->in, 0);
    double value = value_of(self, 0), sum = 0;
    int count = count_of(self);

#pragma omp simd
    for (int i = 0; i < count; i++)
        out[i] = value;
    self->mpi.Sendrecv(out, count, MPI_DOUBLE, right_of(self), 0, in, count, MPI_DOUBLE,
                       left_of(self), 0, self->comm, MPI_STATUS_IGNORE);
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += in[i];
    if (sum != value * count)
        mep_worker_fail_on_payload(self);
}

/* The sender computes after MPI_Isend. Only the receiver's time in MPI_Recv counts. */
static void busy_sender(mep_bench_thread_t *self)
{
    MPI_Request request;
    double start = MPI_Wtime();

    if (self->rank > self->peer) {
        self->mpi.Recv(self->in, count_of(self), MPI_DOUBLE, self->peer, 0, self->comm,
                       MPI_STATUS_IGNORE);
        start = MPI_Wtime();
        check(self, self->in, value_of(self, 0));
    } else {
        mark(self, self->out, value_of(self, 0));
        self->mpi.Isend(self->out, count_of(self), MPI_DOUBLE, self->peer, 0, self->comm, &request);
        while (MPI_Wtime() - start < PAUSE_NS * 1e-9)
            continue;
        self->mpi.Wait(&request, MPI_STATUS_IGNORE);
    }
    self->mpi.Barrier(self->comm);
    self->idle += MPI_Wtime() - start;
}

#if MPI_VERSION >= 4
static void open_partitioned(mep_bench_thread_t *self)
{
    MPI_Request *both = keep(self, 2, sizeof(MPI_Request));

    self->mpi.Precv_init(self->in, MEP_PARTITIONS, count_of(self), MPI_DOUBLE, left_of(self), 0,
                         self->comm, MPI_INFO_NULL, &both[0]);
    self->mpi.Psend_init(self->out, MEP_PARTITIONS, count_of(self), MPI_DOUBLE, right_of(self), 0,
                         self->comm, MPI_INFO_NULL, &both[1]);
}

static void partitioned(mep_bench_thread_t *self)
{
    MPI_Request *both = self->objects;

    self->mpi.Startall(2, both);
    for (int part = 0; part < MEP_PARTITIONS; part++) {
        mark(self, block_at(self, self->out, part), value_of(self, part));
        self->mpi.Pready(part, both[1]);
    }
    self->mpi.Waitall(2, both, MPI_STATUSES_IGNORE);
    for (int part = 0; part < MEP_PARTITIONS; part++)
        check(self, block_at(self, self->in, part), value_of(self, part));
}

static void close_partitioned(mep_bench_thread_t *self)
{
    MPI_Request *both = self->objects;

    self->mpi.Request_free(&both[0]);
    self->mpi.Request_free(&both[1]);
}
#endif

static void new_type(mep_bench_thread_t *self)
{
    double *out = block_at(self, self->out, 0);
    MPI_Datatype column;

    MPI_Type_vector(count_of(self), 1, 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    for (int i = 0, stride = stride_of(self); i < count_of(self); i += stride)
        out[2 * (size_t)i] = value_of(self, 0);
    self->mpi.Sendrecv(out, 1, column, right_of(self), 0, self->in, count_of(self), MPI_DOUBLE,
                       left_of(self), 0, self->comm, MPI_STATUS_IGNORE);
    self->mpi.Type_free(&column);
    check(self, self->in, value_of(self, 0));
}

static void new_comm(mep_bench_thread_t *self)
{
    MPI_Comm comm;

    self->mpi.Comm_dup(self->comm, &comm);
    mark(self, self->out, value_of(self, 0));
    self->mpi.Allreduce(self->out, self->in, count_of(self), MPI_DOUBLE, MPI_MAX, comm);
    self->mpi.Comm_free(&comm);
    check(self, self->in, value_of(self, 0));
}

mep_steps_t mep_shape_of(mep_test_t test)
{
    static const mep_steps_t shapes[MEP_TEST_COUNT] = {
        [MEP_TEST_IALLREDUCE] = {.step = iallreduce},
        [MEP_TEST_OVERLAP] = {.step = overlap},
        [MEP_TEST_SPARSE] = {.step = sparse},
        [MEP_TEST_NEIGHBOURS] = {neighbours, open_ring, close_ring},
        [MEP_TEST_USER_OP] = {user_op, open_op, close_op},
        [MEP_TEST_MAXLOC] = {.step = maxloc},
        [MEP_TEST_TRANSPOSE] = {transpose, open_transpose, close_transpose},
        [MEP_TEST_EXCHANGE] = {.step = exchange},
        [MEP_TEST_BUSY_SENDER] = {.step = busy_sender},
#if MPI_VERSION >= 4
        [MEP_TEST_PARTITIONED] = {partitioned, open_partitioned, close_partitioned},
#endif
        [MEP_TEST_NEW_TYPE] = {.step = new_type},
        [MEP_TEST_NEW_COMM] = {.step = new_comm}
    };

    return shapes[test];
}
