/* Plain MPI + OpenMP, so one source measures every MPI with and without multiep.
 *
 *   yardstick TEST STYLE BYTES [SECONDS]
 *
 * TEST   rate (million messages/s, all threads), bandwidth (GB/s), latency (us, one way),
 *        allreduce, alltoall (us per call)
 * STYLE  comm  one communicator per thread, carrying the thread_id info key
 *        tag   one communicator, one tag per thread (point-to-point tests only)
 *
 * Ranks pair up 0-1, 2-3, ...; a lone rank sends to itself. Thread i talks to thread i.
 * YARDSTICK_LEVEL=single asks for MPI_THREAD_SINGLE: the MPI library without its locks.
 * Payloads are checked, and a wrong one aborts. Prints one number.
 *
 * Its figures are compared across versions, so it shares no code with multiep-bench: at these
 * rates, even the way in which a payload is written is part of the result.
 */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 256, SMALL_WINDOW = 256, LARGE_WINDOW = 8, LARGE_BYTES = 16384 };

typedef struct {
    MPI_Comm comm;
    int tag, thread, rank, size, peer, bytes, window;
    char *out, *in;
} thread_state;

typedef void step_fn(thread_state *self, long step);

static void expect(int ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "yardstick: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
}

static char mark(const thread_state *self, long step, int slot)
{
    return (char)(step * 7 + slot + self->thread * 31);
}

static void stamp(char *buf, int bytes, char value)
{
    buf[0] = buf[bytes - 1] = value;
}

static void check(const char *buf, int bytes, char value)
{
    expect(buf[0] == value && buf[bytes - 1] == value, "wrong payload");
}

static void stream(thread_state *self, long step)
{
    MPI_Request req[2 * SMALL_WINDOW];
    int alone = self->peer == self->rank, sends = alone || self->rank % 2 == 0,
        receives = alone || !sends, n = 0;

    for (int i = 0; receives && i < self->window; i++)
        MPI_Irecv(self->in + (size_t)i * (size_t)self->bytes, self->bytes, MPI_BYTE, self->peer,
                  self->tag, self->comm, &req[n++]);
    for (int i = 0; sends && i < self->window; i++) {
        char *buf = self->out + (size_t)i * (size_t)self->bytes;
        stamp(buf, self->bytes, mark(self, step, i));
        MPI_Isend(buf, self->bytes, MPI_BYTE, self->peer, self->tag, self->comm, &req[n++]);
    }
    MPI_Waitall(n, req, MPI_STATUSES_IGNORE);
    for (int i = 0; receives && i < self->window; i++)
        check(self->in + (size_t)i * (size_t)self->bytes, self->bytes, mark(self, step, i));
    if (alone)
        return;
    if (receives)
        MPI_Send(NULL, 0, MPI_BYTE, self->peer, self->tag, self->comm);
    else
        MPI_Recv(NULL, 0, MPI_BYTE, self->peer, self->tag, self->comm, MPI_STATUS_IGNORE);
}

static void pingpong(thread_state *self, long step)
{
    stamp(self->out, self->bytes, mark(self, step, 0));
    if (self->rank % 2 == 0)
        MPI_Send(self->out, self->bytes, MPI_BYTE, self->peer, self->tag, self->comm);
    MPI_Recv(self->in, self->bytes, MPI_BYTE, self->peer, self->tag, self->comm, MPI_STATUS_IGNORE);
    if (self->rank % 2 == 1)
        MPI_Send(self->out, self->bytes, MPI_BYTE, self->peer, self->tag, self->comm);
    check(self->in, self->bytes, mark(self, step, 0));
}

static void allreduce(thread_state *self, long step)
{
    double *out = (double *)self->out, *in = (double *)self->in,
           mine = (double)(step + self->thread);
    int n = self->bytes / (int)sizeof(double);

    out[0] = out[n - 1] = mine;
    MPI_Allreduce(out, in, n, MPI_DOUBLE, MPI_SUM, self->comm);
    expect(in[0] == mine * self->size && in[n - 1] == mine * self->size, "wrong sum");
}

static void alltoall(thread_state *self, long step)
{
    for (int r = 0; r < self->size; r++)
        stamp(self->out + (size_t)r * (size_t)self->bytes, self->bytes,
              mark(self, step, self->rank));
    MPI_Alltoall(self->out, self->bytes, MPI_BYTE, self->in, self->bytes, MPI_BYTE, self->comm);
    for (int r = 0; r < self->size; r++)
        check(self->in + (size_t)r * (size_t)self->bytes, self->bytes, mark(self, step, r));
}

/* Seconds that the slowest rank takes for `steps` steps on every thread. */
static double timed(thread_state *states, step_fn *fn, long steps)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double took = -MPI_Wtime();
#pragma omp parallel
    for (long s = 0; s < steps; s++)
        fn(&states[omp_get_thread_num()], s);
    took += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

static MPI_Comm thread_comm(int thread)
{
    MPI_Comm comm;
    MPI_Info info;
    char id[16];

    snprintf(id, sizeof id, "%d", thread);
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_id", id);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    return comm;
}

int main(int argc, char **argv)
{
    static thread_state states[MAX_THREADS];
    const char *level = getenv("YARDSTICK_LEVEL");
    int wanted = level && !strcmp(level, "single") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
    int provided, rank, size, threads = omp_get_max_threads();

    MPI_Init_thread(&argc, &argv, wanted, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect(argc >= 4, "usage: yardstick TEST STYLE BYTES [SECONDS]");

    const char *test = argv[1];
    int by_tag = !strcmp(argv[2], "tag"), bytes = atoi(argv[3]);
    double seconds = argc > 4 ? atof(argv[4]) : 0.3;
    step_fn *fn = !strcmp(test, "rate") || !strcmp(test, "bandwidth") ? stream
                  : !strcmp(test, "latency")                          ? pingpong
                  : !strcmp(test, "allreduce")                        ? allreduce
                  : !strcmp(test, "alltoall")                         ? alltoall
                                                                      : NULL;
    int paired = fn == stream || fn == pingpong;
    int window = fn == alltoall        ? size
                 : fn != stream        ? 1
                 : bytes < LARGE_BYTES ? SMALL_WINDOW
                                       : LARGE_WINDOW;

    expect(fn != NULL, "unknown TEST");
    expect(by_tag ? paired : !strcmp(argv[2], "comm"),
           "STYLE is comm, or tag for a point-to-point test");
    expect(bytes >= (fn == allreduce ? 8 : 1), "BYTES is too small");
    expect(!paired || size % 2 == 0 || (size == 1 && fn == stream),
           "needs an even number of ranks");
    expect(threads <= MAX_THREADS && (threads == 1 || provided == MPI_THREAD_MULTIPLE),
           "too many threads");

    for (int t = 0; t < threads; t++) {
        states[t] = (thread_state){by_tag ? MPI_COMM_WORLD : thread_comm(t),
                                   by_tag ? t : 0,
                                   t,
                                   rank,
                                   size,
                                   size == 1 ? 0 : rank ^ 1,
                                   bytes,
                                   window,
                                   NULL,
                                   NULL};
        size_t span = ((size_t)window * (size_t)bytes + 4095) / 4096 * 4096;
        states[t].out = memset(aligned_alloc(4096, span), 0, span);
        states[t].in = memset(aligned_alloc(4096, span), 0, span);
    }

    long steps = 2;
    double took;
    timed(states, fn, steps);
    do
        took = timed(states, fn, steps *= 2);
    while (took < seconds / 2);

    int pairs = size == 1 ? 1 : size / 2;
    double messages = (double)steps * window * threads * pairs;
    double figure = !strcmp(test, "rate") ? messages / took / 1e6
                    : !strcmp(test, "bandwidth")
                        ? messages * bytes / took / 1e9
                        : took / (double)steps * 1e6 / (fn == pingpong ? 2 : 1);
    if (rank == 0)
        printf("%.3f\n", figure);
    for (int t = 0; t < threads; t++) {
        if (!by_tag)
            MPI_Comm_free(&states[t].comm);
        free(states[t].out);
        free(states[t].in);
    }
    return MPI_Finalize();
}
