/* What a collective keeps alive until it ends: the program may free its datatypes meanwhile. */
#ifndef MEP_INTERPOSE_COLL_HELD_H
#define MEP_INTERPOSE_COLL_HELD_H

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/datatype/layout.h"

/* A side with a datatype for each block. */
typedef struct mep_typed_blocks {
    struct mep_typed_blocks *other_side;
    int count;
    mep_buffer_t each[]; /* their layouts are held */
} mep_typed_blocks_t;

/* All zeros is nothing. */
typedef struct {
    mep_layout_t *layouts[2];
    mep_typed_blocks_t *typed;
} mep_held_t;

MEP_INLINE void mep_held_add(mep_held_t *held, mep_layout_t *layout)
{
    if (MEP_UNLIKELY(layout)) {
        mep_layout_hold(layout);
        held->layouts[held->layouts[0] != NULL] = layout;
    }
}

/* Returns that many empty buffers. */
static inline mep_buffer_t *mep_held_add_blocks(mep_held_t *held, int count)
{
    mep_typed_blocks_t *blocks =
        mep_calloc(1, sizeof *blocks + (size_t)count * sizeof *blocks->each);

    blocks->other_side = held->typed;
    blocks->count = count;
    held->typed = blocks;
    return blocks->each;
}

MEP_INLINE void mep_held_release(mep_held_t *held)
{
    if (MEP_UNLIKELY(held->layouts[0])) {
        mep_layout_release(held->layouts[0]);
        mep_layout_release(held->layouts[1]);
    }
    for (mep_typed_blocks_t *blocks; MEP_UNLIKELY(blocks = held->typed); free(blocks)) {
        for (int i = 0; i < blocks->count; i++)
            mep_layout_release(blocks->each[i].layout);
        held->typed = blocks->other_side;
    }
}

#endif
