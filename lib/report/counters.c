#include "lib/report/counters.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

enum { MOST_SITES = MEP_SITES_WITH_STACKS + 256 };

void mep_profile_init(mep_profile_t *profile, int ranks, int endpoints, int calls)
{
    *profile = (mep_profile_t){.ranks = ranks,
                               .endpoints = endpoints,
                               .calls = calls,
                               .waited_for = mep_calloc((size_t)ranks, sizeof(mep_counter_t))};
    mep_timeline_init(&profile->timeline);
}

void mep_profile_destroy(mep_profile_t *profile)
{
    for (mep_counters_t *counters = MEP_LOAD_RELAXED(&profile->first), *next; counters;
         counters = next) {
        next = counters->next;
        for (mep_site_t *site = MEP_LOAD_RELAXED(&counters->newest_site), *older; site;
             site = older) {
            older = site->older;
            free(site);
        }
        free(counters->peers);
        free(counters->endpoints);
        free(counters);
    }
    free(profile->waited_for);
}

mep_counters_t *mep_counters_new(mep_profile_t *profile, int tid)
{
    mep_counters_t *counters = mep_calloc_isolated(sizeof *counters);

    counters->all = profile;
    counters->tid = tid;
    counters->peers = mep_calloc_isolated((size_t)profile->ranks * sizeof *counters->peers);
    counters->endpoints =
        mep_calloc_isolated((size_t)(profile->endpoints + 1) * sizeof *counters->endpoints);
    counters->next = atomic_load(&profile->first);
    do
        counters->number = counters->next ? counters->next->number + 1 : 0;
    while (!atomic_compare_exchange_weak(&profile->first, &counters->next, counters));
    counters->stretch_began = counters->number ? mep_ticks_now() : profile->began_ticks;
    return counters;
}

mep_site_t *mep_counters_search_site(mep_counters_t *counters, const mep_site_key_t *key)
{
    mep_site_t **bucket = mep_site_bucket(counters, *key), **link = bucket;

    while (*link && !mep_site_matches(*link, *key))
        link = &(*link)->same_bucket;

    mep_site_t *site = *link;
    if (site) {
        *link = site->same_bucket;
        site->same_bucket = *bucket;
        *bucket = site;
    }
    return site;
}

mep_site_t *mep_counters_add_site(mep_counters_t *counters, mep_site_key_t key,
                                  const mep_stack_t *stack)
{
    mep_site_t *site = mep_calloc_isolated(sizeof *site), **bucket = mep_site_bucket(counters, key);

    site->key = key;
    site->stack = *stack;
    site->same_bucket = *bucket;
    site->older = MEP_LOAD_RELAXED(&counters->newest_site);
    counters->site_count++;
    MEP_RELEASE(&counters->newest_site, site);
    return *bucket = site;
}

mep_site_t *mep_counters_site(mep_counters_t *counters, int call, const void *caller)
{
    mep_site_key_t key = {call, caller, 0};
    mep_site_t *site = mep_counters_find_site(counters, key);

    if (!site && counters->site_count >= MOST_SITES) {
        key.caller = NULL;
        site = mep_counters_find_site(counters, key);
    }
    return site ? site
                : mep_counters_add_site(counters, key,
                                        &(mep_stack_t){key.caller != NULL, .frames = {key.caller}});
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
static void count_late_rank(mep_site_t *site, struct mep_late_rank wait)
{
    struct mep_late_rank *least = site->late_ranks;

    for (struct mep_late_rank *at = site->late_ranks;
         at < site->late_ranks + MEP_LATE_RANKS_PER_SITE; at++) {
        if (at->calls && at->rank == wait.rank) {
            at->time += wait.time;
            at->calls += wait.calls;
            return;
        }
        least = at->time < least->time ? at : least;
    }
    if (wait.time >= least->time)
        *least = wait;
    else
        least->time -= wait.time;
}

static void charge_locked(mep_profile_t *profile, mep_site_t *site, mep_wait_t wait)
{
    site->waits[wait.kind] += wait.time;
    if (!wait.time || wait.rank == MEP_NO_RANK)
        return;
    count_late_rank(site, (struct mep_late_rank){wait.rank, wait.time, 1});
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

void mep_site_move_waits(mep_site_t *to, mep_site_t *from)
{
    lock(from);
    lock(to);
    for (int kind = 0; kind < MEP_WAIT_KINDS; kind++)
        to->waits[kind] += from->waits[kind];
    for (int i = 0; i < MEP_LATE_RANKS_PER_SITE; i++)
        if (from->late_ranks[i].calls)
            count_late_rank(to, from->late_ranks[i]);
    unlock(to);
    memset(from->waits, 0, sizeof from->waits);
    memset(from->late_ranks, 0, sizeof from->late_ranks);
    unlock(from);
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
