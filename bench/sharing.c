/* Threads that all use MPI_COMM_WORLD, and give no hint. bench/sharing runs it.
 *
 *   sharing PATTERN [SECONDS]      prints microseconds a step; `sharing` lists the patterns
 *
 * Ranks form a ring, and a lone rank is its own neighbour. In a step, each thread posts a window of
 * receives and of 8-byte sends, and waits for them all.
 */
#include <mpi.h>
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW = 64 };

static int rank, ranks, left, right;

typedef struct {
    int dest, tag, source, wanted_tag;
    bool is_own; /* no other thread can get its messages */
} window_t;

static void exchange(window_t with, int length, long step)
{
    MPI_Request requests[2 * WINDOW];
    long out[WINDOW], in[WINDOW];

    for (int i = 0; i < length; i++) {
        in[i] = -1;
        MPI_Irecv(&in[i], 1, MPI_LONG, with.source, with.wanted_tag, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < length; i++) {
        out[i] = with.is_own ? step + i : 1;
        MPI_Isend(&out[i], 1, MPI_LONG, with.dest, with.tag, MPI_COMM_WORLD, &requests[length + i]);
    }
    MPI_Waitall(2 * length, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < length && with.source != MPI_PROC_NULL; i++)
        if (in[i] != out[i])
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void own_tags(int thread, long step)
{
    exchange((window_t){right, 1 + thread, left, 1 + thread, true}, WINDOW, step);
}

static void high_tags(int thread, long step)
{
    int tag = (1 + thread) << 16 | (int)(step & 0xffff);

    exchange((window_t){right, tag, left, tag, true}, WINDOW, step);
}

static void one_tag(int thread, long step)
{
    (void)thread;
    exchange((window_t){right, 0, left, 0, false}, WINDOW, step);
}

static void wildcards(int thread, long step)
{
    exchange((window_t){right, 1 + thread, MPI_ANY_SOURCE, MPI_ANY_TAG, false}, WINDOW, step);
}

/* Thread t sends t places along the ring. */
static void own_peers(int thread, long step)
{
    int distance = thread % ranks;

    exchange((window_t){(rank + distance) % ranks, 0, (rank + ranks - distance) % ranks, 0, true},
             WINDOW, step);
}

/* The threads of rank 0 send, and one thread of rank 1 receives. */
static void one_way(int thread, long step)
{
    if (rank == 0)
        exchange((window_t){1, thread, MPI_PROC_NULL, 0, true}, WINDOW, step);
    for (int tag = 0; rank == 1 && thread == 0 && tag < omp_get_num_threads(); tag++)
        exchange((window_t){MPI_PROC_NULL, 0, 0, tag, true}, WINDOW, step);
}

static void own_tags_singly(int thread, long step)
{
    exchange((window_t){right, thread, left, thread, true}, 1, step);
}

static void one_tag_singly(int thread, long step)
{
    (void)thread;
    exchange((window_t){right, 0, left, 0, false}, 1, step);
}

/* These two are between an even thread and the next one of its rank. */
static void ping_pong(int thread, long step)
{
    for (int tag = thread & ~1; tag <= (thread | 1); tag++)
        if (tag == thread)
            exchange((window_t){rank, tag, MPI_PROC_NULL, 0, true}, 1, step);
        else
            exchange((window_t){MPI_PROC_NULL, 0, rank, tag, true}, 1, step);
}

static void producer(int thread, long step)
{
    if (thread % 2)
        exchange((window_t){MPI_PROC_NULL, 0, rank, thread - 1, true}, WINDOW, step);
    else
        exchange((window_t){rank, thread, MPI_PROC_NULL, 0, true}, WINDOW, step);
}

typedef struct {
    const char *name;
    void (*step)(int thread, long step);
} pattern_t;

static const pattern_t patterns[] = {{"own_tags", own_tags},
                                     {"high_tags", high_tags},
                                     {"one_tag", one_tag},
                                     {"wildcards", wildcards},
                                     {"own_peers", own_peers},
                                     {"one_way", one_way},
                                     {"own_tags_singly", own_tags_singly},
                                     {"one_tag_singly", one_tag_singly},
                                     {"ping_pong", ping_pong},
                                     {"producer", producer},
                                     {0}};

static double seconds_for(const pattern_t *pattern, long steps)
{
    MPI_Barrier(MPI_COMM_WORLD);

    double took = -MPI_Wtime();
#pragma omp parallel
    for (long step = 0; step < steps; step++)
        pattern->step(omp_get_thread_num(), step);
    took += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

int main(int argc, char **argv)
{
    const pattern_t *pattern = patterns;
    double seconds = argc > 2 ? strtod(argv[2], NULL) : 0.3, took;
    long steps = 2;
    int level;

    while (pattern->name && (argc < 2 || strcmp(pattern->name, argv[1]) != 0))
        pattern++;
    if (!pattern->name) {
        puts("usage: sharing PATTERN [SECONDS], with one of these patterns:");
        for (pattern = patterns; pattern->name; pattern++)
            puts(pattern->name);
        return 2;
    }
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    seconds_for(pattern, steps);
    do
        took = seconds_for(pattern, steps *= 2);
    while (took < seconds / 2);
    if (rank == 0)
        printf("%.4g\n", took / (double)steps * 1e6);
    return MPI_Finalize();
}
