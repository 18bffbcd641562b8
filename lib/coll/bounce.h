/* An endpoint's stage: slots in shared memory that it fills in turn for other ranks to read.
 *
 * Unlike a ring of frames, a slot may have many readers, and waits for them without being copied
 * aside. So a broadcast is written once, and a reduction takes its operand straight from here.
 */
#ifndef MEP_COLL_BOUNCE_H
#define MEP_COLL_BOUNCE_H

#include "lib/base/adaptive_copy.h"
#include "lib/transport/shm/segment.h"

enum { MEP_STAGE_SLOTS = 16, MEP_SLOT_BYTES = 32 << 10 };

/* Each filling of a slot has a serial number, which fits in a tag and is never 0. */
enum { MEP_STAGE_SERIALS = 1 << 30 };

typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t serial;
    _Atomic uint32_t readers; /* that have yet to read it */
    uint64_t total;           /* the bytes of the whole flow that this is part of */
    _Alignas(MEP_CACHE_PAIR) char data[MEP_SLOT_BYTES];
} mep_slot_t;

typedef struct {
    /* These are the writing rank's own, and all but the first belong to the thread that has
     * claimed. */
    _Alignas(MEP_CACHE_PAIR) atomic_bool claimed;
    uint32_t serial;  /* the last one given */
    uint64_t context; /* of the last flow */
    mep_copy_tuner_t filler;
    mep_slot_t slots[MEP_STAGE_SLOTS];
} mep_stage_t;

_Static_assert(sizeof(mep_stage_t) <= MEP_SEGMENT_BOUNCE_BYTES, "the segment has room for it");

MEP_INLINE uint32_t mep_stage_next(uint32_t serial)
{
    return serial % MEP_STAGE_SERIALS + 1;
}

MEP_INLINE mep_slot_t *mep_stage_slot(mep_stage_t *stage, uint32_t serial)
{
    return &stage->slots[serial % MEP_STAGE_SLOTS];
}

/* Pairs with the release in mep_slot_leave(). */
MEP_INLINE bool mep_slot_is_free(const mep_slot_t *slot)
{
    return MEP_ACQUIRE(&slot->readers) == 0;
}

static inline void mep_stage_unclaim(mep_stage_t *stage)
{
    MEP_RELEASE(&stage->claimed, false);
}

/* Fails if another thread is writing, or if slots of another context are unread: their readers
 * may be waiting for this collective to end first. */
static inline bool mep_stage_claim(mep_stage_t *stage, uint64_t context)
{
    if (atomic_exchange_explicit(&stage->claimed, true, memory_order_acquire))
        return false;
    for (int i = 0; stage->context != context && i < MEP_STAGE_SLOTS; i++) {
        if (!mep_slot_is_free(&stage->slots[i])) {
            mep_stage_unclaim(stage);
            return false;
        }
    }
    stage->context = context;
    return true;
}

MEP_INLINE void mep_slot_publish(mep_slot_t *slot, uint32_t serial, int readers, size_t total)
{
    slot->total = total;
    MEP_STORE_RELAXED(&slot->readers, (uint32_t)readers);
    MEP_RELEASE(&slot->serial, serial);
}

/* Pairs with the release in mep_slot_publish(). */
MEP_INLINE bool mep_slot_holds(const mep_slot_t *slot, uint32_t serial)
{
    return MEP_ACQUIRE(&slot->serial) == serial;
}

MEP_INLINE void mep_slot_leave(mep_slot_t *slot)
{
    /* The last reader spares itself the locked instruction, which would wait for its stores. */
    if (MEP_ACQUIRE(&slot->readers) == 1)
        MEP_RELEASE(&slot->readers, 0);
    else
        atomic_fetch_sub_explicit(&slot->readers, 1, memory_order_release);
}

#endif
