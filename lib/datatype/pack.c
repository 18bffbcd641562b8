/* Copies to, from and between the layouts of layout.h. */
#include "lib/datatype/block.h"

enum { BOUNCE_BYTES = 4096 };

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
    *grid = (grid_t){mep_displace(unit, row->offset), piece->stride, row->stride};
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

        if (mep_piece_is_plain(piece))
            move_bytes(stream, mep_displace(base, piece->offset + (ptrdiff_t)skip), part);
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
        char *unit = mep_displace(base, piece->offset + (ptrdiff_t)index * piece->stride);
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
    return mep_piece_array(buffer->layout, buffer->bytes / buffer->layout->bytes);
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
void mep_layout_pack_adaptive(const mep_buffer_t *from, size_t offset, void *to, size_t bytes,
                              mep_copy_tuner_t *filler)
{
    char bounce[BOUNCE_BYTES];
    mep_copy_mode_t way = mep_adaptive_copy_begin(filler, bytes);
    size_t done = 0;

    for (size_t part; way != MEP_COPY_CACHED && bytes - done >= MEP_ADAPTIVE_MIN_BYTES;
         done += part) {
        part = MEP_MIN(bytes - done, sizeof bounce - ((uintptr_t)to + done) % MEP_CACHE_LINE);
        mep_layout_pack(from, offset + done, bounce, part);
        if (way == MEP_COPY_TRIAL)
            mep_adaptive_copy(filler, (char *)to + done, bounce, part);
        else
            mep_adaptive_copy_step(way, (char *)to + done, bounce, part);
    }
    mep_layout_pack(from, offset + done, (char *)to + done, bytes - done);
    mep_adaptive_copy_end(way);
}

void mep_layout_unpack(const mep_buffer_t *to, size_t offset, const void *from, size_t bytes)
{
    move_buffer((stream_t){(char *)from, false}, to, offset, bytes);
}

static bool buffer_as_grid(const mep_buffer_t *buffer, grid_t *grid, shape_t *shape)
{
    mep_piece_t array = whole_of(buffer);

    return as_grid(&array, mep_displace(buffer->base, array.offset), array.count, grid, shape);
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
