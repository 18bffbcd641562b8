#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/pin/plan_internal.h"

void mep_plan_spread_gpus(mep_plan_t *plan, const mep_topology_t *topology, mep_devices_t gpus,
                          const mep_cpus_t *given)
{
    const mep_device_t **row = mep_calloc((size_t)gpus.count, sizeof *row);
    int reachable = 0, count = 0;

    for (int i = 0; i < gpus.count; i++)
        reachable += mep_cpus_count_common(&gpus.of[i].local, given) > 0;
    for (int i = 0; i < gpus.count; i++) {
        int position = mep_topology_position(topology, &gpus.of[i].near), at = count;

        if (reachable >= plan->rank_count && !mep_cpus_count_common(&gpus.of[i].local, given))
            continue;
        for (; at > 0 && mep_topology_position(topology, &row[at - 1]->near) > position; at--)
            row[at] = row[at - 1];
        row[at] = &gpus.of[i];
        count++;
    }
    for (int rank = 0; rank < plan->rank_count; rank++)
        plan->ranks[rank].gpu = row[rank * count / plan->rank_count];
    free(row);
}

/* More is nearer: by how much of the share is local to the device, or else by common ancestors. */
static int nearness(const mep_topology_t *topology, const mep_placement_t *rank,
                    const mep_device_t *device)
{
    const mep_cpu_t *cpu = &topology->cpus[mep_topology_position(topology, &rank->share)];
    int local = mep_cpus_count_common(&rank->share, &device->near);
    int steps = (int)MEP_COUNT_OF(cpu->ancestry.step) + 1;

    return local ? steps + 100 * local / mep_cpus_count(&rank->share)
                 : mep_ancestry_common(&cpu->ancestry, &device->ancestry);
}

typedef struct {
    int rank, gpu, nearness;
} pair_t;

static int nearest_first(const void *a, const void *b)
{
    const pair_t *left = a, *right = b;

    if (left->nearness != right->nearness)
        return right->nearness - left->nearness;
    return left->rank != right->rank ? left->rank - right->rank : left->gpu - right->gpu;
}

/* Gives each GPU one more rank, nearest pairs first. */
static void match_round(mep_plan_t *plan, mep_devices_t gpus, const pair_t *pairs, size_t count)
{
    bool *taken = mep_calloc((size_t)gpus.count, sizeof *taken);

    for (const pair_t *pair = pairs; pair < pairs + count; pair++) {
        if (!plan->ranks[pair->rank].gpu && !taken[pair->gpu]) {
            plan->ranks[pair->rank].gpu = &gpus.of[pair->gpu];
            taken[pair->gpu] = true;
        }
    }
    free(taken);
}

void mep_plan_match_gpus(mep_plan_t *plan, const mep_topology_t *topology, mep_devices_t gpus)
{
    pair_t *pairs = mep_calloc((size_t)plan->rank_count * (size_t)gpus.count, sizeof *pairs);
    size_t count = 0;

    for (int rank = 0; rank < plan->rank_count; rank++) {
        mep_placement_t *placement = &plan->ranks[rank];

        placement->gpu = NULL;
        for (int gpu = 0; placement->threads && gpu < gpus.count; gpu++)
            pairs[count++] = (pair_t){rank, gpu, nearness(topology, placement, &gpus.of[gpu])};
    }
    qsort(pairs, count, sizeof *pairs, nearest_first);
    for (int matched = 0; matched < plan->rank_count; matched += gpus.count)
        match_round(plan, gpus, pairs, count);
    free(pairs);
}

void mep_plan_match_nics(mep_plan_t *plan, const mep_topology_t *topology)
{
    const mep_devices_t *nics = &topology->nics;
    int *load = mep_calloc((size_t)nics->count + 1, sizeof *load);

    for (mep_placement_t *rank = plan->ranks; rank < plan->ranks + plan->rank_count; rank++) {
        int best = -1, best_score = -1;

        for (int i = 0; rank->threads && i < nics->count; i++) {
            int by_gpu =
                rank->gpu ? mep_ancestry_common(&rank->gpu->ancestry, &nics->of[i].ancestry) : 0;
            int score = 256 * by_gpu + nearness(topology, rank, &nics->of[i]);

            if (best < 0 || score > best_score || (score == best_score && load[i] < load[best])) {
                best = i;
                best_score = score;
            }
        }
        if (best >= 0) {
            rank->nic = &nics->of[best];
            load[best]++;
        }
    }
    free(load);
}
