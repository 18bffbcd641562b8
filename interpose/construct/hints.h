/* Chooses a communicator's binding from its members' hints and the load on the endpoints. */
#ifndef MEP_INTERPOSE_CONSTRUCT_HINTS_H
#define MEP_INTERPOSE_CONSTRUCT_HINTS_H

#include "interpose/comm/comm.h"

/* Collective over a new intracommunicator: gives it its context and binding. */
void mep_hints_agree(mep_comm_t *comm, MPI_Info info);

/* The same without communication, and so without hints. `why` explains `home` to the user. */
void mep_hints_assign(mep_comm_t *comm, uint64_t context, int home, const char *why);

/* Takes a freed communicator's load off its endpoint. */
/* Collective. Whether all members assert that their buffers are in the host's memory. */
bool mep_hints_deny_gpu_buffers(const mep_comm_t *comm, MPI_Info info);

void mep_hints_release(const mep_comm_t *comm);

/* After MPI_Comm_set_info. Collective. */
int mep_hints_set(MPI_Comm handle, MPI_Info info);

/* After MPI_Comm_get_info. Adds the assertion in force, which the MPI library may have ignored. */
int mep_hints_get(MPI_Comm handle, const MPI_Info *info);

#endif
