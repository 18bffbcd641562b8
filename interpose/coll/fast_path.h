/* Collectives that need no message, which MPI libraries answer within nanoseconds: those of no
 * elements, and those of one member. All else is MEP_PASS. Members that take the general path
 * meanwhile, with elements of no size, send nothing either. */
#ifndef MEP_INTERPOSE_COLL_FAST_PATH_H
#define MEP_INTERPOSE_COLL_FAST_PATH_H

#include "interpose/coll/call.h"
#include "interpose/coll/operations.h"

MEP_INLINE bool mep_coll_is_silent(MPI_Count count, int root, MPI_Comm handle)
{
    const mep_comm_t *comm = mep_comm_find(handle);

    return comm && (!count || comm->size == 1) && MEP_LOAD_RELAXED(&comm->collects) &&
           (unsigned)root < (unsigned)comm->size;
}

/* Declines bad buffers, which the general path explains. */
MEP_INLINE int mep_coll_copy_fast(void *to, const void *from, size_t bytes)
{
    if (!bytes)
        return MPI_SUCCESS;
    if (!to || !from || to == from || to == MPI_IN_PLACE)
        return MEP_PASS;
    if (from != MPI_IN_PLACE)
        mep_copy(to, from, bytes);
    return MPI_SUCCESS;
}

MEP_INLINE int mep_barrier_fast(MPI_Comm comm)
{
    return mep_coll_is_silent(1, 0, comm) ? MPI_SUCCESS : MEP_PASS;
}

MEP_INLINE int mep_bcast_fast(void *buf, MPI_Count count, MPI_Datatype type, int root,
                              MPI_Comm comm)
{
    size_t bytes;

    if (MEP_LIKELY(!mep_coll_is_silent(count, root, comm)))
        return MEP_PASS;
    if (count ? buf == MPI_IN_PLACE || !mep_type_is_plain(buf, count, type, &bytes)
              : type == MPI_DATATYPE_NULL)
        return MEP_PASS;
    return MPI_SUCCESS;
}

MEP_INLINE int mep_reduce_fast(const void *sendbuf, void *recvbuf, MPI_Count count,
                               MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)
{
    if (MEP_LIKELY(!mep_coll_is_silent(count, root, comm)) || count < 0)
        return MEP_PASS;

    mep_reduce_op_t operation = mep_reduce_op_find(type, op);
    return operation.reducer && !operation.has_gaps
               ? mep_coll_copy_fast(recvbuf, sendbuf, (size_t)count * operation.size)
               : MEP_PASS;
}

MEP_INLINE int mep_gather_fast(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                               void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                               MPI_Comm comm)
{
    size_t bytes = 0;

    if (MEP_LIKELY(!mep_coll_is_silent(recvcount, root, comm)) || sendcount != recvcount ||
        sendtype != recvtype)
        return MEP_PASS;
    if (recvcount ? !mep_type_is_plain(recvbuf, recvcount, recvtype, &bytes)
                  : recvtype == MPI_DATATYPE_NULL)
        return MEP_PASS;
    return mep_coll_copy_fast(recvbuf, sendbuf, bytes);
}

MEP_INLINE int mep_scatter_fast(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                                MPI_Comm comm)
{
    if (sendbuf == MPI_IN_PLACE)
        return MEP_PASS;
    return mep_gather_fast(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm);
}

/* Where there is no root, rank 0 will do. */
#define mep_allreduce_fast(sendbuf, recvbuf, count, type, op, comm) \
    mep_reduce_fast(sendbuf, recvbuf, count, type, op, 0, comm)
#define mep_reduce_scatter_block_fast mep_allreduce_fast
#define mep_allgather_fast(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm) \
    mep_gather_fast(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, 0, comm)
#define mep_alltoall_fast mep_allgather_fast

#endif
