/* The steps of a plan: plan_cores.c gives out cores, and plan_devices.c GPUs and NICs. */
#ifndef MEP_PIN_PLAN_INTERNAL_H
#define MEP_PIN_PLAN_INTERNAL_H

#include "lib/pin/cores.h"
#include "lib/pin/plan.h"

/* Fills in the share and the places of each rank of a zone. All have as many threads. */
void mep_plan_cores(mep_cores_t cores, mep_placement_t *const ranks[], int count, bool scatter);

void mep_placement_add_place(mep_placement_t *placement, const mep_cpus_t *cpus);

/* For ranks that may all go anywhere in `given`: spreads them evenly over the GPUs, in the order
 * in which those lie in the machine. */
void mep_plan_spread_gpus(mep_plan_t *plan, const mep_topology_t *topology, mep_devices_t gpus,
                          const mep_cpus_t *given);

/* For ranks that have their shares: the nearest GPUs that keep the load even. */
void mep_plan_match_gpus(mep_plan_t *plan, const mep_topology_t *topology, mep_devices_t gpus);

/* The NIC nearest to a rank's GPU, or else to its share; among equals, the least used. */
void mep_plan_match_nics(mep_plan_t *plan, const mep_topology_t *topology);

#endif
