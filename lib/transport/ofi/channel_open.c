/* Opens and closes a channel. */
#include <rdma/fi_cm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/base/memory.h"
#include "lib/transport/ofi/channel_internal.h"

enum {
    MAX_EXPECTED = 64,
    /* Above this, injection only adds a copy. */
    MAX_INJECT_BYTES = 192
};

int mep_channel_register(mep_channel_t *channel, void *memory, size_t bytes, uint64_t access,
                         struct fid_mr **region)
{
    *region = NULL;
    if (!(channel->mr_mode & FI_MR_LOCAL))
        return 0;

    int error =
        fi_mr_reg(channel->domain, memory, bytes, access, 0, channel->next_key++, 0, region, NULL);
    if (!error && (channel->mr_mode & FI_MR_ENDPOINT)) {
        error = fi_mr_bind(*region, &channel->endpoint->fid, 0);
        error = error ? error : fi_mr_enable(*region);
        if (error)
            fi_close(&(*region)->fid);
    }
    if (error)
        *region = NULL;
    return error;
}

static int open_domain(mep_channel_t *channel, struct fi_info *info)
{
    struct fi_av_attr addresses = {.type = info->domain_attr->av_type};
    struct fi_cq_attr queue = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
    int error = mep_libfabric.fabric(info->fabric_attr, &channel->fabric, NULL);

    error = error ? error : fi_domain(channel->fabric, info, &channel->domain, NULL);
    error = error ? error : fi_av_open(channel->domain, &addresses, &channel->addresses, NULL);
    return error ? error : fi_cq_open(channel->domain, &queue, &channel->queue, NULL);
}

static int open_endpoint(mep_channel_t *channel, struct fi_info *info)
{
    size_t length = sizeof channel->name.bytes;
    int error = fi_endpoint(channel->domain, info, &channel->endpoint, NULL);

    error = error ? error : fi_ep_bind(channel->endpoint, &channel->addresses->fid, 0);
    error = error ? error : fi_ep_bind(channel->endpoint, &channel->queue->fid, FI_SEND | FI_RECV);
    error = error ? error : fi_enable(channel->endpoint);
    error = error ? error : fi_getname(&channel->endpoint->fid, channel->name.bytes, &length);
    channel->name.length = (uint8_t)length;
    return error;
}

static size_t buffers_bytes(const mep_channel_t *channel)
{
    return 2 * channel->config.packets * channel->config.packet_bytes;
}

/* The buffers get whole pages of their own, since a forked child lacks registered pages. */
static int open_buffers(mep_channel_t *channel, struct fi_info *info)
{
    size_t packets = channel->config.packets;
    void *buffers = mmap(NULL, buffers_bytes(channel), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (buffers == MAP_FAILED)
        return -FI_ENOMEM;
    madvise(buffers, buffers_bytes(channel), MADV_NOHUGEPAGE);
    channel->buffers = buffers;
    int error = mep_channel_register(channel, buffers, buffers_bytes(channel), FI_SEND | FI_RECV,
                                     &channel->buffers_region);
    if (error)
        return error;

    /* Half of the receive queue is for transfers. */
    size_t receives = MEP_MIN(packets, MEP_MAX(info->rx_attr->size / 2, 1));
    channel->max_expected = MEP_MIN(info->rx_attr->size / 2, MAX_EXPECTED);
    /* An offer keeps its place in the send queue until it is taken, which may be never. */
    channel->max_offers =
        channel->config.offers ? MEP_MIN(info->tx_attr->size / 2, MAX_EXPECTED) : 0;
    channel->operations = mep_calloc_isolated(2 * packets * sizeof(mep_ofi_op_t));
    for (size_t i = 0; i < packets + receives; i++) {
        mep_ofi_op_t *operation = &channel->operations[i];

        operation->kind = i < packets ? MEP_OFI_OP_SEND : MEP_OFI_OP_RECEIVE;
        operation->data = channel->buffers + i * channel->config.packet_bytes;
        operation->bytes = channel->config.packet_bytes;
        operation->descriptor =
            channel->buffers_region ? fi_mr_desc(channel->buffers_region) : NULL;
        if (operation->kind == MEP_OFI_OP_RECEIVE) {
            mep_ofi_op_start(channel, operation);
        } else {
            operation->next = channel->free_sends;
            channel->free_sends = operation;
        }
    }
    return 0;
}

mep_channel_t *mep_channel_open(const mep_fi_entry_t *entry, const mep_channel_config_t *config,
                                mep_words_t *failure)
{
    static const struct {
        int (*run)(mep_channel_t *channel, struct fi_info *info);
        const char *what;
    } steps[] = {{open_domain, "opening"},
                 {open_endpoint, "opening an endpoint on"},
                 {open_buffers, "registering memory with"}};
    mep_channel_t *channel = mep_calloc_isolated(sizeof *channel);

    MEP_ASSERT(config->packet_bytes % 8 == 0 && config->packets > 0);
    mep_list_init(&channel->transfers);
    channel->config = *config;
    channel->mr_mode = entry->info->domain_attr->mr_mode;
    channel->inject_bytes = MEP_MIN(entry->info->tx_attr->inject_size, MAX_INJECT_BYTES);
    for (size_t i = 0; i < MEP_COUNT_OF(steps); i++) {
        int error = steps[i].run(channel, entry->info);

        if (error) {
            *failure = mep_words("%s %s failed (%s)", steps[i].what, entry->device,
                                 mep_libfabric.strerror(-error));
            mep_channel_close(channel);
            return NULL;
        }
    }
    return channel;
}

#define CLOSE(object) ((object) ? fi_close(&(object)->fid) : 0)

void mep_channel_close(mep_channel_t *channel)
{
    CLOSE(channel->endpoint);
    mep_channel_drop_transfers(channel);
    CLOSE(channel->buffers_region);
    CLOSE(channel->queue);
    CLOSE(channel->addresses);
    CLOSE(channel->domain);
    CLOSE(channel->fabric);
    if (channel->buffers)
        munmap(channel->buffers, buffers_bytes(channel));
    free(channel->operations);
    free(channel);
}

const mep_channel_name_t *mep_channel_name(const mep_channel_t *channel)
{
    return &channel->name;
}

bool mep_channel_insert(mep_channel_t *channel, const mep_channel_name_t *name,
                        mep_channel_peer_t *peer)
{
    _Alignas(8) uint8_t aligned[sizeof *name] = {0};

    if (name->length == 0 || name->length > sizeof name->bytes)
        return false;
    memcpy(aligned, name->bytes, name->length);
    return fi_av_insert(channel->addresses, aligned, 1, peer, 0, NULL) == 1;
}
