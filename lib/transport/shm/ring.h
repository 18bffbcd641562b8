/* A ring of frames in shared memory, with one writer and one reader.
 *
 * A frame is published by storing its stamp, a sequence number in its header, so a small message
 * costs one cache line transfer. The reader writes nothing but its position. A frame that starts
 * near the end continues into padding behind the ring, so no frame wraps.
 */
#ifndef MEP_SHM_RING_H
#define MEP_SHM_RING_H

#include "lib/transport/frame.h"

enum { MEP_RING_UNIT = 32, MEP_RING_LOOKAHEAD = 512 };

/* Positions count bytes, modulo 2^32. */
typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t head; /* only a hint: the stamps are what counts */
    uint32_t size;                                  /* a power of two */
    int32_t writer;                                 /* its rank */
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t tail;
    _Atomic uint32_t stalled; /* the writer has frames that did not fit */
    _Alignas(MEP_CACHE_PAIR) char data[];
} mep_ring_t;

_Static_assert(sizeof(mep_ring_t) == 256, "the ring is a wire format");

/* One side's private view. */
typedef struct {
    mep_ring_t *ring;
    uint32_t position;
    uint32_t mask;
    uint32_t room; /* the writer's: bytes known to be free */
} mep_ring_cursor_t;

MEP_INLINE uint32_t mep_ring_span(size_t payload)
{
    return (uint32_t)mep_align_up(sizeof(mep_frame_t) + payload, MEP_RING_UNIT);
}

MEP_INLINE mep_frame_t *mep_ring_frame_at(const mep_ring_cursor_t *cursor, uint32_t position)
{
    return (mep_frame_t *)(void *)&cursor->ring->data[position & cursor->mask];
}

/* Never 0, which fresh memory holds. */
MEP_INLINE uint32_t mep_ring_stamp(uint32_t position)
{
    return position + 1;
}

MEP_INLINE mep_frame_t *mep_ring_next_frame(const mep_ring_cursor_t *cursor)
{
    return mep_ring_frame_at(cursor, cursor->position);
}

/* One unit stays free, for the frame that leads the reader to a larger ring. */
MEP_INLINE void mep_ring_update_room(mep_ring_cursor_t *writer)
{
    /* Pairs with the release in mep_ring_free_consumed(). */
    uint32_t unread = writer->position - MEP_ACQUIRE(&writer->ring->tail);

    MEP_ASSERT(unread <= writer->mask + 1 - MEP_RING_UNIT);
    writer->room = writer->mask + 1 - MEP_RING_UNIT - unread;
}

MEP_INLINE void mep_ring_publish(mep_ring_cursor_t *writer, mep_frame_t *frame, uint32_t span)
{
    mep_ring_t *ring = writer->ring;
    uint32_t start = writer->position, end = start + span;
    mep_frame_t *following = mep_ring_frame_at(writer, end);

    MEP_ASSERT(frame == mep_ring_next_frame(writer));
    MEP_ASSERT(span == mep_ring_span(mep_frame_bytes(frame)));
    MEP_ASSERT(span <=
               writer->room + (mep_frame_kind(frame) == MEP_FRAME_PRIVATE ? MEP_RING_UNIT : 0));
    /* Stale payload could look like the next stamp. Checking is cheaper than always clearing it,
     * which would invalidate a second cache line of the reader. */
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&following->stamp) == mep_ring_stamp(end)))
        MEP_STORE_RELAXED(&following->stamp, 0);
    writer->position = end;
    writer->room -= span;
    /* Pairs with the acquire in mep_ring_peek(). */
    MEP_RELEASE(&frame->stamp, mep_ring_stamp(start));
    MEP_STORE_RELAXED(&ring->head, end);
    /* These lines have been in the reader's cache since the last lap. The padding covers the
     * overshoot. */
    mep_cpu_will_write((const char *)following + MEP_RING_LOOKAHEAD);
}

MEP_INLINE const mep_frame_t *mep_ring_peek(const mep_ring_cursor_t *reader)
{
    const mep_frame_t *frame = mep_ring_next_frame(reader);

    return MEP_ACQUIRE(&frame->stamp) == mep_ring_stamp(reader->position) ? frame : NULL;
}

MEP_INLINE void mep_ring_free_consumed(const mep_ring_cursor_t *reader)
{
    MEP_ASSERT(reader->position - MEP_LOAD_RELAXED(&reader->ring->tail) <= reader->mask + 1);
    MEP_RELEASE(&reader->ring->tail, reader->position);
}

/* Anyone may ask; the answer may be out of date. */
MEP_INLINE bool mep_ring_looks_empty(const mep_ring_t *ring)
{
    return MEP_LOAD_RELAXED(&ring->head) == MEP_LOAD_RELAXED(&ring->tail);
}

#endif
