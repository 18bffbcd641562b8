/* Each thread communicates on a communicator of its own, and so gets an endpoint of its own.
 *
 *     mpicc -fopenmp thread_comms.c -o thread_comms
 *     OMP_NUM_THREADS=2 mpirun -n 2 multiep ./thread_comms
 */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { THREADS = 2 };

int main(int argc, char **argv)
{
    MPI_Comm comms[THREADS];
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    if (provided < MPI_THREAD_MULTIPLE) {
        fprintf(stderr, "This MPI library lacks MPI_THREAD_MULTIPLE.\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);

#pragma omp parallel num_threads(THREADS)
    {
        int thread = omp_get_thread_num();
        int sum;

        MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, comms[thread]);
        printf("Thread %d: allreduce returned %d\n", thread, sum);
    }

    for (int i = 0; i < THREADS; i++)
        MPI_Comm_free(&comms[i]);
    return MPI_Finalize();
}
