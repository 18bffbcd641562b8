/* When a member of a mixed communicator gets its near messages through the MPI library.
 *
 * A receive for MPI_ANY_SOURCE needs one matcher for all senders, and must match while its rank
 * blocks in the MPI library. Only that library can do both. So such a receive brings the host rule,
 * which ends after some collectives without one.
 */
#ifndef MEP_SPREAD_HOST_RULE_H
#define MEP_SPREAD_HOST_RULE_H

#include "lib/spread/router.h"

/* For each such receive. The rule may be gone again when this returns. */
void mep_host_rule_require(mep_router_t *router);

/* With the router's mutex, under the host rule. */
void mep_host_rule_try_to_leave(mep_router_t *router);

/* With the registry's mutex. */
void mep_host_rule_forget(mep_router_t *router);

void mep_host_rule_review(mep_spreader_t *spreader);

/* Call this on the way into a collective. Its members are then most likely to have received all
 * that the others have sent. */
MEP_INLINE void mep_host_rule_note_collective(mep_spreader_t *spreader)
{
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&spreader->hosted_count)))
        mep_host_rule_review(spreader);
}

#endif
