/* A rank's routers by context, and the one place where their rules are written.
 *
 * A member may tell its rule before this rank has opened its router, which then waits here, or
 * after it has freed the communicator, which is then dropped.
 */
#ifndef MEP_SPREAD_REGISTRY_H
#define MEP_SPREAD_REGISTRY_H

#include "lib/spread/router.h"

bool mep_registry_has(mep_spreader_t *spreader, uint64_t context);

/* The router of a context with its mutex locked, or NULL if there is none or it is busy. */
mep_router_t *mep_registry_try_lock(mep_spreader_t *spreader, uint64_t context);

/* After each of these, an operation that takes an endpoint's lock later than the caller does, or
 * finds it unopened, sees the new rule. */
void mep_registry_set_incoming(mep_router_t *router, mep_rule_t rule);
void mep_registry_set_outgoing(mep_spreader_t *spreader, uint64_t context, int member,
                               mep_rule_t rule);

/* Sets the rule to `member` to home, if that has `received` all that went through the MPI library.
 */
bool mep_registry_leave_host(mep_spreader_t *spreader, uint64_t context, int member,
                             uint64_t received);

/* For a router whose members all have their initial rule: sends go home from now on. */
void mep_registry_reset_initial(mep_router_t *router);

#endif
