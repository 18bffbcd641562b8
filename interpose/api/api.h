/* multiep.h as the library sees it: exported, and with the entry points of multiep.f90. */
#ifndef MEP_INTERPOSE_API_H
#define MEP_INTERPOSE_API_H

#include "interpose/abi/host.h"

#pragma GCC visibility push(default)
#include "multiep.h"

/* For multiep.f90 alone. They take Fortran's handles. */
int multiep_fortran_comms_create(int parent, int count, int comms[]);
int multiep_fortran_comms_free(int count, int comms[]);
int multiep_fortran_comm_route(int comm, int rank, int tag, int *endpoint, const char **transport,
                               const char **provider);
#pragma GCC visibility pop

/* Ends the process, naming `call`, unless MPI is running and was started through us. */
void mep_api_require_job(const char *call);

#endif
