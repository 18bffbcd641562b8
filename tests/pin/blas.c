/* Prints how many threads OpenBLAS has taken, in a program that uses OpenMP too. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

int openblas_get_num_threads(void);

int main(int argc, char **argv)
{
    int team = omp_get_max_threads(), echo;

    MPI_Init(&argc, &argv);
    MPI_Sendrecv(&team, 1, MPI_INT, 0, 0, &echo, 1, MPI_INT, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    printf("OpenMP %d, OpenBLAS %d\n", team, openblas_get_num_threads());
    return MPI_Finalize();
}
