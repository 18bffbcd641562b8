/* A buffer with a block for each member. */
#ifndef MEP_COLL_BLOCKS_H
#define MEP_COLL_BLOCKS_H

#include "lib/datatype/layout.h"

/* The program's counts or displacements, which are 32 or 64 bits wide. */
typedef struct {
    const void *values;
    size_t width;
} mep_numbers_t;

#define MEP_NUMBERS(array) ((mep_numbers_t){array, sizeof *(array)})

MEP_INLINE int64_t mep_numbers_at(mep_numbers_t numbers, int index)
{
    return numbers.width == sizeof(int32_t) ? ((const int32_t *)numbers.values)[index]
                                            : ((const int64_t *)numbers.values)[index];
}

/* Without `counts`, each block has `count` elements and follows the one before. */
typedef struct {
    const void *base;
    size_t plain_bytes;   /* the size of an element if the datatype is contiguous; else 0 */
    mep_layout_t *layout; /* of any other datatype; NULL if all blocks are empty */
    size_t count;
    mep_numbers_t counts, displacements;
    const mep_buffer_t *each; /* if the blocks have datatypes of their own; `counts` is set too */
} mep_blocks_t;

MEP_INLINE mep_buffer_t mep_plain(const void *data, size_t bytes)
{
    return (mep_buffer_t){(char *)data, bytes, NULL};
}

MEP_INLINE mep_buffer_t mep_blocks_at(const mep_blocks_t *blocks, int member)
{
    size_t count = blocks->count;
    int64_t first = (int64_t)count * member;

    if (blocks->counts.values) {
        count = (size_t)mep_numbers_at(blocks->counts, member);
        first = mep_numbers_at(blocks->displacements, member);
    }
    if (MEP_LIKELY(blocks->plain_bytes))
        return mep_plain((const char *)blocks->base + first * (int64_t)blocks->plain_bytes,
                         count * blocks->plain_bytes);
    if (blocks->each)
        return blocks->each[member];
    if (!count || !blocks->layout)
        return mep_plain(NULL, 0);
    return mep_layout_buffer(blocks->layout,
                             (const char *)blocks->base + first * blocks->layout->extent, count);
}

#endif
