/* The state of the start-up, for ofi.c (the provider), rails.c (the network) and terms.c. */
#ifndef MEP_OFI_START_H
#define MEP_OFI_START_H

#include "lib/base/memory.h"
#include "lib/transport/ofi/ofi.h"
#include "lib/transport/ofi/port.h"
#include "lib/transport/ofi/select/survey.h"

struct mep_ofi {
    mep_ports_t ports;
    mep_survey_t *survey; /* owns the offers */
};

typedef struct {
    const mep_ofi_request_t *request;
    mep_ofi_t *ofi;
    uint64_t key;
    uint64_t host; /* equal for ranks that have the same interfaces */
    int local_rank, local_ranks;
    bool one_host;
    const char *name; /* of the selected provider */
    const mep_provider_t *provider;
    uint64_t pinned_by_directory;
} mep_start_t;

/* Collective. Every rank's `mine`, in rank order. The caller frees the result. */
static inline void *mep_start_gather(const mep_start_t *start, const void *mine, size_t bytes)
{
    const mep_bootstrap_t *bootstrap = start->request->bootstrap;
    void *all = mep_calloc((size_t)bootstrap->size, bytes);

    bootstrap->allgather(bootstrap, mine, all, bytes);
    return all;
}

/* Collective. Fills in the sizes of the ports' channels. */
void mep_terms_size_channels(mep_start_t *start);

/* Collective. If some rank has too few for even one endpoint, one rank gets the `failure`. */
bool mep_terms_have_files(mep_start_t *start, mep_words_t *failure);

/* Collective. The endpoints that every rank can afford; the poorest rank gets the `limit`. */
int mep_terms_agree_on_endpoints(mep_start_t *start, mep_words_t *limit);

/* Collective. Finds the networks that work, and starts the directory on the first. If none does,
 * one rank gets the `failure`. */
bool mep_rails_start(mep_start_t *start, mep_words_t *failure);

#endif
