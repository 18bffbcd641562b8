#include "lib/datatype/layout.h"

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/datatype/block.h"

/* From this depth on, a unit that occurs once is replaced by its blocks. Each further level then
 * repeats its unit, which doubles the size, so depth stays below twice this. */
enum { FLATTENED_DEPTH = 64 };

mep_layout_t *mep_layout_new(void)
{
    mep_layout_t *layout = mep_malloc(sizeof *layout);

    *layout = (mep_layout_t){.blocks = &layout->inline_block, .capacity = 1, .references = 1};
    return layout;
}

void mep_layout_hold(mep_layout_t *layout)
{
    MEP_ASSERT(!layout || MEP_LOAD_RELAXED(&layout->references) > 0);
    if (layout)
        atomic_fetch_add_explicit(&layout->references, 1, memory_order_relaxed);
}

void mep_layout_release(mep_layout_t *layout)
{
    if (!layout || atomic_fetch_sub_explicit(&layout->references, 1, memory_order_acq_rel) > 1)
        return;
    for (size_t i = 0; i < layout->count; i++)
        mep_layout_release(layout->blocks[i].unit);
    if (layout->capacity > 1)
        free(layout->blocks);
    free(layout);
}

/* Extends `last` by `next` if that adjoins it, or continues it at the same stride. */
static bool merge(mep_block_t *last, const mep_block_t *next)
{
    ptrdiff_t distance = next->offset - last->offset;

    if (last->unit || !mep_block_is_contiguous(next))
        return false;
    if (last->count == 1 && distance == (ptrdiff_t)last->unit_bytes) {
        last->unit_bytes += next->unit_bytes;
        return true;
    }
    if (last->unit_bytes != next->unit_bytes)
        return false;
    if (last->count == 1)
        last->stride = distance;
    if (distance != last->stride * (ptrdiff_t)last->count)
        return false;
    last->count++;
    return true;
}

static void append(mep_layout_t *layout, mep_block_t block)
{
    if (!block.count || !block.unit_bytes)
        return;
    block = mep_block_simplify(block);
    block.start = layout->bytes;
    layout->bytes += block.count * block.unit_bytes;
    if (layout->count && merge(&layout->blocks[layout->count - 1], &block))
        return;
    if (layout->count == layout->capacity) {
        mep_block_t first = layout->blocks[0];

        layout->capacity = 2 * layout->count + 1;
        layout->blocks =
            mep_realloc(layout->count > 1 ? layout->blocks : NULL, layout->capacity, sizeof block);
        layout->blocks[0] = first;
    }
    if (block.unit)
        layout->depth = MEP_MAX(layout->depth, block.unit->depth + 1);
    mep_layout_hold(block.unit);
    layout->blocks[layout->count++] = block;
}

void mep_layout_add_bytes(mep_layout_t *layout, ptrdiff_t offset, size_t bytes)
{
    append(layout, (mep_block_t){.offset = offset, .count = 1, .unit_bytes = bytes});
}

static void append_flattened(mep_layout_t *layout, ptrdiff_t offset, const mep_layout_t *unit)
{
    for (size_t i = 0; i < unit->count; i++) {
        mep_block_t block = unit->blocks[i];

        block.offset += offset;
        if (block.unit && block.count == 1)
            append_flattened(layout, block.offset, block.unit);
        else
            append(layout, block);
    }
}

void mep_layout_add(mep_layout_t *layout, ptrdiff_t offset, size_t count, ptrdiff_t stride,
                    mep_layout_t *unit)
{
    if (count == 1 && unit->depth >= FLATTENED_DEPTH)
        append_flattened(layout, offset, unit);
    else
        append(layout, (mep_block_t){offset, stride, count, unit->bytes, unit, 0});
}

mep_buffer_t mep_layout_buffer(mep_layout_t *layout, const void *base, size_t count)
{
    mep_block_t array = mep_block_array(layout, count);
    size_t bytes = count * layout->bytes;

    if (!bytes || mep_block_is_contiguous(&array))
        return (mep_buffer_t){mep_displace(base, array.offset), bytes, NULL};
    return (mep_buffer_t){mep_displace(base, 0), bytes, layout};
}
