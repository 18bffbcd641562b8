#include "lib/transport/shm/port.h"

#include <string.h>

#include "lib/base/futex.h"

void mep_shm_port_init(mep_shm_port_t *port, const mep_segment_t *segment, int index)
{
    *port = (mep_shm_port_t){.segment = segment,
                             .inbox = mep_segment_inbox(segment, segment->rank, index),
                             .index = index,
                             .free_offset = mep_segment_region(segment, index)};
}

void mep_shm_link_init(mep_shm_link_t *link, const mep_shm_port_t *port, int rank)
{
    *link = (mep_shm_link_t){.remote_inbox = mep_segment_inbox(port->segment, rank, port->index),
                             .rank = rank};
}

static mep_ring_cursor_t cursor_at(const mep_shm_port_t *port, uint64_t offset)
{
    mep_ring_t *ring = mep_segment_ring(port->segment, offset);

    return (mep_ring_cursor_t){
        .ring = ring, .mask = ring->size - 1, .room = ring->size - MEP_RING_UNIT};
}

static uint64_t make_ring(mep_shm_port_t *port, int size_class)
{
    uint64_t offset = port->free_offset;
    mep_ring_t *ring = mep_segment_ring(port->segment, offset);

    port->free_offset += mep_ring_footprint(size_class);
    MEP_ASSERT(port->segment->share.base + port->free_offset <=
               (char *)mep_segment_bounce(port->segment, port->segment->rank, port->index));
    ring->size = mep_ring_classes[size_class].size;
    ring->writer = port->segment->rank;
    return offset;
}

static void open_first_ring(mep_shm_port_t *port, mep_shm_link_t *link)
{
    mep_inbox_t *inbox = link->remote_inbox;
    uint64_t offset = make_ring(port, MEP_RING_SMALL);
    uint32_t slot = atomic_fetch_add_explicit(&inbox->count, 1, memory_order_relaxed);

    MEP_ASSERT(slot < (uint32_t)port->segment->share.local_size);
    link->out = cursor_at(port, offset);
    /* Pairs with the acquire in inbox_ring(). */
    MEP_RELEASE(&inbox->rings[slot], offset);
}

static bool grow(mep_shm_port_t *port, mep_shm_link_t *link, int size_class)
{
    bool is_largest = size_class == MEP_RING_LARGEST;

    if (size_class == MEP_RING_SIZES || (is_largest && port->largest_rings == MEP_LARGEST_RINGS))
        return false;

    uint64_t offset = make_ring(port, size_class);
    mep_frame_t *frame = mep_ring_next_frame(&link->out);

    frame->kind_and_bytes = mep_frame_kind_and_bytes(MEP_FRAME_PRIVATE, sizeof offset);
    memcpy(frame->payload, &offset, sizeof offset);
    mep_shm_commit(link, frame, sizeof offset);
    port->largest_rings += is_largest;
    link->out = cursor_at(port, offset);
    link->size_class = size_class;
    link->stalled = false;
    return true;
}

void mep_shm_prepare(mep_shm_port_t *port, mep_shm_link_t *link, size_t bytes)
{
    if (!link->out.ring)
        open_first_ring(port, link);
    for (int larger = MEP_RING_LARGEST; larger > link->size_class; larger--)
        if (bytes + sizeof(mep_frame_t) > mep_ring_classes[larger - 1].max_span)
            grow(port, link, larger);
}

mep_frame_t *mep_shm_reserve(mep_shm_port_t *port, mep_shm_link_t *link, size_t bytes)
{
    uint32_t span = mep_ring_span(bytes);

    MEP_ASSERT(bytes <= mep_shm_max_payload(link));
    if (!link->out.ring)
        open_first_ring(port, link);
    if (link->out.room < span)
        mep_ring_update_room(&link->out);
    if (link->out.room < span && !grow(port, link, link->size_class + 1))
        return NULL;
    return mep_ring_next_frame(&link->out);
}

void mep_shm_set_stalled(mep_shm_link_t *link, bool stalled)
{
    if (link->stalled != stalled)
        MEP_STORE_RELAXED(&link->out.ring->stalled, stalled);
    link->stalled = stalled;
}

/* NULL while the writer has taken the slot but not yet filled it. */
static mep_ring_t *inbox_ring(const mep_shm_port_t *port, uint32_t slot)
{
    uint64_t offset = MEP_ACQUIRE(&port->inbox->rings[slot]);

    return offset ? mep_segment_ring(port->segment, offset) : NULL;
}

int mep_shm_next_new_writer(const mep_shm_port_t *port)
{
    const mep_ring_t *ring = mep_shm_has_new_ring(port) ? inbox_ring(port, port->attached) : NULL;

    return ring ? ring->writer : -1;
}

void mep_shm_attach(mep_shm_port_t *port, mep_shm_link_t *link)
{
    MEP_ASSERT(!link->in.ring && mep_shm_next_new_writer(port) == link->rank);
    link->slot = port->attached++;
    link->in = cursor_at(port, MEP_LOAD_RELAXED(&port->inbox->rings[link->slot]));
}

void mep_shm_switch_ring(mep_shm_port_t *port, mep_shm_link_t *link, const mep_frame_t *frame)
{
    uint64_t offset;

    memcpy(&offset, frame->payload, sizeof offset);
    link->in = cursor_at(port, offset);
    MEP_RELEASE(&port->inbox->rings[link->slot], offset);
}

bool mep_shm_looks_idle(const mep_shm_port_t *port)
{
    uint32_t count = MEP_LOAD_RELAXED(&port->inbox->count);

    for (uint32_t slot = 0; slot < count; slot++) {
        const mep_ring_t *ring = inbox_ring(port, slot);

        if (ring && !mep_ring_looks_empty(ring))
            return false;
    }
    return true;
}

void mep_doorbell_ring(mep_doorbell_t *doorbell)
{
    if (!atomic_exchange(&doorbell->rung, 1))
        mep_futex_wake(&doorbell->rung);
}

void mep_shm_ring_doorbell(const mep_shm_port_t *port, int rank)
{
    mep_doorbell_t *doorbell = mep_segment_doorbell(port->segment, rank);

    atomic_fetch_or(&doorbell->wanted[port->index / 64], UINT64_C(1) << (port->index % 64));
    mep_doorbell_ring(doorbell);
}

void mep_inbox_wake_sleepers(mep_inbox_t *inbox)
{
    if (atomic_exchange(&inbox->asleep, 0))
        mep_futex_wake(&inbox->asleep);
}
