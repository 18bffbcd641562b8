/* Calls every function of the released multiep.h, on two ranks under MULTIEP_MAP=thread. */
#include <stdio.h>

#include "tests/released/multiep.h"

static void print_route(const char *name, MPI_Comm comm, int peer)
{
    const char *transport, *provider;
    int endpoint;

    multiep_comm_route(comm, peer, 0, &endpoint, &transport, &provider);
    printf("%s %d %s %s\n", name, endpoint, transport, provider);
}

int main(int argc, char **argv)
{
    MPI_Comm comms[3];
    int provided, rank, received = -1;

    printf("version %s\n", multiep_version());
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int peer = 1 - rank;
    multiep_comms_create(MPI_COMM_WORLD, 3, comms);
    print_route("comm", comms[2], peer);
    MPI_Sendrecv(&rank, 1, MPI_INT, peer, 0, &received, 1, MPI_INT, peer, 0, comms[2],
                 MPI_STATUS_IGNORE);
    multiep_comms_free(3, comms);

    multiep_set_thread_id(1);
    print_route("thread", MPI_COMM_WORLD, peer);
    multiep_set_thread_id(-1);
    MPI_Finalize();
    return received != peer || comms[2] != MPI_COMM_NULL;
}
