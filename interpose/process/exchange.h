/* The blocking collectives that multiep itself needs of the MPI library.
 *
 * MPI libraries of MPICH's ABI get the non-blocking forms. MPICH 5 changes the algorithm of the
 * blocking ones from the fifth call on, but only on ranks below MPI_THREAD_MULTIPLE. Intel MPI
 * gives each communicator that runs one a share of memory, and aborts after about a thousand. */
#ifndef MEP_INTERPOSE_PROCESS_EXCHANGE_H
#define MEP_INTERPOSE_PROCESS_EXCHANGE_H

#include "interpose/abi/host.h"

/* For a request of our own. It yields the core, as the MPI library's wait may not. */
void mep_exchange_wait(MPI_Request *request);

/* In place. */
int mep_exchange_reduce(void *values, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm);

void mep_exchange_allgather(const void *mine, void *all, int bytes, MPI_Comm comm);

/* Over an intercommunicator, each side of which has one `condition`. */
bool mep_exchange_on_either_side(bool condition, MPI_Comm inter);

/* These two span the job. Rank 0 gives the bytes. */
void mep_exchange_barrier(void);
void mep_exchange_bcast(void *data, int bytes);

#endif
