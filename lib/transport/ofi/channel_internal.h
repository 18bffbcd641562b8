/* What channel.c, channel_open.c and channel_transfer.c share. */
#ifndef MEP_OFI_CHANNEL_INTERNAL_H
#define MEP_OFI_CHANNEL_INTERNAL_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "lib/base/assert.h"
#include "lib/base/list.h"
#include "lib/transport/ofi/channel.h"
#include "lib/transport/ofi/select/library.h"

typedef enum {
    MEP_OFI_OP_SEND,
    MEP_OFI_OP_RECEIVE,
    MEP_OFI_OP_TRANSFER_OUT,
    MEP_OFI_OP_TRANSFER_IN
} mep_ofi_op_kind_t;

/* One operation that is posted to the provider. */
typedef struct mep_ofi_op {
    struct fi_context2 context; /* first, and the provider's until the operation completes */
    struct mep_ofi_op *next;
    mep_ofi_op_kind_t kind;
    int rank;
    char *data;
    size_t bytes;
    void *descriptor;
    fi_addr_t peer;
    uint64_t tag;
    size_t received;
} mep_ofi_op_t;

typedef struct {
    mep_ofi_op_t *first, *last;
} mep_ofi_op_queue_t;

struct mep_channel {
    struct fid_ep *endpoint;
    struct fid_cq *queue;
    mep_channel_config_t config;
    size_t inject_bytes;
    size_t unfinished;        /* sends and transfers */
    mep_ofi_op_t *free_sends; /* the sends that are not in use */
    bool starved; /* no send buffer was free, so do not look again before the next poll */
    /* What got FI_EAGAIN. In two queues, so that a send never holds up a receive. */
    mep_ofi_op_queue_t pending_sends, pending_receives;
    mep_ofi_op_queue_t completed; /* whose events have yet to be delivered */
    mep_ofi_op_t *operations;     /* the sends, then the receives */
    char *buffers;                /* in the same order */

    mep_list_t transfers;
    size_t expected; /* how many of the transfers are receives */
    size_t max_expected;
    size_t offers, max_offers;
    uint64_t registered;
    uint64_t next_key;
    int mr_mode;

    struct fid_mr *buffers_region;
    struct fid_av *addresses;
    struct fid_domain *domain;
    struct fid_fabric *fabric;
    mep_channel_name_t name;
};

/* Posts now, or in a later poll. */
void mep_ofi_op_start(mep_channel_t *channel, mep_ofi_op_t *operation);

/* `*region` is NULL if the provider needs no registration. Returns a libfabric error. */
int mep_channel_register(mep_channel_t *channel, void *memory, size_t bytes, uint64_t access,
                         struct fid_mr **region);

/* A fragment of a transfer has completed. */
void mep_channel_fragment_done(mep_channel_t *channel, mep_ofi_op_t *fragment);

/* After the endpoint is closed. */
void mep_channel_drop_transfers(mep_channel_t *channel);

#endif
