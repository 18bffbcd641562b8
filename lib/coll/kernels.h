/* The predefined reductions, in vector instructions. */
#ifndef MEP_COLL_KERNELS_H
#define MEP_COLL_KERNELS_H

#include "lib/base/compiler.h"

typedef enum {
    MEP_OP_SUM,
    MEP_OP_PRODUCT,
    MEP_OP_MIN,
    MEP_OP_MAX,
    MEP_OP_BIT_AND,
    MEP_OP_BIT_OR,
    MEP_OP_BIT_XOR,
    MEP_OP_AND,
    MEP_OP_OR,
    MEP_OP_XOR,
    MEP_OP_MIN_LOCATION,
    MEP_OP_MAX_LOCATION,
    MEP_OP_COUNT
} mep_op_t;

typedef enum { MEP_SIGNED, MEP_UNSIGNED, MEP_FLOATING } mep_number_kind_t;

/* Every element divides this, except some pairs. */
enum { MEP_KERNEL_GRAIN = 64 };

/* Combines `bytes` of elements, at any alignment. `result` may be one of the operands. */
typedef void mep_kernel_fn(void *result, const void *left, const void *right, size_t bytes);

typedef enum { MEP_VECTORS_BASIC, MEP_VECTORS_AVX2 } mep_vectors_t;

/* The widest that this processor has. All give the same results. */
mep_vectors_t mep_vectors_best(void);

/* NULL if there is no such number, or the operation does not apply to it. */
mep_kernel_fn *mep_kernel_find(mep_vectors_t vectors, mep_op_t op, mep_number_kind_t kind,
                               size_t size);

/* The same for MEP_OP_MIN_LOCATION and MEP_OP_MAX_LOCATION, on packed pairs of a value and its
 * location. That is a 32-bit integer, unless it is `alike`. */
mep_kernel_fn *mep_kernel_find_for_pairs(mep_op_t op, mep_number_kind_t kind, size_t value_size,
                                         bool alike);

#endif
