/* The clock that times each call. It reads the processor's counter, since two readings of the
 * system's clock take longer than a small send. */
#ifndef MEP_REPORT_TICKS_H
#define MEP_REPORT_TICKS_H

#include "lib/base/clock.h"
#include "lib/report/ratio.h"

/* Nanoseconds per tick of the processor's counter, or 0 if the system's clock is used instead. */
extern MEP_HIDDEN mep_ratio_t mep_tick_length;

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

MEP_INLINE uint64_t mep_ticks_ago(uint64_t nanoseconds)
{
    return mep_ticks_now() - (mep_tick_length > 0
                                  ? (uint64_t)mep_ratio((int64_t)nanoseconds, mep_tick_length)
                                  : nanoseconds);
}

/* In nanoseconds. The counter is read out of order, so it can seem to step back. */
MEP_INLINE uint64_t mep_ticks_since(uint64_t start)
{
    int64_t ticks = (int64_t)(mep_ticks_now() - start);

    if (MEP_LIKELY(mep_tick_length > 0))
        ticks = mep_ratio_apply(mep_tick_length, ticks);
    return (uint64_t)MEP_MAX(ticks, 0);
}

#endif
