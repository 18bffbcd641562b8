#include "lib/sys/launch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/compiler.h"

typedef struct {
    mep_launcher_t launcher;
    const char *rank, *local_rank, *local_ranks;
} variables_t;

/* These are tried before Slurm's, since mpirun passes on stale ones that it got from sbatch. */
static const variables_t mpi_launchers[] = {
    {MEP_LAUNCHER_OPENMPI, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {MEP_LAUNCHER_HYDRA, "PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {MEP_LAUNCHER_HYDRA, "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE"},
    {MEP_LAUNCHER_PALS, "PALS_RANKID", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
};

static const char *const other_ranks[] = {"PMIX_RANK", "PMI_RANK", "PMI_ID", "FLUX_TASK_RANK"};

/* The numbers of ranks in the job and on this node. */
static const struct {
    const char *job, *node;
} sizes[] = {
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_SIZE", "MPI_LOCALNRANKS"},
    {"PMI_SIZE", "PMI_LOCAL_SIZE"},
};

int mep_launch_number(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    char *end;

    if (!text)
        return otherwise;
    long number = strtol(text, &end, 10);
    return end == text || *end || number < 0 || number > INT_MAX ? otherwise : (int)number;
}

/* The count for `node` in Slurm's form, where "2(x3),1" means 2, 2, 2, 1. */
static int slurm_tasks_on_node(const char *list, long node)
{
    while (list) {
        char *end;
        long tasks = strtol(list, &end, 10);
        long nodes = strncmp(end, "(x", 2) == 0 ? strtol(end + 2, &end, 10) : 1;

        if (tasks <= 0 || tasks > INT_MAX || nodes <= 0)
            return 0;
        if (node < nodes)
            return (int)tasks;
        node -= nodes;
        list = strchr(end, ',');
        list += list != NULL;
    }
    return 0;
}

/* A batch script has SLURM_LOCALID=0 and the allocation's task counts, yet is no rank. */
static bool in_slurm_step(void)
{
    if (!getenv("SLURM_LOCALID"))
        return false;
    return mep_launch_number("SLURM_STEP_ID", -1) >= 0 ||
           mep_launch_number("SLURM_STEPID", -1) >= 0 || getenv("SLURM_STEP_TASKS_PER_NODE") ||
           mep_launch_number("SLURM_LOCALID", 0) > 0;
}

static mep_launch_t from_slurm(void)
{
    const char *step_tasks = getenv("SLURM_STEP_TASKS_PER_NODE");
    int local_rank = mep_launch_number("SLURM_LOCALID", 0);

    return (mep_launch_t){
        .launcher = MEP_LAUNCHER_SLURM,
        .rank_variable = "SLURM_LOCALID",
        .rank = mep_launch_number("SLURM_PROCID", local_rank),
        .local_rank = local_rank,
        .local_ranks = slurm_tasks_on_node(step_tasks ? step_tasks : getenv("SLURM_TASKS_PER_NODE"),
                                           mep_launch_number("SLURM_NODEID", 0)),
    };
}

static mep_launch_t read_environment(void)
{
    for (size_t i = 0; i < MEP_COUNT_OF(mpi_launchers); i++) {
        const variables_t *names = &mpi_launchers[i];
        int local_rank = mep_launch_number(names->local_rank, -1);

        if (local_rank >= 0)
            return (mep_launch_t){names->launcher, names->local_rank,
                                  mep_launch_number(names->rank, local_rank), local_rank,
                                  mep_launch_number(names->local_ranks, 0)};
    }
    if (in_slurm_step())
        return from_slurm();
    for (size_t i = 0; i < MEP_COUNT_OF(other_ranks); i++)
        if (getenv(other_ranks[i]))
            return (mep_launch_t){.launcher = MEP_LAUNCHER_OTHER,
                                  .rank_variable = other_ranks[i],
                                  .rank = mep_launch_number(other_ranks[i], 0)};
    return (mep_launch_t){.launcher = MEP_LAUNCHER_NONE, .local_ranks = 1};
}

mep_launch_t mep_launch_find(void)
{
    mep_launch_t job = read_environment();

    if (job.local_rank >= job.local_ranks)
        job.local_ranks = 0;
    return job;
}

bool mep_launch_is_parallel(const mep_launch_t *job)
{
    if (job->launcher == MEP_LAUNCHER_SLURM)
        return mep_launch_number("SLURM_STEP_NUM_TASKS", 1) != 1;
    return job->launcher != MEP_LAUNCHER_NONE;
}

bool mep_launch_is_one_node(void)
{
    for (size_t i = 0; i < MEP_COUNT_OF(sizes); i++) {
        const char *job = getenv(sizes[i].job), *node = getenv(sizes[i].node);

        if (job && node)
            return strcmp(job, node) == 0;
    }
    if (getenv("SLURM_STEP_NUM_NODES"))
        return mep_launch_number("SLURM_STEP_NUM_NODES", 0) == 1;
    return !getenv("PMI_RANK") && !getenv("PMI_PORT") && !getenv("PMI_FD") && !getenv("PMIX_RANK");
}
