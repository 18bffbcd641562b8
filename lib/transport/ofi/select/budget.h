/* How many endpoints a rank can afford, as a pure function. Half of each resource is left for the
 * MPI library and NCCL, and every endpoint is assumed to end up talking to every peer. */
#ifndef MEP_OFI_SELECT_BUDGET_H
#define MEP_OFI_SELECT_BUDGET_H

#include "lib/sys/words.h"

/* A supply of UINT64_MAX is no limit. */
typedef struct {
    uint64_t local_ranks;
    uint64_t queue_pairs; /* of all the node's NICs */
    uint64_t pinnable;    /* by this process */
    uint64_t node_memory;
    uint64_t files;

    uint64_t queue_pairs_each, pinned_each, files_each; /* what one endpoint takes */
} mep_resources_t;

typedef struct {
    int endpoints;           /* at least 1 */
    mep_words_t limit;       /* what allows no more, and its cure */
    uint64_t max_registered; /* what each endpoint may register for transfers */
} mep_budget_t;

mep_budget_t mep_budget(const mep_resources_t *resources, int wanted);

#endif
