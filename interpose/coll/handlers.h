/* The collective calls. Each returns MEP_PASS to leave the call to the MPI library. */
#ifndef MEP_INTERPOSE_COLL_HANDLERS_H
#define MEP_INTERPOSE_COLL_HANDLERS_H

#include "interpose/abi/host.h"
#include "lib/coll/blocks.h"

/* One side's arguments: `count` for each member, or else `counts` and `displacements`. */
typedef struct {
    const void *buf;
    MPI_Datatype type;
    MPI_Count count;
    bool varied;
    mep_numbers_t counts, displacements;
} mep_side_t;

int mep_barrier(MPI_Comm comm);
int mep_ibarrier(MPI_Comm handle, MPI_Request *request);
int mep_bcast(void *buf, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm);
int mep_gather_sides(const mep_side_t *send, const mep_side_t *recv, int root, MPI_Comm comm);
int mep_scatter_sides(const mep_side_t *send, const mep_side_t *recv, int root, MPI_Comm comm);
int mep_allgather_sides(const mep_side_t *send, const mep_side_t *recv, MPI_Comm comm);
int mep_alltoall_sides(const mep_side_t *send, const mep_side_t *recv, MPI_Comm comm);

/* The handlers are macros, since their arrays come in two widths. */
#define MEP_EVEN(data, number, datatype) \
    (&(mep_side_t){.buf = (data), .type = (datatype), .count = (number)})
#define MEP_VARIED(data, numbers, places, datatype) \
    (&(mep_side_t){data, datatype, 0, true, MEP_NUMBERS(numbers), MEP_NUMBERS(places)})

#define mep_gather(sbuf, scount, stype, rbuf, rcount, rtype, root, comm) \
    mep_gather_sides(MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype), root, comm)
#define mep_gatherv(sbuf, scount, stype, rbuf, rcounts, rdispls, rtype, root, comm)            \
    mep_gather_sides(MEP_EVEN(sbuf, scount, stype), MEP_VARIED(rbuf, rcounts, rdispls, rtype), \
                     root, comm)
#define mep_scatter(sbuf, scount, stype, rbuf, rcount, rtype, root, comm) \
    mep_scatter_sides(MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype), root, comm)
#define mep_scatterv(sbuf, scounts, sdispls, stype, rbuf, rcount, rtype, root, comm)            \
    mep_scatter_sides(MEP_VARIED(sbuf, scounts, sdispls, stype), MEP_EVEN(rbuf, rcount, rtype), \
                      root, comm)
#define mep_allgather(sbuf, scount, stype, rbuf, rcount, rtype, comm) \
    mep_allgather_sides(MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype), comm)
#define mep_allgatherv(sbuf, scount, stype, rbuf, rcounts, rdispls, rtype, comm)                  \
    mep_allgather_sides(MEP_EVEN(sbuf, scount, stype), MEP_VARIED(rbuf, rcounts, rdispls, rtype), \
                        comm)
#define mep_alltoall(sbuf, scount, stype, rbuf, rcount, rtype, comm) \
    mep_alltoall_sides(MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype), comm)
#define mep_alltoallv(sbuf, scounts, sdispls, stype, rbuf, rcounts, rdispls, rtype, comm) \
    mep_alltoall_sides(MEP_VARIED(sbuf, scounts, sdispls, stype),                         \
                       MEP_VARIED(rbuf, rcounts, rdispls, rtype), comm)

/* The reductions. */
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
