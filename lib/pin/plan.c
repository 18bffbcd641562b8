#include "lib/pin/plan.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/memory.h"
#include "lib/pin/plan_internal.h"

/* A zone is a set of CPUs that some ranks divide among themselves. */
typedef struct {
    mep_cpus_t cpus;
    const mep_cpus_t *given; /* the mask that it is cut from */
    int cores;
    mep_placement_t **ranks;
    int rank_count;
} zone_t;

typedef struct {
    zone_t *of;
    int count;
} zones_t;

/* How close to its GPU a rank is kept. */
typedef enum { REACH_NEAR, REACH_LOCAL, REACH_ANYWHERE } reach_t;

static void join_zone(zone_t *zone, const mep_topology_t *topology, mep_placement_t *rank)
{
    int at = zone->rank_count++;

    /* In the order of their GPUs, so that each still lands as near to its own as it can. */
    zone->ranks = mep_realloc(zone->ranks, (size_t)zone->rank_count, sizeof *zone->ranks);
    for (; at > 0 && rank->gpu &&
           mep_topology_position(topology, &zone->ranks[at - 1]->gpu->near) >
               mep_topology_position(topology, &rank->gpu->near);
         at--)
        zone->ranks[at] = zone->ranks[at - 1];
    zone->ranks[at] = rank;
}

static zones_t list_zones(mep_plan_t *plan, const mep_topology_t *topology,
                          const mep_cpus_t given[], reach_t reach)
{
    zones_t zones = {mep_calloc((size_t)plan->rank_count, sizeof *zones.of), 0};

    for (int rank = 0; rank < plan->rank_count; rank++) {
        const mep_device_t *gpu = plan->ranks[rank].gpu;
        mep_cpus_t cpus = given[rank];
        zone_t *zone = zones.of;

        mep_cpus_intersect(&cpus, &topology->all);
        if (!mep_cpus_count(&cpus))
            continue;
        if (reach != REACH_ANYWHERE)
            mep_cpus_intersect(&cpus, reach == REACH_NEAR ? &gpu->near : &gpu->local);
        while (zone < zones.of + zones.count && !mep_cpus_equal(&zone->cpus, &cpus))
            zone++;
        if (!zone->rank_count)
            zones.of[zones.count++] =
                (zone_t){cpus, &given[rank], mep_cores_count(topology, &cpus), NULL, 0};
        join_zone(zone, topology, &plan->ranks[rank]);
    }
    return zones;
}

static void free_zones(zones_t zones)
{
    for (int i = 0; i < zones.count; i++)
        free(zones.of[i].ranks);
    free(zones.of);
}

/* False if staying beside the GPUs would make threads share a core while another is free, or if
 * the zones must cover the job's CPUs and do not. */
static bool zones_suffice(zones_t zones, const mep_topology_t *topology, int threads,
                          bool must_cover)
{
    mep_cpus_t busy = {{0}}, seen = {{0}}, given = {{0}};
    bool oversubscribed = false;

    for (const zone_t *zone = zones.of; zone < zones.of + zones.count; zone++) {
        int need = zone->rank_count * MEP_MAX(threads, 1);

        if (!zone->cores || mep_cpus_count_common(&seen, &zone->cpus))
            return false;
        mep_cpus_unite(&seen, &zone->cpus);
        mep_cpus_unite(&given, zone->given);
        if (need >= zone->cores)
            mep_cpus_unite(&busy, &zone->cpus);
        oversubscribed |= need > zone->cores;
    }
    mep_cpus_intersect(&given, &topology->all);
    return (!oversubscribed || mep_cpus_equal(&busy, &given)) &&
           (!must_cover || mep_cpus_equal(&seen, &given));
}

static bool all_share_one_mask(const mep_plan_request_t *request)
{
    for (int rank = 1; rank < request->ranks; rank++)
        if (!mep_cpus_equal(&request->given[rank], &request->given[0]))
            return false;
    return true;
}

/* The same for all ranks of one mask, because programs tend to expect equal teams. */
static int threads_that_fit(zones_t zones, const mep_cpus_t *given)
{
    int threads = INT_MAX;

    for (const zone_t *zone = zones.of; zone < zones.of + zones.count; zone++)
        if (mep_cpus_equal(zone->given, given))
            threads = MEP_MIN(threads, zone->cores / zone->rank_count);
    return MEP_MAX(threads, 1);
}

/* Two small jobs that both pinned their threads would choose the same cores. */
static bool should_float(const mep_topology_t *topology, const mep_plan_request_t *request,
                         const zone_t *zone)
{
    return request->pin == MEP_PIN_AUTO && request->threads &&
           mep_cpus_within(&topology->all, zone->given) &&
           request->ranks * request->threads < mep_cores_count(topology, &topology->all);
}

static void place_zones(zones_t zones, const mep_topology_t *topology,
                        const mep_plan_request_t *request)
{
    for (const zone_t *zone = zones.of; zone < zones.of + zones.count; zone++) {
        mep_cores_t cores = mep_cores_list(topology, &zone->cpus);
        int threads = request->threads ? request->threads : threads_that_fit(zones, zone->given);
        bool floats = should_float(topology, request, zone);

        for (int i = 0; i < zone->rank_count; i++) {
            zone->ranks[i]->threads = threads;
            zone->ranks[i]->floats = floats;
            zone->ranks[i]->zone_cpus = mep_cpus_count(&zone->cpus);
            zone->ranks[i]->zone_ranks = zone->rank_count;
        }
        mep_plan_cores(cores, zone->ranks, zone->rank_count, request->pin == MEP_PIN_SCATTER);
        free(cores.of);
    }
}

/* True if the ranks were placed beside GPUs that they keep. */
static bool place_by_policy(mep_plan_t *plan, const mep_topology_t *topology,
                            const mep_plan_request_t *request)
{
    if (request->gpu == MEP_GPU_NEAREST && request->gpus.count && all_share_one_mask(request))
        mep_plan_spread_gpus(plan, topology, request->gpus, &request->given[0]);

    for (reach_t reach = plan->ranks[0].gpu ? REACH_NEAR : REACH_ANYWHERE;; reach++) {
        zones_t zones = list_zones(plan, topology, request->given, reach);
        bool suffice = reach == REACH_ANYWHERE ||
                       zones_suffice(zones, topology, request->threads, reach == REACH_NEAR);

        if (suffice)
            place_zones(zones, topology, request);
        free_zones(zones);
        if (suffice)
            return reach != REACH_ANYWHERE;
    }
}

static void place_nothing(mep_plan_t *plan, const mep_topology_t *topology,
                          const mep_plan_request_t *request)
{
    for (int rank = 0; rank < plan->rank_count; rank++) {
        mep_placement_t *placement = &plan->ranks[rank];
        int cores = mep_cores_count(topology, &request->given[rank]);

        placement->share = request->given[rank];
        placement->threads = cores && request->threads ? request->threads : cores;
        placement->floats = true;
    }
}

static bool check_listed(int cpu, const mep_cpus_t *given, const char *whose,
                         mep_setting_message_t *error)
{
    if (mep_cpus_has(given, cpu))
        return true;
    snprintf(error->text, sizeof error->text, "MULTIEP_PIN names CPU %d, but %s only %.400s", cpu,
             whose, mep_cpus_format(given).text);
    return false;
}

/* The threads of the node take the listed CPUs in turn, rank by rank. */
static bool place_by_list(mep_plan_t *plan, const mep_topology_t *topology,
                          const mep_plan_request_t *request, mep_setting_message_t *error)
{
    int list[MEP_MAX_CPUS], count = mep_cpus_parse_list(request->list, list);
    int threads = request->threads ? request->threads : MEP_MAX(count / request->ranks, 1);
    mep_cpus_t used = {{0}}, given = {{0}};

    for (int rank = 0; rank < plan->rank_count; rank++)
        mep_cpus_unite(&given, mep_cpus_count(&request->given[rank]) ? &request->given[rank]
                                                                     : &topology->allowed);
    for (int i = 0; i < count; i++) {
        if (!check_listed(list[i], &topology->all, "this node has", error) ||
            !check_listed(list[i], &given, "the job was given", error))
            return false;
        if (i < request->ranks * threads)
            mep_cpus_add(&used, list[i]);
    }
    for (int rank = 0; rank < plan->rank_count; rank++) {
        mep_placement_t *placement = &plan->ranks[rank];

        placement->threads = mep_cpus_count(&request->given[rank]) ? threads : 0;
        placement->zone_cpus = mep_cpus_count(&used);
        placement->zone_ranks = request->ranks;
        for (int thread = 0; thread < placement->threads; thread++) {
            int cpu = list[(rank * threads + thread) % count];
            mep_cpus_t place = {{0}};

            if (!check_listed(cpu, &request->given[rank], "the rank that it falls to was given",
                              error))
                return false;
            mep_cpus_add(&place, cpu);
            mep_placement_add_place(placement, &place);
        }
    }
    return true;
}

static bool check_size(const mep_plan_request_t *request, mep_setting_message_t *error)
{
    snprintf(
        error->text, sizeof error->text,
        "%d ranks of %d threads are too many for one node: the limits are %d ranks, %d threads "
        "in a rank and %d in all",
        request->ranks, MEP_MAX(request->threads, 1), MEP_PLAN_MAX_RANKS, MEP_PLAN_MAX_THREADS,
        MEP_PLAN_MAX_ALL_THREADS);
    return request->ranks <= MEP_PLAN_MAX_RANKS && request->threads <= MEP_PLAN_MAX_THREADS &&
           request->ranks * request->threads <= MEP_PLAN_MAX_ALL_THREADS;
}

bool mep_plan_make(mep_plan_t *plan, const mep_topology_t *topology,
                   const mep_plan_request_t *request, mep_setting_message_t *error)
{
    const mep_devices_t *gpus = &request->gpus;
    bool beside_gpus = false;

    if (!check_size(request, error))
        return false;
    *plan = (mep_plan_t){mep_calloc((size_t)request->ranks, sizeof *plan->ranks), request->ranks};
    for (int rank = 0; request->gpu == MEP_GPU_RANK && gpus->count && rank < request->ranks; rank++)
        plan->ranks[rank].gpu = &gpus->of[rank % gpus->count];

    if (request->pin == MEP_PIN_OFF) {
        place_nothing(plan, topology, request);
    } else if (request->pin != MEP_PIN_LIST) {
        beside_gpus = place_by_policy(plan, topology, request);
    } else if (!place_by_list(plan, topology, request, error)) {
        mep_plan_free(plan);
        return false;
    }
    if (request->gpu == MEP_GPU_NEAREST && gpus->count && !beside_gpus)
        mep_plan_match_gpus(plan, topology, *gpus);
    mep_plan_match_nics(plan, topology);

    for (mep_placement_t *rank = plan->ranks; rank < plan->ranks + plan->rank_count; rank++) {
        bool has_spare = !rank->floats && rank->place_count > rank->threads;

        rank->background = has_spare ? rank->places[rank->place_count - 1] : rank->share;
    }
    return true;
}

void mep_plan_free(mep_plan_t *plan)
{
    for (int rank = 0; rank < plan->rank_count; rank++)
        free(plan->ranks[rank].places);
    free(plan->ranks);
    *plan = (mep_plan_t){NULL};
}

mep_pin_t mep_plan_policy(const char *setting)
{
    static const char *const words[] = {"auto", "off", "compact", "scatter"};
    mep_pin_t pin = MEP_PIN_AUTO;

    while (pin < MEP_PIN_LIST && strcasecmp(setting, words[pin]) != 0)
        pin++;
    return pin;
}

const mep_cpus_t *mep_placement_thread(const mep_placement_t *placement, int thread)
{
    return placement->floats ? &placement->share : &placement->places[thread];
}

bool mep_placement_is_oversubscribed(const mep_placement_t *placement)
{
    return placement->zone_ranks * placement->threads > placement->zone_cpus;
}
