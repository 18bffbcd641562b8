/* Changes the rule for the messages that this rank receives on a communicator.
 *
 * 1. Freeze: new receives and probes wait, and the posted ones are taken off their endpoints.
 * 2. The members on this node follow the new rule, and send a fence behind their old messages.
 * 3. Once all fences are in, the old messages are complete. They move to their new endpoints, ahead
 *    of the new ones.
 * 4. Thaw: the receives are posted again, in their order.
 *
 * Under one rule, all messages of a sender that fit a receive share a ring, and all receives that
 * fit a message share a queue. Only the order between endpoints is lost, and send numbers restore
 * that. A change between two rules that spread goes by way of home. tests/model/rule.pml checks all
 * this.
 */
#ifndef MEP_SPREAD_CHANGE_H
#define MEP_SPREAD_CHANGE_H

#include "lib/spread/router.h"

/* Needs the router's mutex. Returns 0, or the wildcards of the posted receives that prevent it. */
unsigned mep_change_rule(mep_router_t *router, mep_rule_t rule);

/* Waits for any change under way, and goes home if the rule excludes these wildcards. */
void mep_change_for_wildcards(mep_router_t *router, unsigned wildcards);

/* With the mutex. A rule that spans nodes cannot change, since boards do not reach that far. */
static inline bool mep_change_is_allowed(const mep_router_t *router)
{
    return router->setup.adapts && !mep_rule_is_host(MEP_LOAD_RELAXED(&router->incoming)) &&
           (!router->has_far_members || mep_rule_is_home(MEP_LOAD_RELAXED(&router->initial)));
}

/* These need the mutex too. Under the host rule, the messages that had arrived stay at home as
 * leftovers, which precede all that the MPI library has. The way back fails unless that has nothing
 * left (tally.h). tests/model/host_rule.pml checks both. */
void mep_change_to_host(mep_router_t *router);
bool mep_change_from_host(mep_router_t *router);

/* With a hold, and the lock of `home`, which it releases: gives a receive its leftover, or else to
 * the MPI library. */
void mep_change_receive_by_host(mep_router_t *router, mep_endpoint_t *home, mep_request_t *receive);

/* Collective: gives up such a rule, unless the router has none. `sum` adds up a number for each
 * member over all members, in place. */
void mep_change_all_home(mep_router_t *router, void (*sum)(int *numbers, int count, void *argument),
                         void *argument);

/* The rule with the flags that this receiver needs. */
mep_rule_t mep_change_complete_rule(const mep_router_t *router, mep_rule_t rule);

#endif
