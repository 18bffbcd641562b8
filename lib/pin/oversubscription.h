/* Finds busy threads that share a core while other cores of the job are idle. */
#ifndef MEP_PIN_OVERSUBSCRIPTION_H
#define MEP_PIN_OVERSUBSCRIPTION_H

#include "lib/base/bootstrap.h"
#include "lib/pin/watch.h"

/* Collective. Rank 0 warns, once for the job, unless the launcher already has. */
void mep_oversubscription_check(const mep_bootstrap_t *bootstrap, mep_watched_list_t threads);

#endif
