#include "interpose/profile/collectives.h"

#include <stdlib.h>

#include "interpose/comm/shadow.h"
#include "interpose/profile/clocks.h"
#include "interpose/profile/comms.h"
#include "interpose/profile/dissemination.h"
#include "interpose/profile/observe.h"
#include "lib/base/clock.h"
#include "lib/base/memory.h"

enum {
    LARGEST_BATCH = 256,
    GROWTH = 8 /* a batch may end at this part of the calls so far, for a partial report's sake */
};

uint8_t mep_collective_shapes[MEP_CALL_COUNT];
static bool synchronises[MEP_CALL_COUNT];

typedef struct {
    mep_interval_t stay;
    mep_site_t *site;
} entry_t;

typedef MEP_ROWS(entry_t) batch_t;

/* Of one communicator, or one lane of it, so only one thread at a time uses it. */
typedef struct {
    _Alignas(MEP_CACHE_PAIR) batch_t open;
    uint64_t calls;
} log_t;

typedef struct mep_logs {
    mep_relay_plan_t plan;
    log_t of_lane[];
} logs_t;

static void classify(const char *name, mep_coll_pattern_t shape, bool synchronising)
{
    for (int id = MEP_CALL_NONE + 1; id < MEP_CALL_COUNT; id++) {
        const char *call = mep_call_names[id] + strlen("MPI_");

        if (strncmp(call, name, strlen(name)) == 0 &&
            (!call[strlen(name)] || strcmp(call + strlen(name), "_c") == 0)) {
            mep_collective_shapes[id] = (uint8_t)shape;
            synchronises[id] = synchronising;
        }
    }
}

static void classify_calls(void)
{
    static const struct {
        mep_coll_pattern_t shape;
        bool synchronising;
        const char *names[6];
    } families[] = {
        {MEP_PATTERN_BARRIER, true, {"Barrier"}},
        {MEP_PATTERN_ALL_TO_ALL,
         true,
         {"Allreduce", "Allgather", "Alltoall", "Reduce_scatter_block"}},
        {MEP_PATTERN_ALL_TO_ALL, false, {"Allgatherv", "Alltoallv", "Alltoallw", "Reduce_scatter"}},
        {MEP_PATTERN_TO_ROOT, false, {"Reduce", "Gather", "Gatherv"}},
        {MEP_PATTERN_FROM_ROOT, false, {"Bcast", "Scatter", "Scatterv"}}};

    for (size_t i = 0; i < MEP_COUNT_OF(families); i++)
        for (const char *const *name = families[i].names; *name; name++)
            classify(*name, families[i].shape, families[i].synchronising);
}

static int lane_count(void)
{
    return MEP_MAX(mep_job.lanes, 1);
}

static mep_relay_plan_t plan_for(const mep_circle_t *circle)
{
    mep_relay_plan_t plan = {0};

    for (int64_t step = 1; step < circle->size; step *= 2)
        plan.listeners[plan.rounds++] =
            mep_circle_world_rank(circle->handle, (int)((circle->rank + step) % circle->size));
    return plan;
}

static logs_t *logs_of(mep_circle_t *circle)
{
    logs_t *logs = MEP_ACQUIRE(&circle->logs);

    if (logs)
        return logs;

    logs_t *made = mep_calloc_isolated(sizeof *made + (size_t)lane_count() * sizeof(log_t));
    made->plan = plan_for(circle);
    if (atomic_compare_exchange_strong(&circle->logs, &logs, made))
        return made;
    free(made);
    return logs;
}

/* Marks the open batch's arrivals on the job's clock, and hands it to the relay. */
static void end_batch(const mep_circle_t *circle, logs_t *logs, int lane)
{
    log_t *log = &logs->of_lane[lane];
    mep_job_clock_t clock = mep_clocks_read();
    batch_t *batch = mep_malloc(sizeof *batch);
    int64_t marks[2 * LARGEST_BATCH], *next = marks;

    *batch = log->open;
    log->open = (batch_t){0};
    MEP_FOR_ROWS (entry, *batch) {
        mep_interval_t *stay = &entry->stay;

        stay->entry = mep_skew_apply(&clock.skew, stay->entry) - clock.epoch;
        stay->clock_error = clock.doubt + stay->duration / 100;

        mep_arrivals_t own = mep_arrival_times(stay, mep_job.size);
        *next++ = own.anyone;
        *next++ = own.root;
    }
    mep_relay_start(&logs->plan, mep_hash_mix(mep_hash_mix(circle->id, (uint64_t)lane), log->calls),
                    marks, (size_t)(next - marks), batch);
}

static void settle(void *owner, const int64_t *greatest)
{
    batch_t *batch = owner;

    for (size_t i = 0; greatest && i < batch->count; i++) {
        const entry_t *entry = &batch->of[i];
        mep_arrivals_t marks = {greatest[2 * i], greatest[2 * i + 1]};

        if (entry->site)
            mep_site_settle(&mep_profile, entry->site, (uint64_t)entry->stay.duration,
                            mep_arrival_split(&entry->stay, marks, mep_job.size));
    }
    free(batch->of);
    free(batch);
}

static void log_entry(mep_circle_t *circle, entry_t entry, bool members_have_met)
{
    const mep_comm_t *comm = mep_comm_find(circle->handle);
    int lane = comm && comm->lanes ? mep_lane_number(comm) : 0;
    logs_t *logs = logs_of(circle);
    log_t *log = &logs->of_lane[lane];

    *MEP_ADD_ROW(log->open) = entry;
    log->calls++;
    /* Unless the clocks can be compared now, a later end knows them better. */
    if (log->open.count == LARGEST_BATCH ||
        (members_have_met && log->open.count >= log->calls / GROWTH)) {
        if (members_have_met && circle->size == mep_job.size)
            mep_clocks_refresh(mep_lane_of(circle->handle));
        end_batch(circle, logs, lane);
    }
    mep_relay_poll((uint64_t)entry.stay.entry);
}

/* After a bad argument the others may not have made this call. After these errors they have. */
static bool took_part(int error)
{
    int class = MPI_SUCCESS;

    if (error != MPI_SUCCESS)
        HOST(Error_class)(error, &class);
    return class == MPI_SUCCESS || class == MPI_ERR_TRUNCATE || class == MPI_ERR_OTHER ||
           class == MPI_ERR_IN_STATUS;
}

void mep_collectives_add(const mep_call_t *call, int error, mep_site_t *site, uint64_t entry,
                         uint64_t duration)
{
    mep_circle_t *circle = took_part(error) ? mep_circle_of(call->comm) : NULL;

    if (!circle || !circle->id)
        return;

    mep_interval_t stay = {.pattern = mep_collective_shapes[call->id],
                           .is_root = call->root == circle->rank,
                           .rank = mep_job.rank,
                           .entry = (int64_t)entry,
                           .duration = (int64_t)duration};
    if (circle->size > 1)
        log_entry(circle, (entry_t){stay, site}, synchronises[call->id]);
    else if (site)
        mep_site_settle(&mep_profile, site, duration, (mep_split_t){0});
}

/* Each member does this when it frees the communicator, or else at the end of the job. */
static void end_logs(mep_circle_t *circle)
{
    logs_t *logs = atomic_exchange(&circle->logs, NULL);

    for (int lane = 0; logs && lane < lane_count(); lane++)
        if (logs->of_lane[lane].open.count)
            end_batch(circle, logs, lane);
    free(logs);
}

void mep_collectives_forget(MPI_Comm handle)
{
    mep_circle_t *circle = mep_circle_remove(handle);

    if (!circle)
        return;
    end_logs(circle);
    mep_circle_destroy(circle);
    mep_relay_poll(mep_clock_now());
}

void mep_collectives_open(void)
{
    classify_calls();
    mep_circles_open();
    mep_relay_open(settle);
    mep_clocks_open();
}

void mep_collectives_close(void)
{
    mep_clocks_compare();
    mep_circles_visit(end_logs);
    mep_relay_close();
}
