#include "interpose/coll/handlers.h"

#include "interpose/coll/call.h"
#include "interpose/coll/operations.h"

/* The standard has all members give the same datatype and operation, so all find the same. */
MEP_INLINE bool begin(mep_coll_call_t *call, mep_reduce_op_t *operation, MPI_Datatype type,
                      MPI_Op op, MPI_Comm comm)
{
    return mep_coll_begin(call, comm) && (*operation = mep_reduce_op_find(type, op)).kernel;
}

/* `kept` of the `count` elements end up in `recvbuf`. */
MEP_INLINE mep_reduction_t describe(mep_coll_call_t *call, mep_reduce_op_t operation,
                                    const void *sendbuf, void *recvbuf, MPI_Count count,
                                    MPI_Count kept)
{
    const void *in = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;

    if (MEP_UNLIKELY(count < 0))
        mep_coll_refuse(call, MPI_ERR_COUNT);
    else if (MEP_UNLIKELY((count && (!in || in == MPI_IN_PLACE)) ||
                          (kept && (!recvbuf || recvbuf == MPI_IN_PLACE ||
                                    (sendbuf == recvbuf && mep_coll_policy.refuses_aliases)))))
        mep_coll_refuse(call, MPI_ERR_BUFFER);
    return (mep_reduction_t){in, recvbuf, (size_t)count * operation.size, operation.kernel};
}

int mep_reduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
               int root, MPI_Comm comm)
{
    mep_coll_call_t call;
    mep_reduce_op_t operation;

    if (!begin(&call, &operation, type, op, comm) || (unsigned)root >= (unsigned)call.comm->size)
        return MEP_PASS;

    bool keeps = call.comm->rank == root;
    mep_reduction_t reduction =
        describe(&call, operation, sendbuf, keeps ? recvbuf : NULL, count, keeps ? count : 0);
    if (!call.error)
        mep_coll_reduce(&call.coll, &reduction, root);
    return mep_coll_end(&call);
}

int mep_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm)
{
    mep_coll_call_t call;
    mep_reduce_op_t operation;

    if (!begin(&call, &operation, type, op, comm))
        return MEP_PASS;

    mep_reduction_t reduction = describe(&call, operation, sendbuf, recvbuf, count, count);
    if (!call.error)
        mep_coll_allreduce(&call.coll, &reduction);
    return mep_coll_end(&call);
}

int mep_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type,
                             MPI_Op op, MPI_Comm comm)
{
    mep_coll_call_t call;
    mep_reduce_op_t operation;

    if (!begin(&call, &operation, type, op, comm))
        return MEP_PASS;

    mep_blocks_t shares = {.plain_bytes = operation.size, .count = (size_t)count};
    mep_reduction_t reduction =
        describe(&call, operation, sendbuf, recvbuf, count * call.comm->size, count);
    if (!call.error)
        mep_coll_reduce_scatter(&call.coll, &reduction, &shares);
    return mep_coll_end(&call);
}

int mep_reduce_scatter_counted(const void *sendbuf, void *recvbuf, mep_numbers_t counts,
                               MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    mep_coll_call_t call;
    mep_reduce_op_t operation;

    if (!begin(&call, &operation, type, op, comm))
        return MEP_PASS;

    MPI_Count total = mep_coll_total(&call, counts);
    if (call.error)
        return mep_coll_end(&call);

    mep_blocks_t shares = {.plain_bytes = operation.size, .counts = counts};
    mep_reduction_t reduction = describe(&call, operation, sendbuf, recvbuf, total,
                                         mep_numbers_at(counts, call.comm->rank));
    if (!call.error)
        mep_coll_reduce_scatter(&call.coll, &reduction, &shares);
    return mep_coll_end(&call);
}
