/* The transport between nodes. It chooses a provider and a network with the other ranks, tests
 * them, and gives the endpoints their ports. */
#ifndef MEP_OFI_OFI_H
#define MEP_OFI_OFI_H

#include "lib/base/bootstrap.h"
#include "lib/transport/net.h"
#include "lib/transport/ofi/select/selector.h"

typedef struct mep_ofi mep_ofi_t;

typedef struct {
    const mep_bootstrap_t *bootstrap;
    const mep_settings_t *settings;
    int endpoints; /* the same on all ranks */
    const mep_net_user_t *user;
    void *engine;
} mep_ofi_request_t;

typedef struct {
    mep_selection_outcome_t outcome; /* the same on all ranks */
    mep_words_t reason; /* for any other outcome than CARRY, on the one rank that should print it */

    /* The rest is for MEP_OUTCOME_CARRY. */
    mep_ofi_t *ofi;
    mep_net_t *net;
    char provider[MEP_PROVIDER_NAME_BYTES];
    mep_words_t summary; /* libfabric's version, and this rank's NICs */
    int endpoints;       /* what every node can afford */
    mep_words_t limit;   /* if fewer than were asked for: why, on one rank */
} mep_ofi_result_t;

/* Collective. It prints nothing, and leaves it to the caller to end the job. */
mep_ofi_result_t mep_ofi_start(const mep_ofi_request_t *request);

/* Once this rank's messages have all gone. A barrier must come between this and mep_ofi_close. */
void mep_ofi_leave(mep_ofi_t *ofi);
void mep_ofi_close(mep_ofi_t *ofi);

#endif
