/* The MPI program that multiep-bench starts. It is plain MPI and OpenMP; see suite.h. */
#include <dlfcn.h>
#include <multiep.h>
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/bench/worker/steps.h"

/* A rank's cold buffers must exceed the last-level cache, and a thread's its share of that. */
enum { COLD_BYTES_PER_RANK = 64 << 20, COLD_BYTES_PER_THREAD = 8 << 20, PAGE = 4096, LINE = 64 };

static mep_style_t style;
static int world_rank, groups, threads;
static mep_bench_thread_t *per_thread;

void mep_worker_fail(const char *format, ...)
{
    char text[512];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fprintf(stderr, "multiep-bench: %s\n", text);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static void *allocate(size_t bytes)
{
    void *memory = aligned_alloc(PAGE, round_up(bytes, PAGE));

    if (!memory)
        mep_worker_fail("no memory for %zu bytes; choose smaller --sizes", bytes);
    /* Not zeroes, which a compiler or the kernel may leave untouched or merge. */
    return memset(memory, 1, bytes);
}

/* The index of the name that the first `length` bytes of `text` spell, or `count`. */
static int find_name(const char *text, size_t length, const char *(*name)(int), int count)
{
    int index = 0;

    while (index < count && (strncmp(text, name(index), length) != 0 || name(index)[length]))
        index++;
    return index;
}

/* Orders ranks by node, so that a group's two halves are on different nodes where possible. */
static MPI_Comm make_group(int *nodes)
{
    MPI_Comm node, ordered, group;
    int first_on_node, place;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(&world_rank, &first_on_node, 1, MPI_INT, MPI_MIN, node);
    MPI_Allreduce(&(int){first_on_node == world_rank}, nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_split(MPI_COMM_WORLD, 0, first_on_node, &ordered);
    MPI_Comm_rank(ordered, &place);
    MPI_Comm_split(ordered, place % groups, place, &group);
    MPI_Comm_free(&ordered);
    MPI_Comm_free(&node);
    return group;
}

/* With the key that Intel MPI's thread-split mode needs, so that it too runs at its best. */
static MPI_Comm comm_for_thread(MPI_Comm group, int thread)
{
    char id[16];
    MPI_Comm comm;
    MPI_Info info;

    snprintf(id, sizeof id, "%d", thread);
    MPI_Comm_dup(group, &comm);
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_id", id);
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    return comm;
}

static void set_up_threads(MPI_Comm group)
{
    bool share = style == MEP_STYLE_TAG || style == MEP_STYLE_SHARED;
    int rank, size;

    MPI_Comm_rank(group, &rank);
    MPI_Comm_size(group, &size);
    per_thread = allocate((size_t)threads * sizeof *per_thread);
    for (int thread = 0; thread < threads; thread++) {
        int peer = (rank + size / 2) % size;

        per_thread[thread] =
            (mep_bench_thread_t){.comm = share ? group : comm_for_thread(group, thread),
                                 .thread = thread,
                                 .rank = rank,
                                 .size = size,
                                 .peer = peer,
                                 .tag = thread,
                                 .source = style == MEP_STYLE_WILD ? MPI_ANY_SOURCE : peer,
                                 .recv_tag = style == MEP_STYLE_WILD ? MPI_ANY_TAG : thread};
    }
}

/* Called by the thread that uses them, so that the pages are near it. */
static void grow_pools(mep_bench_thread_t *self, size_t bytes)
{
    size_t cold = COLD_BYTES_PER_RANK / (size_t)(threads * groups);

    cold = cold < COLD_BYTES_PER_THREAD ? COLD_BYTES_PER_THREAD : cold;
    bytes = style == MEP_STYLE_COLD && bytes < cold ? cold : bytes;
    if (bytes <= self->pool_bytes)
        return;
    free(self->out_pool);
    free(self->in_pool);
    self->out = self->out_pool = allocate(bytes);
    self->in = self->in_pool = allocate(bytes);
    self->pool_bytes = bytes;
}

static void advance_buffers(mep_bench_thread_t *self, size_t span)
{
    size_t offset = (size_t)(self->out - self->out_pool) + span;

    offset = offset + span <= self->pool_bytes ? offset : 0;
    self->out = self->out_pool + offset;
    self->in = self->in_pool + offset;
}

static void take_steps(mep_bench_thread_t *self, mep_test_t test, int bytes, long steps,
                       bool full_payload)
{
    size_t messages = (size_t)mep_step_messages(test, bytes, self->size);
    size_t span = round_up(messages * (size_t)bytes + !bytes, LINE);
    mep_step_fn *step = mep_step_of(test);

    grow_pools(self, span);
    self->bytes = bytes;
    self->full_payload = full_payload || style == MEP_STYLE_COLD;
    for (long i = 0; i < steps; i++, self->step++) {
        if (style == MEP_STYLE_COLD)
            advance_buffers(self, span);
        step(self);
    }
}

/* The seconds that the slowest thread of the job takes. */
static double time_steps(mep_test_t test, int bytes, long steps, bool full_payload)
{
    double start = 0;

#pragma omp parallel num_threads(threads)
    {
        if (omp_get_num_threads() != threads)
            mep_worker_fail("OpenMP gives fewer than %d threads; unset OMP_THREAD_LIMIT", threads);
#pragma omp master
        {
            MPI_Barrier(MPI_COMM_WORLD);
            start = MPI_Wtime();
        }
#pragma omp barrier
        take_steps(&per_thread[omp_get_thread_num()], test, bytes, steps, full_payload);
    }

    double took = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

/* After a warm-up that checks every byte, raises the number of steps until they fill the time. */
static double seconds_per_step(mep_test_t test, int bytes, double seconds)
{
    time_steps(test, bytes, 2, true);
    for (long steps = 2;;) {
        double took = time_steps(test, bytes, steps, false);

        if (took >= 0.6 * seconds)
            return took / (double)steps;
        steps = took < seconds / 8 ? 8 * steps : (long)((double)steps * seconds / took) + 1;
    }
}

static double measure(mep_test_t test, int bytes, double seconds)
{
    double step = seconds_per_step(test, bytes, seconds);
    int size = per_thread->size, pairs = size == 1 ? 1 : size / 2;
    double messages = (double)mep_step_messages(test, bytes, size) * threads * groups * pairs;

    if (mep_test_is_stream(test))
        return messages / step * (test == MEP_TEST_RATE ? 1e-6 : bytes * 1e-9);
    return step * 1e6 / (test == MEP_TEST_LATENCY ? 2 : 1);
}

static const char *transport_to_peer(void)
{
    void *symbol = dlsym(RTLD_DEFAULT, "multiep_comm_route");
    __typeof__(multiep_comm_route) *route;
    const char *transport = "plain";

    memcpy(&route, &symbol, sizeof route);
    if (route)
        route(per_thread->comm, per_thread->peer, per_thread->tag, NULL, &transport, NULL);
    return transport;
}

static void describe_job(int nodes)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;

    MPI_Get_library_version(version, &length);
    printf(MEP_BENCH_PREFIX "job %d %.*s\n", nodes, (int)strcspn(version, ",\n"), version);
}

static void run_case(const char *text, double seconds)
{
    size_t length = strcspn(text, ":");
    int test = find_name(text, length, mep_test_name, MEP_TEST_COUNT);

    if (test == MEP_TEST_COUNT || !text[length])
        mep_worker_fail("\"%s\" is not TEST:BYTES", text);

    double figure = measure((mep_test_t)test, (int)strtol(text + length + 1, NULL, 10), seconds);
    if (world_rank == 0) {
        printf(MEP_BENCH_PREFIX "result %.6g %s\n", figure, transport_to_peer());
        fflush(stdout);
    }
}

static void start(int ranks, int wanted)
{
    int provided, size, nodes;

    threads = omp_get_max_threads();
    omp_set_dynamic(0);
    MPI_Init_thread(NULL, NULL, wanted, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (provided < wanted)
        mep_worker_fail("this MPI library lacks MPI_THREAD_MULTIPLE; only --styles=single can run");
    if (size != ranks * groups)
        mep_worker_fail("the job has %d ranks, not %d. Leave the count to multiep-bench, and check "
                        "that --mpi names the launcher's MPI",
                        size, ranks * groups);
    set_up_threads(make_group(&nodes));
    if (world_rank == 0)
        describe_job(nodes);
}

int main(int argc, char **argv)
{
    enum { STYLE = 1, LEVEL, RANKS, GROUPS, SECONDS, CASES };
    const char *name = argc > CASES ? argv[STYLE] : "";

    style = (mep_style_t)find_name(name, strlen(name), mep_style_name, MEP_STYLE_COUNT);
    if (style == MEP_STYLE_COUNT) {
        fprintf(stderr, "This is a part of multiep-bench; run that.\n");
        return EXIT_FAILURE;
    }
    groups = (int)strtol(argv[GROUPS], NULL, 10);
    start((int)strtol(argv[RANKS], NULL, 10),
          strcmp(argv[LEVEL], "single") == 0 ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE);
    for (int i = CASES; i < argc; i++)
        run_case(argv[i], strtod(argv[SECONDS], NULL));
    return MPI_Finalize();
}
