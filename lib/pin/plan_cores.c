#include <limits.h>
#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/pin/plan_internal.h"

void mep_placement_add_place(mep_placement_t *placement, const mep_cpus_t *cpus)
{
    size_t count = (size_t)placement->place_count++;

    if ((count & (count - 1)) == 0)
        placement->places = mep_realloc(placement->places, MEP_MAX(1, 2 * count), sizeof *cpus);
    placement->places[count] = *cpus;
    mep_cpus_unite(&placement->share, cpus);
}

static void add_spare_places(mep_cores_t cores, mep_placement_t *rank)
{
    for (int i = 0; i < cores.count; i++)
        if (!mep_cpus_within(&cores.of[i].cpus, &rank->share))
            mep_placement_add_place(rank, &cores.of[i].cpus);
}

static void place_in_share(mep_cores_t share, mep_placement_t *rank, bool scatter)
{
    int *starts = mep_calloc((size_t)rank->threads + 1, sizeof *starts);
    int tightest = mep_cores_tightest(share, rank->threads);

    if (scatter)
        mep_cores_divide(share, rank->threads, 1, starts);
    for (int i = 0; i < rank->threads; i++)
        mep_placement_add_place(rank, &share.of[scatter ? starts[i] : tightest + i].cpus);
    add_spare_places(share, rank);
    free(starts);
}

static void place_on_even_cores(mep_cores_t cores, mep_placement_t *const ranks[], int count,
                                bool scatter)
{
    int *starts = mep_calloc((size_t)count + 1, sizeof *starts);

    mep_cores_divide(cores, count, ranks[0]->threads, starts);
    for (int i = 0; i < count; i++)
        place_in_share((mep_cores_t){cores.of + starts[i], starts[i + 1] - starts[i]}, ranks[i],
                       scatter);
    free(starts);
}

/* The fastest kind of core that is slower than `speed`. The caller frees .of. */
static mep_cores_t next_kind(mep_cores_t cores, int speed)
{
    mep_cores_t kind = {mep_calloc((size_t)cores.count, sizeof *kind.of), 0};

    for (int i = 0; i < cores.count; i++) {
        int own = cores.of[i].first->speed;

        if (own < speed && kind.count && own > kind.of[0].first->speed)
            kind.count = 0;
        if (own < speed && (!kind.count || own == kind.of[0].first->speed))
            kind.of[kind.count++] = cores.of[i];
    }
    return kind;
}

/* How many of `cores` go to `rank`, if they are given to `ranks` round robin. */
static int share_of(int rank, int ranks, int cores)
{
    return cores / ranks + (rank < cores % ranks);
}

/* Each rank gets its part of each kind, so that none has only slow cores. */
static void distribute_kinds(mep_cores_t cores, mep_placement_t *const ranks[], int count)
{
    for (int distributed = 0, speed = INT_MAX; distributed < count * ranks[0]->threads;) {
        mep_cores_t kind = next_kind(cores, speed);
        const mep_core_t *core = kind.of;

        distributed += kind.count;
        speed = core->first->speed;
        for (int i = 0; i < count; i++)
            while (ranks[i]->place_count < share_of(i, count, distributed))
                mep_placement_add_place(ranks[i], &core++->cpus);
        free(kind.of);
    }
}

/* Only within one NUMA node. Across several, locality matters more, and the kinds seldom differ in
 * more than their turbo frequency. */
static bool is_hybrid(mep_cores_t cores)
{
    bool differ = false;

    for (int i = 1; i < cores.count; i++) {
        if (cores.of[i].first->numa != cores.of[0].first->numa)
            return false;
        differ |= cores.of[i].first->speed != cores.of[0].first->speed;
    }
    return differ;
}

static void place_on_hybrid_cores(mep_cores_t cores, mep_placement_t *const ranks[], int count,
                                  bool scatter)
{
    mep_cores_t fastest = next_kind(cores, INT_MAX);

    if (fastest.count >= count * ranks[0]->threads)
        place_on_even_cores(fastest, ranks, count, scatter);
    else
        distribute_kinds(cores, ranks, count);
    free(fastest.of);
}

/* Each round puts one more thread on every core that has a hardware thread free; once none has,
 * on every core. The last round is spread evenly. */
static void spread_load(mep_cores_t cores, int threads, int load[])
{
    for (int round = 0; threads > 0; round++) {
        int open = 0;

        for (int i = 0; i < cores.count; i++)
            open += mep_cpus_count(&cores.of[i].cpus) > round;

        int candidates = open ? open : cores.count, taken = MEP_MIN(candidates, threads);
        for (int i = 0, seen = 0; i < cores.count; i++) {
            if (!open || mep_cpus_count(&cores.of[i].cpus) > round) {
                load[i] += (seen + 1) * taken / candidates - seen * taken / candidates;
                seen++;
            }
        }
        threads -= taken;
    }
}

static void place_on_too_few_cores(mep_cores_t cores, mep_placement_t *const ranks[], int count)
{
    int *load = mep_calloc((size_t)cores.count, sizeof *load);
    int threads = ranks[0]->threads, placed = 0;

    spread_load(cores, count * threads, load);
    for (int i = 0; i < cores.count; i++) {
        const mep_cpus_t *core = &cores.of[i].cpus;
        bool cpu_each = load[i] > 1 && load[i] <= mep_cpus_count(core);

        for (int turn = 0, cpu = -1; turn < load[i]; turn++) {
            mep_cpus_t own = {{0}};

            if (cpu_each)
                mep_cpus_add(&own, cpu = mep_cpus_next(core, cpu));
            mep_placement_add_place(ranks[placed++ / threads], cpu_each ? &own : core);
        }
    }
    free(load);
}

void mep_plan_cores(mep_cores_t cores, mep_placement_t *const ranks[], int count, bool scatter)
{
    if (count * ranks[0]->threads > cores.count)
        place_on_too_few_cores(cores, ranks, count);
    else if (is_hybrid(cores))
        place_on_hybrid_cores(cores, ranks, count, scatter);
    else
        place_on_even_cores(cores, ranks, count, scatter);
}
