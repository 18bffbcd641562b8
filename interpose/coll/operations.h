/* Which predefined operations on which predefined datatypes have a kernel. */
#ifndef MEP_INTERPOSE_COLL_OPERATIONS_H
#define MEP_INTERPOSE_COLL_OPERATIONS_H

#include "interpose/abi/host.h"
#include "lib/coll/kernels.h"

typedef struct {
    mep_kernel_fn *kernel; /* NULL if the reduction is the MPI library's */
    size_t size;           /* of an element */
} mep_reduce_op_t;

void mep_reduce_ops_open(void);
mep_reduce_op_t mep_reduce_op_find(MPI_Datatype type, MPI_Op op);

#endif
