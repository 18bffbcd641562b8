/* The inside of a directory, for directory.c and check.c. */
#ifndef MEP_OFI_WIREUP_PARTS_H
#define MEP_OFI_WIREUP_PARTS_H

#include <pthread.h>

#include "lib/transport/ofi/wireup.h"

typedef enum { MEP_NOTE_ASK, MEP_NOTE_ANSWER, MEP_NOTE_PING, MEP_NOTE_PONG } mep_note_kind_t;

typedef struct {
    uint64_t key;
    uint32_t source;
    uint16_t kind;
    uint16_t index;
    mep_channel_name_t name; /* of a port; in a ping, bytes for the pong to repeat */
} mep_note_t;

/* The start-up check. */
typedef struct {
    uint64_t *out, *in;
    size_t bytes;
    bool sent, received, garbled;
    const char *failure;
} mep_check_t;

struct mep_directory {
    pthread_mutex_t lock;
    mep_directory_config_t config;
    mep_address_table_t addresses;
    mep_channel_t *channel;
    struct mep_outgoing_note *outbox;

    /* Those we have dealt with, in that order. `places` has each rank's place, from 1. */
    struct mep_contact {
        mep_channel_peer_t peer;
        int rank;
    } * contacts;
    size_t contact_count;
    uint32_t *places;

    /* One contact at a time is pinged, so the cost does not grow with the job. */
    bool watching, awaiting;
    size_t watched;
    uint64_t watch_began, next_ping;

    mep_check_t check;
    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
    atomic_bool active; /* something has happened since the thread last looked */
    _Atomic uint64_t clock;
};

/* NULL on failure. */
mep_directory_t *mep_directory_open(const mep_directory_config_t *config, mep_words_t *failure);

/* Once the roster is filled in: starts the thread, which pings `partner`. */
void mep_directory_run(mep_directory_t *directory, int partner);

#endif
