/* Chooses a communicator's binding from its members' hints and the load on the endpoints. */
#ifndef MEP_INTERPOSE_CONSTRUCT_HINTS_H
#define MEP_INTERPOSE_CONSTRUCT_HINTS_H

#include "interpose/comm/comm.h"

/* Collective over a new intracommunicator: gives it its context and binding. */
void mep_hints_agree(mep_comm_t *comm, MPI_Info info);

/* The same without communication, and so without hints. */
void mep_hints_assign(mep_comm_t *comm, uint64_t context, int home);

/* Takes a freed communicator's load off its endpoint. */
void mep_hints_release(const mep_comm_t *comm);

int mep_comm_set_info(MPI_Comm handle, MPI_Info info);

/* Adds the assertion in force to what the host says, since a host omits hints that it ignores. */
void mep_hints_show(MPI_Comm handle, MPI_Info info);

#endif
