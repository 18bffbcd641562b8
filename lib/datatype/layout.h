/* Where the bytes of a message lie in the user's memory.
 *
 * Datatypes are translated into layouts once. After that any part of a message can be copied
 * straight to or from a ring, by any thread, without calling the MPI library.
 */
#ifndef MEP_DATATYPE_LAYOUT_H
#define MEP_DATATYPE_LAYOUT_H

#include "lib/base/adaptive_copy.h"

typedef struct mep_layout mep_layout_t;

/* `count` units, `stride` apart. A unit is a layout, or plain bytes. */
typedef struct {
    ptrdiff_t offset;
    ptrdiff_t stride;
    size_t count;
    size_t unit_bytes;
    mep_layout_t *unit;
    size_t start; /* the bytes of all blocks before this one */
} mep_block_t;

/* Immutable once built, and freed with its last reference. */
struct mep_layout {
    size_t bytes;
    ptrdiff_t extent; /* the stride of an array of these */
    mep_block_t *blocks;
    size_t count, capacity;
    unsigned depth; /* of its units, which copies recurse into */
    _Atomic unsigned references;
    mep_block_t inline_block; /* most have just one, and need no array */
};

/* An array of layouts at `base`, or plain bytes if there is no layout. */
typedef struct {
    char *base;
    size_t bytes;
    mep_layout_t *layout;
} mep_buffer_t;

/* Empty, with one reference. */
mep_layout_t *mep_layout_new(void);
void mep_layout_hold(mep_layout_t *layout);
void mep_layout_release(mep_layout_t *layout);

void mep_layout_add_bytes(mep_layout_t *layout, ptrdiff_t offset, size_t bytes);

/* Holds `unit` if it needs to. */
void mep_layout_add(mep_layout_t *layout, ptrdiff_t offset, size_t count, ptrdiff_t stride,
                    mep_layout_t *unit);

/* `count` layouts at `base`, which is NULL for absolute addresses. Takes no reference. */
mep_buffer_t mep_layout_buffer(mep_layout_t *layout, const void *base, size_t count);

void mep_layout_pack(const mep_buffer_t *from, size_t offset, void *to, size_t bytes);
void mep_layout_unpack(const mep_buffer_t *to, size_t offset, const void *from, size_t bytes);

MEP_INLINE void mep_buffer_read(const mep_buffer_t *from, size_t offset, void *to, size_t bytes)
{
    MEP_ASSERT(offset + bytes <= from->bytes);
    if (MEP_UNLIKELY(from->layout))
        mep_layout_pack(from, offset, to, bytes);
    else if (bytes)
        mep_copy(to, from->base + offset, bytes);
}

void mep_layout_pack_adaptive(const mep_buffer_t *from, size_t offset, void *to, size_t bytes,
                              mep_copy_tuner_t *tuner);

/* As mep_buffer_read(), into memory that another core is about to read. */
MEP_INLINE void mep_buffer_read_adaptive(const mep_buffer_t *from, size_t offset, void *to,
                                         size_t bytes, mep_copy_tuner_t *tuner)
{
    MEP_ASSERT(offset + bytes <= from->bytes);
    if (bytes < MEP_ADAPTIVE_MIN_BYTES)
        mep_buffer_read(from, offset, to, bytes);
    else if (from->layout)
        mep_layout_pack_adaptive(from, offset, to, bytes, tuner);
    else
        mep_adaptive_copy(tuner, to, from->base + offset, bytes);
}

MEP_INLINE void mep_buffer_write(const mep_buffer_t *to, size_t offset, const void *from,
                                 size_t bytes)
{
    MEP_ASSERT(offset + bytes <= to->bytes);
    if (MEP_UNLIKELY(to->layout))
        mep_layout_unpack(to, offset, from, bytes);
    else if (bytes)
        mep_copy(to->base + offset, from, bytes);
}

/* Copies the first `bytes`. */
void mep_buffer_copy(const mep_buffer_t *to, const mep_buffer_t *from, size_t bytes);

#endif
