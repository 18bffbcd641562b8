/* Asks a preloaded multiep which endpoints messages take. */
#ifndef TESTS_MPI_ROUTES_H
#define TESTS_MPI_ROUTES_H

#include <dlfcn.h>

#include "tests/mpi/check.h"

static inline int endpoint_to(MPI_Comm comm, int dest, int tag)
{
    int (*route)(MPI_Comm, int, int, int *, const char **, const char **);
    int endpoint = -1;

    *(void **)&route = dlsym(RTLD_DEFAULT, "multiep_comm_route");
    CHECK(route && route(comm, dest, tag, &endpoint, NULL, NULL) == MPI_SUCCESS);
    return endpoint;
}

static inline bool all_differ(const int *numbers, int count)
{
    for (int i = 0; i < count; i++)
        for (int k = 0; k < i; k++)
            if (numbers[i] == numbers[k])
                return false;
    return true;
}

#endif
