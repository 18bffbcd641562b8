/* Who does the collectives: multiep or the MPI library. Fixed at start-up. */
#ifndef MEP_INTERPOSE_COLL_POLICY_H
#define MEP_INTERPOSE_COLL_POLICY_H

#include "lib/base/compiler.h"

typedef struct {
    bool native;          /* the same on all ranks */
    bool across_nodes;    /* likewise */
    bool two_levels;      /* likewise: on mixed communicators */
    bool refuses_aliases; /* the MPI library refuses aliased buffers and short broadcasts, so we do
                             too */
} mep_coll_policy_t;

extern MEP_HIDDEN mep_coll_policy_t mep_coll_policy;

/* Collective, once the endpoints are open. Adds to the start-up summary. */
void mep_coll_policy_agree(void);

#endif
