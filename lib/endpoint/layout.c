#include "lib/endpoint/layout.h"

#include <stdlib.h>

#include "lib/base/memory.h"

enum { BOUNCE_BYTES = 4096 };

mep_layout_t *mep_layout_new(void)
{
    mep_layout_t *layout = mep_calloc(1, sizeof *layout);

    atomic_init(&layout->references, 1);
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
    free(layout->pieces);
    free(layout);
}

/* Removes the levels that a piece does not need, so that common types become one strided loop. */
MEP_INLINE mep_piece_t simplify(mep_piece_t piece)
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

static bool is_plain(const mep_piece_t *piece)
{
    return !piece->unit && piece->count == 1;
}

/* Extends `last` by `next` if that adjoins it, or continues it at the same stride. */
static bool merge(mep_piece_t *last, const mep_piece_t *next)
{
    ptrdiff_t distance = next->offset - last->offset;

    if (last->unit || !is_plain(next))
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
    piece = simplify(piece);
    piece.start = layout->bytes;
    layout->bytes += piece.count * piece.unit_bytes;
    if (layout->count && merge(&layout->pieces[layout->count - 1], &piece))
        return;
    if (layout->count == layout->capacity) {
        layout->capacity = 2 * layout->capacity + 1;
        layout->pieces = mep_realloc(layout->pieces, layout->capacity, sizeof piece);
    }
    mep_layout_hold(piece.unit);
    layout->pieces[layout->count++] = piece;
}

void mep_layout_add_bytes(mep_layout_t *layout, ptrdiff_t offset, size_t bytes)
{
    append(layout, (mep_piece_t){.offset = offset, .count = 1, .unit_bytes = bytes});
}

void mep_layout_add(mep_layout_t *layout, ptrdiff_t offset, size_t count, ptrdiff_t stride,
                    mep_layout_t *unit)
{
    append(layout, (mep_piece_t){offset, stride, count, unit->bytes, unit, 0});
}

/* Integers, because the base may be NULL and the offset an address. */
static char *displace(const void *base, ptrdiff_t offset)
{
    return (char *)((uintptr_t)base + (uintptr_t)offset); /* NOLINT(performance-no-int-to-ptr) */
}

MEP_INLINE mep_piece_t array_of(mep_layout_t *layout, size_t count)
{
    return simplify((mep_piece_t){0, layout->extent, count, layout->bytes, layout, 0});
}

mep_buffer_t mep_layout_buffer(mep_layout_t *layout, const void *base, size_t count)
{
    mep_piece_t array = array_of(layout, count);
    size_t bytes = count * layout->bytes;

    if (!bytes || is_plain(&array))
        return (mep_buffer_t){displace(base, array.offset), bytes, NULL};
    return (mep_buffer_t){displace(base, 0), bytes, layout};
}

/* A position in the packed form of a message, and the direction of the copy. */
typedef struct {
    char *packed;
    bool packing;
} stream_t;

/* `rows` rows of `count` blocks. It takes both levels to describe a face of a 3-D array. */
typedef struct {
    size_t rows, count, block_bytes;
} shape_t;

/* Where the blocks of a shape lie. */
typedef struct {
    char *first;
    ptrdiff_t row_stride, stride;
} grid_t;

MEP_INLINE void copy_blocks(grid_t to, grid_t from, shape_t shape, size_t bytes)
{
    for (ptrdiff_t row = 0; row < (ptrdiff_t)shape.rows; row++) {
        char *to_row = to.first + row * to.row_stride;
        const char *from_row = from.first + row * from.row_stride;

        for (ptrdiff_t i = 0; i < (ptrdiff_t)shape.count; i++)
            mep_copy(to_row + i * to.stride, from_row + i * from.stride, bytes);
    }
}

/* With a constant size, a block is one load and one store. */
static void copy_grid(const grid_t *to, const grid_t *from, const shape_t *shape)
{
    if (shape->block_bytes == 4)
        copy_blocks(*to, *from, *shape, 4);
    else if (shape->block_bytes == 8)
        copy_blocks(*to, *from, *shape, 8);
    else if (shape->block_bytes == 16)
        copy_blocks(*to, *from, *shape, 16);
    else
        copy_blocks(*to, *from, *shape, shape->block_bytes);
}

/* Describes `units` whole units of a piece, from the one at `unit` on, unless they are no grid. */
MEP_INLINE bool as_grid(const mep_piece_t *piece, char *unit, size_t units, grid_t *grid,
                        shape_t *shape)
{
    const mep_piece_t *row = piece->unit ? piece->unit->pieces : NULL;

    if (!row) {
        *grid = (grid_t){unit, 0, piece->stride};
        *shape = (shape_t){1, units, piece->unit_bytes};
        return true;
    }
    *grid = (grid_t){displace(unit, row->offset), piece->stride, row->stride};
    *shape = (shape_t){units, row->count, row->unit_bytes};
    return piece->unit->count == 1 && !row->unit;
}

MEP_INLINE void move_grid(stream_t *stream, const grid_t *grid, const shape_t *shape)
{
    size_t row_bytes = shape->count * shape->block_bytes;
    grid_t packed = {stream->packed, (ptrdiff_t)row_bytes, (ptrdiff_t)shape->block_bytes};

    copy_grid(stream->packing ? &packed : grid, stream->packing ? grid : &packed, shape);
    stream->packed += shape->rows * row_bytes;
}

MEP_INLINE void move_bytes(stream_t *stream, char *first, size_t bytes)
{
    mep_copy(stream->packing ? stream->packed : first, stream->packing ? first : stream->packed,
             bytes);
    stream->packed += bytes;
}

static void move_piece(stream_t *stream, const mep_piece_t *piece, const char *base, size_t skip,
                       size_t bytes);

static const mep_piece_t *piece_at(const mep_layout_t *layout, size_t offset)
{
    size_t low = 0, high = offset ? layout->count : 1;

    while (high - low > 1) {
        size_t middle = (low + high) / 2;

        *(layout->pieces[middle].start <= offset ? &low : &high) = middle;
    }
    return &layout->pieces[low];
}

static void move_layout(stream_t *stream, const mep_layout_t *layout, const char *base, size_t skip,
                        size_t bytes)
{
    const mep_piece_t *piece = piece_at(layout, skip);

    for (skip -= piece->start; bytes; piece++, skip = 0) {
        size_t part = MEP_MIN(bytes, piece->count * piece->unit_bytes - skip);

        if (is_plain(piece))
            move_bytes(stream, displace(base, piece->offset + (ptrdiff_t)skip), part);
        else
            move_piece(stream, piece, base, skip, part);
        bytes -= part;
    }
}

static void move_piece(stream_t *stream, const mep_piece_t *piece, const char *base, size_t skip,
                       size_t bytes)
{
    size_t unit_bytes = piece->unit_bytes, index = skip ? skip / unit_bytes : 0;

    for (skip -= index * unit_bytes; bytes; skip = 0) {
        char *unit = displace(base, piece->offset + (ptrdiff_t)index * piece->stride);
        size_t part = MEP_MIN(bytes, unit_bytes - skip), units = 1;
        grid_t grid;
        shape_t shape;

        if (part == unit_bytes && as_grid(piece, unit, bytes / unit_bytes, &grid, &shape)) {
            units = bytes / unit_bytes;
            move_grid(stream, &grid, &shape);
        } else if (piece->unit) {
            move_layout(stream, piece->unit, unit, skip, part);
        } else {
            move_bytes(stream, unit + skip, part);
        }
        index += units;
        bytes -= units * part;
    }
}

MEP_INLINE mep_piece_t whole_of(const mep_buffer_t *buffer)
{
    return array_of(buffer->layout, buffer->bytes / buffer->layout->bytes);
}

static void move_buffer(stream_t stream, const mep_buffer_t *buffer, size_t offset, size_t bytes)
{
    mep_piece_t array = whole_of(buffer);

    if (bytes)
        move_piece(&stream, &array, buffer->base, offset, bytes);
}

void mep_layout_pack(const mep_buffer_t *from, size_t offset, void *to, size_t bytes)
{
    move_buffer((stream_t){to, true}, from, offset, bytes);
}

/* Only whole lines can be streamed, so they are put together first. */
void mep_layout_fill(const mep_buffer_t *from, size_t offset, void *to, size_t bytes,
                     mep_filler_t *filler)
{
    char bounce[BOUNCE_BYTES];
    size_t done = 0;

    if (mep_fill_begin(filler, bytes) != MEP_FILL_CACHED) {
        for (size_t part; bytes - done >= MEP_FILL_FROM; done += part) {
            part = MEP_MIN(bytes - done, sizeof bounce - ((uintptr_t)to + done) % MEP_CACHE_LINE);
            mep_layout_pack(from, offset + done, bounce, part);
            mep_fill(filler, (char *)to + done, bounce, part);
        }
    }
    mep_layout_pack(from, offset + done, (char *)to + done, bytes - done);
}

void mep_layout_unpack(const mep_buffer_t *to, size_t offset, const void *from, size_t bytes)
{
    move_buffer((stream_t){(char *)from, false}, to, offset, bytes);
}

static bool buffer_as_grid(const mep_buffer_t *buffer, grid_t *grid, shape_t *shape)
{
    mep_piece_t array = whole_of(buffer);

    return as_grid(&array, displace(buffer->base, array.offset), array.count, grid, shape);
}

/* A periodic domain sends its own rank a face of the very shape that it receives. */
static bool try_copy_alike(const mep_buffer_t *to, const mep_buffer_t *from, size_t bytes)
{
    grid_t to_grid, from_grid;
    shape_t to_shape, shape;

    if (bytes != from->bytes || !buffer_as_grid(to, &to_grid, &to_shape) ||
        !buffer_as_grid(from, &from_grid, &shape) || memcmp(&to_shape, &shape, sizeof shape) != 0)
        return false;
    copy_grid(&to_grid, &from_grid, &shape);
    return true;
}

void mep_buffer_copy(const mep_buffer_t *to, const mep_buffer_t *from, size_t bytes)
{
    char bounce[BOUNCE_BYTES];

    if (!from->layout) {
        mep_buffer_write(to, 0, from->base, bytes);
    } else if (!to->layout) {
        mep_layout_pack(from, 0, to->base, bytes);
    } else if (!try_copy_alike(to, from, bytes)) {
        for (size_t offset = 0; offset < bytes; offset += sizeof bounce) {
            size_t part = MEP_MIN(bytes - offset, sizeof bounce);

            mep_layout_pack(from, offset, bounce, part);
            mep_layout_unpack(to, offset, bounce, part);
        }
    }
}
