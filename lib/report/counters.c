#include "lib/report/counters.h"

#include <sched.h>
#include <stdlib.h>

#include "lib/base/memory.h"

enum { MAX_PROBES = 8 };

void mep_profile_init(mep_profile_t *profile, int ranks, int endpoints, int calls)
{
    *profile = (mep_profile_t){.ranks = ranks,
                               .endpoints = endpoints,
                               .calls = calls,
                               .waited_for = mep_calloc((size_t)ranks, sizeof(mep_counter_t))};
}

void mep_profile_destroy(mep_profile_t *profile)
{
    for (mep_counters_t *counters = MEP_LOAD_RELAXED(&profile->first), *next; counters;
         counters = next) {
        next = counters->next;
        free(counters->peers);
        free(counters->endpoints);
        free(counters);
    }
    free(profile->waited_for);
}

mep_counters_t *mep_counters_new(mep_profile_t *profile, int tid)
{
    size_t sites = (1U << MEP_SITE_BITS) + (size_t)profile->calls;
    mep_counters_t *counters = mep_calloc_isolated(sizeof *counters + sites * sizeof(mep_site_t));

    counters->all = profile;
    counters->tid = tid;
    counters->peers = mep_calloc_isolated((size_t)profile->ranks * sizeof *counters->peers);
    counters->endpoints =
        mep_calloc_isolated((size_t)(profile->endpoints + 1) * sizeof *counters->endpoints);
    counters->next = atomic_load(&profile->first);
    do
        counters->number = counters->next ? counters->next->number + 1 : 0;
    while (!atomic_compare_exchange_weak(&profile->first, &counters->next, counters));
    return counters;
}

mep_site_t *mep_counters_site_slow(mep_counters_t *counters, int call, const void *caller)
{
    mep_site_t *site;

    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        site = &counters->sites[(mep_site_slot(caller) + probe) % (1U << MEP_SITE_BITS)];
        if (!MEP_LOAD_RELAXED(&site->caller)) {
            MEP_STORE_RELAXED(&site->call, call);
            MEP_STORE_RELAXED(&site->caller, caller);
        }
        if (MEP_LOAD_RELAXED(&site->caller) == caller && MEP_LOAD_RELAXED(&site->call) == call)
            return site;
    }
    site = &counters->sites[(1 << MEP_SITE_BITS) + call];
    MEP_STORE_RELAXED(&site->call, call);
    return site;
}

static void lock(mep_site_t *site)
{
    while (atomic_flag_test_and_set_explicit(&site->lock, memory_order_acquire))
        sched_yield();
}

static void unlock(mep_site_t *site)
{
    atomic_flag_clear_explicit(&site->lock, memory_order_release);
}

/* Keeps the ranks that cause the most waiting, much as the Misra-Gries algorithm does. The wait for
 * an unlisted rank is subtracted from the smallest entry, or replaces it if larger. So a rank that
 * causes much waiting always gets in, and is never charged with another's. */
static void count_late_rank(mep_site_t *site, mep_wait_t wait)
{
    struct mep_late_rank *least = site->late_ranks;

    for (struct mep_late_rank *at = site->late_ranks;
         at < site->late_ranks + MEP_LATE_RANKS_PER_SITE; at++) {
        if (at->calls && at->rank == wait.rank) {
            at->time += wait.time;
            at->calls++;
            return;
        }
        least = at->time < least->time ? at : least;
    }
    if (wait.time >= least->time)
        *least = (struct mep_late_rank){wait.rank, wait.time, 1};
    else
        least->time -= wait.time;
}

static void charge_locked(mep_profile_t *profile, mep_site_t *site, mep_wait_t wait)
{
    site->waits[wait.kind] += wait.time;
    if (!wait.time || wait.rank == MEP_NO_RANK)
        return;
    count_late_rank(site, wait);
    atomic_fetch_add_explicit(&profile->waited_for[wait.rank], wait.time, memory_order_relaxed);
}

void mep_site_charge(mep_profile_t *profile, mep_site_t *site, mep_wait_t wait)
{
    lock(site);
    charge_locked(profile, site, wait);
    unlock(site);
}

void mep_site_settle(mep_profile_t *profile, mep_site_t *site, uint64_t duration, mep_split_t split)
{
    lock(site);
    site->split_later += duration - split.unsplit;
    for (size_t i = 0; i < MEP_COUNT_OF(split.waits); i++)
        charge_locked(profile, site, split.waits[i]);
    unlock(site);
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

mep_site_row_t mep_site_read(mep_site_t *site)
{
    mep_site_row_t row = {.calls = MEP_LOAD_RELAXED(&site->calls), .late_rank = MEP_NO_RANK};
    uint64_t waited = 0;

    lock(site);
    uint64_t unsplit = MEP_LOAD_RELAXED(&site->unsplit) - site->split_later;
    for (int kind = 0; kind < MEP_WAIT_KINDS; kind++) {
        waited += site->waits[kind];
        row.times.waits[kind] = seconds(site->waits[kind]);
    }
    for (const struct mep_late_rank *at = site->late_ranks;
         at < site->late_ranks + MEP_LATE_RANKS_PER_SITE; at++) {
        if (seconds(at->time) > row.late_s) {
            row.late_rank = at->rank;
            row.late_s = seconds(at->time);
            row.late_calls = at->calls;
        }
    }
    unlock(site);

    /* A call that is under way may have been charged with waits, and not yet with its time. */
    uint64_t time = MEP_LOAD_RELAXED(&site->time);
    time = MEP_MAX(time, waited + unsplit);
    row.times.mpi_s = seconds(time);
    row.times.wait_s = seconds(waited);
    row.times.unsplit_s = seconds(unsplit);
    row.times.transfer_s = seconds(time - waited - unsplit);
    return row;
}
