/* A reduction's operation on one type of element. Elements are packed. */
#ifndef MEP_COLL_REDUCER_H
#define MEP_COLL_REDUCER_H

#include "lib/coll/kernels.h"

typedef struct mep_reducer {
    mep_kernel_fn *kernel;

    /* Without a kernel: makes `right` the result. It may call the program, so it is only for
     * blocking collectives. */
    void (*apply)(const struct mep_reducer *reducer, const void *left, void *right, size_t bytes);

    size_t grain; /* data is cut only at multiples of this */
    bool commutes;
} mep_reducer_t;

static inline mep_reducer_t mep_reducer_of(mep_kernel_fn *kernel, size_t element_bytes)
{
    return (mep_reducer_t){.kernel = kernel,
                           .grain =
                               MEP_KERNEL_GRAIN % element_bytes ? element_bytes : MEP_KERNEL_GRAIN,
                           .commutes = true};
}

/* Whether data can be reduced as it arrives, in the pieces that it arrives in. */
MEP_INLINE bool mep_reducer_streams(const mep_reducer_t *reducer)
{
    return reducer->kernel && reducer->grain == MEP_KERNEL_GRAIN;
}

#endif
