/* Blocking collectives on one endpoint of each member.
 *
 * An algorithm is chosen only by what all members know alike: the group, the root, and sizes in
 * bytes. So the order in which a reduction combines its operands is the same in every run.
 */
#ifndef MEP_COLL_COLL_H
#define MEP_COLL_COLL_H

#include "lib/coll/blocks.h"
#include "lib/coll/group.h"
#include "lib/coll/kernels.h"
#include "lib/endpoint/endpoint.h"

/* One call. Calls with the same context come in the same order on all members. */
typedef struct {
    mep_endpoint_t *endpoint;
    uint64_t context;
    const mep_group_t *group;
    bool truncated, fell_short; /* some data was longer, or shorter, than its buffer */
} mep_coll_t;

/* `in` may equal `out`. */
typedef struct {
    const char *in;
    char *out;
    size_t bytes;
    mep_kernel_fn *kernel;
} mep_reduction_t;

void mep_coll_barrier(mep_coll_t *coll);
void mep_coll_bcast(mep_coll_t *coll, const mep_buffer_t *buffer, int root);

/* All members get the same bits. */
void mep_coll_allreduce(mep_coll_t *coll, const mep_reduction_t *reduction);

/* Only the root has an `out`. */
void mep_coll_reduce(mep_coll_t *coll, const mep_reduction_t *reduction, int root);

/* `blocks` gives the size of each member's result. In `in` they follow each other without gaps. */
void mep_coll_reduce_scatter(mep_coll_t *coll, const mep_reduction_t *reduction,
                             const mep_blocks_t *blocks);

/* In these, `own` or `out` is NULL if the data is in place. Only the root's `blocks` are read.
 * `even` promises that all blocks have one size. */
void mep_coll_gather(mep_coll_t *coll, const mep_buffer_t *own, const mep_blocks_t *blocks,
                     int root, bool even);
void mep_coll_scatter(mep_coll_t *coll, const mep_blocks_t *blocks, const mep_buffer_t *own,
                      int root, bool even);
void mep_coll_allgather(mep_coll_t *coll, const mep_buffer_t *own, const mep_blocks_t *blocks);
void mep_coll_alltoall(mep_coll_t *coll, const mep_blocks_t *out, const mep_blocks_t *in);

#endif
