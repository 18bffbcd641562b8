/* Small blocking collectives on a mixed communicator. The steps within each node are ours. That
 * between nodes is the MPI library's, on a hidden communicator of one rank of each. */
#ifndef MEP_INTERPOSE_COLL_TWO_LEVELS_H
#define MEP_INTERPOSE_COLL_TWO_LEVELS_H

#include "interpose/coll/call.h"
#include "interpose/coll/handlers.h"

/* As mep_coll_begin_rooted(), for a collective of `count` elements in all. It may communicate. */
bool mep_two_levels_begin(mep_coll_call_t *call, const mep_form_t *form, int root, MPI_Count count,
                          MPI_Datatype type, bool reduces);

void mep_two_levels_barrier(mep_coll_call_t *call);

/* `buffer` is what the other three come to. */
void mep_two_levels_bcast(mep_coll_call_t *call, const mep_buffer_t *buffer, const mep_side_t *side,
                          int root);

/* For all members if `root` is -1. The elements must have no gaps. */
void mep_two_levels_reduce(mep_coll_call_t *call, mep_reduction_t reduction,
                           const mep_operands_t *operands, MPI_Count count, int root);

/* As mep_coll_allgather(), for blocks of one size. */
void mep_two_levels_allgather(mep_coll_call_t *call, const mep_buffer_t *own,
                              const mep_blocks_t *blocks);

#endif
