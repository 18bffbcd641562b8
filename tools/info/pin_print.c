#include "tools/info/pin_print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/pin/cores.h"

static bool is_local(const mep_placement_t *rank, const mep_device_t *device)
{
    return mep_cpus_count_common(&rank->share, &device->local) > 0;
}

/* Which of this rank's devices is not local to it, in words; or NULL. */
static const char *note_on(const mep_placement_t *rank)
{
    if (rank->gpu && !is_local(rank, rank->gpu))
        return "not beside its GPU: too few of the job's cores are there";
    if (rank->nic && !is_local(rank, rank->nic))
        return rank->gpu ? "beside its GPU, which wins over the NIC: no NIC is local to it"
                         : "no NIC is local to it";
    return NULL;
}

static void warn(const mep_plan_t *plan, const mep_plan_request_t *request)
{
    const mep_placement_t *rank = plan->ranks;

    while (rank < plan->ranks + plan->rank_count - 1 && !mep_placement_is_oversubscribed(rank))
        rank++;
    fflush(stdout);
    if (mep_placement_is_oversubscribed(rank))
        mep_log_warning("oversubscribed: %d rank(s) of %d thread(s) share %d CPU(s)",
                        rank->zone_ranks, rank->threads, rank->zone_cpus);
    if (request->gpu != MEP_GPU_OFF && !request->gpus.count)
        mep_log_warning("MULTIEP_GPU is set, but no NVIDIA or AMD GPU is visible in this topology");
}

static char symbol_of(const mep_core_t *core, const mep_placement_t *rank)
{
    int threads = 0;

    if (!mep_cpus_count_common(&core->cpus, &rank->share))
        return '.';
    if (rank->floats)
        return '~';
    for (int i = 0; i < rank->threads; i++)
        threads += mep_cpus_count_common(&core->cpus, &rank->places[i]) > 0;
    if (threads)
        return "#23456789+"[MEP_MIN(threads, 10) - 1];
    return mep_cpus_within(&rank->background, &core->cpus) ? 'b' : '-';
}

static void draw_rank(int number, const mep_placement_t *rank, mep_cores_t cores)
{
    printf("%4d  ", number);
    for (int i = 0; i < cores.count; i++) {
        if (i && cores.of[i].first->numa != cores.of[i - 1].first->numa)
            putchar('|');
        putchar(symbol_of(&cores.of[i], rank));
    }
    printf("  CPUs %s", mep_cpus_format(&rank->share).text);
    if (rank->gpu)
        printf("  GPU %s", rank->gpu->name);
    if (rank->nic)
        printf("  NIC %s", rank->nic->name);
    if (note_on(rank))
        printf("  (%s)", note_on(rank));
    putchar('\n');
}

void mep_info_draw_plan(const mep_plan_t *plan, const mep_topology_t *topology,
                        const mep_plan_request_t *request)
{
    mep_cores_t cores = mep_cores_list(topology, &topology->all);

    printf(
        "%d rank(s) of %d thread(s) on %d core(s), with %d of %d CPU(s) allowed\n\nrank  cores\n",
        plan->rank_count, plan->ranks[0].threads, cores.count, mep_cpus_count(request->given),
        topology->cpu_count);
    for (int rank = 0; rank < plan->rank_count; rank++)
        draw_rank(rank, &plan->ranks[rank], cores);
    puts("\n# a thread   2 two threads   ~ floating threads   b background   - spare   | NUMA "
         "boundary");
    if (request->pin == MEP_PIN_AUTO && !request->threads)
        printf("This takes OMP_NUM_THREADS=%d; without a thread count, no thread is pinned.\n",
               plan->ranks[0].threads);
    if (request->pin == MEP_PIN_AUTO && plan->ranks[0].floats)
        puts("The job leaves cores free, so its threads float; MULTIEP_PIN=compact pins them.");
    if (request->gpu == MEP_GPU_OFF && request->gpus.count)
        printf("There are %d GPU(s); MULTIEP_GPU=nearest places each rank beside one.\n",
               request->gpus.count);
    warn(plan, request);
    free(cores.of);
}

static void print_cpus(mep_json_t *json, const char *key, const mep_cpus_t *cpus)
{
    mep_json_open(json, key, '[');
    MEP_FOR_EACH_CPU (cpu, cpus)
        mep_json_number(json, NULL, "%d", cpu);
    mep_json_close(json, ']');
}

/* A number, unless the user's list gave a UUID. */
static void print_gpu(mep_json_t *json, const mep_device_t *gpu)
{
    if (gpu->name[strspn(gpu->name, "0123456789")])
        mep_json_string(json, NULL, gpu->name);
    else
        mep_json_number(json, NULL, "%ld", strtol(gpu->name, NULL, 10));
}

static void print_rank(mep_json_t *json, const mep_placement_t *rank)
{
    mep_json_open(json, NULL, '{');
    mep_json_open(json, "threads", '[');
    for (int thread = 0; thread < rank->threads; thread++)
        print_cpus(json, NULL, mep_placement_thread(rank, thread));
    mep_json_close(json, ']');
    mep_json_open(json, "gpus", '[');
    if (rank->gpu)
        print_gpu(json, rank->gpu);
    mep_json_close(json, ']');
    mep_json_string(json, "nic", rank->nic ? rank->nic->name : NULL);
    print_cpus(json, "cpus", &rank->share);
    print_cpus(json, "background", &rank->background);
    mep_json_string(json, "note", note_on(rank));
    mep_json_close(json, '}');
}

void mep_info_print_plan_json(const mep_plan_t *plan, const mep_plan_request_t *request)
{
    mep_json_t json = {.out = stdout};

    mep_json_open(&json, NULL, '{');
    mep_json_open(&json, "ranks", '[');
    for (int rank = 0; rank < plan->rank_count; rank++)
        print_rank(&json, &plan->ranks[rank]);
    mep_json_close(&json, ']');
    mep_json_close(&json, '}');
    warn(plan, request);
}
