#include "lib/endpoint/outbound.h"

#include "lib/endpoint/offer.h"
#include "lib/endpoint/single_copy.h"

/* A fast reader must not keep a sender in one call for a whole huge message: the lock is held,
 * and frames that arrive meanwhile deserve their turn. */
enum { FRAMES_PER_TURN = 4 };

/* A throttled sender still sends these eagerly: an RTS would take no less memory. */
enum { ALWAYS_EAGER_BYTES = 128 };

static size_t max_payload(mep_endpoint_t *endpoint, mep_peer_t *peer, size_t message_bytes)
{
    if (peer->path == MEP_PATH_NET)
        return endpoint->fabric->net->max_payload;
    if (message_bytes > mep_shm_max_payload(&peer->shm))
        mep_shm_prepare(&endpoint->shm, &peer->shm, message_bytes);
    return mep_shm_max_payload(&peer->shm);
}

static mep_frame_t *reserve(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_frame_kind_t kind,
                            size_t bytes)
{
    if (peer->path != MEP_PATH_NET)
        return mep_shm_reserve(&endpoint->shm, &peer->shm, bytes);
    if (MEP_UNLIKELY(peer->credit <= 0) && mep_frame_credit(kind, bytes))
        return NULL;
    return endpoint->fabric->net->reserve(peer->net, bytes);
}

static void fill(mep_peer_t *peer, char *payload, const mep_buffer_t *from, size_t offset,
                 size_t bytes)
{
    if (peer->path == MEP_PATH_SHM)
        mep_buffer_read_adaptive(from, offset, payload, bytes, &peer->shm.tuner);
    else
        mep_buffer_read(from, offset, payload, bytes);
}

static void commit(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_frame_t *frame,
                   mep_frame_kind_t kind, mep_envelope_t envelope, size_t bytes)
{
    frame->kind_and_bytes = mep_frame_kind_and_bytes(kind, bytes);
    frame->envelope = envelope;
    if (peer->path == MEP_PATH_NET) {
        endpoint->fabric->net->commit(peer->net, frame);
        endpoint->net_frames_in_flight++;
        peer->credit -= (int64_t)mep_frame_credit(kind, bytes);
    } else {
        mep_shm_commit(&peer->shm, frame, bytes);
    }
}

static bool write_frame(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_frame_kind_t kind,
                        mep_envelope_t envelope, const mep_buffer_t *from, size_t offset,
                        size_t bytes)
{
    mep_frame_t *frame = reserve(endpoint, peer, kind, bytes);

    if (!frame)
        return false;
    fill(peer, frame->payload, from, offset, bytes);
    commit(endpoint, peer, frame, kind, envelope, bytes);
    return true;
}

/* A whole message, if there is room for it in one frame. */
static bool write_eager(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_envelope_t envelope,
                        const mep_buffer_t *from, mep_send_number_t number)
{
    mep_frame_kind_t kind = number ? MEP_FRAME_NUMBERED : MEP_FRAME_EAGER;
    size_t start = number ? sizeof number : 0, bytes = start + from->bytes;
    mep_frame_t *frame = reserve(endpoint, peer, kind, bytes);

    if (!frame)
        return false;
    if (number)
        memcpy(frame->payload, &number, sizeof number);
    fill(peer, frame->payload + start, from, 0, from->bytes);
    commit(endpoint, peer, frame, kind, envelope, bytes);
    return true;
}

static bool fits_one_frame(mep_endpoint_t *endpoint, mep_peer_t *peer, size_t bytes,
                           mep_send_number_t number)
{
    bytes += number ? sizeof number : 0;
    return bytes <= max_payload(endpoint, peer, bytes);
}

static bool write_control(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_frame_kind_t kind,
                          mep_envelope_t envelope, mep_control_t control)
{
    mep_frame_t *frame = reserve(endpoint, peer, kind, sizeof control);

    if (!frame)
        return false;
    memcpy(frame->payload, &control, sizeof control);
    commit(endpoint, peer, frame, kind, envelope, sizeof control);
    return true;
}

/* With the data of a short synchronous send, which then takes one round trip. */
static bool write_rts(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *send)
{
    mep_control_t rts = {send->total, send->send_id, {send->number}, mep_single_copy_source(send)};
    size_t bytes = send->total <= MEP_MIN(peer->eager_limit, MEP_RTS_MAX_DATA) ? send->total : 0;
    mep_frame_t *frame = reserve(endpoint, peer, MEP_FRAME_RTS, sizeof rts + bytes);

    if (!frame)
        return false;
    if (peer->path == MEP_PATH_NET)
        rts.address = mep_offer_make(peer, send);
    memcpy(frame->payload, &rts, sizeof rts);
    mep_buffer_read(&send->buffer, 0, frame->payload + sizeof rts, bytes);
    commit(endpoint, peer, frame, MEP_FRAME_RTS, send->envelope, sizeof rts + bytes);
    return true;
}

/* Writes the next part of a send, and completes it after the last. */
static bool write_part(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_queue_t *queue,
                       mep_frame_kind_t kind)
{
    mep_request_t *send = queue->first;
    size_t most = max_payload(endpoint, peer, send->total);
    size_t bytes = MEP_MIN(send->total - send->moved, most);

    if (!write_frame(endpoint, peer, kind, send->envelope, &send->buffer, send->moved, bytes))
        return false;
    send->moved += bytes;
    if (send->moved == send->total)
        mep_request_complete(mep_queue_pop(queue), MEP_REQUEST_DONE);
    return true;
}

/* The same for the oldest send that has its CTS. */
static bool write_data(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    mep_request_t *send = peer->rndv_sends.first;
    mep_control_t placed = {0};

    if (send->address && !reserve(endpoint, peer, MEP_FRAME_PLACED, sizeof placed))
        return false;
    if (!send->address || !(placed.bytes = mep_single_copy_push(peer, send)))
        return write_part(endpoint, peer, &peer->rndv_sends, MEP_FRAME_DATA);
    write_control(endpoint, peer, MEP_FRAME_PLACED, send->envelope, placed);
    send->moved += placed.bytes;
    if (send->moved == send->total)
        mep_request_complete(mep_queue_pop(&peer->rndv_sends), MEP_REQUEST_DONE);
    return true;
}

/* Writes one frame of the oldest entry in the backlog. An eager send that has not begun becomes a
 * rendezvous if the peer has throttled us since. */
static bool write_backlog(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    mep_request_t *request = peer->backlog.first;

    if (request->frame_kind <= MEP_FRAME_EAGER_FIRST && request->total > peer->eager_limit &&
        !(request->flags & MEP_REQUEST_STAYS_EAGER)) {
        request->frame_kind = MEP_FRAME_RTS;
        peer->pending_rts++;
    }

    mep_frame_kind_t kind = request->frame_kind;
    mep_control_t control = {request->total, request->send_id, {request->number}, 0};

    if (kind == MEP_FRAME_EAGER_MIDDLE)
        return write_part(endpoint, peer, &peer->backlog, kind);
    if (kind == MEP_FRAME_RTS) {
        if (!write_rts(endpoint, peer, request))
            return false;
        mep_request_set_state(mep_queue_pop(&peer->backlog), MEP_REQUEST_AWAITING_CTS);
        return true;
    }
    if (kind == MEP_FRAME_EAGER
            ? !write_eager(endpoint, peer, request->envelope, &request->buffer, request->number)
            : !write_control(endpoint, peer, kind, request->envelope, control))
        return false;
    if (kind == MEP_FRAME_EAGER_FIRST)
        request->frame_kind = MEP_FRAME_EAGER_MIDDLE;
    else
        mep_request_complete(mep_queue_pop(&peer->backlog), MEP_REQUEST_DONE);
    return true;
}

static bool has_output(const mep_peer_t *peer)
{
    return peer->backlog.first || peer->rndv_sends.first || peer->credit_unsent;
}

static void update_fast_limit(mep_peer_t *peer)
{
    size_t largest = MEP_MIN(mep_shm_max_payload(&peer->shm), peer->eager_limit);

    if (peer->path == MEP_PATH_SHM && !peer->backlog.first)
        peer->fast_limit = MEP_MIN(largest + 1, MEP_ADAPTIVE_MIN_BYTES);
    else
        peer->fast_limit = 0;
}

/* True if anything was written. */
static bool flush(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    bool moved = false;

    /* Ahead of the backlog, which may be waiting for the peer's credit in turn. */
    if (MEP_UNLIKELY(peer->credit_unsent) &&
        write_control(endpoint, peer, MEP_FRAME_CREDIT, (mep_envelope_t){0},
                      (mep_control_t){.bytes = peer->credit_unsent}))
        peer->credit_unsent = 0;
    while (peer->backlog.first && write_backlog(endpoint, peer))
        moved = true;
    for (int turn = 0; turn < FRAMES_PER_TURN && !peer->backlog.first && peer->rndv_sends.first &&
                       write_data(endpoint, peer);
         turn++)
        moved = true;
    if (peer->path == MEP_PATH_SHM)
        mep_shm_set_stalled(&peer->shm, has_output(peer));
    else
        endpoint->fabric->net->push(peer->net);
    update_fast_limit(peer);
    return moved;
}

static void flush_or_keep(mep_endpoint_t *endpoint, mep_peer_t *peer)
{
    flush(endpoint, peer);
    if (has_output(peer) && !peer->busy) {
        peer->busy = true;
        peer->next_busy = MEP_LOAD_RELAXED(&endpoint->busy);
        MEP_STORE_RELAXED(&endpoint->busy, peer);
    }
}

static void enqueue(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_queue_t *queue,
                    mep_request_t *request)
{
    mep_queue_push(queue, request);
    flush_or_keep(endpoint, peer);
}

bool mep_outbound_try_eager(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_envelope_t envelope,
                            const mep_buffer_t *buffer, mep_send_number_t number)
{
    MEP_ASSERT_LOCKED(endpoint);
    if (peer->backlog.first || !fits_one_frame(endpoint, peer, buffer->bytes, number) ||
        !write_eager(endpoint, peer, envelope, buffer, number))
        return false;
    update_fast_limit(peer);
    return true;
}

void mep_outbound_start(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *send,
                        bool rendezvous, mep_send_number_t number)
{
    MEP_ASSERT_LOCKED(endpoint);
    MEP_ASSERT(mep_request_state(send) == MEP_REQUEST_QUEUED && peer->path != MEP_PATH_SELF);
    send->peer = peer;
    send->moved = 0;
    send->total = send->buffer.bytes;
    send->send_id = mep_request_index(send);
    send->number = number;
    if (rendezvous)
        send->frame_kind = MEP_FRAME_RTS;
    else if (!fits_one_frame(endpoint, peer, send->total, number))
        send->frame_kind = MEP_FRAME_EAGER_FIRST;
    else
        send->frame_kind = MEP_FRAME_EAGER;
    peer->pending_rts += rendezvous;
    enqueue(endpoint, peer, &peer->backlog, send);
}

void mep_outbound_start_data(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *send,
                             size_t bytes)
{
    MEP_ASSERT_LOCKED(endpoint);
    MEP_ASSERT(send->moved <= bytes && bytes <= send->buffer.bytes);
    if (send->moved == bytes) {
        mep_request_complete(send, MEP_REQUEST_DONE);
        return;
    }
    send->total = bytes;
    mep_request_set_state(send, MEP_REQUEST_SENDING);
    enqueue(endpoint, peer, &peer->rndv_sends, send);
}

void mep_outbound_control_with(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_frame_kind_t kind,
                               mep_envelope_t envelope, mep_control_t control)
{
    MEP_ASSERT_LOCKED(endpoint);
    if (!peer->backlog.first && write_control(endpoint, peer, kind, envelope, control)) {
        if (peer->path == MEP_PATH_NET)
            endpoint->fabric->net->push(peer->net);
        return;
    }

    mep_request_t *request =
        mep_request_new(endpoint, envelope, (mep_buffer_t){0}, MEP_REQUEST_QUEUED);
    mep_endpoint_detach(endpoint, request);
    request->frame_kind = (uint8_t)kind;
    request->total = control.bytes;
    request->send_id = control.send_id;
    request->number = 0;
    enqueue(endpoint, peer, &peer->backlog, request);
}

void mep_outbound_credit(mep_endpoint_t *endpoint, mep_peer_t *peer, size_t bytes)
{
    MEP_ASSERT_LOCKED(endpoint);
    peer->credit_unsent += bytes;
    flush_or_keep(endpoint, peer);
}

void mep_outbound_set_throttled(mep_peer_t *peer, bool throttled)
{
    peer->eager_limit = throttled ? ALWAYS_EAGER_BYTES : MEP_EAGER_BYTES;
    update_fast_limit(peer);
}

bool mep_outbound_resume(mep_endpoint_t *endpoint)
{
    mep_peer_t *first = MEP_LOAD_RELAXED(&endpoint->busy);
    bool moved = false;

    MEP_ASSERT_LOCKED(endpoint);
    for (mep_peer_t **link = &first, *peer; (peer = *link);) {
        moved |= flush(endpoint, peer);
        peer->busy = has_output(peer);
        if (peer->busy)
            link = &peer->next_busy;
        else
            *link = peer->next_busy;
    }
    MEP_STORE_RELAXED(&endpoint->busy, first);
    return moved;
}
