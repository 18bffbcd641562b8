/* Posts operations and collects their completions. */
#include <rdma/fi_tagged.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/transport/ofi/channel_internal.h"

enum { COMPLETIONS = 16 };

static void enqueue(mep_ofi_op_queue_t *queue, mep_ofi_op_t *operation)
{
    operation->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = operation;
    queue->last = operation;
}

static void free_send(mep_channel_t *channel, mep_ofi_op_t *send)
{
    MEP_ASSERT(send->kind == MEP_OFI_OP_SEND && channel->unfinished > 0);
    send->next = channel->free_sends;
    channel->free_sends = send;
    channel->unfinished--;
}

static void fail(mep_channel_t *channel, mep_ofi_op_t *operation, int error)
{
    int rank = operation->rank;

    if (operation->kind == MEP_OFI_OP_SEND)
        free_send(channel, operation);
    channel->config.events->failed(channel->config.owner, rank, mep_libfabric.strerror(error));
}

static ssize_t post_send(mep_channel_t *channel, mep_ofi_op_t *send)
{
    if (send->bytes > channel->inject_bytes)
        return fi_send(channel->endpoint, send->data, send->bytes, send->descriptor, send->peer,
                       &send->context);

    ssize_t result = fi_inject(channel->endpoint, send->data, send->bytes, send->peer);
    if (result == 0)
        free_send(channel, send);
    return result;
}

static ssize_t post(mep_channel_t *channel, mep_ofi_op_t *operation)
{
    switch (operation->kind) {
    case MEP_OFI_OP_SEND:
        return post_send(channel, operation);
    case MEP_OFI_OP_RECEIVE:
        return fi_recv(channel->endpoint, operation->data, operation->bytes, operation->descriptor,
                       FI_ADDR_UNSPEC, &operation->context);
    case MEP_OFI_OP_TRANSFER_OUT:
        return fi_tsend(channel->endpoint, operation->data, operation->bytes, operation->descriptor,
                        operation->peer, operation->tag, &operation->context);
    default:
        return fi_trecv(channel->endpoint, operation->data, operation->bytes, operation->descriptor,
                        FI_ADDR_UNSPEC, operation->tag, 0, &operation->context);
    }
}

/* False if it must be tried again. */
static bool attempt(mep_channel_t *channel, mep_ofi_op_t *operation)
{
    ssize_t result = post(channel, operation);

    if (MEP_LIKELY(result == 0 || result == -FI_EAGAIN))
        return result == 0;
    if (operation->kind == MEP_OFI_OP_RECEIVE)
        mep_fatal("libfabric cannot post a receive (%s); check the limits on memory and pinned "
                  "memory, or lower MULTIEP_ENDPOINTS",
                  mep_libfabric.strerror((int)-result));
    fail(channel, operation, (int)-result);
    return true;
}

void mep_ofi_op_start(mep_channel_t *channel, mep_ofi_op_t *operation)
{
    bool sends = operation->kind == MEP_OFI_OP_SEND || operation->kind == MEP_OFI_OP_TRANSFER_OUT;
    mep_ofi_op_queue_t *pending = sends ? &channel->pending_sends : &channel->pending_receives;

    if (pending->first || !attempt(channel, operation))
        enqueue(pending, operation);
}

static void retry(mep_channel_t *channel, mep_ofi_op_queue_t *pending)
{
    while (pending->first) {
        mep_ofi_op_t *next = pending->first->next;

        if (!attempt(channel, pending->first))
            return;
        pending->first = next;
    }
}

static MEP_NOINLINE void read_error(mep_channel_t *channel)
{
    struct fi_cq_err_entry error = {0};

    if (fi_cq_readerr(channel->queue, &error, 0) != 1 || !error.op_context)
        return;
    mep_ofi_op_t *operation = error.op_context;

    /* A process outside the job can cause this, by sending too much or disconnecting midway. */
    if (operation->kind == MEP_OFI_OP_RECEIVE)
        mep_ofi_op_start(channel, operation);
    else
        fail(channel, operation, error.err);
}

/* Frees the buffers of finished sends, and returns their number. Other completions are queued for
 * dispatch(), since only a poll may deliver events. */
static size_t read_completions(mep_channel_t *channel)
{
    struct fi_cq_msg_entry done[COMPLETIONS];
    ssize_t count = fi_cq_read(channel->queue, done, COMPLETIONS);
    size_t sends = 0;

    for (ssize_t i = 0; i < count; i++) {
        mep_ofi_op_t *operation = done[i].op_context;

        operation->received = done[i].len;
        sends += operation->kind == MEP_OFI_OP_SEND;
        if (operation->kind == MEP_OFI_OP_SEND)
            free_send(channel, operation);
        else
            enqueue(&channel->completed, operation);
    }
    if (MEP_UNLIKELY(count == -FI_EAVAIL))
        read_error(channel);
    else if (MEP_UNLIKELY(count < 0 && count != -FI_EAGAIN && count != -FI_EINTR))
        mep_fatal("libfabric cannot read its completions (%s); MULTIEP_TRANSPORT=host avoids it",
                  mep_libfabric.strerror((int)-count));
    return sends;
}

void *mep_channel_get_buffer(mep_channel_t *channel)
{
    if (!channel->free_sends && !channel->starved)
        channel->starved = read_completions(channel) == 0;

    mep_ofi_op_t *send = channel->free_sends;

    if (!send)
        return NULL;
    channel->free_sends = send->next;
    channel->unfinished++;
    return send->data;
}

static mep_ofi_op_t *prepare_send(mep_channel_t *channel, const char *packet, size_t bytes,
                                  mep_channel_peer_t peer, int rank)
{
    mep_ofi_op_t *send =
        &channel->operations[(size_t)(packet - channel->buffers) / channel->config.packet_bytes];

    MEP_ASSERT(send->kind == MEP_OFI_OP_SEND && send->data == packet);
    MEP_ASSERT(bytes <= channel->config.packet_bytes);
    send->bytes = bytes;
    send->peer = peer;
    send->rank = rank;
    return send;
}

void mep_channel_send(mep_channel_t *channel, void *packet, size_t bytes, mep_channel_peer_t peer,
                      int rank)
{
    mep_ofi_op_start(channel, prepare_send(channel, packet, bytes, peer, rank));

    /* The provider's queue may be full of sends that have long been complete. */
    if (MEP_UNLIKELY(channel->pending_sends.first) && read_completions(channel) > 0)
        retry(channel, &channel->pending_sends);
}

bool mep_channel_try_send(mep_channel_t *channel, const void *packet, size_t bytes,
                          mep_channel_peer_t peer, int rank)
{
    void *copy = mep_channel_get_buffer(channel);

    if (!copy)
        return false;
    mep_ofi_op_t *send = prepare_send(channel, memcpy(copy, packet, bytes), bytes, peer, rank);
    if (post(channel, send) == 0)
        return true;
    free_send(channel, send);
    return false;
}

static void dispatch(mep_channel_t *channel, mep_ofi_op_t *operation)
{
    if (operation->kind != MEP_OFI_OP_RECEIVE) {
        mep_channel_fragment_done(channel, operation);
        return;
    }
    if (operation->received <= operation->bytes)
        channel->config.events->received(channel->config.owner, operation->data,
                                         operation->received);
    mep_ofi_op_start(channel, operation);
}

size_t mep_channel_poll(mep_channel_t *channel)
{
    size_t events = read_completions(channel);

    channel->starved = false;

    /* Completions that the callbacks add wait for the next poll, so that this loop ends. */
    mep_ofi_op_t *operation = channel->completed.first;
    channel->completed.first = NULL;
    for (mep_ofi_op_t *next; operation; operation = next, events++) {
        next = operation->next;
        dispatch(channel, operation);
    }
    retry(channel, &channel->pending_receives);
    retry(channel, &channel->pending_sends);
    return events;
}

bool mep_channel_is_busy(const mep_channel_t *channel)
{
    return channel->unfinished > channel->offers;
}
