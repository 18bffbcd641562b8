/* One libfabric endpoint with its own domain, queues and buffers. It moves packets, which are
 * copied and may arrive in any order, and transfers, which are not copied. One thread at a time. */
#ifndef MEP_OFI_CHANNEL_H
#define MEP_OFI_CHANNEL_H

#include "lib/transport/ofi/select/provider.h"

typedef struct mep_channel mep_channel_t;

/* A channel's address as ranks exchange it (fi_getname), and as another channel knows it
 * (fi_addr_t). */
typedef struct {
    uint8_t length;
    uint8_t bytes[63];
} mep_channel_name_t;
typedef uint64_t mep_channel_peer_t;

/* The first two are called from mep_channel_poll alone, and may send. */
typedef struct {
    /* `packet` is aligned to 8. Its sender and content are unchecked. */
    void (*received)(void *owner, const void *packet, size_t bytes);
    /* `declined`: the sender called mep_channel_decline, and nothing was written. */
    void (*transferred)(void *owner, void *cookie, bool sending, bool declined);
    /* A packet or a transfer to or from `rank` is lost. */
    void (*failed)(void *owner, int rank, const char *reason);
} mep_channel_events_t;

typedef struct {
    size_t packet_bytes;     /* a multiple of 8 */
    size_t packets;          /* buffers in each direction */
    uint64_t max_fragment;   /* the largest message that every rank's provider takes */
    uint64_t max_registered; /* the bytes that transfers may have registered at once */
    bool offers;             /* every rank's provider has a rendezvous, and registers by itself */
    const mep_channel_events_t *events;
    void *owner;
} mep_channel_config_t;

/* NULL on failure, which `failure` describes. */
mep_channel_t *mep_channel_open(const mep_fi_entry_t *entry, const mep_channel_config_t *config,
                                mep_words_t *failure);
void mep_channel_close(mep_channel_t *channel);

const mep_channel_name_t *mep_channel_name(const mep_channel_t *channel);

/* False if `name` is not an address of this provider. */
bool mep_channel_insert(mep_channel_t *channel, const mep_channel_name_t *name,
                        mep_channel_peer_t *peer);

/* A buffer for one packet, or NULL while all are in use. */
void *mep_channel_get_buffer(mep_channel_t *channel);

/* Sends a buffer from mep_channel_get_buffer, now or in a later poll. `rank` is for `failed`. */
void mep_channel_send(mep_channel_t *channel, void *packet, size_t bytes, mep_channel_peer_t peer,
                      int rank);

/* Sends a copy now, or returns false, as it does until the provider has connected. */
bool mep_channel_try_send(mep_channel_t *channel, const void *packet, size_t bytes,
                          mep_channel_peer_t peer, int rank);

/* Returns the number of events. */
size_t mep_channel_poll(mep_channel_t *channel);

/* Whether a send or a transfer other than an offer is unfinished. */
bool mep_channel_is_busy(const mep_channel_t *channel);

typedef struct {
    void *buffer;
    size_t bytes;    /* above 0, and the same on both sides */
    uint64_t ticket; /* names the transfer: 48 bits that the first side chooses */
    int rank;
    void *cookie;
} mep_ofi_transfer_t;

/* The receiver must be posted first. Both return false if the memory cannot be registered now; a
 * sender must then decline. Memory is deregistered before `transferred`, so no registration
 * outlives the caller's buffer. */
bool mep_channel_expect(mep_channel_t *channel, const mep_ofi_transfer_t *transfer);
bool mep_channel_transfer(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                          mep_channel_peer_t peer);
void mep_channel_decline(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                         mep_channel_peer_t peer);

/* Here the sender comes first, unless this returns false. */
bool mep_channel_offer(mep_channel_t *channel, const mep_ofi_transfer_t *transfer,
                       mep_channel_peer_t peer);
void mep_channel_take(mep_channel_t *channel, const mep_ofi_transfer_t *transfer);

#endif
