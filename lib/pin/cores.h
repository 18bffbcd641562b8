/* A sequence of cores, and how to cut it along the machine's NUMA and cache boundaries. */
#ifndef MEP_PIN_CORES_H
#define MEP_PIN_CORES_H

#include "lib/pin/topology.h"

typedef struct {
    mep_cpus_t cpus;        /* its hardware threads that may be used */
    const mep_cpu_t *first; /* of those */
} mep_core_t;

typedef struct {
    mep_core_t *of;
    int count;
} mep_cores_t;

/* The cores with a CPU in `cpus`, neighbours together. The caller frees .of. */
mep_cores_t mep_cores_list(const mep_topology_t *topology, const mep_cpus_t *cpus);

int mep_cores_count(const mep_topology_t *topology, const mep_cpus_t *cpus);

/* Cuts the row into `parts` of at least `least` cores each: at the widest boundaries that allow
 * it, and then evenly. Part i runs from starts[i] up to starts[i + 1]. */
void mep_cores_divide(mep_cores_t cores, int parts, int least, int starts[]);

/* The start of the `width` consecutive cores that are closest together. */
int mep_cores_tightest(mep_cores_t cores, int width);

#endif
