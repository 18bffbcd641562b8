/* All threads use MPI_COMM_WORLD at once, and thread i meets thread i of the other ranks.
 * MPI alone forbids this: the program is right only under MULTIEP_MAP=thread.
 *
 *     mpicc -fopenmp thread_world.c -o thread_world
 *     OMP_NUM_THREADS=2 mpirun -n 2 multiep --map thread ./thread_world
 */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { THREADS = 2 };

int main(int argc, char **argv)
{
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided < MPI_THREAD_MULTIPLE) {
        fprintf(stderr, "This MPI library lacks MPI_THREAD_MULTIPLE.\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }

#pragma omp parallel num_threads(THREADS)
    {
        int thread = omp_get_thread_num();
        int sum;

        MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        printf("Thread %d: allreduce returned %d\n", thread, sum);
    }

    return MPI_Finalize();
}
