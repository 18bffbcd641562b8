/* Like comms.c, between the first two of three ranks, which share a node: on a communicator of
 * their own, and on MPI_COMM_WORLD, which is mixed. Only the calls that start messages are counted.
 */
#include <stdatomic.h>

#include "tests/mpi/check.h"

enum { WINDOW = 64, TURNS = 10 };

static MPI_Comm comm;
static MPI_Request requests[WINDOW];
static double data[WINDOW];

static void post(void)
{
    for (int i = 0; i < WINDOW; i++)
        MPI_Irecv(&data[i], 1, MPI_DOUBLE, !rank, 0, comm, &requests[i]);
    for (int i = 0; i < WINDOW; i++)
        MPI_Send(&(double){i}, 1, MPI_DOUBLE, !rank, 0, comm);
}

static void counted(void)
{
    post();
    atomic_signal_fence(memory_order_seq_cst);
}

int main(int argc, char **argv)
{
    void (*volatile run)(void) = counted;
    MPI_Comm pair;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_split(WORLD, rank / 2, 0, &pair);
    for (int turn = 0; rank < 2 && turn < 2 * TURNS; turn++) {
        comm = turn % 2 ? WORLD : pair;
        if (rank == 1)
            receive_int(0, 1, comm);
        run();
        if (rank == 0) {
            send_int(0, 1, 1, comm);
            printf("%s 2 %d\n", turn % 2 ? "mixed" : "one_node", WINDOW);
        }
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(data[WINDOW - 1], WINDOW - 1);
    }
    MPI_Comm_free(&pair);
    return MPI_Finalize();
}
