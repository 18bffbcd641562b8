/* Ranks that were bound one by one tell each other their masks, before MPI has started. */
#ifndef MEP_PIN_MASK_EXCHANGE_H
#define MEP_PIN_MASK_EXCHANGE_H

#include "lib/base/cpus.h"
#include "lib/sys/launch.h"

/* `masks` has an entry for each rank of the node, and this rank's is filled in. Adds those of all
 * that connect within `timeout_ms`, with the same result on each of them. True if all ranks did. */
bool mep_mask_exchange(const mep_launch_t *job, pid_t daemon, int timeout_ms, mep_cpus_t masks[]);

#endif
