/* The reductions. Each returns MEP_PASS to leave the call to the MPI library. */
#ifndef MEP_INTERPOSE_COLL_REDUCE_H
#define MEP_INTERPOSE_COLL_REDUCE_H

#include "interpose/abi/host.h"
#include "lib/coll/blocks.h"

int mep_reduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
               int root, MPI_Comm comm);
int mep_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm);
int mep_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type,
                             MPI_Op op, MPI_Comm comm);
int mep_reduce_scatter_counted(const void *sendbuf, void *recvbuf, mep_numbers_t counts,
                               MPI_Datatype type, MPI_Op op, MPI_Comm comm);

#define mep_reduce_scatter(sendbuf, recvbuf, counts, type, op, comm) \
    mep_reduce_scatter_counted(sendbuf, recvbuf, MEP_NUMBERS(counts), type, op, comm)

#endif
