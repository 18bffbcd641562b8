/* What building a layout and copying through one have in common. */
#ifndef MEP_DATATYPE_BLOCK_H
#define MEP_DATATYPE_BLOCK_H

#include "lib/datatype/layout.h"

/* Removes the levels that a block does not need, so that common types become one strided loop. */
MEP_INLINE mep_block_t mep_block_simplify(mep_block_t block)
{
    if (block.unit && block.unit->count == 1) {
        const mep_block_t *inner = block.unit->blocks;

        if (block.count == 1 || inner->count == 1 ||
            block.stride == inner->stride * (ptrdiff_t)inner->count)
            block = (mep_block_t){.offset = block.offset + inner->offset,
                                  .stride = inner->count == 1 ? block.stride : inner->stride,
                                  .count = block.count * inner->count,
                                  .unit_bytes = inner->unit_bytes,
                                  .unit = inner->unit};
    }
    if (!block.unit && block.stride == (ptrdiff_t)block.unit_bytes) {
        block.unit_bytes *= block.count;
        block.count = 1;
    }
    return block;
}

MEP_INLINE bool mep_block_is_contiguous(const mep_block_t *block)
{
    return !block->unit && block->count == 1;
}

/* Integers, because the base may be NULL and the offset an address. */
MEP_INLINE char *mep_displace(const void *base, ptrdiff_t offset)
{
    return (char *)((uintptr_t)base + (uintptr_t)offset); /* NOLINT(performance-no-int-to-ptr) */
}

MEP_INLINE mep_block_t mep_block_array(mep_layout_t *layout, size_t count)
{
    return mep_block_simplify((mep_block_t){0, layout->extent, count, layout->bytes, layout, 0});
}

#endif
