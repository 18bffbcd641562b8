/* Threads on MPI_COMM_WORLD, each with a tag of its own. They get endpoints of their own within a
 * few milliseconds, with no hint and no setting.
 *
 *     mpicc -fopenmp thread_tags.c -o thread_tags
 *     OMP_NUM_THREADS=2 mpirun -n 2 multiep --verbose ./thread_tags
 */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { THREADS = 2, STEPS = 200000 };

int main(int argc, char **argv)
{
    int provided, rank, ranks;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided < MPI_THREAD_MULTIPLE) {
        fprintf(stderr, "This MPI library lacks MPI_THREAD_MULTIPLE.\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
#pragma omp parallel num_threads(THREADS)
    {
        int tag = omp_get_thread_num(), hops = 0;

        for (int step = 0; step < STEPS; step++) {
            int out = hops + 1;

            MPI_Sendrecv(&out, 1, MPI_INT, right, tag, &hops, 1, MPI_INT, left, tag, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
        }
        if (rank == 0)
            printf("thread %d: %d hops\n", tag, hops);
    }
    return MPI_Finalize();
}
