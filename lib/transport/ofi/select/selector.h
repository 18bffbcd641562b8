/* Which provider a job uses, as pure functions of what was asked for and what the nodes have. */
#ifndef MEP_OFI_SELECT_SELECTOR_H
#define MEP_OFI_SELECT_SELECTOR_H

#include "lib/base/settings.h"
#include "lib/sys/nics.h"
#include "lib/transport/ofi/select/provider.h"

enum { MEP_FILTER_NAMES = 8 };

/* MULTIEP_PROVIDER, or one of its aliases in its owner's syntax. */
typedef struct {
    char names[MEP_FILTER_NAMES][MEP_PROVIDER_NAME_BYTES]; /* best first */
    int count;
    bool named;    /* rather than auto, or all but some */
    bool required; /* by multiep's own variable; a site exports the aliases for the MPI library */
} mep_provider_filter_t;

/* `source` is the variable that gave `text`, or NULL. */
mep_provider_filter_t mep_provider_filter_parse(const char *text, const char *source);

bool mep_provider_filter_is_only(const mep_provider_filter_t *filter, const char *name);

/* What one rank finds or, merged, the whole job. Sets have a bit for each name in the filter. */
typedef struct {
    uint8_t usable;  /* by multiep, on every rank */
    uint8_t present; /* at least for the MPI library, on every rank */
    uint8_t nics;    /* a bit for each mep_nic_kind_t that some rank has */
    bool required;
} mep_availability_t;

void mep_availability_merge(mep_availability_t *job, const mep_availability_t *rank);

typedef enum {
    MEP_OUTCOME_CARRY,   /* multiep uses the provider */
    MEP_OUTCOME_NOTE,    /* the MPI library can use the provider, and multiep cannot */
    MEP_OUTCOME_WARNING, /* multiep cannot use the network that it should */
    MEP_OUTCOME_ERROR    /* what was asked for cannot work */
} mep_selection_outcome_t;

typedef struct {
    mep_selection_outcome_t outcome;
    int name; /* the provider to use or to explain; -1 if the filter has none for the fast NIC */
} mep_selection_t;

mep_selection_t mep_select(const mep_provider_filter_t *filter, const mep_availability_t *job);

/* Why the provider is ruled out although it may work, or NULL. */
const char *mep_select_objection(const mep_provider_filter_t *filter, unsigned nics,
                                 const char *name);

#endif
