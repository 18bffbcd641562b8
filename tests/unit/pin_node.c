/* What placement reads from its surroundings: launchers' variables, GPU drivers, other ranks,
 * and the scheduler. */
#include <errno.h>

#include "lib/base/thread.h"
#include "lib/pin/gpus.h"
#include "lib/pin/mask_exchange.h"
#include "lib/pin/watch.h"
#include "tests/unit/unit.h"

/* Makes the words, each VARIABLE=VALUE, the whole environment. */
static void set_environment(const char *words)
{
    char copy[512], *rest = copy;

    clearenv();
    snprintf(copy, sizeof copy, "%s", words);
    while (rest && *rest) {
        char *value = strsep(&rest, " ");
        const char *name = strsep(&value, "=");

        setenv(name, value, 1);
    }
}

static void cpu_lists(void)
{
    static const char *const bad[] = {"",
                                      ",",
                                      "1,",
                                      "-1",
                                      "3-1",
                                      "1-",
                                      "a",
                                      "1 2",
                                      "8192",
                                      "0x1",
                                      "1--2",
                                      "0-8191,0",
                                      "99999999999999999999"};
    static int list[MEP_MAX_CPUS];
    mep_cpus_t cpus = mep_cpus_parse("8191, 63-65 ,0,2\n");

    CHECK_TEXT(mep_cpus_format(&cpus).text, "0,2,63-65,8191");
    CHECK(mep_cpus_parse_list("3,0-1", list) == 3 && list[0] == 3 && list[2] == 1);
    for (size_t i = 0; i < MEP_COUNT_OF(bad); i++)
        CHECK_EQ(mep_cpus_parse_list(bad[i], list), -1);
    for (int cpu = 0; cpu < MEP_MAX_CPUS; cpu += 2)
        mep_cpus_add(&cpus, cpu);
    CHECK_CONTAINS(mep_cpus_format(&cpus).text, ",...");
}

#define BATCH "SLURM_LOCALID=0 SLURM_PROCID=0 SLURM_TASKS_PER_NODE=8 "
#define STEP \
    "SLURM_STEP_ID=0 SLURM_PROCID=7 SLURM_LOCALID=1 SLURM_STEP_TASKS_PER_NODE=2(x3),5,3(x2) "

static void launchers(void)
{
    static const struct {
        const char *environment;
        mep_launcher_t launcher;
        int rank, local_rank, local_ranks;
    } cases[] = {
        {"", MEP_LAUNCHER_NONE, 0, 0, 1},
        {BATCH, MEP_LAUNCHER_NONE, 0, 0, 1},
        {BATCH "SLURM_STEP_ID=4294967290", MEP_LAUNCHER_NONE, 0, 0, 1},
        {BATCH "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=4",
         MEP_LAUNCHER_OPENMPI, 5, 1, 4},
        {STEP "PMI_RANK=6 MPI_LOCALRANKID=2 MPI_LOCALNRANKS=3", MEP_LAUNCHER_HYDRA, 6, 2, 3},
        {BATCH STEP "SLURM_NODEID=2 PMI_RANK=7", MEP_LAUNCHER_SLURM, 7, 1, 2},
        {STEP "SLURM_NODEID=3", MEP_LAUNCHER_SLURM, 7, 1, 5},
        {STEP "SLURM_NODEID=5", MEP_LAUNCHER_SLURM, 7, 1, 3},
        {STEP "SLURM_NODEID=6", MEP_LAUNCHER_SLURM, 7, 1, 0},
        {STEP "SLURM_STEP_TASKS_PER_NODE=(x", MEP_LAUNCHER_SLURM, 7, 1, 0},
        {"MPI_LOCALRANKID=2 MPI_LOCALNRANKS=2", MEP_LAUNCHER_HYDRA, 2, 2, 0},
        {"PMIX_RANK=3", MEP_LAUNCHER_OTHER, 3, 0, 0},
    };

    for (size_t i = 0; i < MEP_COUNT_OF(cases); i++) {
        set_environment(cases[i].environment);

        mep_launch_t job = mep_launch_find();
        CHECK_EQ(job.launcher, cases[i].launcher);
        CHECK_EQ(job.rank, cases[i].rank);
        CHECK_EQ(job.local_rank, cases[i].local_rank);
        CHECK_EQ(job.local_ranks, cases[i].local_ranks);
    }
}

/* The variable, and then NAME@BUS for each visible GPU of three on buses 1, 2 and 3. */
static void check_gpus(mep_device_kind_t kind, const char *root, const char *environment,
                       const char *wanted)
{
    mep_device_t present[3];
    mep_topology_t topology = {.gpus = {present, 3}};
    char text[512];

    for (int i = 0; i < 3; i++) {
        present[i] = (mep_device_t){.kind = kind, .number = -1};
        snprintf(present[i].pci, sizeof present[i].pci, "0000:0%c:00.0", '1' + i);
    }
    set_environment(environment);

    mep_gpus_t gpus = mep_gpus_find(&topology, root);
    char *end =
        text + sprintf(text, "%.4s%s", gpus.variable, gpus.needs_pci_order ? " by PCI" : "");
    for (int i = 0; i < gpus.visible.count; i++)
        end += sprintf(end, " %s@%.1s", gpus.visible.of[i].name,
                       gpus.visible.of[i].pci + strlen("0000:0"));
    free(gpus.visible.of);
    CHECK_TEXT(text, wanted);
}

static void nvidia_numbering(void)
{
    unit_write_file("nv/proc/driver/nvidia/gpus/0000:01:00.0/information",
                    "GPU UUID: \t GPU-aa11\nDevice Minor: \t 2\n");
    unit_write_file("nv/proc/driver/nvidia/gpus/0000:02:00.0/information",
                    "GPU UUID: \t GPU-bb22\nDevice Minor: \t 1\n");
    unit_write_file("nv/proc/driver/nvidia/gpus/0000:03:00.0/information",
                    "GPU UUID: \t GPU-cc33\nDevice Minor: \t 0\n");
    unit_write_file("nv/dev/nvidia0", "");
    unit_write_file("nv/dev/nvidia2", "");

    check_gpus(MEP_DEVICE_NVIDIA, NULL, "", "CUDA by PCI 0@1 1@2 2@3");
    check_gpus(MEP_DEVICE_NVIDIA, NULL, "CUDA_VISIBLE_DEVICES=2,0,7,1", "CUDA 2@3 0@1");
    check_gpus(MEP_DEVICE_NVIDIA, NULL, "CUDA_VISIBLE_DEVICES=", "CUDA");
    check_gpus(MEP_DEVICE_NVIDIA, NULL, "CUDA_VISIBLE_DEVICES=NoDevFiles", "CUDA");
    check_gpus(MEP_DEVICE_NVIDIA, "nv", "", "CUDA by PCI 0@1 1@3");
    check_gpus(MEP_DEVICE_NVIDIA, "nv", "CUDA_VISIBLE_DEVICES=GPU-cc,MIG-1",
               "CUDA GPU-cc@3 MIG-1@");
}

#define AMD_NODE(number) "amd/sys/class/kfd/kfd/topology/nodes/" #number "/properties"

static void amd_numbering(void)
{
    unit_write_file(AMD_NODE(0), "cpu_cores_count 8\nsimd_count 0\n");
    unit_write_file(AMD_NODE(1), "simd_count 4\nlocation_id 768\ndomain 0\ndrm_render_minor 128\n");
    unit_write_file(AMD_NODE(2), "simd_count 4\nlocation_id 512\ndomain 0\ndrm_render_minor 129\n");
    unit_write_file(
        AMD_NODE(3),
        "simd_count 4\nlocation_id 256\ndomain 0\ndrm_render_minor 130\nunique_id 255\n");
    unit_write_file("amd/dev/dri/renderD128", "");
    unit_write_file("amd/dev/dri/renderD130", "");

    check_gpus(MEP_DEVICE_AMD, "amd", "", "ROCR 0@3 1@1");
    check_gpus(MEP_DEVICE_AMD, "amd", "ROCR_VISIBLE_DEVICES=GPU-00000000000000ff",
               "ROCR GPU-00000000000000ff@1");
    check_gpus(MEP_DEVICE_AMD, NULL, "ROCR_VISIBLE_DEVICES=2,1 HIP_VISIBLE_DEVICES=0", "HIP_ 0@3");
}

static int absent_ranks;

static void exchange_masks(const mep_bootstrap_t *bootstrap)
{
    mep_launch_t job = {.local_rank = bootstrap->rank,
                        .local_ranks = bootstrap->size + absent_ranks};
    mep_cpus_t *masks = mep_calloc((size_t)job.local_ranks, sizeof *masks);

    mep_cpus_add(&masks[job.local_rank], 100 + job.local_rank);
    unit_barrier(bootstrap);
    CHECK_EQ(mep_mask_exchange(&job, getpid(), absent_ranks ? 100 : 60000, masks), !absent_ranks);
    for (int rank = 0; !absent_ranks && rank < job.local_ranks; rank++)
        CHECK_EQ(mep_cpus_next(&masks[rank], -1), 100 + rank);
    CHECK_EQ(mep_cpus_next(&masks[job.local_rank], -1), 100 + job.local_rank);
    free(masks);
}

static void mask_exchange(void)
{
    unit_ranks(2, exchange_masks);
    unit_ranks(64, exchange_masks);
    absent_ranks = 1;
    unit_ranks(3, exchange_masks);
}

static void *spin(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        continue;
    return NULL;
}

/* The report and the warning would else tell a program of one thread to start fewer. */
static void only_the_programs_threads_are_busy(void)
{
    static const char *const names[] = {"multiep",     "multiep-watch", "multiep-idup",
                                        "multiep-net", "solver",        "multiep-bench"};
    static char program[] = "multiep-bench";
    enum { THREADS = MEP_COUNT_OF(names) };
    pthread_t threads[THREADS];
    atomic_bool stop = false;
    int busy = 0;

    program_invocation_short_name = program;
    for (int i = 0; i < THREADS; i++)
        mep_thread_start(&threads[i], names[i], spin, &stop);
    mep_watch_start();
    usleep(1000000);

    mep_watched_list_t watched = mep_watch_finish();
    atomic_store(&stop, true);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (const mep_watched_t *thread = watched.of; thread < watched.of + watched.count; thread++) {
        CHECK_EQ(thread->busy_at_peak,
                 strcmp(thread->name, "solver") == 0 || strcmp(thread->name, "multiep-bench") == 0);
        busy += thread->busy_at_peak;
    }
    CHECK_EQ(busy, 2);
}

UNIT_MAIN(NAMED(cpu_lists), NAMED(launchers), NAMED(nvidia_numbering), NAMED(amd_numbering),
          NAMED(mask_exchange), NAMED(only_the_programs_threads_are_busy))
