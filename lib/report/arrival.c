#include "lib/report/arrival.h"

/* A mark is the time in these units, times the job's size, plus the rank. With a million ranks
 * that lasts for 27 days. */
enum { UNIT = 256 };

#define BEYOND_RANGE INT64_MAX

mep_arrivals_t mep_arrival_times(const mep_interval_t *stay, int job_size)
{
    int64_t units = MEP_MAX(stay->entry, 0) / UNIT;
    int64_t mark = units < INT64_MAX / job_size - 1 ? units * job_size + stay->rank : BEYOND_RANGE;

    return (mep_arrivals_t){mark, stay->is_root ? mark : 0};
}

typedef struct {
    int rank;
    int64_t delay; /* after this rank's arrival */
} arrival_t;

static arrival_t read_mark(const mep_interval_t *stay, int64_t mark, int job_size)
{
    int rank = (int)(mark % job_size);
    int64_t delay = mark / job_size * UNIT - stay->entry;

    return (arrival_t){rank, rank == stay->rank ? 0 : MEP_MAX(delay, 0)};
}

static mep_wait_kind_t kind_of_wait(const mep_interval_t *stay, bool for_root)
{
    if (stay->shape == MEP_PATTERN_BARRIER)
        return MEP_AT_BARRIER;
    if (stay->shape == MEP_PATTERN_ALL_TO_ALL)
        return MEP_AT_ALL_TO_ALL;
    if (stay->shape == MEP_PATTERN_TO_ROOT)
        return for_root ? MEP_LATE_RECEIVER : MEP_EARLY_REDUCE;
    return for_root ? MEP_LATE_BROADCAST : MEP_LATE_RECEIVER;
}

mep_split_t mep_arrival_split(const mep_interval_t *stay, mep_arrivals_t greatest, int job_size)
{
    mep_split_t split = {.unsplit = (uint64_t)stay->duration};

    if (greatest.anyone == BEYOND_RANGE)
        return split;

    arrival_t last = read_mark(stay, greatest.anyone, job_size);
    arrival_t root = read_mark(stay, greatest.root, job_size);
    int64_t reach = stay->duration + stay->slack, waited = 0;

    /* Nothing is broadcast before the root comes, whoever else is late. */
    if (stay->shape == MEP_PATTERN_FROM_ROOT && root.delay <= reach) {
        waited = MEP_MIN(root.delay, stay->duration);
        split.waits[0] = (mep_wait_t){MEP_LATE_BROADCAST, root.rank, (uint64_t)waited};
        split.unsplit -= (uint64_t)waited;
    }
    /* A rank that left before the last one came may have waited, but for whom is not known. */
    if (last.delay <= reach) {
        split.waits[1] =
            (mep_wait_t){kind_of_wait(stay, greatest.anyone == greatest.root), last.rank,
                         (uint64_t)(MEP_MIN(last.delay, stay->duration) - waited)};
        split.unsplit = 0;
    }
    return split;
}
