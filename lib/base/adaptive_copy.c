#include "lib/base/adaptive_copy.h"

#include "lib/base/clock.h"

enum { SHORTEST_INTERVAL = 64 << 10, LONGEST_INTERVAL = 4 << 20, MOST_VOTES = 3 };

/* Non-temporal stores also slow the reader, which the writer's clock does not show. */
enum { NONTEMPORAL_PENALTY_PERCENT = 150 };

static void copy(mep_copy_mode_t mode, void *to, const void *from, size_t bytes)
{
    mep_adaptive_copy_step(mode, to, from, bytes);
    mep_adaptive_copy_end(mode);
}

/* In picoseconds a byte. Floating point could raise the program's traps. */
static uint64_t timed_copy(mep_copy_mode_t mode, void *to, const void *from, size_t bytes)
{
    uint64_t start = mep_clock_now();
    atomic_int drain = 0;

    copy(mode, to, from, bytes);
    /* Flushes the store buffer, which is part of the cost. */
    atomic_fetch_add(&drain, 1);
    return (mep_clock_now() - start) * 1000 / bytes + 1;
}

/* An interrupt or page fault can skew one trial, so it takes several to switch modes. Trials are
 * frequent until they agree, and then ever rarer. */
static void count_vote(mep_copy_tuner_t *tuner, bool for_nontemporal)
{
    int limit = for_nontemporal ? MOST_VOTES : 1 - MOST_VOTES;

    if (tuner->votes == limit) {
        tuner->interval = MEP_MIN(2 * tuner->interval, LONGEST_INTERVAL);
    } else {
        tuner->votes += for_nontemporal ? 1 : -1;
        tuner->interval = SHORTEST_INTERVAL;
    }
    tuner->until_trial = tuner->interval;
}

mep_copy_mode_t mep_adaptive_copy_begin(mep_copy_tuner_t *tuner, size_t bytes)
{
    tuner->until_trial -= (int64_t)bytes;
    if (tuner->until_trial < 0 && mep_copy_has_nontemporal())
        return MEP_COPY_TRIAL;
    return tuner->votes > 0 ? MEP_COPY_NONTEMPORAL : MEP_COPY_CACHED;
}

void mep_adaptive_copy(mep_copy_tuner_t *tuner, void *to, const void *from, size_t bytes)
{
    mep_copy_mode_t mode = mep_adaptive_copy_begin(tuner, bytes);

    if (mode != MEP_COPY_TRIAL) {
        copy(mode, to, from, bytes);
    } else if (tuner->cached_cost == 0) {
        tuner->cached_cost = timed_copy(MEP_COPY_CACHED, to, from, bytes);
    } else {
        uint64_t cost = timed_copy(MEP_COPY_NONTEMPORAL, to, from, bytes);

        count_vote(tuner, cost * NONTEMPORAL_PENALTY_PERCENT < tuner->cached_cost * 100);
        tuner->cached_cost = 0;
    }
}
