/* The clock that times each call, and how a rank's clock relates to the job's. */
#ifndef MEP_REPORT_CLOCK_H
#define MEP_REPORT_CLOCK_H

#include "lib/base/clock.h"
#include "lib/base/compiler.h"

/* Fixed point, since floating point inside a program's calls could raise its traps. */
typedef int64_t mep_ratio_t;

#define MEP_RATIO_ONE (INT64_C(1) << 40)

MEP_INLINE mep_ratio_t mep_ratio(int64_t numerator, int64_t denominator)
{
    return (mep_ratio_t)((__int128)numerator * MEP_RATIO_ONE / denominator);
}

MEP_INLINE int64_t mep_ratio_apply(mep_ratio_t ratio, int64_t number)
{
    return (int64_t)((__int128)ratio * number >> __builtin_ctzll(MEP_RATIO_ONE));
}

/* Calls are timed by the processor's counter, since two readings of the system's clock take longer
 * than a small send. This is its nanoseconds per tick, or 0 if the system's clock must be used. */
extern MEP_HIDDEN mep_ratio_t mep_tick_length;

/* The kernel keeps time by the counter only if it is steady, and alike on all cores. */
bool mep_ticks_are_trusted(void);

/* Takes about 2 ms. */
void mep_ticks_calibrate(void);

MEP_INLINE uint64_t mep_ticks_of_processor(void)
{
    uint64_t ticks = 0;

#if defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
    return ticks;
}

MEP_INLINE uint64_t mep_ticks_now(void)
{
    return MEP_LIKELY(mep_tick_length > 0) ? mep_ticks_of_processor() : mep_clock_now();
}

/* In nanoseconds. The counter is read out of order, so it can seem to step back. */
MEP_INLINE uint64_t mep_ticks_between(uint64_t start, uint64_t end)
{
    int64_t ticks = (int64_t)(end - start);

    if (MEP_LIKELY(mep_tick_length > 0))
        ticks = mep_ratio_apply(mep_tick_length, ticks);
    return (uint64_t)MEP_MAX(ticks, 0);
}

MEP_INLINE uint64_t mep_ticks_since(uint64_t start)
{
    return mep_ticks_between(start, mep_ticks_now());
}

/* One moment by both clocks. All zeros is none. */
typedef struct {
    uint64_t ticks, time;
} mep_tick_anchor_t;

/* The tightest of several tries, as any one may be interrupted. */
mep_tick_anchor_t mep_ticks_anchor(void);

/* The system's clock at `ticks`, which were read since the last call with this anchor. That
 * clock is read only now and then. */
MEP_INLINE uint64_t mep_ticks_to_clock(mep_tick_anchor_t *anchor, uint64_t ticks)
{
    if (MEP_UNLIKELY(!mep_tick_length))
        return ticks;

    uint64_t since = mep_ticks_between(anchor->ticks, ticks);
    if (MEP_LIKELY(since < 100 * MEP_US && anchor->time))
        return anchor->time + since;
    *anchor = mep_ticks_anchor();
    return anchor->time - mep_ticks_between(ticks, anchor->ticks);
}

/* At `local` time, the job's clock was `offset` ahead, give or take `error`. All in nanoseconds. */
typedef struct {
    int64_t local, offset, error;
} mep_clock_sample_t;

/* From the times at which a ping was sent, answered by the other clock, and back again. */
mep_clock_sample_t mep_clock_sample_of_ping(int64_t sent, int64_t remote, int64_t returned);

/* All zeros has no sample yet. */
typedef struct {
    mep_clock_sample_t first, latest;
    mep_ratio_t drift; /* of the offset, per nanosecond */
    bool has_sample;
} mep_skew_t;

void mep_skew_add(mep_skew_t *skew, mep_clock_sample_t sample);

/* The job's time at a local one. */
int64_t mep_skew_apply(const mep_skew_t *skew, int64_t local);

#endif
