/* Nanoseconds per MPI call where the calls do next to nothing, so that what is added to each shows.
 *
 *   mpirun -n 2 multiep [--map off] [--report cost.json] ./call_cost
 *
 * Prints the MPI library's time, and what multiep adds to it, as medians of the turns.
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "../tools/bench/worker/turns.h"

enum { WINDOW = 32, TURNS = 101, CALLS_PER_TURN = 4000 };

#define CALLS(X) \
    X(Send) X(Recv) X(Isend) X(Irecv) X(Wait) X(Waitall) X(Iprobe) X(Allreduce) X(Bcast)

/* The MPI library's functions, or multiep's. */
typedef struct {
#define DECLARE(name) __typeof__(MPI_##name) *name;
    CALLS(DECLARE)
} calls_t;

static int rank;
static long out, in[WINDOW];
static MPI_Request requests[2 * WINDOW];

/* Each returns the number of calls that it has made. */
static int window_to_self(const calls_t *mpi)
{
    for (int i = 0; i < WINDOW; i++)
        mpi->Irecv(&in[i], 1, MPI_LONG, rank, 0, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < WINDOW; i++)
        mpi->Isend(&out, 1, MPI_LONG, rank, 0, MPI_COMM_WORLD, &requests[WINDOW + i]);
    mpi->Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
    return 2 * WINDOW + 1;
}

static int singly_to_self(const calls_t *mpi)
{
    mpi->Irecv(in, 1, MPI_LONG, rank, 0, MPI_COMM_WORLD, requests);
    mpi->Send(&out, 1, MPI_LONG, rank, 0, MPI_COMM_WORLD);
    mpi->Wait(requests, MPI_STATUS_IGNORE);
    return 3;
}

static int ping_pong(const calls_t *mpi)
{
    if (rank == 1)
        mpi->Recv(in, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    mpi->Send(&out, 1, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD);
    if (rank == 0)
        mpi->Recv(in, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return 2;
}

static int to_nobody(const calls_t *mpi)
{
    mpi->Send(&out, 1, MPI_LONG, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return 1;
}

static int vain_probe(const calls_t *mpi)
{
    int found;

    mpi->Iprobe(rank, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    return 1;
}

static int allreduce(const calls_t *mpi)
{
    mpi->Allreduce(&out, in, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return 1;
}

static int broadcast(const calls_t *mpi)
{
    mpi->Bcast(in, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    return 1;
}

static int empty_broadcast(const calls_t *mpi)
{
    mpi->Bcast(in, 0, MPI_LONG, 0, MPI_COMM_WORLD);
    return 1;
}

static double nanoseconds_per_call(int (*pattern)(const calls_t *), const calls_t *mpi)
{
    int calls = 0;

    MPI_Barrier(MPI_COMM_WORLD);

    double start = MPI_Wtime();
    while (calls < CALLS_PER_TURN)
        calls += pattern(mpi);
    return (MPI_Wtime() - start) * 1e9 / calls;
}

static void measure(const char *name, int (*pattern)(const calls_t *), const calls_t *host,
                    const calls_t *ours)
{
    double alone[TURNS], added[TURNS];

    for (int turn = 0; turn < TURNS; turn++) {
        alone[turn] = nanoseconds_per_call(pattern, host);
        added[turn] = nanoseconds_per_call(pattern, ours) - alone[turn];
    }
    if (rank == 0)
        printf("%-16s %8.1f %+8.1f ns\n", name, median(alone, TURNS), median(added, TURNS));
}

static calls_t find_calls(bool of_host)
{
    calls_t calls;
    void *function;

#define FIND(name)                                                                          \
    function = of_host ? host_function("PMPI_" #name) : dlsym(RTLD_DEFAULT, "PMPI_" #name); \
    memcpy((void *)&calls.name, (void *)&function, sizeof function);
    CALLS(FIND)
    return calls;
}

int main(int argc, char **argv)
{
    int ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != 2) {
        fputs("call_cost: start it on 2 ranks\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }

    calls_t host = find_calls(true), ours = find_calls(false);
#define MEASURE(pattern) measure(#pattern, pattern, &host, &ours)
    MEASURE(window_to_self);
    MEASURE(singly_to_self);
    MEASURE(ping_pong);
    MEASURE(to_nobody);
    MEASURE(vain_probe);
    MEASURE(allreduce);
    MEASURE(broadcast);
    MEASURE(empty_broadcast);
    return MPI_Finalize();
}
