/* Send numbers, as lib/transport/frame.h defines them. */
#ifndef MEP_SPREAD_NUMBER_H
#define MEP_SPREAD_NUMBER_H

#include "lib/transport/frame.h"

/* A counter is a cache line that all threads write, so the processor's clock is preferred where
 * the kernel trusts it across cores. That of aarch64 ticks too slowly to tell two sends apart. */
typedef struct {
    _Alignas(MEP_CACHE_PAIR) bool by_clock;
    _Alignas(MEP_CACHE_PAIR) _Atomic uint64_t counter;
} mep_number_source_t;

/* Lower numbers are for messages that were sent without one. */
#define MEP_FIRST_SEND_NUMBER (UINT64_C(1) << 62)

MEP_INLINE mep_send_number_t mep_send_number_next(mep_number_source_t *source)
{
#if defined(__x86_64__)
    if (MEP_LIKELY(source->by_clock)) {
        /* Or the clock could be read ahead of the load by which another thread handed over. */
        __builtin_ia32_lfence();
        return MEP_FIRST_SEND_NUMBER | __builtin_ia32_rdtsc();
    }
#endif
    return MEP_FIRST_SEND_NUMBER |
           atomic_fetch_add_explicit(&source->counter, 1, memory_order_relaxed);
}

#endif
