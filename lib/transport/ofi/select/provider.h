/* What libfabric's providers offer on this node, in terms that need no libfabric header. */
#ifndef MEP_OFI_SELECT_PROVIDER_H
#define MEP_OFI_SELECT_PROVIDER_H

#include "lib/sys/address.h"

enum { MEP_PROVIDER_NAME_BYTES = 32, MEP_RXM_DEFAULT_PEERS = 256 };

/* An fi_info entry: one provider on one NIC or address. */
typedef struct {
    char provider[2 * MEP_PROVIDER_NAME_BYTES]; /* in full, such as "verbs;ofi_rxm" */
    char device[64];
    mep_address_t address; /* none if the provider does not use IP */
    uint64_t queue_pairs;  /* how many the NIC has; 0 if that is no limit */
    uint64_t max_message;
    bool connected;  /* an endpoint needs a socket or queue pair for each peer */
    bool pins;       /* it registers memory with a NIC */
    bool holds_back; /* it keeps a long message until its receive is posted, and registers it itself
                      */
    struct fi_info *info;
} mep_fi_entry_t;

typedef struct {
    mep_fi_entry_t *entries;
    size_t count;
    bool present;        /* it runs here, though perhaps not as multiep needs */
    mep_words_t refusal; /* why there are no entries */
} mep_provider_t;

/* Sets the variables that make provider `name` safe and small, unless they are set. libfabric reads
 * them when it is first used. */
void mep_provider_tune(const char *name, int ranks);

/* By default, libfabric's caches of registrations patch munmap and its kin, over UCX's own patches.
 * The MPI library would then miss that memory is freed, and go on using its stale registrations.
 * The first chooses another way, and works only before libfabric's first use. */
void mep_provider_spare_hooks(void);
bool mep_provider_would_break_hooks(void);

/* Whether libfabric is in the process, without loading it. */
bool mep_provider_is_loaded(void);

/* Loads libfabric once, and returns NULL or why it could not. Unless NULL, `mpi_libdir` is the
 * folder of an MPI that will later load a copy of its own. */
const char *mep_provider_load(const char *mpi_libdir);

/* The rest needs a loaded libfabric. */
mep_words_t mep_provider_version(void);

/* The providers that libfabric was built with or has found, separated by commas. */
mep_words_t mep_provider_names(void);

/* `name` is a core provider in lower case. With `remote`, it must reach other nodes. */
mep_provider_t mep_provider_query(const char *name, bool remote);
void mep_provider_drop(mep_provider_t *provider, size_t entry);
void mep_provider_free(mep_provider_t *provider);

#endif
