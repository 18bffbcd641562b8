/* What building a layout and copying through one have in common. */
#ifndef MEP_DATATYPE_BLOCK_H
#define MEP_DATATYPE_BLOCK_H

#include "lib/datatype/layout.h"

/* Removes the levels that a piece does not need, so that common types become one strided loop. */
MEP_INLINE mep_piece_t mep_piece_simplify(mep_piece_t piece)
{
    if (piece.unit && piece.unit->count == 1) {
        const mep_piece_t *inner = piece.unit->pieces;

        if (piece.count == 1 || inner->count == 1 ||
            piece.stride == inner->stride * (ptrdiff_t)inner->count)
            piece = (mep_piece_t){.offset = piece.offset + inner->offset,
                                  .stride = inner->count == 1 ? piece.stride : inner->stride,
                                  .count = piece.count * inner->count,
                                  .unit_bytes = inner->unit_bytes,
                                  .unit = inner->unit};
    }
    if (!piece.unit && piece.stride == (ptrdiff_t)piece.unit_bytes) {
        piece.unit_bytes *= piece.count;
        piece.count = 1;
    }
    return piece;
}

MEP_INLINE bool mep_piece_is_plain(const mep_piece_t *piece)
{
    return !piece->unit && piece->count == 1;
}

/* Integers, because the base may be NULL and the offset an address. */
MEP_INLINE char *mep_displace(const void *base, ptrdiff_t offset)
{
    return (char *)((uintptr_t)base + (uintptr_t)offset); /* NOLINT(performance-no-int-to-ptr) */
}

MEP_INLINE mep_piece_t mep_piece_array(mep_layout_t *layout, size_t count)
{
    return mep_piece_simplify((mep_piece_t){0, layout->extent, count, layout->bytes, layout, 0});
}

#endif
