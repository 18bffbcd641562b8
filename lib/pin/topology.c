#include "lib/pin/topology.h"

#include <stdlib.h>

#include "lib/base/memory.h"

void mep_topology_free(mep_topology_t *topology)
{
    free(topology->cpus);
    free(topology->gpus.of);
    free(topology->nics.of);
    *topology = (mep_topology_t){NULL};
}

int mep_topology_position(const mep_topology_t *topology, const mep_cpus_t *cpus)
{
    int position = 0;

    while (position < topology->cpu_count && !mep_cpus_has(cpus, topology->cpus[position].number))
        position++;
    return position;
}

int mep_ancestry_common(const mep_ancestry_t *a, const mep_ancestry_t *b)
{
    int steps = 0;

    while (steps < MEP_MIN(a->length, b->length) && a->step[steps] == b->step[steps])
        steps++;
    return steps;
}

void mep_devices_add(mep_devices_t *devices, const mep_device_t *device)
{
    devices->of = mep_realloc(devices->of, (size_t)devices->count + 1, sizeof *device);
    devices->of[devices->count++] = *device;
}
