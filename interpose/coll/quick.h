/* Collectives of no elements, which hosts answer within nanoseconds. Members that take the general
 * way, with elements of no size, send nothing either. All else is MEP_PASS. */
#ifndef MEP_INTERPOSE_COLL_QUICK_H
#define MEP_INTERPOSE_COLL_QUICK_H

#include "interpose/coll/call.h"
#include "interpose/coll/operations.h"

MEP_INLINE bool mep_coll_is_empty(MPI_Count count, MPI_Datatype type, int root, MPI_Comm handle)
{
    if (MEP_LIKELY(count) || type == MPI_DATATYPE_NULL)
        return false;

    const mep_comm_t *comm = mep_comm_find(handle);
    return comm && MEP_PEEK(&comm->collects) && (unsigned)root < (unsigned)comm->size;
}

MEP_INLINE int mep_bcast_quick(void *buf, MPI_Count count, MPI_Datatype type, int root,
                               MPI_Comm comm)
{
    (void)buf;
    return mep_coll_is_empty(count, type, root, comm) ? MPI_SUCCESS : MEP_PASS;
}

MEP_INLINE int mep_reduce_quick(const void *sendbuf, void *recvbuf, MPI_Count count,
                                MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)
{
    (void)sendbuf, (void)recvbuf;
    return mep_coll_is_empty(count, type, root, comm) && mep_operation_find(type, op).kernel
               ? MPI_SUCCESS
               : MEP_PASS;
}

MEP_INLINE int mep_gather_quick(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                                MPI_Comm comm)
{
    (void)sendbuf, (void)recvbuf;
    return mep_coll_is_empty(sendcount | recvcount, sendtype, root, comm) &&
                   recvtype != MPI_DATATYPE_NULL
               ? MPI_SUCCESS
               : MEP_PASS;
}

#define mep_scatter_quick mep_gather_quick

/* Where there is no root, rank 0 will do. */
#define mep_allreduce_quick(sendbuf, recvbuf, count, type, op, comm) \
    mep_reduce_quick(sendbuf, recvbuf, count, type, op, 0, comm)
#define mep_reduce_scatter_block_quick mep_allreduce_quick
#define mep_allgather_quick(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm) \
    mep_gather_quick(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, 0, comm)
#define mep_alltoall_quick mep_allgather_quick

#endif
