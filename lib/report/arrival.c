#include "lib/report/arrival.h"

/* An arrival is encoded as the time in units of this many nanoseconds, times the job's size, plus
 * the rank. With a million ranks that lasts for 27 days. */
enum { UNIT = 256 };

#define BEYOND_RANGE INT64_MAX

mep_arrivals_t mep_arrival_times(const mep_interval_t *call, int job_size)
{
    int64_t units = MEP_MAX(call->entry, 0) / UNIT;
    int64_t key = units < INT64_MAX / job_size - 1 ? units * job_size + call->rank : BEYOND_RANGE;

    return (mep_arrivals_t){key, call->is_root ? key : 0};
}

typedef struct {
    int rank;
    int64_t delay; /* after this rank's arrival */
} arrival_t;

static arrival_t decode_arrival(const mep_interval_t *call, int64_t key, int job_size)
{
    int rank = (int)(key % job_size);
    int64_t delay = key / job_size * UNIT - call->entry;

    return (arrival_t){rank, rank == call->rank ? 0 : MEP_MAX(delay, 0)};
}

static mep_wait_kind_t kind_of_wait(const mep_interval_t *call, bool for_root)
{
    if (call->pattern == MEP_PATTERN_BARRIER)
        return MEP_AT_BARRIER;
    if (call->pattern == MEP_PATTERN_ALL_TO_ALL)
        return MEP_AT_ALL_TO_ALL;
    if (call->pattern == MEP_PATTERN_TO_ROOT)
        return for_root ? MEP_LATE_RECEIVER : MEP_EARLY_REDUCE;
    return for_root ? MEP_LATE_BROADCAST : MEP_LATE_RECEIVER;
}

mep_split_t mep_arrival_split(const mep_interval_t *call, mep_arrivals_t maximum, int job_size)
{
    mep_split_t split = {.unsplit = (uint64_t)call->duration};

    if (maximum.anyone == BEYOND_RANGE)
        return split;

    arrival_t last = decode_arrival(call, maximum.anyone, job_size);
    arrival_t root = decode_arrival(call, maximum.root, job_size);
    int64_t until_exit = call->duration + call->clock_error, waited = 0;

    /* Nothing is broadcast before the root comes, whoever else is late. */
    if (call->pattern == MEP_PATTERN_FROM_ROOT && root.delay <= until_exit) {
        waited = MEP_MIN(root.delay, call->duration);
        split.waits[0] = (mep_wait_t){MEP_LATE_BROADCAST, root.rank, (uint64_t)waited};
        split.unsplit -= (uint64_t)waited;
    }
    /* A rank that left before the last one came may have waited, but for whom is not known. */
    if (last.delay <= until_exit) {
        split.waits[1] = (mep_wait_t){kind_of_wait(call, maximum.anyone == maximum.root), last.rank,
                                      (uint64_t)(MEP_MIN(last.delay, call->duration) - waited)};
        split.unsplit = 0;
    }
    return split;
}
