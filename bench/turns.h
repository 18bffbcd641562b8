/* For benchmarks that alternate between multiep and the MPI library within one job. That cancels
 * what varies between jobs, such as which cores a virtual machine gets. */
#ifndef BENCH_TURNS_H
#define BENCH_TURNS_H

#include <dlfcn.h>
#include <stdlib.h>

/* For dlsym: the MPI library itself, whose functions bypass multiep. */
static inline void *open_mpi_library(void)
{
    Dl_info library;

    if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &library))
        abort();
    return dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

static inline int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

/* Sorts the values. */
static inline double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

#endif
