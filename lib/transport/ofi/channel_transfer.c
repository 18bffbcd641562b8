/* Large payloads, as tagged messages straight between the callers' buffers. One that is too large
 * for the provider goes in fragments, one at a time. An empty fragment declines the transfer. */
#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/transport/ofi/channel_internal.h"

typedef struct {
    mep_ofi_op_t fragment; /* first */
    mep_list_t link;
    struct fid_mr *region;
    size_t bytes, left;
    void *cookie;
    bool is_offer;
} open_transfer_t;

static void start_fragment(mep_channel_t *channel, open_transfer_t *open)
{
    open->fragment.bytes = MEP_MIN(open->left, channel->config.max_fragment);
    mep_ofi_op_start(channel, &open->fragment);
}

static open_transfer_t *add(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                            mep_ofi_op_kind_t kind, mep_channel_peer_t peer)
{
    open_transfer_t *open = mep_malloc(sizeof *open);

    *open = (open_transfer_t){
        .fragment = {.kind = kind,
                     .rank = transfer->rank,
                     .data = transfer->buffer,
                     .peer = peer,
                     .tag = transfer->ticket},
        .cookie = transfer->cookie,
    };
    mep_list_insert_before(&channel->transfers, &open->link);
    channel->unfinished++;
    channel->expected += kind == MEP_OFI_OP_TRANSFER_IN;
    return open;
}

static void drop(mep_channel_t *channel, open_transfer_t *open)
{
    if (open->region) {
        fi_close(&open->region->fid);
        channel->registered -= open->bytes;
    }
    channel->unfinished--;
    channel->offers -= open->is_offer;
    channel->expected -= open->fragment.kind == MEP_OFI_OP_TRANSFER_IN;
    mep_list_remove(&open->link);
    free(open);
}

static bool begin(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                  mep_ofi_op_kind_t kind, mep_channel_peer_t peer)
{
    uint64_t access = kind == MEP_OFI_OP_TRANSFER_IN ? FI_RECV : FI_SEND;
    struct fid_mr *region;

    MEP_ASSERT(transfer->bytes > 0 && channel->registered <= channel->config.max_registered);
    if (transfer->bytes > channel->config.max_registered - channel->registered ||
        mep_channel_register(channel, transfer->buffer, transfer->bytes, access, &region) != 0)
        return false;

    open_transfer_t *open = add(channel, transfer, kind, peer);
    open->bytes = open->left = transfer->bytes;
    open->region = region;
    if (region) {
        open->fragment.descriptor = fi_mr_desc(region);
        channel->registered += open->bytes;
    }
    start_fragment(channel, open);
    return true;
}

bool mep_channel_expect(mep_channel_t *channel, const mep_ofi_transfer_t *transfer)
{
    return channel->expected < channel->max_expected &&
           begin(channel, transfer, MEP_OFI_OP_TRANSFER_IN, FI_ADDR_UNSPEC);
}

bool mep_channel_transfer(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                          mep_channel_peer_t peer)
{
    return begin(channel, transfer, MEP_OFI_OP_TRANSFER_OUT, peer);
}

void mep_channel_decline(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                         mep_channel_peer_t peer)
{
    open_transfer_t *open = add(channel, transfer, MEP_OFI_OP_TRANSFER_OUT, peer);

    open->fragment.data = channel->buffers;
    open->fragment.descriptor = channel->operations[0].descriptor;
    start_fragment(channel, open);
}

static void start_unregistered(mep_channel_t *channel, open_transfer_t *open, size_t bytes)
{
    open->bytes = open->left = bytes;
    start_fragment(channel, open);
}

bool mep_channel_offer(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                       mep_channel_peer_t peer)
{
    if (channel->offers == channel->max_offers || transfer->bytes > channel->config.max_registered)
        return false;

    open_transfer_t *open = add(channel, transfer, MEP_OFI_OP_TRANSFER_OUT, peer);
    open->is_offer = true;
    channel->offers++;
    start_unregistered(channel, open, transfer->bytes);
    return true;
}

void mep_channel_take(mep_channel_t *channel, const mep_ofi_transfer_t *transfer)
{
    start_unregistered(channel, add(channel, transfer, MEP_OFI_OP_TRANSFER_IN, FI_ADDR_UNSPEC),
                       transfer->bytes);
}

void mep_channel_fragment_done(mep_channel_t *channel, mep_ofi_op_t *fragment)
{
    open_transfer_t *open = (open_transfer_t *)fragment;
    bool sending = fragment->kind == MEP_OFI_OP_TRANSFER_OUT;
    size_t moved = sending ? fragment->bytes : MEP_MIN(fragment->received, fragment->bytes);
    void *cookie = open->cookie;

    MEP_ASSERT((sending || fragment->kind == MEP_OFI_OP_TRANSFER_IN) && moved <= open->left);
    fragment->data += moved;
    open->left -= moved;
    if (moved > 0 && open->left > 0) {
        start_fragment(channel, open);
        return;
    }
    drop(channel, open);
    if (moved > 0 || !sending)
        channel->config.events->transferred(channel->config.owner, cookie, sending, moved == 0);
}

void mep_channel_drop_transfers(mep_channel_t *channel)
{
    for (mep_list_t *link = channel->transfers.next, *next; link != &channel->transfers;
         link = next) {
        next = link->next;
        drop(channel, MEP_CONTAINER_OF(link, open_transfer_t, link));
    }
}
