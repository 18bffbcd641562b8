/* Memory for the duration of a call, on the stack if it is small. */
#ifndef MEP_COLL_SCRATCH_H
#define MEP_COLL_SCRATCH_H

#include <stdlib.h>

#include "lib/base/compiler.h"
#include "lib/base/memory.h"

typedef struct {
    void *allocated;
    _Alignas(16) char on_stack[2048];
} mep_scratch_t;

MEP_INLINE void *mep_scratch_alloc(mep_scratch_t *scratch, size_t bytes)
{
    scratch->allocated = bytes > sizeof scratch->on_stack ? mep_malloc(bytes) : NULL;
    return scratch->allocated ? scratch->allocated : scratch->on_stack;
}

MEP_INLINE void mep_scratch_free(mep_scratch_t *scratch)
{
    if (scratch->allocated)
        free(scratch->allocated);
}

#endif
