/* Times each blocking collective with and without multiep in one job, in turns.
 *
 *   mpirun -n 2 multiep ./collectives [LARGEST_BYTES]
 *
 * Prints the MPI library's time over multiep's, as the median of the turns. This checks no results:
 * tests/coll does.
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../tools/bench/worker/turns.h"

enum { TURNS = 7, MOST_RANKS = 1024 };

#define COLLECTIVES(X)                                      \
    X(Barrier, comm)                                        \
    X(Bcast, out, n, type, root, comm)                      \
    X(Reduce, out, in, n, type, MPI_SUM, root, comm)        \
    X(Allreduce, out, in, n, type, MPI_SUM, comm)           \
    X(Reduce_scatter, out, in, counts, type, MPI_SUM, comm) \
    X(Gather, out, n, type, in, n, type, root, comm)        \
    X(Scatter, out, n, type, in, n, type, root, comm)       \
    X(Allgather, out, n, type, in, n, type, comm)           \
    X(Alltoall, out, n, type, in, n, type, comm)            \
    X(Alltoallv, out, counts, displs, type, in, counts, displs, type, comm)

static double *out, *in;
static int counts[MOST_RANKS], displs[MOST_RANKS], rank, ranks;

#define DEFINE(name, ...)                                          \
    static void call_##name(void *function, int n, int root)       \
    {                                                              \
        __typeof__(MPI_##name) *call;                              \
        MPI_Datatype type = MPI_DOUBLE;                            \
        MPI_Comm comm = MPI_COMM_WORLD;                            \
                                                                   \
        (void)n, (void)root, (void)type;                           \
        memcpy((void *)&call, (void *)&function, sizeof function); \
        call(__VA_ARGS__);                                         \
    }
COLLECTIVES(DEFINE)

typedef struct {
    const char *name;
    void (*call)(void *function, int n, int root);
} collective_t;

/* The root rotates with each call, so that no rank runs ahead. */
static double timed(const collective_t *collective, void *function, int n)
{
    int calls = 2 + 2000000 / (1000 + 8 * n);

    collective->call(function, n, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    double took = -MPI_Wtime();
    for (int i = 0; i < calls; i++)
        collective->call(function, n, i % ranks);
    took += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &took, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return took;
}

static double speed_up(const collective_t *collective, int n)
{
    void *theirs = host_function(collective->name), *ours = dlsym(RTLD_DEFAULT, collective->name);
    double ratios[TURNS];

    for (int other = 0; other < ranks; other++) {
        counts[other] = n;
        displs[other] = other * n;
    }
    for (int turn = 0; turn < TURNS; turn++) {
        ratios[turn] = timed(collective, theirs, n);
        ratios[turn] /= timed(collective, ours, n);
    }
    return median(ratios, TURNS);
}

int main(int argc, char **argv)
{
#define ROW(name, ...) {"PMPI_" #name, call_##name},
    static const collective_t collectives[] = {COLLECTIVES(ROW)};
    long largest = argc > 1 ? strtol(argv[1], NULL, 10) : 8 << 20;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > MOST_RANKS || largest < 8 || largest > (1L << 30) / ranks) {
        fprintf(stderr, "collectives: takes 1024 ranks and 1 GiB for all of them at most\n");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        return EXIT_FAILURE;
    }

    FILE *table = rank == 0 ? stdout : fopen("/dev/null", "w");
    size_t room = (size_t)largest * (size_t)ranks;
    if (!table || !(out = malloc(room)) || !(in = malloc(room)))
        abort();
    for (size_t i = 0; i < room / sizeof *out; i++)
        out[i] = in[i] = rank;
    fprintf(table, "%-15s", "bytes");
    for (long bytes = 8; bytes <= largest; bytes *= 4)
        fprintf(table, " %8ld", bytes);
    for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++) {
        fprintf(table, "\n%-15s", collectives[i].name + strlen("PMPI_"));
        for (long bytes = 8; bytes <= (i ? largest : 8); bytes *= 4)
            fprintf(table, " %8.2f", speed_up(&collectives[i], (int)(bytes / 8)));
    }
    fprintf(table, "\n");
    return MPI_Finalize();
}
