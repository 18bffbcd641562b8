/* Decides when a rule changes. Only the background thread calls these.
 *
 * Threads that share an endpoint take samples, and each round looks at those. It chooses a
 * candidate rule, and the next round adopts that if it also suits the new samples. A sender
 * proposes its candidate to its receivers.
 */
#ifndef MEP_SPREAD_POLICY_H
#define MEP_SPREAD_POLICY_H

#include "lib/spread/board.h"
#include "lib/spread/samples.h"

/* Plays one for each router on which threads have met. True if the next should come soon. */
bool mep_policy_play_rounds(mep_spreader_t *spreader, mep_samples_t *samples, uint64_t now);

void mep_policy_hear(mep_spreader_t *spreader, mep_proposal_t proposal, uint64_t now);

#endif
