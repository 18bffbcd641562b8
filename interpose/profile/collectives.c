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

typedef struct {
    mep_interval_t interval;
    mep_site_t *site;
    uint64_t began; /* in the run */
} entry_t;

typedef MEP_ROWS(entry_t) batch_t;

/* Of one communicator, or one shadow of it, so only one thread at a time uses it. */
typedef struct {
    _Alignas(MEP_CACHE_PAIR) batch_t open;
    uint64_t calls;
} log_t;

typedef struct mep_logs {
    mep_dissemination_plan_t plan;
    log_t of_shadow[];
} logs_t;

static int log_count(void)
{
    return MEP_MAX(mep_job.shadow_count, 1);
}

static logs_t *logs_of(const mep_comm_t *comm, mep_comm_profile_t *profile)
{
    logs_t *logs = MEP_ACQUIRE(&profile->logs);

    if (logs)
        return logs;

    logs_t *made = mep_calloc_isolated(sizeof *made + (size_t)log_count() * sizeof(log_t));
    for (int64_t step = 1; step < comm->size; step *= 2)
        made->plan.receivers[made->plan.rounds++] =
            mep_profile_world_rank(comm, (int)((comm->rank + step) % comm->size));
    if (atomic_compare_exchange_strong(&profile->logs, &logs, made))
        return made;
    free(made);
    return logs;
}

/* Puts the open batch's arrivals on the job's clock, and starts to compare them with the others'.
 */
static void end_batch(uint64_t comm_id, logs_t *logs, int shadow)
{
    log_t *log = &logs->of_shadow[shadow];
    mep_job_clock_t clock = mep_clocks_read();
    batch_t *batch = mep_malloc(sizeof *batch);
    int64_t arrivals[2 * LARGEST_BATCH], *next = arrivals;

    *batch = log->open;
    log->open = (batch_t){0};
    MEP_FOR_ROWS (entry, *batch) {
        mep_interval_t *interval = &entry->interval;

        interval->entry = mep_skew_apply(&clock.skew, interval->entry) - clock.epoch;
        interval->clock_error = clock.error + interval->duration / 100;

        mep_arrivals_t own = mep_arrival_times(interval, mep_job.size);
        *next++ = own.anyone;
        *next++ = own.root;
    }
    mep_dissemination_start(&logs->plan,
                            mep_hash_mix(mep_hash_mix(comm_id, (uint64_t)shadow), log->calls),
                            arrivals, (size_t)(next - arrivals), batch);
}

/* Returns the correction to the timeline. */
static mep_period_t settle_entry(const entry_t *entry, mep_split_t split)
{
    uint64_t duration = (uint64_t)entry->interval.duration;

    mep_site_settle(&mep_profile, entry->site, duration, split);
    return (mep_period_t){entry->began,
                          entry->began + duration,
                          {0, (int64_t)(split.waits[0].time + split.waits[1].time),
                           (int64_t)(split.unsplit - duration)}};
}

static void settle(void *owner, const int64_t *maxima)
{
    batch_t *batch = owner;
    mep_period_t period = {0};

    for (size_t i = 0; maxima && i < batch->count; i++) {
        const entry_t *entry = &batch->of[i];
        mep_arrivals_t latest = {maxima[2 * i], maxima[2 * i + 1]};

        if (entry->site)
            mep_timeline_gather(
                &mep_profile.timeline, &period,
                settle_entry(entry, mep_arrival_split(&entry->interval, latest, mep_job.size)));
    }
    mep_timeline_add(&mep_profile.timeline, period);
    free(batch->of);
    free(batch);
}

static void log_entry(const mep_comm_t *comm, mep_comm_profile_t *profile, entry_t entry,
                      bool synchronised)
{
    int shadow = mep_shadow_index(comm);
    logs_t *logs = logs_of(comm, profile);
    log_t *log = &logs->of_shadow[shadow];

    *MEP_ADD_ROW(log->open) = entry;
    log->calls++;
    /* A batch ends early only where the clocks can be compared without holding anyone up. */
    if (log->open.count == LARGEST_BATCH ||
        (synchronised && log->open.count >= log->calls / GROWTH)) {
        if (synchronised && comm->size == mep_job.size)
            mep_clocks_refresh(mep_shadow_of(comm->handle));
        end_batch(profile->id, logs, shadow);
    }
    mep_dissemination_poll((uint64_t)entry.interval.entry);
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
                         uint64_t began, uint64_t duration)
{
    const mep_comm_t *comm = took_part(error) ? mep_comm_find(call->peers.comm) : NULL;
    mep_comm_profile_t *profile = comm ? MEP_ACQUIRE(&comm->profile) : NULL;

    if (!profile || !profile->id)
        return;

    mep_interval_t interval = {call->pattern,  call->root == comm->rank, mep_job.rank,
                               (int64_t)entry, (int64_t)duration,        0};
    entry_t logged = {interval, site, began};
    if (comm->size > 1)
        log_entry(comm, profile, logged, call->synchronises);
    else if (site)
        mep_timeline_add(&mep_profile.timeline, settle_entry(&logged, (mep_split_t){0}));
}

/* Each member does this when it frees the communicator, or else at the end of the job. */
static void end_logs(mep_comm_t *comm)
{
    mep_comms_lock();
    mep_comm_profile_t *profile = atomic_exchange(&comm->profile, NULL);
    mep_comms_unlock();

    logs_t *logs = profile ? MEP_ACQUIRE(&profile->logs) : NULL;

    for (int shadow = 0; logs && shadow < log_count(); shadow++)
        if (logs->of_shadow[shadow].open.count)
            end_batch(profile->id, logs, shadow);
    free(logs);
    free(profile);
}

void mep_collectives_forget(MPI_Comm handle)
{
    mep_comm_t *comm = mep_comm_find(handle);

    /* The MPI library will refuse to free the predefined ones. */
    if (!comm || handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF)
        return;
    end_logs(comm);
    mep_dissemination_poll(mep_clock_now());
}

void mep_collectives_open(void)
{
    mep_profile_comms_open();
    mep_dissemination_open(settle);
    mep_clocks_open();
}

void mep_collectives_close(void)
{
    mep_clocks_compare();
    for (mep_comm_t *comm = NULL; (comm = mep_comm_older(comm));)
        end_logs(comm);
    mep_dissemination_close();
}
