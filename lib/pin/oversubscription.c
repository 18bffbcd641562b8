/* All sets here are of cores, each named by its lowest CPU. */
#include "lib/pin/oversubscription.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/pin/apply.h"
#include "lib/pin/rank.h"
#include "lib/sys/daemon.h"
#include "lib/sys/file.h"

enum { MAX_GROUPS = 128 };

/* The busy threads that have one mask. Masks are told apart by their ends and their size. */
typedef struct {
    uint16_t first, last, cores, threads;
} group_t;

typedef struct {
    char node_name[64];
    int rank;
    bool warned;
    mep_cpus_t job_cores; /* what the job has on this node */
    mep_cpus_t own;       /* the rank's, if it has less than that */
    mep_cpus_t covered;   /* where its busy threads may run */
    group_t groups[MAX_GROUPS];
} record_t;

static mep_cpus_t cores_of(const mep_cpus_t *cpus, int16_t known[MEP_MAX_CPUS])
{
    mep_cpus_t cores = {{0}};
    char siblings[16];

    MEP_FOR_EACH_CPU (cpu, cpus) {
        if (known[cpu] < 0) {
            bool listed =
                mep_file_read(siblings, sizeof siblings,
                              "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
            long lowest = listed ? strtol(siblings, NULL, 10) : cpu;

            known[cpu] = (int16_t)(lowest >= 0 && lowest < cpu ? lowest : cpu);
        }
        mep_cpus_add(&cores, known[cpu]);
    }
    return cores;
}

static bool same_mask(const group_t *a, const group_t *b)
{
    return a->first == b->first && a->last == b->last && a->cores == b->cores;
}

static void add_busy_thread(record_t *record, const mep_cpus_t *cores)
{
    group_t wanted = {.first = (uint16_t)mep_cpus_next(cores, -1)}, *group = record->groups;

    MEP_FOR_EACH_CPU (core, cores) {
        wanted.last = (uint16_t)core;
        wanted.cores++;
    }
    mep_cpus_unite(&record->covered, cores);
    while (group < record->groups + MAX_GROUPS && group->threads && !same_mask(group, &wanted))
        group++;
    if (group < record->groups + MAX_GROUPS) {
        wanted.threads = (uint16_t)(group->threads + 1);
        *group = wanted;
    }
}

static void describe_rank(record_t *record, mep_watched_list_t threads)
{
    mep_launch_t job = mep_launch_find();
    mep_cpus_t job_cpus = mep_daemon_find(&job, mep_rank_cpus()).cpus;
    int16_t known[MEP_MAX_CPUS];

    memset(known, -1, sizeof known);
    gethostname(record->node_name, sizeof record->node_name - 1);
    record->warned = getenv(MEP_PIN_WARNED);
    mep_cpus_unite(&job_cpus, mep_rank_cpus());
    if (!mep_cpus_equal(&job_cpus, mep_rank_cpus()))
        record->own = cores_of(mep_rank_cpus(), known);
    for (const mep_watched_t *thread = threads.of; thread < threads.of + threads.count; thread++) {
        if (thread->busy_at_peak) {
            mep_cpus_t cores = cores_of(&thread->cpus, known);

            add_busy_thread(record, &cores);
        }
    }
    if (record->groups[0].threads)
        record->job_cores = cores_of(&job_cpus, known);
}

static int threads_with_mask(const record_t *node, int ranks, const group_t *mask)
{
    int threads = 0;

    for (const record_t *rank = node; rank < node + ranks; rank++)
        for (const group_t *group = rank->groups;
             group < rank->groups + MAX_GROUPS && group->threads; group++)
            threads += same_mask(group, mask) ? group->threads : 0;
    return threads;
}

static bool warn_of_rank(const record_t *node, int ranks, const record_t *rank, int idle)
{
    for (const group_t *group = rank->groups; group < rank->groups + MAX_GROUPS && group->threads;
         group++) {
        int threads = threads_with_mask(node, ranks, group);

        if (threads > group->cores) {
            mep_log_warning(
                "%d busy threads shared %d core(s) at CPU %d of %s (rank %d), while %d other "
                "core(s) of the job were idle; set OMP_NUM_THREADS to the threads that a rank "
                "uses, and leave binding to the multiep launcher",
                threads, group->cores, group->first, rank->node_name, rank->rank, idle);
            return true;
        }
    }
    return false;
}

/* The cores of another rank are not idle, even while that rank waits. */
static bool warn_of_node(const record_t *node, int ranks)
{
    mep_cpus_t covered = {{0}}, owned = {{0}};

    for (const record_t *rank = node; rank < node + ranks; rank++) {
        mep_cpus_unite(&covered, &rank->covered);
        mep_cpus_unite(&owned, &rank->own);
    }
    for (const record_t *rank = node; rank < node + ranks; rank++) {
        mep_cpus_t idle = rank->job_cores;

        mep_cpus_subtract(&idle, &owned);
        mep_cpus_unite(&idle, &rank->own);
        mep_cpus_subtract(&idle, &covered);
        if (mep_cpus_count(&idle) && warn_of_rank(node, ranks, rank, mep_cpus_count(&idle)))
            return true;
    }
    return false;
}

static int by_node(const void *a, const void *b)
{
    const record_t *left = a, *right = b;
    int order = strcmp(left->node_name, right->node_name);

    return order ? order : left->rank - right->rank;
}

static void warn_of_job(record_t *records, int count)
{
    if (records[0].warned)
        return;
    qsort(records, (size_t)count, sizeof *records, by_node);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(records[end].node_name, records[first].node_name) == 0)
            end++;
        if (warn_of_node(records + first, end - first))
            return;
    }
}

void mep_oversubscription_check(const mep_bootstrap_t *bootstrap, mep_watched_list_t threads)
{
    record_t *mine = mep_calloc(1, sizeof *mine);
    record_t *all = bootstrap->rank == 0 ? mep_calloc((size_t)bootstrap->size, sizeof *all) : NULL;

    mine->rank = bootstrap->rank;
    describe_rank(mine, threads);
    bootstrap->gather(bootstrap, mine, all, sizeof *mine);
    if (all)
        warn_of_job(all, bootstrap->size);
    free(all);
    free(mine);
}
