/* A function whose name means something in HTML. */
#include <iostream>
#include <mpi.h>
#include <unistd.h>

struct script;

template <typename Tag> struct solver {
    __attribute__((noinline)) static int meet(int rank)
    {
        usleep(rank ? 300000 : 0);
        return MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS;
    }
};

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::cout << "rank " << rank << std::endl;
    return solver<script>::meet(rank) || MPI_Finalize();
}
