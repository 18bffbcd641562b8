#include "lib/datatype/layout.h"

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/datatype/block.h"

/* Past this, a unit that occurs once is replaced by its pieces. A unit that occurs more often
 * doubles the size, so no layout gets twice as deep. */
enum { FLATTENED_DEPTH = 64 };

mep_layout_t *mep_layout_new(void)
{
    mep_layout_t *layout = mep_malloc(sizeof *layout);

    *layout = (mep_layout_t){.pieces = &layout->only_piece, .capacity = 1, .references = 1};
    return layout;
}

void mep_layout_hold(mep_layout_t *layout)
{
    if (layout)
        atomic_fetch_add_explicit(&layout->references, 1, memory_order_relaxed);
}

void mep_layout_release(mep_layout_t *layout)
{
    if (!layout || atomic_fetch_sub_explicit(&layout->references, 1, memory_order_acq_rel) > 1)
        return;
    for (size_t i = 0; i < layout->count; i++)
        mep_layout_release(layout->pieces[i].unit);
    if (layout->capacity > 1)
        free(layout->pieces);
    free(layout);
}

/* Extends `last` by `next` if that adjoins it, or continues it at the same stride. */
static bool merge(mep_piece_t *last, const mep_piece_t *next)
{
    ptrdiff_t distance = next->offset - last->offset;

    if (last->unit || !mep_piece_is_plain(next))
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

static void append(mep_layout_t *layout, mep_piece_t piece)
{
    if (!piece.count || !piece.unit_bytes)
        return;
    piece = mep_piece_simplify(piece);
    piece.start = layout->bytes;
    layout->bytes += piece.count * piece.unit_bytes;
    if (layout->count && merge(&layout->pieces[layout->count - 1], &piece))
        return;
    if (layout->count == layout->capacity) {
        mep_piece_t first = layout->pieces[0];

        layout->capacity = 2 * layout->count + 1;
        layout->pieces =
            mep_realloc(layout->count > 1 ? layout->pieces : NULL, layout->capacity, sizeof piece);
        layout->pieces[0] = first;
    }
    if (piece.unit)
        layout->depth = MEP_MAX(layout->depth, piece.unit->depth + 1);
    mep_layout_hold(piece.unit);
    layout->pieces[layout->count++] = piece;
}

void mep_layout_add_bytes(mep_layout_t *layout, ptrdiff_t offset, size_t bytes)
{
    append(layout, (mep_piece_t){.offset = offset, .count = 1, .unit_bytes = bytes});
}

static void append_flattened(mep_layout_t *layout, ptrdiff_t offset, const mep_layout_t *unit)
{
    for (size_t i = 0; i < unit->count; i++) {
        mep_piece_t piece = unit->pieces[i];

        piece.offset += offset;
        if (piece.unit && piece.count == 1)
            append_flattened(layout, piece.offset, piece.unit);
        else
            append(layout, piece);
    }
}

void mep_layout_add(mep_layout_t *layout, ptrdiff_t offset, size_t count, ptrdiff_t stride,
                    mep_layout_t *unit)
{
    if (count == 1 && unit->depth >= FLATTENED_DEPTH)
        append_flattened(layout, offset, unit);
    else
        append(layout, (mep_piece_t){offset, stride, count, unit->bytes, unit, 0});
}

mep_buffer_t mep_layout_buffer(mep_layout_t *layout, const void *base, size_t count)
{
    mep_piece_t array = mep_piece_array(layout, count);
    size_t bytes = count * layout->bytes;

    if (!bytes || mep_piece_is_plain(&array))
        return (mep_buffer_t){mep_displace(base, array.offset), bytes, NULL};
    return (mep_buffer_t){mep_displace(base, 0), bytes, layout};
}
