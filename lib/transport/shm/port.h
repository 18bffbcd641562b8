/* An endpoint's rings to and from the ranks of its node. Called under the endpoint's lock. */
#ifndef MEP_SHM_PORT_H
#define MEP_SHM_PORT_H

#include "lib/base/adaptive_copy.h"
#include "lib/transport/shm/segment.h"

typedef struct {
    const mep_segment_t *segment;
    mep_inbox_t *inbox;
    uint32_t attached; /* rings of the inbox that have a link */
    int index;
    size_t free_offset; /* of the next ring in the endpoint's region */
    int largest_rings;
} mep_shm_port_t;

/* Each direction gets its ring on first use. */
typedef struct {
    mep_ring_cursor_t out;
    mep_inbox_t *remote_inbox;
    mep_ring_cursor_t in;
    uint32_t slot;  /* of `in` in the inbox */
    int size_class; /* of `out` */
    int rank;
    bool stalled;
    mep_copy_tuner_t tuner;
} mep_shm_link_t;

void mep_shm_port_init(mep_shm_port_t *port, const mep_segment_t *segment, int index);
void mep_shm_link_init(mep_shm_link_t *link, const mep_shm_port_t *port, int rank);

/* The largest payload of a frame now. */
static inline size_t mep_shm_max_payload(const mep_shm_link_t *link)
{
    return mep_ring_classes[link->size_class].max_span - sizeof(mep_frame_t);
}

/* Moves to a ring that suits a message of `bytes`, if there is one to be had. */
void mep_shm_prepare(mep_shm_port_t *port, mep_shm_link_t *link, size_t bytes);

/* Room for a frame with `bytes` of payload, or NULL if the ring is full. */
mep_frame_t *mep_shm_reserve(mep_shm_port_t *port, mep_shm_link_t *link, size_t bytes);

/* Tells the reader whether frames wait for room. If so it wakes our waiters when it makes room, or
 * rings our doorbell if we do not refill the ring. */
void mep_shm_set_stalled(mep_shm_link_t *link, bool stalled);

/* The rank that writes the next ring without a link, or -1. mep_shm_attach() gives it one. */
int mep_shm_next_new_writer(const mep_shm_port_t *port);
void mep_shm_attach(mep_shm_port_t *port, mep_shm_link_t *link);

/* Consumes a frame of kind MEP_FRAME_PRIVATE, which moves the reader to a larger ring. */
void mep_shm_switch_ring(mep_shm_port_t *port, mep_shm_link_t *link, const mep_frame_t *frame);

/* Needs no lock, and may be out of date. */
bool mep_shm_looks_idle(const mep_shm_port_t *port);

/* Wakes a background thread. */
void mep_doorbell_ring(mep_doorbell_t *doorbell);

/* Asks the background thread of a rank of this node to poll its endpoint of the same index. */
void mep_shm_ring_doorbell(const mep_shm_port_t *port, int rank);

void mep_inbox_wake_sleepers(mep_inbox_t *inbox);

/* Wakes the endpoint's sleeping waiters. No fence precedes the load, as that would cost every send
 * a cache line transfer. A waiter that falls asleep in the same instant is missed, so every sleep
 * has a time limit. */
MEP_INLINE void mep_inbox_wake(mep_inbox_t *inbox)
{
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&inbox->asleep)))
        mep_inbox_wake_sleepers(inbox);
}

MEP_INLINE bool mep_shm_has_new_ring(const mep_shm_port_t *port)
{
    return MEP_LOAD_RELAXED(&port->inbox->count) != port->attached;
}

MEP_INLINE void mep_shm_commit(mep_shm_link_t *link, mep_frame_t *frame, size_t bytes)
{
    MEP_ASSERT(bytes <= mep_shm_max_payload(link));
    mep_ring_publish(&link->out, frame, mep_ring_span(bytes));
    mep_inbox_wake(link->remote_inbox);
}

MEP_INLINE void mep_shm_free_consumed(mep_shm_link_t *link)
{
    mep_ring_free_consumed(&link->in);
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&link->remote_inbox->asleep)) &&
        MEP_LOAD_RELAXED(&link->in.ring->stalled))
        mep_inbox_wake_sleepers(link->remote_inbox);
}

#endif
