#ifndef MEP_BASE_CLOCK_H
#define MEP_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MEP_US UINT64_C(1000)
#define MEP_MS UINT64_C(1000000)
#define MEP_SECOND UINT64_C(1000000000)

/* In nanoseconds. */
static inline uint64_t mep_clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * MEP_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t mep_clock_now(void)
{
    return mep_clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec mep_clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / MEP_SECOND), (long)(nanoseconds % MEP_SECOND)};
}

#endif
