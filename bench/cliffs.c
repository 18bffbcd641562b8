/* Patterns in which multiep could be much slower than the MPI library alone. bench/cliffs runs each
 * both ways.
 *
 *   cliffs PATTERN [BYTES [SECONDS]]       prints microseconds a step; `cliffs` lists the patterns
 *
 * Ranks form a ring, and pairs of an even rank and the next.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

static int rank, ranks, left, right, partner, bytes;
static bool leads;
static char *out, *in;   /* `bytes` for each rank */
static double uncounted; /* seconds */
static MPI_Comm inter;   /* between the even ranks and the odd, which multiep passes */
static MPI_Win window;   /* over `counter` */
static long counter;

static void compute(double seconds)
{
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
        continue;
}

static void send_to_partner(int count)
{
    MPI_Send(out, count, MPI_BYTE, partner, 0, WORLD);
}

static void receive_from_partner(int count)
{
    MPI_Recv(in, count, MPI_BYTE, partner, 0, WORLD, NO_STATUS);
}

/* Each pattern takes `steps` steps. */

static void ask(long steps, double think)
{
    while (steps--) {
        if (leads)
            send_to_partner(bytes);
        receive_from_partner(bytes);
        if (!leads) {
            compute(think);
            send_to_partner(bytes);
        }
    }
}

static void ping_pong(long steps)
{
    ask(steps, 0);
}

static void request(long steps)
{
    ask(steps, 20e-6);
}

static void slow_request(long steps)
{
    ask(steps, 2e-3);
}

static void probe_between_work(long steps)
{
    for (int found; steps--;) {
        for (volatile int i = 0; i < 300; i++)
            continue;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, NO_STATUS);
    }
}

static void test_loop(long steps)
{
    while (steps--) {
        MPI_Request receive;

        MPI_Irecv(in, bytes, MPI_BYTE, partner, 0, WORLD, &receive);
        if (leads)
            send_to_partner(bytes);
        for (int done = 0; !done;)
            MPI_Test(&receive, &done, NO_STATUS);
        if (!leads)
            send_to_partner(bytes);
    }
}

/* Passive-target RMA, while the target waits for the end. */
static void fetch_and_add(long steps)
{
    for (long one = 1, before; leads && steps--;) {
        MPI_Win_lock(MPI_LOCK_SHARED, partner, 0, window);
        MPI_Fetch_and_op(&one, &before, MPI_LONG, partner, 0, MPI_SUM, window);
        MPI_Win_unlock(partner, window);
    }
    (leads ? send_to_partner : receive_from_partner)(0);
}

/* The leader's traffic is the MPI library's, and its partner waits in multiep meanwhile. */
static void host_send_to_waiter(long steps)
{
    while (steps--) {
        MPI_Request receive;

        if (leads) {
            MPI_Ssend(out, bytes, MPI_BYTE, rank / 2, 0, inter);
            send_to_partner(0);
        } else {
            MPI_Irecv(in, bytes, MPI_BYTE, rank / 2, 0, inter, &receive);
            MPI_Recv(NULL, 0, MPI_BYTE, partner, 0, WORLD, NO_STATUS);
            MPI_Wait(&receive, NO_STATUS);
        }
    }
}

static void maxloc(void)
{
    int pair[2] = {0, rank};

    MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2INT, MPI_MAXLOC, WORLD);
}

static void fence(void)
{
    MPI_Win_fence(0, window);
}

static void test_host_barrier(void)
{
    MPI_Request barrier;

    MPI_Ibarrier(inter, &barrier);
    for (int done = 0; !done;)
        MPI_Test(&barrier, &done, NO_STATUS);
}

/* One side of a message waits for the other, which has gone on into `block`. An 8-byte message is
 * synchronous, and waits for its receiver; a larger one waits for its sender. */
static void beside(void (*block)(void), long steps, double gap)
{
    while (steps--) {
        MPI_Request pending = MPI_REQUEST_NULL;

        uncounted -= MPI_Wtime();
        compute(gap);
        uncounted += MPI_Wtime();
        if (bytes > 8 && leads)
            MPI_Isend(out, bytes, MPI_BYTE, partner, 0, WORLD, &pending);
        else if (bytes > 8)
            receive_from_partner(bytes);
        else if (leads)
            MPI_Ssend(out, bytes, MPI_BYTE, partner, 0, WORLD);
        else
            MPI_Irecv(in, bytes, MPI_BYTE, partner, 0, WORLD, &pending);
        block();
        MPI_Wait(&pending, NO_STATUS);
    }
}

static void beside_maxloc(long steps)
{
    beside(maxloc, steps, 0);
}

static void beside_rare_maxloc(long steps)
{
    beside(maxloc, steps, 20e-3);
}

static void beside_fence(long steps)
{
    beside(fence, steps, 0);
}

static void beside_host_test(long steps)
{
    beside(test_host_barrier, steps, 0);
}

static void only_maxloc(long steps)
{
    while (steps--)
        maxloc();
}

static void exchange_with_all(long steps)
{
    MPI_Request *requests = calloc(2 * (size_t)ranks, sizeof(MPI_Request));

    while (steps--) {
        for (int i = 0; i < ranks; i++) {
            size_t at = (size_t)i * (size_t)bytes;

            MPI_Irecv(in + at, bytes, MPI_BYTE, i, 0, WORLD, &requests[i]);
            MPI_Isend(out + at, bytes, MPI_BYTE, i, 0, WORLD, &requests[ranks + i]);
        }
        MPI_Waitall(2 * ranks, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
    }
    free(requests);
}

static void barrier(long steps)
{
    while (steps--)
        MPI_Barrier(WORLD);
}

/* Ranks take turns at being the slow one. */
static void uneven_work(long steps)
{
    while (steps--) {
        for (volatile int i = 0; i < ((steps + rank) % ranks ? 20000 : 400000); i++)
            continue;
        MPI_Allreduce(out, in, bytes, MPI_BYTE, MPI_BOR, WORLD);
    }
}

/* On a receive of multiep's and one of the MPI library's, neither of which ends. */
static void vain_tests(long steps, int (*test)(int, MPI_Request[], int *, MPI_Status[]))
{
    MPI_Request pair[2];

    MPI_Irecv(NULL, 0, MPI_BYTE, partner, 1, WORLD, &pair[0]);
    MPI_Irecv(NULL, 0, MPI_BYTE, rank / 2, 1, inter, &pair[1]);
    for (int done; steps--;)
        test(2, pair, &done, MPI_STATUSES_IGNORE);
    MPI_Cancel(&pair[0]);
    MPI_Cancel(&pair[1]);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
}

static int test_any(int count, MPI_Request requests[], int *done, MPI_Status statuses[])
{
    (void)statuses;
    return MPI_Testany(count, requests, &(int){0}, done, NO_STATUS);
}

static int test_some(int count, MPI_Request requests[], int *done, MPI_Status statuses[])
{
    return MPI_Testsome(count, requests, done, (int[2]){0}, statuses);
}

static void mixed_testall(long steps)
{
    vain_tests(steps, MPI_Testall);
}

static void mixed_testany(long steps)
{
    vain_tests(steps, test_any);
}

static void mixed_testsome(long steps)
{
    vain_tests(steps, test_some);
}

static void new_type(long steps)
{
    while (steps--) {
        MPI_Datatype column;

        MPI_Type_vector(bytes / 8, 1, 2, MPI_DOUBLE, &column);
        MPI_Type_commit(&column);
        MPI_Sendrecv(out, 1, column, right, 0, in, bytes / 8, MPI_DOUBLE, left, 0, WORLD,
                     NO_STATUS);
        MPI_Type_free(&column);
    }
}

static void use_once(MPI_Comm comm)
{
    MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_MAX, comm);
    MPI_Comm_free(&comm);
}

static void new_comm(long steps)
{
    for (MPI_Comm comm; steps--; use_once(comm))
        MPI_Comm_dup(WORLD, &comm);
}

static void new_split(long steps)
{
    for (MPI_Comm comm; steps--; use_once(comm))
        MPI_Comm_split(WORLD, 0, -rank, &comm);
}

typedef enum { NOTHING, INTERCOMM, WINDOW } needs_t;

typedef struct {
    const char *name;
    void (*run)(long steps);
    needs_t needs;
} pattern_t;

#define PATTERN(function, needs)   \
    {                              \
#function, function, needs \
    }

static const pattern_t patterns[] = {PATTERN(ping_pong, NOTHING),
                                     PATTERN(request, NOTHING),
                                     PATTERN(slow_request, NOTHING),
                                     PATTERN(probe_between_work, NOTHING),
                                     PATTERN(test_loop, NOTHING),
                                     PATTERN(fetch_and_add, WINDOW),
                                     PATTERN(host_send_to_waiter, INTERCOMM),
                                     PATTERN(beside_maxloc, NOTHING),
                                     PATTERN(beside_rare_maxloc, NOTHING),
                                     PATTERN(beside_fence, WINDOW),
                                     PATTERN(beside_host_test, INTERCOMM),
                                     PATTERN(only_maxloc, NOTHING),
                                     PATTERN(exchange_with_all, NOTHING),
                                     PATTERN(barrier, NOTHING),
                                     PATTERN(uneven_work, NOTHING),
                                     PATTERN(mixed_testall, INTERCOMM),
                                     PATTERN(mixed_testany, INTERCOMM),
                                     PATTERN(mixed_testsome, INTERCOMM),
                                     PATTERN(new_type, NOTHING),
                                     PATTERN(new_comm, NOTHING),
                                     PATTERN(new_split, NOTHING),
                                     {0}};

static void prepare(needs_t needs)
{
    MPI_Comm half;

    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    partner = rank ^ 1;
    leads = rank < partner;
    out = memset(malloc((size_t)ranks * (size_t)bytes), 0, (size_t)ranks * (size_t)bytes);
    in = memset(malloc((size_t)ranks * (size_t)bytes), 0, (size_t)ranks * (size_t)bytes);
    if (needs == WINDOW || getenv("CLIFFS_WINDOW"))
        MPI_Win_create(&counter, sizeof counter, sizeof counter, MPI_INFO_NULL, WORLD, &window);
    if (needs == INTERCOMM) {
        MPI_Comm_split(WORLD, leads, rank, &half);
        MPI_Intercomm_create(half, 0, WORLD, leads, 0, &inter);
    }
}

/* Doubles the steps until they take long enough. */
static double seconds_per_step(const pattern_t *pattern, double seconds)
{
    for (long steps = 1;; steps *= 2) {
        double took[2];

        uncounted = 0;
        MPI_Barrier(WORLD);
        took[0] = -MPI_Wtime();
        pattern->run(steps);
        took[0] += MPI_Wtime();
        took[1] = took[0] - uncounted;
        MPI_Allreduce(MPI_IN_PLACE, took, 2, MPI_DOUBLE, MPI_MAX, WORLD);
        if (steps > 2 && took[0] > seconds / 2)
            return took[1] / (double)steps;
    }
}

static void *keep_core_busy(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    const pattern_t *pattern = patterns;
    atomic_bool stop = !getenv("CLIFFS_BUSY");
    pthread_t neighbour;
    int level = getenv("CLIFFS_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;

    while (pattern->name && (argc < 2 || strcmp(pattern->name, argv[1]) != 0))
        pattern++;
    bytes = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 8;
    if (!pattern->name || bytes < 8) {
        puts("usage: cliffs PATTERN [BYTES [SECONDS]], with an even number of ranks, at least 8\n"
             "bytes, and one of these patterns:");
        for (pattern = patterns; pattern->name; pattern++)
            puts(pattern->name);
        return 2;
    }
    MPI_Init_thread(&argc, &argv, level, &level);
    prepare(pattern->needs);
    pthread_create(&neighbour, NULL, keep_core_busy, &stop);

    double step = seconds_per_step(pattern, argc > 3 ? strtod(argv[3], NULL) : 0.3);
    if (rank == 0)
        printf("%.4g\n", step * 1e6);
    atomic_store(&stop, true);
    pthread_join(neighbour, NULL);
    if (pattern->needs == WINDOW || getenv("CLIFFS_WINDOW"))
        MPI_Win_free(&window);
    return MPI_Finalize();
}
