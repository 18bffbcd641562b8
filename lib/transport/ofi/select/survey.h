/* What this node has for each provider that the settings allow, and why any is unusable. */
#ifndef MEP_OFI_SELECT_SURVEY_H
#define MEP_OFI_SELECT_SURVEY_H

#include "lib/sys/interfaces.h"
#include "lib/transport/ofi/select/selector.h"

/* Below this, not even the start-up check can run over RDMA. */
enum { MEP_LEAST_MEMLOCK = 4 << 20 };

typedef struct {
    const mep_settings_t *settings;
    mep_provider_filter_t filter;
    mep_nics_t nics;
    mep_interfaces_t interfaces;
    const char *no_libfabric; /* why it cannot be loaded, or NULL */
    mep_provider_t providers[MEP_FILTER_NAMES];
    mep_availability_t available;
} mep_survey_t;

/* Reads the local facts, without libfabric. */
mep_survey_t *mep_survey_open(const mep_settings_t *settings);

/* Unsets the alias that names the provider, since libfabric would hide all others. Only for a
 * process whose MPI library will not read it. */
void mep_survey_reveal_others(const mep_survey_t *survey);

/* Loads libfabric and asks it. `ranks` is the job's size; `remote`, whether it spans nodes. */
void mep_survey_query(mep_survey_t *survey, int ranks, bool remote);
void mep_survey_close(mep_survey_t *survey);

/* MULTIEP_IFACE, or FI_TCP_IFACE for tcp if this node has that interface; NULL for any. */
const char *mep_survey_interfaces(const mep_survey_t *survey, const char *provider);

/* Empty unless MULTIEP_IFACE names nothing on this node. */
mep_words_t mep_survey_bad_interface(const mep_survey_t *survey);

/* Why `selection` is not MEP_OUTCOME_CARRY on this node, with the cure. `nics` are the job's. */
mep_words_t mep_survey_explain(const mep_survey_t *survey, mep_selection_t selection,
                               unsigned nics);

/* The limits on pinned memory, and how to raise them. */
mep_words_t mep_survey_memlock(void);

#endif
