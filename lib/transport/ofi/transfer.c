/* Large payloads, as tagged messages straight between the callers' buffers. One that the provider
 * cannot take whole goes piece by piece, one at a time. An empty piece declines the transfer. */
#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/transport/ofi/channel_parts.h"

typedef struct mep_open_transfer {
    mep_ofi_operation_t piece; /* first */
    struct mep_open_transfer *next, **link;
    struct fid_mr *region;
    size_t bytes, left;
    void *cookie;
} open_transfer_t;

static void start_piece(mep_channel_t *channel, open_transfer_t *open)
{
    open->piece.bytes = MEP_MIN(open->left, channel->config.max_piece);
    mep_ofi_operation_start(channel, &open->piece);
}

static open_transfer_t *add(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                            mep_ofi_operation_kind_t kind, mep_channel_peer_t peer)
{
    open_transfer_t *open = mep_malloc(sizeof *open);

    *open = (open_transfer_t){
        .piece = {.kind = kind,
                  .rank = transfer->rank,
                  .data = transfer->buffer,
                  .peer = peer,
                  .tag = transfer->ticket},
        .next = channel->transfers,
        .link = &channel->transfers,
        .cookie = transfer->cookie,
    };
    if (open->next)
        open->next->link = &open->next;
    channel->transfers = open;
    channel->unfinished++;
    channel->expected += kind == MEP_OPERATION_TRANSFER_IN;
    return open;
}

static void drop(mep_channel_t *channel, open_transfer_t *open)
{
    if (open->region) {
        fi_close(&open->region->fid);
        channel->registered -= open->bytes;
    }
    channel->unfinished--;
    channel->expected -= open->piece.kind == MEP_OPERATION_TRANSFER_IN;
    if (open->next)
        open->next->link = open->link;
    *open->link = open->next;
    free(open);
}

static bool begin(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                  mep_ofi_operation_kind_t kind, mep_channel_peer_t peer)
{
    uint64_t access = kind == MEP_OPERATION_TRANSFER_IN ? FI_RECV : FI_SEND;
    struct fid_mr *region;

    if (transfer->bytes > channel->config.pin_room - channel->registered ||
        mep_channel_register(channel, transfer->buffer, transfer->bytes, access, &region) != 0)
        return false;

    open_transfer_t *open = add(channel, transfer, kind, peer);
    open->bytes = open->left = transfer->bytes;
    open->region = region;
    if (region) {
        open->piece.descriptor = fi_mr_desc(region);
        channel->registered += open->bytes;
    }
    start_piece(channel, open);
    return true;
}

bool mep_channel_expect(mep_channel_t *channel, const mep_ofi_transfer_t *transfer)
{
    return channel->expected < channel->max_expected &&
           begin(channel, transfer, MEP_OPERATION_TRANSFER_IN, FI_ADDR_UNSPEC);
}

bool mep_channel_transfer(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                          mep_channel_peer_t peer)
{
    return begin(channel, transfer, MEP_OPERATION_TRANSFER_OUT, peer);
}

void mep_channel_decline(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                         mep_channel_peer_t peer)
{
    open_transfer_t *open = add(channel, transfer, MEP_OPERATION_TRANSFER_OUT, peer);

    open->piece.data = channel->buffers;
    open->piece.descriptor = channel->operations[0].descriptor;
    start_piece(channel, open);
}

void mep_transfer_advance(mep_channel_t *channel, mep_ofi_operation_t *piece, size_t received)
{
    open_transfer_t *open = (open_transfer_t *)piece;
    bool sending = piece->kind == MEP_OPERATION_TRANSFER_OUT;
    size_t moved = sending ? piece->bytes : MEP_MIN(received, piece->bytes);
    void *cookie = open->cookie;

    piece->data += moved;
    open->left -= moved;
    if (moved > 0 && open->left > 0) {
        start_piece(channel, open);
        return;
    }
    drop(channel, open);
    if (moved > 0 || !sending)
        channel->config.events->transferred(channel->config.owner, cookie, sending, moved == 0);
}

void mep_transfer_drop_all(mep_channel_t *channel)
{
    for (open_transfer_t *open = channel->transfers, *next; open; open = next) {
        next = open->next;
        drop(channel, open);
    }
}
