/* Sends nothing, and prints what multiep could have changed: the mask, the number of threads, and
 * the variables of OpenMP, BLAS and the MPI libraries that it ever sets or unsets. */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static const char *const prefixes[] = {"OMP_",          "OPENBLAS_",  "MULTIEP_INTERNAL_",
                                           "OMPI_MCA_coll", "MPIR_CVAR_", "I_MPI_THREAD_",
                                           "FI_",           "ASAN_"};
    struct stat tasks;
    cpu_set_t mask;

    MPI_Init(&argc, &argv);
    sched_getaffinity(0, sizeof mask, &mask);
    stat("/proc/self/task", &tasks);
    printf("%d CPUs, %d threads\n", CPU_COUNT(&mask), (int)tasks.st_nlink - 2);
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        for (char **entry = environ; *entry; entry++)
            if (strncmp(*entry, prefixes[i], strlen(prefixes[i])) == 0)
                puts(*entry);
    return MPI_Finalize();
}
