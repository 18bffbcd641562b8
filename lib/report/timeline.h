/* A rank's time in MPI over the length of the run, in memory that does not grow with that. */
#ifndef MEP_REPORT_TIMELINE_H
#define MEP_REPORT_TIMELINE_H

#include <pthread.h>

#include "lib/report/report.h"

enum { MEP_TIMELINE_BINS = 256 };

/* Nanoseconds. What was unsplit at first is taken back when it has been split. */
typedef struct {
    int64_t mpi, wait, unsplit;
} mep_spent_t;

/* Spent evenly between two moments of the run. */
typedef struct {
    uint64_t from, to;
    mep_spent_t spent;
} mep_period_t;

typedef struct {
    _Atomic uint64_t bin_width; /* it doubles whenever the run outgrows the bins */
    pthread_mutex_t mutex;
    mep_spent_t bins[MEP_TIMELINE_BINS];
} mep_timeline_t;

void mep_timeline_init(mep_timeline_t *timeline);
void mep_timeline_add(mep_timeline_t *timeline, mep_period_t period);

MEP_INLINE void mep_spent_add(mep_spent_t *sum, mep_spent_t more)
{
    sum->mpi += more.mpi;
    sum->wait += more.wait;
    sum->unsplit += more.unsplit;
}

/* Gathers periods in `open` for as long as they are short beside a bin. They must come in order,
 * and the last `open` must be added by the caller. */
MEP_INLINE void mep_timeline_gather(mep_timeline_t *timeline, mep_period_t *open, mep_period_t next)
{
    if (MEP_UNLIKELY(next.to - open->from > MEP_LOAD_RELAXED(&timeline->bin_width))) {
        mep_timeline_add(timeline, *open);
        *open = next;
        return;
    }
    open->to = next.to;
    mep_spent_add(&open->spent, next.spent);
}

/* Gives the rank `count` rows, which divide its `elapsed_s` evenly. */
void mep_timeline_read(const mep_timeline_t *timeline, mep_rank_row_t *rank, size_t count);

#endif
