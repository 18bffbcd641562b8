/* Whether a job across nodes has any use for libfabric. It is decided without loading that. */
#ifndef MEP_OFI_SELECT_DEMAND_H
#define MEP_OFI_SELECT_DEMAND_H

#include "lib/base/bootstrap.h"
#include "lib/base/settings.h"
#include "lib/sys/words.h"

/* The same on all ranks, but for the text of `fault`. */
typedef struct {
    const char *why_none; /* NULL if there is a use */
    bool is_asked_for;    /* by a setting, and so for all traffic */
    const char *provider; /* the one to name for the job's fast NIC, or NULL */

    /* Without a use: a rank whose node has a fault that the MPI library will meet too, or -1. */
    int faulty_rank;
    mep_words_t fault;
} mep_demand_t;

/* Collective. `threads` is whether this rank has MPI_THREAD_MULTIPLE. */
mep_demand_t mep_demand_agree(const mep_bootstrap_t *boot, const mep_settings_t *settings,
                              bool threads, int local_ranks);

#endif
