/* Properties of the placement plan, over seeded random machines and jobs. */
#include "lib/pin/cores.h"
#include "lib/pin/plan.h"
#include "tests/unit/unit.h"

enum { MAX_CPUS = 512, MAX_RANKS = 24, MAX_DEVICES = 16 };

typedef struct {
    mep_topology_t topology;
    mep_cpu_t cpus[MAX_CPUS];
    mep_device_t gpus[MAX_DEVICES], nics[MAX_DEVICES];
    int numas, cores_per_numa, fast_cores;
    mep_cpus_t given[MAX_RANKS];
    mep_plan_request_t request;
    mep_plan_t plan;
} trial_t;

static trial_t trial;
static dice_t dice;

static int between(int low, int high)
{
    return dice_between(&dice, low, high);
}

static void attach(mep_devices_t *devices, int numa)
{
    mep_device_t *device = &devices->of[devices->count++];

    for (const mep_cpu_t *cpu = trial.cpus; cpu < trial.cpus + trial.topology.cpu_count; cpu++) {
        if (cpu->numa == numa) {
            mep_cpus_add(&device->near, cpu->number);
            device->ancestry = cpu->ancestry;
            device->ancestry.length = 3;
        }
    }
    device->local = device->near;
}

/* As on Linux, the second hardware threads are numbered after all the first ones. */
static void make_machine(bool hybrid)
{
    int per_package = hybrid ? 1 : between(1, 2), per_cache = between(1, 6), smt = between(1, 4);

    trial = (trial_t){
        .topology = {.cpus = trial.cpus, .gpus = {trial.gpus, 0}, .nics = {trial.nics, 0}},
        .numas = per_package * (hybrid ? 1 : between(1, 3)),
        .cores_per_numa = per_cache * between(1, 3)};
    int cores = trial.numas * trial.cores_per_numa;
    trial.fast_cores = hybrid ? between(1, cores) : cores;
    for (int core = 0; core < cores; core++) {
        int numa = core / trial.cores_per_numa, fast = core < trial.fast_cores;

        for (int unit = 0; unit < (fast ? smt : 1); unit++) {
            int number = unit * cores + core;
            mep_ancestry_t path = {{0, (uint32_t)(numa / per_package), (uint32_t)numa,
                                    (uint32_t)(core / per_cache), (uint32_t)core, (uint32_t)number},
                                   6};

            trial.cpus[trial.topology.cpu_count++] = (mep_cpu_t){number, core, numa, fast, path};
            mep_cpus_add(&trial.topology.all, number);
        }
    }
    trial.topology.allowed = trial.topology.all;
}

static mep_cpus_t some_cpus(void)
{
    mep_cpus_t cpus = {{0}};
    int odds = between(1, 4);

    mep_cpus_add(&cpus, trial.cpus[between(0, trial.topology.cpu_count - 1)].number);
    MEP_FOR_EACH_CPU (cpu, &trial.topology.all)
        if (between(0, odds))
            mep_cpus_add(&cpus, cpu);
    return cpus;
}

static void make_job(bool confined)
{
    mep_cpus_t given = confined ? some_cpus() : trial.topology.all;

    trial.request = (mep_plan_request_t){.pin = between(0, 1) ? MEP_PIN_COMPACT : MEP_PIN_SCATTER,
                                         .ranks = between(1, between(1, MAX_RANKS)),
                                         .threads = between(0, between(1, 12)),
                                         .given = trial.given};
    for (int rank = 0; rank < MAX_RANKS; rank++)
        trial.given[rank] = given;
}

static void add_devices(bool on_every_numa)
{
    int each = between(1, 2), count = on_every_numa ? each * trial.numas : between(1, 8);

    for (int i = 0; i < count; i++)
        attach(&trial.topology.gpus,
               on_every_numa ? trial.numas - 1 - i % trial.numas : between(0, trial.numas - 1));
    for (int i = between(1, 4); i > 0; i--)
        attach(&trial.topology.nics, between(0, trial.numas - 1));
    trial.request.gpus = trial.topology.gpus;
    trial.request.gpu = between(0, 1) ? MEP_GPU_NEAREST : MEP_GPU_RANK;
}

static void make_plan(mep_plan_t *plan)
{
    mep_setting_message_t error;

    CHECK(mep_plan_make(plan, &trial.topology, &trial.request, &error));
}

static const mep_cpu_t *cpu_of(const mep_cpus_t *cpus)
{
    return &trial.cpus[mep_topology_position(&trial.topology, cpus)];
}

#define EACH_RANK(rank)                              \
    const mep_placement_t *rank = trial.plan.ranks;  \
    rank < trial.plan.ranks + trial.plan.rank_count; \
    rank++

static void check_inside_and_unshared(void)
{
    int load[MAX_CPUS] = {0}, threads = 0, busy_cores = 0;
    mep_cpus_t given = {{0}}, shares = {{0}};

    for (EACH_RANK(rank)) {
        const mep_cpus_t *own = &trial.given[rank - trial.plan.ranks];

        mep_cpus_unite(&given, own);
        CHECK(mep_cpus_within(&rank->share, own) &&
              mep_cpus_within(&rank->background, &rank->share));
        CHECK(mep_cpus_count(&rank->background) > 0);
        CHECK(rank->threads > 0 &&
              (!trial.request.threads || rank->threads == trial.request.threads));
        for (int thread = 0; thread < rank->threads; thread++, threads++) {
            const mep_cpus_t *mask = mep_placement_thread(rank, thread);

            CHECK(mep_cpus_within(mask, &rank->share));
            CHECK_EQ(mep_cores_count(&trial.topology, mask), 1);
            CHECK(rank->place_count == rank->threads ||
                  !mep_cpus_count_common(mask, &rank->background));
            busy_cores += load[cpu_of(mask)->core]++ == 0;
        }
    }
    CHECK_EQ(busy_cores, MEP_MIN(threads, mep_cores_count(&trial.topology, &given)));
    for (EACH_RANK(rank)) {
        CHECK(threads > busy_cores || !mep_cpus_count_common(&shares, &rank->share));
        mep_cpus_unite(&shares, &rank->share);
    }
}

static void check_same_plan_again(void)
{
    mep_plan_t again;

    make_plan(&again);
    for (EACH_RANK(rank)) {
        const mep_placement_t *twin = &again.ranks[rank - trial.plan.ranks];

        CHECK(twin->gpu == rank->gpu && twin->nic == rank->nic &&
              twin->place_count == rank->place_count);
        CHECK(memcmp(twin->places, rank->places,
                     (size_t)rank->place_count * sizeof *rank->places) == 0);
    }
    mep_plan_free(&again);
}

static void any_job(void)
{
    make_machine(between(0, 3) == 0);
    make_job(between(0, 1));
    if (between(0, 1))
        add_devices(false);
    make_plan(&trial.plan);
    check_inside_and_unshared();
    check_same_plan_again();
    for (EACH_RANK(rank))
        CHECK_EQ(rank->threads, trial.plan.ranks[0].threads);
}

static void even_load(void)
{
    int load[MAX_CPUS] = {0}, least = INT_MAX, most = 0;

    make_machine(false);
    make_job(false);
    make_plan(&trial.plan);
    for (EACH_RANK(rank)) {
        CHECK_EQ(mep_placement_is_oversubscribed(rank),
                 trial.request.ranks * rank->threads > trial.topology.cpu_count);
        for (int thread = 0; thread < rank->threads; thread++)
            load[cpu_of(mep_placement_thread(rank, thread))->core]++;
    }
    for (int core = 0; core < trial.fast_cores; core++) {
        least = MEP_MIN(least, load[core]);
        most = MEP_MAX(most, load[core]);
    }
    CHECK(most - least <= 1);
}

static int numas_of(const mep_cpus_t *cpus)
{
    unsigned numas = 0;

    for (int i = 0; i < trial.topology.cpu_count; i++)
        numas |= (unsigned)mep_cpus_has(cpus, trial.cpus[i].number) << trial.cpus[i].numa;
    return __builtin_popcount(numas);
}

/* When the ranks fit whole into NUMA nodes, none straddles two, and the nodes get even parts. */
static void numa_boundaries(void)
{
    int ranks_on[8] = {0};

    make_machine(false);
    make_job(false);
    trial.request.threads = between(1, trial.cores_per_numa);
    trial.request.ranks =
        between(trial.numas,
                MEP_MIN(MAX_RANKS, trial.numas * (trial.cores_per_numa / trial.request.threads)));
    make_plan(&trial.plan);
    for (EACH_RANK(rank)) {
        CHECK_EQ(numas_of(&rank->share), 1);
        ranks_on[cpu_of(&rank->share)->numa]++;
    }
    for (int numa = 0; numa < trial.numas; numa++)
        CHECK(abs(ranks_on[numa] * trial.numas - trial.request.ranks) < trial.numas);
}

static void fast_cores_first(void)
{
    int least = INT_MAX, most = 0, all = 0;

    make_machine(true);
    make_job(false);
    trial.request.ranks = between(1, trial.cores_per_numa);
    trial.request.threads = between(1, trial.cores_per_numa / trial.request.ranks);
    make_plan(&trial.plan);
    for (EACH_RANK(rank)) {
        int fast = 0;

        for (int thread = 0; thread < rank->threads; thread++)
            fast += cpu_of(mep_placement_thread(rank, thread))->speed;
        least = MEP_MIN(least, fast);
        most = MEP_MAX(most, fast);
        all += fast;
    }
    CHECK(most - least <= 1);
    CHECK_EQ(all, MEP_MIN(trial.fast_cores, trial.request.ranks * trial.request.threads));
}

/* As after --map-by numa: each mask is divided among its own ranks alone. */
static void masks_of_their_own(void)
{
    make_machine(false);
    make_job(false);
    trial.request.ranks = trial.numas * between(1, 4);
    for (int rank = 0; rank < trial.request.ranks; rank++) {
        trial.topology.gpus = (mep_devices_t){memset(trial.gpus, 0, sizeof *trial.gpus), 0};
        attach(&trial.topology.gpus, rank % trial.numas);
        trial.given[rank] = trial.gpus[0].near;
    }
    make_plan(&trial.plan);
    check_inside_and_unshared();
    for (EACH_RANK(rank))
        CHECK_EQ(rank->zone_ranks, trial.request.ranks / trial.numas);
}

static void floating(void)
{
    make_machine(false);
    make_job(between(0, 1));
    trial.request.pin = MEP_PIN_AUTO;
    make_plan(&trial.plan);

    bool open = mep_cpus_equal(trial.given, &trial.topology.all) && trial.request.threads &&
                trial.request.ranks * trial.request.threads < trial.fast_cores;
    for (EACH_RANK(rank)) {
        CHECK_EQ(rank->floats, open);
        CHECK(!open || mep_cpus_equal(mep_placement_thread(rank, 0), &rank->share));
        CHECK(!open || mep_cores_count(&trial.topology, &rank->share) >= rank->threads);
    }
}

static void gpus_evenly(void)
{
    int load[MAX_DEVICES] = {0};

    make_machine(false);
    make_job(between(0, 1));
    add_devices(false);
    trial.request.pin = between(0, 3) ? trial.request.pin : MEP_PIN_OFF;
    make_plan(&trial.plan);
    for (EACH_RANK(rank)) {
        CHECK(trial.request.gpu != MEP_GPU_RANK ||
              rank->gpu - trial.gpus == (rank - trial.plan.ranks) % trial.request.gpus.count);
        load[rank->gpu - trial.gpus]++;
    }
    for (int gpu = 0; gpu < trial.request.gpus.count; gpu++)
        CHECK(abs(load[gpu] * trial.request.gpus.count - trial.request.ranks) <
              trial.request.gpus.count);
}

static void beside_gpu_with_nearest_nic(void)
{
    make_machine(false);
    make_job(false);
    add_devices(true);
    trial.request.ranks = trial.request.gpus.count * between(1, 2);
    make_plan(&trial.plan);
    for (EACH_RANK(rank)) {
        CHECK(mep_cpus_within(&rank->share, &rank->gpu->near));
        for (int nic = 0; nic < trial.topology.nics.count; nic++)
            CHECK(mep_ancestry_common(&rank->gpu->ancestry, &rank->nic->ancestry) >=
                  mep_ancestry_common(&rank->gpu->ancestry, &trial.nics[nic].ancestry));
    }
}

/* The file `seed` names the trial that a failure happened in. */
static void properties(void)
{
    static const unit_check_t all[] = {NAMED(any_job),
                                       NAMED(even_load),
                                       NAMED(numa_boundaries),
                                       NAMED(fast_cores_first),
                                       NAMED(masks_of_their_own),
                                       NAMED(floating),
                                       NAMED(gpus_evenly),
                                       NAMED(beside_gpu_with_nearest_nic)};
    const char *trials = getenv("TRIALS");
    FILE *progress = fopen("seed", "w");

    CHECK(trials && progress);
    for (unsigned seed = 1; seed <= strtoul(trials, NULL, 10); seed++) {
        for (size_t i = 0; i < MEP_COUNT_OF(all); i++) {
            fprintf(progress, "%-30s %9u\n", all[i].name, seed);
            rewind(progress);
            dice = (dice_t){.seed = seed};
            all[i].run();
            mep_plan_free(&trial.plan);
        }
    }
    fclose(progress);
}

UNIT_MAIN(NAMED(properties))
