/* The state of the start-up, which ofi.c (the provider), rails.c (the network) and negotiate.c (the
 * limits) share. */
#ifndef MEP_OFI_STARTUP_H
#define MEP_OFI_STARTUP_H

#include "lib/base/memory.h"
#include "lib/transport/ofi/ofi.h"
#include "lib/transport/ofi/port.h"
#include "lib/transport/ofi/select/survey.h"

struct mep_ofi {
    mep_ports_t ports;
    mep_survey_t *survey; /* owns the fi_info entries */
};

typedef struct {
    const mep_ofi_request_t *request;
    mep_ofi_t *ofi;
    uint64_t key;
    uint64_t node; /* equal for ranks that have the same interfaces */
    int local_rank, local_ranks;
    bool one_node;
    const char *name; /* of the selected provider */
    const mep_provider_t *provider;
    uint64_t pinned_by_wireup;
} mep_startup_t;

/* Collective. Every rank's `mine`, in rank order. The caller frees the result. */
static inline void *mep_startup_allgather(const mep_startup_t *startup, const void *mine,
                                          size_t bytes)
{
    const mep_bootstrap_t *bootstrap = startup->request->bootstrap;
    void *all = mep_calloc((size_t)bootstrap->size, bytes);

    bootstrap->allgather(bootstrap, mine, all, bytes);
    return all;
}

/* Collective. Fills in the sizes of the ports' channels. */
void mep_negotiate_sizes(mep_startup_t *startup);

/* Collective. False if some rank cannot open the files for even one endpoint. One rank then gets
 * the `failure`. */
bool mep_negotiate_files(mep_startup_t *startup, mep_words_t *failure);

/* The same for the NIC's queue pairs. */
bool mep_negotiate_queue_pairs(mep_startup_t *startup, mep_words_t *failure);

/* Collective. The endpoints that every rank can afford. The rank with the fewest gets `limit`. */
int mep_negotiate_endpoints(mep_startup_t *startup, mep_words_t *limit);

/* Collective. Finds the networks that work, and starts the wire-up on the first. If none does, one
 * rank gets the `failure`. */
bool mep_rails_start(mep_startup_t *startup, mep_words_t *failure);

#endif
