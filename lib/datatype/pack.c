/* Copies to, from and between the layouts of layout.h. */
#include "lib/datatype/block.h"

enum { BOUNCE_BYTES = 4096 };

/* A position in the packed form of a message, and the direction of the copy. */
typedef struct {
    char *packed;
    bool packing;
} stream_t;

/* `rows` rows of `count` contiguous runs. A face of a 3-D array needs both levels. */
typedef struct {
    size_t rows, count, run_bytes;
} shape_t;

/* Where the runs of a shape lie. */
typedef struct {
    char *first;
    ptrdiff_t row_stride, stride;
} grid_t;

MEP_INLINE void copy_runs(grid_t to, grid_t from, shape_t shape, size_t bytes)
{
    for (ptrdiff_t row = 0; row < (ptrdiff_t)shape.rows; row++) {
        char *to_row = to.first + row * to.row_stride;
        const char *from_row = from.first + row * from.row_stride;

        for (ptrdiff_t i = 0; i < (ptrdiff_t)shape.count; i++)
            mep_copy(to_row + i * to.stride, from_row + i * from.stride, bytes);
    }
}

/* With a constant size, a run is one load and one store. */
static void copy_grid(const grid_t *to, const grid_t *from, const shape_t *shape)
{
    if (shape->run_bytes == 4)
        copy_runs(*to, *from, *shape, 4);
    else if (shape->run_bytes == 8)
        copy_runs(*to, *from, *shape, 8);
    else if (shape->run_bytes == 16)
        copy_runs(*to, *from, *shape, 16);
    else
        copy_runs(*to, *from, *shape, shape->run_bytes);
}

/* Describes `units` whole units of a block, from the one at `unit` on. False if they are no
 * grid. */
MEP_INLINE bool as_grid(const mep_block_t *block, char *unit, size_t units, grid_t *grid,
                        shape_t *shape)
{
    const mep_block_t *row = block->unit ? block->unit->blocks : NULL;

    if (!row) {
        *grid = (grid_t){unit, 0, block->stride};
        *shape = (shape_t){1, units, block->unit_bytes};
        return true;
    }
    *grid = (grid_t){mep_displace(unit, row->offset), block->stride, row->stride};
    *shape = (shape_t){units, row->count, row->unit_bytes};
    return block->unit->count == 1 && !row->unit;
}

MEP_INLINE void move_grid(stream_t *stream, const grid_t *grid, const shape_t *shape)
{
    size_t row_bytes = shape->count * shape->run_bytes;
    grid_t packed = {stream->packed, (ptrdiff_t)row_bytes, (ptrdiff_t)shape->run_bytes};

    copy_grid(stream->packing ? &packed : grid, stream->packing ? grid : &packed, shape);
    stream->packed += shape->rows * row_bytes;
}

MEP_INLINE void move_bytes(stream_t *stream, char *first, size_t bytes)
{
    mep_copy(stream->packing ? stream->packed : first, stream->packing ? first : stream->packed,
             bytes);
    stream->packed += bytes;
}

static void move_block(stream_t *stream, const mep_block_t *block, const char *base, size_t skip,
                       size_t bytes);

static const mep_block_t *block_at(const mep_layout_t *layout, size_t offset)
{
    size_t low = 0, high = offset ? layout->count : 1;

    while (high - low > 1) {
        size_t middle = (low + high) / 2;

        *(layout->blocks[middle].start <= offset ? &low : &high) = middle;
    }
    return &layout->blocks[low];
}

static void move_layout(stream_t *stream, const mep_layout_t *layout, const char *base, size_t skip,
                        size_t bytes)
{
    const mep_block_t *block = block_at(layout, skip);

    for (skip -= block->start; bytes; block++, skip = 0) {
        size_t part = MEP_MIN(bytes, block->count * block->unit_bytes - skip);

        if (mep_block_is_contiguous(block))
            move_bytes(stream, mep_displace(base, block->offset + (ptrdiff_t)skip), part);
        else
            move_block(stream, block, base, skip, part);
        bytes -= part;
    }
}

static void move_block(stream_t *stream, const mep_block_t *block, const char *base, size_t skip,
                       size_t bytes)
{
    size_t unit_bytes = block->unit_bytes, index = skip ? skip / unit_bytes : 0;

    for (skip -= index * unit_bytes; bytes; skip = 0) {
        char *unit = mep_displace(base, block->offset + (ptrdiff_t)index * block->stride);
        size_t part = MEP_MIN(bytes, unit_bytes - skip), units = 1;
        grid_t grid;
        shape_t shape;

        if (part == unit_bytes && as_grid(block, unit, bytes / unit_bytes, &grid, &shape)) {
            units = bytes / unit_bytes;
            move_grid(stream, &grid, &shape);
        } else if (block->unit) {
            move_layout(stream, block->unit, unit, skip, part);
        } else {
            move_bytes(stream, unit + skip, part);
        }
        index += units;
        bytes -= units * part;
    }
}

MEP_INLINE mep_block_t array_block(const mep_buffer_t *buffer)
{
    return mep_block_array(buffer->layout, buffer->bytes / buffer->layout->bytes);
}

static void move_buffer(stream_t stream, const mep_buffer_t *buffer, size_t offset, size_t bytes)
{
    mep_block_t array = array_block(buffer);

    if (bytes)
        move_block(&stream, &array, buffer->base, offset, bytes);
}

void mep_layout_pack(const mep_buffer_t *from, size_t offset, void *to, size_t bytes)
{
    move_buffer((stream_t){to, true}, from, offset, bytes);
}

/* Non-temporal stores need whole cache lines, so the data is packed into a bounce buffer first. */
void mep_layout_pack_adaptive(const mep_buffer_t *from, size_t offset, void *to, size_t bytes,
                              mep_copy_tuner_t *tuner)
{
    char bounce[BOUNCE_BYTES];
    mep_copy_mode_t mode = mep_adaptive_copy_begin(tuner, bytes);
    size_t done = 0;

    for (size_t part; mode != MEP_COPY_CACHED && bytes - done >= MEP_ADAPTIVE_MIN_BYTES;
         done += part) {
        part = MEP_MIN(bytes - done, sizeof bounce - ((uintptr_t)to + done) % MEP_CACHE_LINE);
        mep_layout_pack(from, offset + done, bounce, part);
        if (mode == MEP_COPY_TRIAL)
            mep_adaptive_copy(tuner, (char *)to + done, bounce, part);
        else
            mep_adaptive_copy_step(mode, (char *)to + done, bounce, part);
    }
    mep_layout_pack(from, offset + done, (char *)to + done, bytes - done);
    mep_adaptive_copy_end(mode);
}

void mep_layout_unpack(const mep_buffer_t *to, size_t offset, const void *from, size_t bytes)
{
    move_buffer((stream_t){(char *)from, false}, to, offset, bytes);
}

static bool buffer_as_grid(const mep_buffer_t *buffer, grid_t *grid, shape_t *shape)
{
    mep_block_t array = array_block(buffer);

    return as_grid(&array, mep_displace(buffer->base, array.offset), array.count, grid, shape);
}

/* Skips the bounce buffer if both sides have one shape, as in a periodic halo exchange with
 * self. */
static bool try_copy_same_shape(const mep_buffer_t *to, const mep_buffer_t *from, size_t bytes)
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

    MEP_ASSERT(bytes <= to->bytes && bytes <= from->bytes);
    if (!from->layout) {
        mep_buffer_write(to, 0, from->base, bytes);
    } else if (!to->layout) {
        mep_layout_pack(from, 0, to->base, bytes);
    } else if (!try_copy_same_shape(to, from, bytes)) {
        for (size_t offset = 0; offset < bytes; offset += sizeof bounce) {
            size_t part = MEP_MIN(bytes - offset, sizeof bounce);

            mep_layout_pack(from, offset, bounce, part);
            mep_layout_unpack(to, offset, bounce, part);
        }
    }
}
