/* What wireup.c and wireup_check.c share. */
#ifndef MEP_OFI_WIREUP_INTERNAL_H
#define MEP_OFI_WIREUP_INTERNAL_H

#include <pthread.h>

#include "lib/transport/ofi/wireup.h"

typedef enum {
    MEP_WIREUP_REQUEST,
    MEP_WIREUP_REPLY,
    MEP_WIREUP_PING,
    MEP_WIREUP_PONG
} mep_wireup_kind_t;

typedef struct {
    uint64_t key;
    uint32_t source;
    uint16_t kind;
    uint16_t index;
    mep_channel_name_t name; /* of a port; in a ping, bytes for the pong to repeat */
} mep_wireup_message_t;

/* The start-up check. */
typedef struct {
    uint64_t *out, *in;
    size_t bytes;
    bool sent, received, corrupted;
    const char *failure;
} mep_wireup_check_t;

struct mep_wireup {
    pthread_mutex_t lock;
    mep_wireup_config_t config;
    mep_address_table_t addresses;
    mep_channel_t *channel;
    struct mep_wireup_pending *pending;

    /* The ranks in the channel's address vector. `peer_numbers` has each rank's index in `peers`
     * plus one, or 0. */
    struct mep_wireup_peer {
        mep_channel_peer_t peer;
        int rank;
    } * peers;
    size_t peer_count;
    uint32_t *peer_numbers;

    /* One peer at a time is pinged, so the cost does not grow with the job. */
    bool watching, silence_is_fatal;
    bool answered; /* by the peer that is being pinged */
    size_t watched;
    int pings; /* to it */
    uint64_t watch_began, next_ping;

    mep_wireup_check_t check;
    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
    atomic_bool active; /* something has happened since the thread last looked */
    _Atomic uint64_t clock;
};

/* NULL on failure. */
mep_wireup_t *mep_wireup_open(const mep_wireup_config_t *config, mep_words_t *failure);

/* Once `addresses` is filled in: starts the thread, which pings `partner`. */
void mep_wireup_run(mep_wireup_t *wireup, int partner);

#endif
