/* The inside of a channel, for channel.c, channel_open.c and transfer.c. */
#ifndef MEP_OFI_CHANNEL_PARTS_H
#define MEP_OFI_CHANNEL_PARTS_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "lib/transport/ofi/channel.h"
#include "lib/transport/ofi/select/library.h"

typedef enum {
    MEP_OPERATION_SEND,
    MEP_OPERATION_RECEIVE,
    MEP_OPERATION_TRANSFER_OUT,
    MEP_OPERATION_TRANSFER_IN
} mep_ofi_operation_kind_t;

/* What is posted to the provider. */
typedef struct mep_ofi_operation {
    struct fi_context2 context; /* first, and the provider's until the operation completes */
    struct mep_ofi_operation *next;
    mep_ofi_operation_kind_t kind;
    int rank;
    char *data;
    size_t bytes;
    void *descriptor;
    fi_addr_t peer;
    uint64_t tag;
    size_t received;
} mep_ofi_operation_t;

typedef struct {
    mep_ofi_operation_t *first, *last;
} mep_ofi_operation_queue_t;

struct mep_channel {
    struct fid_ep *endpoint;
    struct fid_cq *queue;
    mep_channel_config_t config;
    size_t inject_bytes;
    size_t unfinished;          /* sends and transfers */
    mep_ofi_operation_t *spare; /* the sends that are not in use */
    bool starved;               /* none has come back when asked for, since the last poll */
    /* What the provider told us to try again. Apart, so that a send never holds up a receive. */
    mep_ofi_operation_queue_t late_sends, late_receives;
    mep_ofi_operation_queue_t completed; /* and not yet reported */
    mep_ofi_operation_t *operations;     /* the sends, then the receives */
    char *buffers;                       /* in the same order */

    struct mep_open_transfer *transfers;
    size_t expected; /* how many of them are receives */
    size_t max_expected;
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
void mep_ofi_operation_start(mep_channel_t *channel, mep_ofi_operation_t *operation);

/* `*region` is NULL if the provider needs no registration. Returns a libfabric error. */
int mep_channel_register(mep_channel_t *channel, void *memory, size_t bytes, uint64_t access,
                         struct fid_mr **region);

/* A piece of a transfer has completed, with `received` bytes if it was a receive. */
void mep_transfer_advance(mep_channel_t *channel, mep_ofi_operation_t *piece, size_t received);

/* After the endpoint is closed. */
void mep_transfer_drop_all(mep_channel_t *channel);

#endif
