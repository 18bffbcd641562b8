/* Collectives on one endpoint of each member. They block, or else only record a schedule.
 *
 * An algorithm is chosen only by what all members know alike: the group, the root, and sizes in
 * bytes. So the order in which a reduction combines its operands is the same in every run.
 */
#ifndef MEP_COLL_COLL_H
#define MEP_COLL_COLL_H

#include "lib/coll/blocks.h"
#include "lib/coll/schedule.h"

/* One call. Calls with the same context come in the same order on all members. */
typedef struct {
    const mep_group_t *group;
    mep_schedule_t *schedule; /* NULL if the call blocks */
    mep_pipeline_t pipeline;  /* only if it does */
} mep_coll_t;

/* `in` may equal `out`. */
typedef struct {
    const char *in;
    char *out;
    size_t bytes;
    const mep_reducer_t *reducer;
} mep_reduction_t;

/* A member's place in a topology. */
typedef struct mep_neighbours {
    int sources, destinations;
    bool is_cartesian;
    int ranks[]; /* in the job, or -1 for none: the sources, then the destinations */
} mep_neighbours_t;

void mep_coll_barrier(mep_coll_t *coll);
void mep_coll_bcast(mep_coll_t *coll, const mep_buffer_t *buffer, int root);

/* All members get the same bits. There must be data. */
void mep_coll_allreduce(mep_coll_t *coll, const mep_reduction_t *reduction);

/* Only the root has an `out`. */
void mep_coll_reduce(mep_coll_t *coll, const mep_reduction_t *reduction, int root);

/* If it is `exclusive`, the first member needs no `out`. */
void mep_coll_scan(mep_coll_t *coll, const mep_reduction_t *reduction, bool exclusive);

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

/* With `one_block`, all destinations get the first. */
void mep_coll_neighbours(mep_coll_t *coll, const mep_neighbours_t *neighbours,
                         const mep_blocks_t *out, bool one_block, const mep_blocks_t *in);

#endif
