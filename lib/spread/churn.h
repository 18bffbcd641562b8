/* For tests: changes rules at random, in one of `spreader->churn` operations that miss the fast
 * path, and whenever the background thread wakes. */
#ifndef MEP_SPREAD_CHURN_H
#define MEP_SPREAD_CHURN_H

#include "lib/spread/router.h"

void mep_churn_in_operation(mep_router_t *router);

/* Takes the router of the latest such operation, once. True if there was one. */
bool mep_churn_in_background(mep_spreader_t *spreader);

#endif
