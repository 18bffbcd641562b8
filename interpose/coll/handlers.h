/* The collective calls. Each returns MEP_PASS to leave the call to the MPI library.
 *
 * The handlers are macros, since arrays come in two widths, and the last arguments in three forms.
 */
#ifndef MEP_INTERPOSE_COLL_HANDLERS_H
#define MEP_INTERPOSE_COLL_HANDLERS_H

#include "interpose/coll/form.h"
#include "lib/coll/blocks.h"

/* One side's arguments: `count` for each member, or else `counts` and `displacements`, and with
 * them `type` or `types`. */
typedef struct {
    const void *buf;
    MPI_Datatype type;
    MPI_Count count;
    bool varied, typed;
    mep_numbers_t counts, displacements;
    const MPI_Datatype *types;
} mep_side_t;

int mep_barrier_in(const mep_form_t *form);
int mep_bcast_in(const mep_form_t *form, void *buf, MPI_Count count, MPI_Datatype type, int root);
int mep_gather_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv, int root);
int mep_scatter_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv,
                   int root);
int mep_allgather_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv);
int mep_alltoall_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv);
int mep_neighbours_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv,
                      bool one_block);

/* The arguments that all reductions have. */
typedef struct {
    const void *sendbuf;
    void *recvbuf;
    MPI_Datatype type;
    MPI_Op op;
} mep_operands_t;

int mep_reduce_in(const mep_form_t *form, const mep_operands_t *operands, MPI_Count count,
                  int root);
int mep_allreduce_in(const mep_form_t *form, const mep_operands_t *operands, MPI_Count count);
int mep_scan_in(const mep_form_t *form, const mep_operands_t *operands, MPI_Count count,
                bool exclusive);
int mep_reduce_scatter_block_in(const mep_form_t *form, const mep_operands_t *operands,
                                MPI_Count count);
int mep_reduce_scatter_in(const mep_form_t *form, const mep_operands_t *operands,
                          mep_numbers_t counts);

/* clang-format off */

#define MEP_EVEN(data, number, datatype) \
    (&(mep_side_t){.buf = (data), .type = (datatype), .count = (number)})
#define MEP_VARIED(data, numbers, places, datatype) \
    (&(mep_side_t){data, datatype, 0, true, false, MEP_NUMBERS(numbers), MEP_NUMBERS(places), NULL})
#define MEP_TYPED(data, numbers, places, datatypes) \
    (&(mep_side_t){data, 0, 0, true, true, MEP_NUMBERS(numbers), MEP_NUMBERS(places), datatypes})
#define MEP_OPERANDS(...) (&(mep_operands_t){__VA_ARGS__})

#define mep_barrier(...) mep_barrier_in(MEP_FORM(Barrier, Ibarrier, __VA_ARGS__))
#define mep_bcast(buf, count, type, root, ...) \
    mep_bcast_in(MEP_FORM(Bcast, Ibcast, __VA_ARGS__), buf, count, type, root)

#define mep_gather(sbuf, scount, stype, rbuf, rcount, rtype, root, ...) \
    mep_gather_in(MEP_FORM(Gather, Igather, __VA_ARGS__), \
                  MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype), root)
#define mep_gatherv(sbuf, scount, stype, rbuf, rcounts, rdispls, rtype, root, ...) \
    mep_gather_in(MEP_FORM(Gatherv, Igatherv, __VA_ARGS__), \
                  MEP_EVEN(sbuf, scount, stype), MEP_VARIED(rbuf, rcounts, rdispls, rtype), root)
#define mep_scatter(sbuf, scount, stype, rbuf, rcount, rtype, root, ...) \
    mep_scatter_in(MEP_FORM(Scatter, Iscatter, __VA_ARGS__), \
                   MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype), root)
#define mep_scatterv(sbuf, scounts, sdispls, stype, rbuf, rcount, rtype, root, ...) \
    mep_scatter_in(MEP_FORM(Scatterv, Iscatterv, __VA_ARGS__), \
                   MEP_VARIED(sbuf, scounts, sdispls, stype), MEP_EVEN(rbuf, rcount, rtype), root)

#define mep_allgather(sbuf, scount, stype, rbuf, rcount, rtype, ...) \
    mep_allgather_in(MEP_FORM(Allgather, Iallgather, __VA_ARGS__), \
                     MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype))
#define mep_allgatherv(sbuf, scount, stype, rbuf, rcounts, rdispls, rtype, ...) \
    mep_allgather_in(MEP_FORM(Allgatherv, Iallgatherv, __VA_ARGS__), \
                     MEP_EVEN(sbuf, scount, stype), MEP_VARIED(rbuf, rcounts, rdispls, rtype))
#define mep_alltoall(sbuf, scount, stype, rbuf, rcount, rtype, ...) \
    mep_alltoall_in(MEP_FORM(Alltoall, Ialltoall, __VA_ARGS__), \
                    MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype))
#define mep_alltoallv(sbuf, scounts, sdispls, stype, rbuf, rcounts, rdispls, rtype, ...) \
    mep_alltoall_in(MEP_FORM(Alltoallv, Ialltoallv, __VA_ARGS__), \
                    MEP_VARIED(sbuf, scounts, sdispls, stype), \
                    MEP_VARIED(rbuf, rcounts, rdispls, rtype))
#define mep_alltoallw(sbuf, scounts, sdispls, stypes, rbuf, rcounts, rdispls, rtypes, ...) \
    mep_alltoall_in(MEP_FORM(Alltoallw, Ialltoallw, __VA_ARGS__), \
                    MEP_TYPED(sbuf, scounts, sdispls, stypes), \
                    MEP_TYPED(rbuf, rcounts, rdispls, rtypes))

#define mep_neighbor_allgather(sbuf, scount, stype, rbuf, rcount, rtype, ...) \
    mep_neighbours_in(MEP_FORM(Neighbor_allgather, Ineighbor_allgather, __VA_ARGS__), \
                      MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype), true)
#define mep_neighbor_allgatherv(sbuf, scount, stype, rbuf, rcounts, rdispls, rtype, ...) \
    mep_neighbours_in(MEP_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, __VA_ARGS__), \
                      MEP_EVEN(sbuf, scount, stype), MEP_VARIED(rbuf, rcounts, rdispls, rtype), true)
#define mep_neighbor_alltoall(sbuf, scount, stype, rbuf, rcount, rtype, ...) \
    mep_neighbours_in(MEP_FORM(Neighbor_alltoall, Ineighbor_alltoall, __VA_ARGS__), \
                      MEP_EVEN(sbuf, scount, stype), MEP_EVEN(rbuf, rcount, rtype), false)
#define mep_neighbor_alltoallv(sbuf, scounts, sdispls, stype, rbuf, rcounts, rdispls, rtype, ...) \
    mep_neighbours_in(MEP_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, __VA_ARGS__), \
                      MEP_VARIED(sbuf, scounts, sdispls, stype), \
                      MEP_VARIED(rbuf, rcounts, rdispls, rtype), false)
#define mep_neighbor_alltoallw(sbuf, scounts, sdispls, stypes, rbuf, rcounts, rdispls, rtypes, ...) \
    mep_neighbours_in(MEP_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, __VA_ARGS__), \
                      MEP_TYPED(sbuf, scounts, sdispls, stypes), \
                      MEP_TYPED(rbuf, rcounts, rdispls, rtypes), false)

#define mep_reduce(sbuf, rbuf, count, type, op, root, ...) \
    mep_reduce_in(MEP_FORM(Reduce, Ireduce, __VA_ARGS__), \
                  MEP_OPERANDS(sbuf, rbuf, type, op), count, root)
#define mep_allreduce(sbuf, rbuf, count, type, op, ...) \
    mep_allreduce_in(MEP_FORM(Allreduce, Iallreduce, __VA_ARGS__), \
                     MEP_OPERANDS(sbuf, rbuf, type, op), count)
#define mep_scan(sbuf, rbuf, count, type, op, ...) \
    mep_scan_in(MEP_FORM(Scan, Iscan, __VA_ARGS__), MEP_OPERANDS(sbuf, rbuf, type, op), count, false)
#define mep_exscan(sbuf, rbuf, count, type, op, ...) \
    mep_scan_in(MEP_FORM(Exscan, Iexscan, __VA_ARGS__), \
                MEP_OPERANDS(sbuf, rbuf, type, op), count, true)
#define mep_reduce_scatter_block(sbuf, rbuf, count, type, op, ...) \
    mep_reduce_scatter_block_in(MEP_FORM(Reduce_scatter_block, Ireduce_scatter_block, __VA_ARGS__), \
                                MEP_OPERANDS(sbuf, rbuf, type, op), count)
#define mep_reduce_scatter(sbuf, rbuf, counts, type, op, ...) \
    mep_reduce_scatter_in(MEP_FORM(Reduce_scatter, Ireduce_scatter, __VA_ARGS__), \
                          MEP_OPERANDS(sbuf, rbuf, type, op), MEP_NUMBERS(counts))

/* clang-format on */

#endif
