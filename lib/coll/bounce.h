/* An endpoint's bounce buffer: slots in shared memory that it fills in turn for other ranks.
 *
 * Unlike a frame in a ring, a slot may have many readers, and stays in place until all have read
 * it. So a broadcast is written once, and a reduction takes its operand straight from the slot.
 */
#ifndef MEP_COLL_BOUNCE_H
#define MEP_COLL_BOUNCE_H

#include "lib/base/adaptive_copy.h"
#include "lib/base/assert.h"
#include "lib/transport/shm/segment.h"

/* 512 KiB in all. Other sizes of slot and buffer are no faster on two cores. */
enum { MEP_BOUNCE_SLOTS = 16, MEP_BOUNCE_SLOT_BYTES = 32 << 10 };

/* Each filling of a slot has a serial number, which fits in a tag and is never 0. */
enum { MEP_BOUNCE_SERIALS = 1 << 30 };

typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t serial;
    _Atomic uint32_t readers; /* that have yet to read it */
    uint64_t total;           /* bytes of the whole payload that this is part of */
    _Alignas(MEP_CACHE_PAIR) char data[MEP_BOUNCE_SLOT_BYTES];
} mep_bounce_slot_t;

typedef struct {
    /* Only the writing rank uses these, and past `claimed` only the thread that holds the claim. */
    _Alignas(MEP_CACHE_PAIR) atomic_bool claimed;
    uint32_t serial;  /* the last one given */
    uint64_t context; /* of the last payload */
    mep_copy_tuner_t tuner;
    mep_bounce_slot_t slots[MEP_BOUNCE_SLOTS];
} mep_bounce_t;

_Static_assert(sizeof(mep_bounce_t) <= MEP_SEGMENT_BOUNCE_BYTES, "the segment has room for it");

MEP_INLINE uint32_t mep_bounce_next_serial(uint32_t serial)
{
    return serial % MEP_BOUNCE_SERIALS + 1;
}

MEP_INLINE mep_bounce_slot_t *mep_bounce_slot(mep_bounce_t *bounce, uint32_t serial)
{
    return &bounce->slots[serial % MEP_BOUNCE_SLOTS];
}

/* Pairs with the release in mep_bounce_slot_release(). */
MEP_INLINE bool mep_bounce_slot_is_free(const mep_bounce_slot_t *slot)
{
    return MEP_ACQUIRE(&slot->readers) == 0;
}

static inline void mep_bounce_unclaim(mep_bounce_t *bounce)
{
    MEP_ASSERT(MEP_LOAD_RELAXED(&bounce->claimed));
    MEP_RELEASE(&bounce->claimed, false);
}

/* Fails if another thread is writing, or if slots of another context are unread. Waiting for those
 * could deadlock, since their readers may be in this collective. */
static inline bool mep_bounce_claim(mep_bounce_t *bounce, uint64_t context)
{
    if (atomic_exchange_explicit(&bounce->claimed, true, memory_order_acquire))
        return false;
    for (int i = 0; bounce->context != context && i < MEP_BOUNCE_SLOTS; i++) {
        if (!mep_bounce_slot_is_free(&bounce->slots[i])) {
            mep_bounce_unclaim(bounce);
            return false;
        }
    }
    bounce->context = context;
    return true;
}

MEP_INLINE void mep_bounce_slot_publish(mep_bounce_slot_t *slot, uint32_t serial, int readers,
                                        size_t total)
{
    MEP_ASSERT(readers > 0 && mep_bounce_slot_is_free(slot));
    slot->total = total;
    MEP_STORE_RELAXED(&slot->readers, (uint32_t)readers);
    MEP_RELEASE(&slot->serial, serial);
}

/* Pairs with the release in mep_bounce_slot_publish(). */
MEP_INLINE bool mep_bounce_slot_holds(const mep_bounce_slot_t *slot, uint32_t serial)
{
    return MEP_ACQUIRE(&slot->serial) == serial;
}

MEP_INLINE void mep_bounce_slot_release(mep_bounce_slot_t *slot)
{
    MEP_ASSERT(!mep_bounce_slot_is_free(slot));
    /* The last reader avoids the locked instruction, which would wait for its earlier stores. */
    if (MEP_ACQUIRE(&slot->readers) == 1)
        MEP_RELEASE(&slot->readers, 0);
    else
        atomic_fetch_sub_explicit(&slot->readers, 1, memory_order_release);
}

#endif
