/* Converts handles for multiep.f90. */
#include <stdlib.h>

#include "interpose/api/api.h"
#include "lib/base/memory.h"

static MPI_Comm *new_handles(int count)
{
    return mep_calloc((size_t)MEP_MAX(count, 1), sizeof(MPI_Comm));
}

/* Frees `handles`. */
static void hand_back(MPI_Comm *handles, int count, int comms[])
{
    for (int i = 0; i < count; i++)
        comms[i] = MEP_ABI_COMM_TO_INTEGER(handles[i]);
    free(handles);
}

int multiep_fortran_comms_create(int parent, int count, int comms[])
{
    mep_api_require_job("multiep_comms_create");

    MPI_Comm *handles = new_handles(count);
    int error = multiep_comms_create(MEP_ABI_COMM_FROM_INTEGER(parent), count, handles);
    hand_back(handles, count, comms);
    return error;
}

int multiep_fortran_comms_free(int count, int comms[])
{
    mep_api_require_job("multiep_comms_free");

    MPI_Comm *handles = new_handles(count);
    for (int i = 0; i < count; i++)
        handles[i] = MEP_ABI_COMM_FROM_INTEGER(comms[i]);

    int error = multiep_comms_free(count, handles);
    hand_back(handles, count, comms);
    return error;
}

int multiep_fortran_comm_route(int comm, int rank, int tag, int *endpoint, const char **transport,
                               const char **provider)
{
    mep_api_require_job("multiep_comm_route");
    return multiep_comm_route(MEP_ABI_COMM_FROM_INTEGER(comm), rank, tag, endpoint, transport,
                              provider);
}
