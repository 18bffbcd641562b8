/* The causes of bench/cliffs.c's slow patterns. These count context switches and calls, which
 * unlike times do not depend on the machine. Two ranks, under mock_spy.so. */
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "tests/mpi/check.h"

enum { STEPS = 4000 };

#define NO_STATUS MPI_STATUS_IGNORE

static struct rusage own_usage(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage;
}

static long spied(const char *counter)
{
    const long *calls = dlsym(RTLD_DEFAULT, counter);

    CHECK(calls);
    return *calls;
}

static long background_wake_ups(void)
{
    long wake_ups = -1;
    char line[256];
    glob_t threads;

    CHECK_EQ(glob("/proc/self/task/*/status", 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *status = fopen(threads.gl_pathv[i], "r");

        CHECK(status && fgets(line, sizeof line, status));
        for (bool is_ours = !strcmp(line, "Name:\tmultiep\n"); fgets(line, sizeof line, status);)
            if (is_ours && strstr(line, "voluntary_ctxt") == line && wake_ups < 0)
                wake_ups = strtol(strchr(line, '\t'), NULL, 10);
        fclose(status);
    }
    globfree(&threads);
    CHECK(wake_ups >= 0);
    return wake_ups;
}

static void compute(double seconds)
{
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
        continue;
}

static void *keep_busy(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        continue;
    return NULL;
}

static void ask_and_answer(void)
{
    if (!leads) {
        receive_int(peer, 0, WORLD);
        compute(30e-6);
    }
    send_int(0, peer, 0, WORLD);
    if (leads)
        receive_int(peer, 0, WORLD);
}

static void probe_in_vain(void)
{
    for (int i = 0, found; i < 256; i++)
        MPI_Iprobe(peer, 1, WORLD, &found, NO_STATUS);
}

/* Each rank must have one CPU of its own. A yield that runs another thread counts as involuntary.
 */
static void busy_neighbour_gets_only_its_share(void)
{
    static void (*const steps[])(void) = {ask_and_answer, probe_in_vain};
    atomic_bool stop = false;
    pthread_t neighbour;

    CHECK_EQ(pthread_create(&neighbour, NULL, keep_busy, &stop), 0);
    for (int i = 0; i < LENGTH(steps); i++) {
        long before = own_usage().ru_nivcsw;

        for (int step = 0; step < STEPS; step++) {
            steps[i]();
            CHECK(own_usage().ru_nivcsw - before < STEPS / 8);
        }
    }
    atomic_store(&stop, true);
    pthread_join(neighbour, NULL);
}

/* The leader's sleeps in a wait of 60 ms and more, for each 10 ms. */
static double sleeps_in_long_wait(void)
{
    /* By then multiep has noticed that earlier work is over. */
    sleep_ms(50);
    if (!leads) {
        receive_int(peer, 0, WORLD);
        sleep_ms(60);
        send_int(0, peer, 0, WORLD);
        return 0;
    }

    long before = own_usage().ru_nvcsw;
    double start = MPI_Wtime();
    send_int(0, peer, 0, WORLD);
    receive_int(peer, 0, WORLD);
    return (double)(own_usage().ru_nvcsw - before) * 10e-3 / (MPI_Wtime() - start);
}

static void check_waiter_drives_host(void)
{
    CHECK(sleeps_in_long_wait() < 1);
}

/* A busy machine may delay the background thread, which decides this, or the waiter. */
static void check_waiter_sleeps(void)
{
    for (int over = 0, waits = 0; !over; waits++) {
        double sleeps = sleeps_in_long_wait();

        CHECK(waits < 10);
        over = sleeps >= 1 && sleeps <= 11;
        MPI_Bcast(&over, 1, MPI_INT, 0, WORLD);
    }
}

static void end_in_way(int way, MPI_Request pair[2])
{
    int done = 0, index;

    if (way == 0)
        MPI_Wait(&pair[0], NO_STATUS);
    while (way == 1 && !done)
        MPI_Testall(1, pair, &done, MPI_STATUSES_IGNORE);
    while (way == 2 && pair[0] != MPI_REQUEST_NULL)
        MPI_Waitany(2, pair, &index, NO_STATUS);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
}

static void waiters_stay_awake_only_for_host_work(void)
{
    MPI_Comm inter = between_halves(), duplicate;
    MPI_Request pair[2];
    MPI_File file;
    MPI_Win window;

    check_waiter_sleeps();
    MPI_Win_create(&window, 1, 1, MPI_INFO_NULL, WORLD, &window);
    check_waiter_drives_host();
    MPI_Win_free(&window);
    MPI_File_open(WORLD, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    check_waiter_drives_host();
    MPI_File_close(&file);
    MPI_Comm_idup(WORLD, &duplicate, &pair[0]);
    MPI_Wait(&pair[0], NO_STATUS);
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, inter, &pair[0]);
    MPI_Request_free(&pair[0]);
    for (int way = 0; way < 4; way++) {
        MPI_Ibarrier(inter, &pair[0]);
        MPI_Ibarrier(WORLD, &pair[1]);
        if (way == 3)
            check_waiter_drives_host();
        end_in_way(way, pair);
    }
    check_waiter_sleeps();

    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, inter, &pair[0]);
    MPI_Request_free(&pair[0]);
    check_waiter_drives_host();
    MPI_Ssend(NULL, 0, MPI_INT, 0, 0, inter);
    MPI_Barrier(inter);
}

/* The background thread also wakes by itself, at most twice in a millisecond. */
static void check_few_doorbells(void (*step)(void), int steps)
{
    long before = background_wake_ups();
    double start = MPI_Wtime();

    for (int i = 0; i < steps; i++)
        step();
    CHECK((double)(background_wake_ups() - before) < steps / 4.0 + 2e3 * (MPI_Wtime() - start));
}

static MPI_Comm passed;

static void send_large_beside_host_barrier(void)
{
    static char data[LARGE];
    MPI_Request request = MPI_REQUEST_NULL;

    if (leads)
        MPI_Isend(data, LARGE, MPI_BYTE, peer, 0, WORLD, &request);
    else
        MPI_Recv(data, LARGE, MPI_BYTE, peer, 0, WORLD, NO_STATUS);
    MPI_Barrier(passed);
    MPI_Wait(&request, NO_STATUS);
}

static void exchange_beside_host_barrier(void)
{
    MPI_Request request = MPI_REQUEST_NULL;

    if (leads)
        MPI_Ssend(NULL, 0, MPI_BYTE, peer, 0, WORLD);
    else
        MPI_Irecv(NULL, 0, MPI_BYTE, peer, 0, WORLD, &request);
    MPI_Barrier(passed);
    MPI_Wait(&request, NO_STATUS);
    send_large_beside_host_barrier();
}

static void blocking_in_host_needs_no_doorbell(void)
{
    passed = between_halves();
    check_few_doorbells(exchange_beside_host_barrier, STEPS);
    MPI_Comm_free(&passed);
}

/* Its case reads how many of these 300 MB the receiver had to copy alone. */
static void large_sends_before_blocking_in_host(void)
{
    passed = between_halves();
    for (int i = 0; i < 1000; i++)
        send_large_beside_host_barrier();
    MPI_Comm_free(&passed);
}

static void vain_testall_is_cheap(void)
{
    MPI_Comm inter = between_halves();
    long cancels = spied("spied_cancels"), progress = spied("spied_progress");
    MPI_Request pair[2];
    int done;

    MPI_Irecv(NULL, 0, MPI_INT, peer, 0, WORLD, &pair[0]);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, inter, &pair[1]);
    for (int i = 0; i < STEPS; i++)
        MPI_Testall(2, pair, &done, MPI_STATUSES_IGNORE);
    CHECK(spied("spied_cancels") - cancels < STEPS / 100);
    CHECK(spied("spied_progress") - progress > STEPS / 10);
    MPI_Barrier(inter);
    MPI_Send(NULL, 0, MPI_INT, peer, 0, WORLD);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, inter);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&inter);
}

static void short_lived_objects_need_no_host(void)
{
    long reductions = spied("spied_reductions"), attributes = spied("spied_attributes");

    CHECK(reductions > 0);
    for (int stride = 1; stride < 5; stride++) {
        int out[] = {0, 1, 2, 3, 4}, in[2];
        MPI_Datatype type;
        MPI_Comm comm;

        MPI_Comm_dup(WORLD, &comm);
        MPI_Type_vector(2, 1, stride, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv(out, 1, type, peer, 0, in, 2, MPI_INT, peer, 0, comm, NO_STATUS);
        CHECK_EQ(in[1], stride);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
    CHECK_EQ(spied("spied_reductions"), reductions);
    CHECK_EQ(spied("spied_attributes"), attributes);
}

CHECK_MAIN(MPI_THREAD_FUNNELED, NAMED(vain_testall_is_cheap),
           NAMED(short_lived_objects_need_no_host), NAMED(waiters_stay_awake_only_for_host_work),
           ONLY_BY_NAME(blocking_in_host_needs_no_doorbell),
           ONLY_BY_NAME(large_sends_before_blocking_in_host),
           ONLY_BY_NAME(busy_neighbour_gets_only_its_share))
