#include "lib/pin/cores.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/base/memory.h"

int mep_cores_count(const mep_topology_t *topology, const mep_cpus_t *cpus)
{
    const mep_cpu_t *last = NULL;
    int count = 0;

    for (const mep_cpu_t *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++) {
        if (mep_cpus_has(cpus, cpu->number)) {
            count += !last || last->core != cpu->core;
            last = cpu;
        }
    }
    return count;
}

mep_cores_t mep_cores_list(const mep_topology_t *topology, const mep_cpus_t *cpus)
{
    mep_cores_t cores = {mep_calloc((size_t)mep_cores_count(topology, cpus) + 1, sizeof *cores.of),
                         0};

    for (const mep_cpu_t *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++) {
        if (!mep_cpus_has(cpus, cpu->number))
            continue;
        if (!cores.count || cores.of[cores.count - 1].first->core != cpu->core)
            cores.of[cores.count++].first = cpu;
        mep_cpus_add(&cores.of[cores.count - 1].cpus, cpu->number);
    }
    return cores;
}

static int closeness(const mep_core_t *a, const mep_core_t *b)
{
    return mep_ancestry_common(&a->first->ancestry, &b->first->ancestry);
}

typedef struct {
    int at;          /* the first core on the right */
    int parts;       /* on the left */
    int closeness;   /* of the cores that it separates */
    double smallest; /* cores per part, on the side that has fewer */
    int skew;        /* from the middle */
} cut_t;

static bool is_better(const cut_t *a, const cut_t *b)
{
    if (a->closeness != b->closeness)
        return a->closeness < b->closeness;
    return a->smallest != b->smallest ? a->smallest > b->smallest : a->skew < b->skew;
}

static cut_t best_cut(mep_cores_t cores, int parts, int least)
{
    cut_t best = {.closeness = INT_MAX};

    for (int at = 1; at < cores.count; at++) {
        int right = cores.count - at, fair = at * parts / cores.count;
        int fewest = MEP_MAX(1, parts - right / least), most = MEP_MIN(parts - 1, at / least);

        for (int near = fair; near <= fair + 1 && fewest <= most; near++) {
            int left = MEP_MIN(MEP_MAX(near, fewest), most);
            cut_t cut = {at, left, closeness(&cores.of[at - 1], &cores.of[at]),
                         MEP_MIN((double)at / left, (double)right / (parts - left)),
                         abs(at - right)};

            if (is_better(&cut, &best))
                best = cut;
        }
    }
    return best;
}

static void divide(mep_cores_t cores, int offset, int parts, int least, int starts[])
{
    if (parts == 1) {
        starts[0] = offset;
        return;
    }
    cut_t cut = best_cut(cores, parts, least);
    divide((mep_cores_t){cores.of, cut.at}, offset, cut.parts, least, starts);
    divide((mep_cores_t){cores.of + cut.at, cores.count - cut.at}, offset + cut.at,
           parts - cut.parts, least, starts + cut.parts);
}

void mep_cores_divide(mep_cores_t cores, int parts, int least, int starts[])
{
    divide(cores, 0, parts, least, starts);
    starts[parts] = cores.count;
}

int mep_cores_tightest(mep_cores_t cores, int width)
{
    int best = 0;

    for (int start = 1; width > 1 && start + width <= cores.count; start++)
        if (closeness(&cores.of[start], &cores.of[start + width - 1]) >
            closeness(&cores.of[best], &cores.of[best + width - 1]))
            best = start;
    return best;
}
