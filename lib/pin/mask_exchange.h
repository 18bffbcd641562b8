/* Ranks that were bound one by one tell each other their masks, before MPI has started. */
#ifndef MEP_PIN_MASK_EXCHANGE_H
#define MEP_PIN_MASK_EXCHANGE_H

#include "lib/base/cpus.h"
#include "lib/sys/launch.h"

/* `masks` has an entry for each rank of the node, and this rank's is filled in. Adds those of all
 * that come within `patience_ms`, the same for each of them. True if nobody stayed away. */
bool mep_mask_exchange(const mep_launch_t *job, pid_t starter, int patience_ms, mep_cpus_t masks[]);

#endif
