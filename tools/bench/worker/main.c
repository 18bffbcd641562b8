/* The MPI program that multiep-bench starts. It is plain MPI and OpenMP; see suite.h. */
#include <dlfcn.h>
#include <multiep.h>
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/bench/worker/steps.h"
#include "tools/bench/worker/turns.h"

/* A rank's cold buffers must exceed the last-level cache, and a thread's its share of that. */
enum { COLD_BYTES_PER_RANK = 64 << 20, COLD_BYTES_PER_THREAD = 8 << 20, PAGE = 4096, LINE = 64 };

static mep_style_t style;
static int world_rank, groups, threads;

/* The first side makes the usual calls. If there is a second, it calls the MPI library directly. */
enum { USUAL, PAST_MULTIEP, MOST_SIDES };
enum { TURNS = 7 };

static int side_count;
static mep_bench_thread_t *sides[MOST_SIDES]; /* each has an entry for each thread */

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
static MPI_Comm comm_for_thread(const mep_calls_t *mpi, MPI_Comm group, int thread)
{
    char id[16];
    MPI_Comm comm;
    MPI_Info info;

    snprintf(id, sizeof id, "%d", thread);
    mpi->Comm_dup(group, &comm);
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_id", id);
    mpi->Comm_set_info(comm, info);
    MPI_Info_free(&info);
    return comm;
}

/* By name, since the MPI library may be older than mpi.h was. */
static void *find_call(int side, const char *name)
{
    return side == PAST_MULTIEP ? host_function(name) : dlsym(RTLD_DEFAULT, name);
}

static mep_calls_t calls_of(int side)
{
    mep_calls_t calls;

#define FIND_CALL(name) *(void **)&calls.name = find_call(side, "MPI_" #name);
    MEP_CALLS(FIND_CALL)
    return calls;
}

static mep_bench_thread_t *make_side(int side, MPI_Comm group)
{
    bool share = style == MEP_STYLE_TAG || style == MEP_STYLE_SHARED || mep_style_is_pool(style);
    bool wild = style == MEP_STYLE_WILD || style == MEP_STYLE_WILDCARDS;
    mep_bench_thread_t *per_thread = allocate((size_t)threads * sizeof *per_thread);
    mep_calls_t mpi = calls_of(side);
    int rank, size;

    /* A communicator that multiep has never heard of. */
    if (side == PAST_MULTIEP)
        mpi.Comm_dup(group, &group);
    MPI_Comm_rank(group, &rank);
    MPI_Comm_size(group, &size);
    for (int thread = 0; thread < threads; thread++) {
        int peer = (rank + size / 2) % size, tag = style == MEP_STYLE_ONE_TAG ? 0 : thread;

        per_thread[thread] =
            (mep_bench_thread_t){.mpi = mpi,
                                 .comm = share ? group : comm_for_thread(&mpi, group, thread),
                                 .thread = thread,
                                 .rank = rank,
                                 .size = size,
                                 .peer = peer,
                                 .tag = tag,
                                 .source = wild ? MPI_ANY_SOURCE : peer,
                                 .recv_tag = wild ? MPI_ANY_TAG : tag,
                                 .is_anonymous = mep_style_is_pool(style)};
        per_thread[thread].acks = mep_style_is_pool(style) ? comm_for_thread(&mpi, group, thread)
                                                           : per_thread[thread].comm;
    }
    return per_thread;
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

static size_t span_of(const mep_bench_thread_t *self, mep_test_t test)
{
    size_t messages = (size_t)mep_step_messages(test, self->bytes, self->size);

    return round_up(messages * (size_t)self->bytes + !self->bytes, LINE);
}

static void open_side(mep_bench_thread_t *side, mep_test_t test, int bytes)
{
#pragma omp parallel num_threads(threads)
    {
        mep_bench_thread_t *self = &side[omp_get_thread_num()];

        if (omp_get_num_threads() != threads)
            mep_worker_fail("OpenMP gives fewer than %d threads; unset OMP_THREAD_LIMIT", threads);
        self->bytes = bytes;
        grow_pools(self, span_of(self, test));
    }
    for (int thread = 0; mep_steps_of(test).open && thread < threads; thread++)
        mep_steps_of(test).open(&side[thread]);
}

static void close_side(mep_bench_thread_t *side, mep_test_t test)
{
    for (int thread = 0; mep_steps_of(test).close && thread < threads; thread++) {
        mep_steps_of(test).close(&side[thread]);
        free(side[thread].objects);
    }
}

static void take_steps(mep_bench_thread_t *self, mep_test_t test, long steps, bool full_payload)
{
    size_t span = span_of(self, test);
    mep_step_fn *step = mep_steps_of(test).step;

    self->full_payload = full_payload || style == MEP_STYLE_COLD;
    self->idle = 0;
    for (long i = 0; i < steps; i++, self->step++) {
        if (style == MEP_STYLE_COLD)
            advance_buffers(self, span);
        step(self);
    }
}

/* Seconds of the slowest thread of the job: in all, and without its pauses. */
typedef struct {
    double whole, net;
} timing_t;

static timing_t time_steps(mep_bench_thread_t *side, mep_test_t test, long steps, bool full_payload)
{
    double start = 0, whole = 0, net = 0;

#pragma omp parallel num_threads(threads) reduction(max : whole, net)
    {
        mep_bench_thread_t *self = &side[omp_get_thread_num()];

        if (self->thread == 0) {
            MPI_Barrier(MPI_COMM_WORLD);
            start = MPI_Wtime();
        }
#pragma omp barrier
        take_steps(self, test, steps, full_payload);
        whole = MPI_Wtime() - start;
        net = whole - self->idle;
    }

    timing_t took = {whole, net};
    MPI_Allreduce(MPI_IN_PLACE, &took, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

/* After a warm-up that checks every byte, raises the number of steps until they fill the time. */
static long steps_to_fill(mep_bench_thread_t *side, mep_test_t test, double seconds)
{
    time_steps(side, test, 2, true);
    for (long steps = 2;;) {
        double took = time_steps(side, test, steps, false).whole;

        if (took >= 0.6 * seconds)
            return steps;
        steps = took < seconds / 8 ? 8 * steps : (long)((double)steps * seconds / took) + 1;
    }
}

static double figure_of(mep_test_t test, int bytes, double step)
{
    int size = sides[USUAL]->size, pairs = size == 1 ? 1 : size / 2;
    double messages = (double)mep_step_messages(test, bytes, size) * threads * groups * pairs;

    if (mep_test_is_stream(test))
        return messages / step * (test == MEP_TEST_RATE ? 1e-6 : bytes * 1e-9);
    return step * 1e6 / (test == MEP_TEST_LATENCY ? 2 : 1);
}

/* The sides alternate every few milliseconds, so that both find the machine in the same state. */
static void measure(mep_test_t test, int bytes, double seconds, double figures[MOST_SIDES])
{
    double per_step[MOST_SIDES][TURNS];
    long steps[MOST_SIDES];

    for (int side = 0; side < side_count; side++) {
        open_side(sides[side], test, bytes);
        steps[side] = steps_to_fill(sides[side], test, seconds / TURNS);
    }
    for (int turn = 0; turn < TURNS; turn++)
        for (int side = 0; side < side_count; side++)
            per_step[side][turn] =
                time_steps(sides[side], test, steps[side], false).net / (double)steps[side];
    for (int side = 0; side < side_count; side++) {
        figures[side] = figure_of(test, bytes, median(per_step[side], TURNS));
        close_side(sides[side], test);
    }
}

static const char *transport_to_peer(void)
{
    void *symbol = dlsym(RTLD_DEFAULT, "multiep_comm_route");
    __typeof__(multiep_comm_route) *route;
    const char *transport = "plain";

    memcpy(&route, &symbol, sizeof route);
    if (route)
        route(sides[USUAL]->comm, sides[USUAL]->peer, sides[USUAL]->tag, NULL, &transport, NULL);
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

    double figures[MOST_SIDES] = {0};
    bool possible = mep_steps_of((mep_test_t)test).step &&
                    (test != MEP_TEST_PARTITIONED || host_function("MPI_Pready"));
    if (possible)
        measure((mep_test_t)test, (int)strtol(text + length + 1, NULL, 10), seconds, figures);
    if (world_rank != 0)
        return;
    if (possible)
        printf(MEP_BENCH_PREFIX "result %.6g %s %.6g\n", figures[USUAL], transport_to_peer(),
               figures[PAST_MULTIEP]);
    else
        puts(MEP_BENCH_PREFIX "lacks");
    fflush(stdout);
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

    MPI_Comm group = make_group(&nodes);
    for (int side = 0; side < side_count; side++)
        sides[side] = make_side(side, group);
    if (world_rank == 0)
        describe_job(nodes);
}

int main(int argc, char **argv)
{
    enum { STYLE = 1, LEVEL, RANKS, GROUPS, SECONDS, SIDES, CASES };
    const char *name = argc > CASES ? argv[STYLE] : "";

    style = (mep_style_t)find_name(name, strlen(name), mep_style_name, MEP_STYLE_COUNT);
    if (style == MEP_STYLE_COUNT) {
        fprintf(stderr, "This is a part of multiep-bench; run that.\n");
        return EXIT_FAILURE;
    }
    groups = (int)strtol(argv[GROUPS], NULL, 10);
    side_count = strcmp(argv[SIDES], "turns") == 0 ? MOST_SIDES : 1;
    start((int)strtol(argv[RANKS], NULL, 10),
          strcmp(argv[LEVEL], "single") == 0 ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE);
    for (int i = CASES; i < argc; i++)
        run_case(argv[i], strtod(argv[SECONDS], NULL));
    return MPI_Finalize();
}
