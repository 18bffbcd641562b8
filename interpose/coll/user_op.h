/* The program's own reduction operations, which the MPI library applies for us. */
#ifndef MEP_INTERPOSE_COLL_USER_OP_H
#define MEP_INTERPOSE_COLL_USER_OP_H

#include "interpose/type/type.h"
#include "lib/coll/reducer.h"

typedef struct {
    mep_reducer_t reducer;
    MPI_Op op;
    MPI_Datatype type;
    mep_layout_t *layout; /* NULL if elements are packed as they are */
} mep_user_op_t;

/* The caller keeps `known` alive. Its elements must have a size. */
void mep_user_op_init(mep_user_op_t *user, MPI_Op op, MPI_Datatype type, const mep_type_t *known);

#endif
