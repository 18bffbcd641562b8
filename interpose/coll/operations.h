/* Which predefined operations on which predefined datatypes have a kernel. */
#ifndef MEP_INTERPOSE_COLL_OPERATIONS_H
#define MEP_INTERPOSE_COLL_OPERATIONS_H

#include "interpose/abi/host.h"
#include "lib/coll/reducer.h"

typedef struct {
    const mep_reducer_t *reducer; /* NULL if we have none */
    size_t size;                  /* of an element */
    bool has_gaps;
    bool is_users; /* the operation is the program's own */
} mep_reduce_op_t;

void mep_reduce_ops_open(void);
mep_reduce_op_t mep_reduce_op_find(MPI_Datatype type, MPI_Op op);

#endif
