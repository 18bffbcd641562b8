#include "lib/endpoint/single_copy.h"

#include "lib/transport/shm/cross_memory.h"

/* Less goes through the ring within the time of a system call or two. */
enum { FEWEST_BYTES = 16 << 10 };

/* The lock is held meanwhile. A pull is wasted if the sender comes back before its end. */
enum { BYTES_PER_CALL = 512 << 10 };

/* In the `start` of a CTS. */
#define PULLING (UINT64_C(1) << 63)
#define TAKEN UINT64_MAX

static bool qualifies(const mep_peer_t *peer, const mep_request_t *request)
{
    return peer->path == MEP_PATH_SHM && !request->buffer.layout && request->total >= FEWEST_BYTES;
}

uint64_t mep_single_copy_source(const mep_request_t *send)
{
    return qualifies(send->peer, send) && !(send->flags & MEP_REQUEST_MAY_MOVE)
               ? (uintptr_t)send->buffer.base
               : 0;
}

uint64_t mep_single_copy_target(const mep_peer_t *peer, const mep_request_t *receive)
{
    return mep_thread_current->is_background && qualifies(peer, receive)
               ? (uintptr_t)receive->buffer.base
               : 0;
}

static _Atomic uint64_t *start_of(const mep_frame_t *cts)
{
    return (_Atomic uint64_t *)(void *)(cts->payload + offsetof(mep_control_t, start));
}

void mep_single_copy_take_cts(mep_request_t *send, const mep_frame_t *cts)
{
    const mep_control_t *control = (const void *)cts->payload;
    /* Writing to the frame costs a cache miss. */
    uint64_t start = qualifies(send->peer, send) ? atomic_exchange(start_of(cts), TAKEN) : 0;

    /* The receiver had to help itself. See linger.h. */
    if (start)
        mep_thread_current->lingers = true;
    send->moved = start & ~PULLING;
    send->address = start & PULLING ? 0 : control->address;
}

static int pid_of(mep_peer_t *peer)
{
    if (!peer->pid_is_known)
        peer->pid = mep_cross_memory_prove(&peer->endpoint->fabric->segment, peer->rank);
    peer->pid_is_known = true;
    return peer->pid;
}

/* The frames in the ring are our own, so they stay as they are even once they have been read. */
static const mep_frame_t *find_cts(const mep_ring_cursor_t *writer, uint64_t send_id)
{
    for (uint32_t at = MEP_ACQUIRE(&writer->ring->tail); at != writer->position;) {
        const mep_frame_t *frame = mep_ring_frame_at(writer, at);
        const mep_control_t *control = (const void *)frame->payload;

        if (mep_frame_kind(frame) == MEP_FRAME_CTS && control->send_id == send_id &&
            (MEP_LOAD_RELAXED(start_of(frame)) & ~PULLING) < control->bytes)
            return frame;
        at += mep_ring_span(mep_frame_bytes(frame));
    }
    return NULL;
}

bool mep_single_copy_pull(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    mep_request_t *receive = peer->rndv_receives.first;

    MEP_ASSERT_LOCKED(endpoint);
    if (!receive || !receive->address || !qualifies(peer, receive) || !pid_of(peer))
        return false;

    const mep_frame_t *cts = find_cts(&peer->shm.out, receive->send_id);
    if (!cts || atomic_fetch_or(start_of(cts), PULLING) == TAKEN)
        return false;

    size_t done = receive->moved, bytes = MEP_MIN(receive->total - done, BYTES_PER_CALL);
    uint64_t start = done | PULLING;
    if (!mep_cross_memory_read(peer->pid, receive->buffer.base + done, receive->address + done,
                               bytes) ||
        !atomic_compare_exchange_strong(start_of(cts), &start, start + bytes)) {
        receive->address = 0;
        return false;
    }
    receive->moved += bytes;
    endpoint->single_copy_bytes += bytes;
    return true;
}

size_t mep_single_copy_push(mep_peer_t *peer, mep_request_t *send)
{
    size_t bytes = MEP_MIN(send->total - send->moved, BYTES_PER_CALL);

    if (!qualifies(peer, send) || !pid_of(peer) ||
        !mep_cross_memory_write(peer->pid, send->address + send->moved,
                                send->buffer.base + send->moved, bytes)) {
        send->address = 0;
        return 0;
    }
    peer->endpoint->single_copy_bytes += bytes;
    return bytes;
}
