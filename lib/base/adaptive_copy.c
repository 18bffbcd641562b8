#include "lib/base/adaptive_copy.h"

#include "lib/base/clock.h"

enum { SHORTEST_INTERVAL = 64 << 10, LONGEST_INTERVAL = 4 << 20, MOST_VOTES = 3 };

/* Streaming also slows the reader, which the writer's clock does not show. */
enum { STREAMING_HANDICAP_PERCENT = 150 };

static void copy(mep_copy_mode_t way, void *to, const void *from, size_t bytes)
{
    mep_adaptive_copy_step(way, to, from, bytes);
    mep_adaptive_copy_end(way);
}

/* In picoseconds a byte. Floating point could raise the program's traps. */
static uint64_t timed_copy(mep_copy_mode_t way, void *to, const void *from, size_t bytes)
{
    uint64_t start = mep_clock_now();
    atomic_int drain = 0;

    copy(way, to, from, bytes);
    /* The copy is not over while its stores wait in the buffer. */
    atomic_fetch_add(&drain, 1);
    return (mep_clock_now() - start) * 1000 / bytes + 1;
}

/* One trial may be upset by an interrupt or a page fault, so it takes several to change course.
 * They come quickly while in doubt, and seldom once they agree. */
static void count_vote(mep_copy_tuner_t *filler, bool for_streaming)
{
    int limit = for_streaming ? MOST_VOTES : 1 - MOST_VOTES;

    if (filler->votes == limit) {
        filler->interval = MEP_MIN(2 * filler->interval, LONGEST_INTERVAL);
    } else {
        filler->votes += for_streaming ? 1 : -1;
        filler->interval = SHORTEST_INTERVAL;
    }
    filler->until_trial = filler->interval;
}

mep_copy_mode_t mep_adaptive_copy_begin(mep_copy_tuner_t *filler, size_t bytes)
{
    filler->until_trial -= (int64_t)bytes;
    if (filler->until_trial < 0 && mep_copy_has_nontemporal())
        return MEP_COPY_TRIAL;
    return filler->votes > 0 ? MEP_COPY_NONTEMPORAL : MEP_COPY_CACHED;
}

void mep_adaptive_copy(mep_copy_tuner_t *filler, void *to, const void *from, size_t bytes)
{
    mep_copy_mode_t way = mep_adaptive_copy_begin(filler, bytes);

    if (way != MEP_COPY_TRIAL) {
        copy(way, to, from, bytes);
    } else if (filler->cached_cost == 0) {
        filler->cached_cost = timed_copy(MEP_COPY_CACHED, to, from, bytes);
    } else {
        uint64_t cost = timed_copy(MEP_COPY_NONTEMPORAL, to, from, bytes);

        count_vote(filler, cost * STREAMING_HANDICAP_PERCENT < filler->cached_cost * 100);
        filler->cached_cost = 0;
    }
}
