/* What endpoints cost between nodes. Each rank talks to every rank of the other half.
 *
 *   footprint ENDPOINTS MESSAGES
 *
 * Prints the seconds from before MPI_Init until every endpoint has had an answer, and the KiB of
 * resident memory for each endpoint after the first, once it has also carried MESSAGES of 60 KiB.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_ENDPOINTS = 64, WINDOW = 32, BYTES = 60 << 10 };

static char out[BYTES], in[WINDOW][BYTES];

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long resident_kib(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[128] = "";

    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    return strtol(strchr(line, ' '), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static void exchange(MPI_Comm comm, int messages, int bytes)
{
    MPI_Request requests[2 * WINDOW];
    int rank, size;

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int step = 0, half = size / 2; step < half; step++) {
        int peer = rank < half ? half + (rank + step) % half : (rank - step) % half;

        for (int i = 0; i < messages; i++)
            MPI_Irecv(in[i], bytes, MPI_BYTE, peer, 0, comm, &requests[i]);
        MPI_Sendrecv(NULL, 0, MPI_BYTE, peer, 1, NULL, 0, MPI_BYTE, peer, 1, comm,
                     MPI_STATUS_IGNORE);
        for (int i = 0; i < messages; i++)
            MPI_Isend(out, bytes, MPI_BYTE, peer, 0, comm, &requests[messages + i]);
        MPI_Waitall(2 * messages, requests, MPI_STATUSES_IGNORE);
    }
}

int main(int argc, char **argv)
{
    int count = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    int messages = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    MPI_Comm comms[MAX_ENDPOINTS];
    int provided, rank;

    if (count < 2 || count > MAX_ENDPOINTS || messages < 0 || messages > WINDOW) {
        fprintf(stderr, "usage: footprint ENDPOINTS (2 to 64) MESSAGES (0 to 32)\n");
        return 2;
    }
    memset(in, 1, sizeof in);
    memset(out, 1, sizeof out);

    double seconds = -now();
    long first = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    for (int i = 0; i < count; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < count; i++) {
        exchange(comms[i], messages, BYTES);
        first = first ? first : resident_kib();
    }
    seconds += now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        printf("%.3f %ld\n", seconds, (resident_kib() - first) / (count - 1));
    return MPI_Finalize();
}
