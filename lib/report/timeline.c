#include "lib/report/timeline.h"

#include <string.h>

enum { FIRST_BIN_WIDTH = 1 << 16 };

void mep_timeline_init(mep_timeline_t *timeline)
{
    *timeline = (mep_timeline_t){.bin_width = FIRST_BIN_WIDTH};
    pthread_mutex_init(&timeline->mutex, NULL);
}

static void double_width(mep_timeline_t *timeline)
{
    for (size_t bin = 0; bin < MEP_TIMELINE_BINS / 2; bin++) {
        timeline->bins[bin] = timeline->bins[2 * bin];
        mep_spent_add(&timeline->bins[bin], timeline->bins[2 * bin + 1]);
    }
    memset(timeline->bins + MEP_TIMELINE_BINS / 2, 0, sizeof timeline->bins / 2);
    MEP_STORE_RELAXED(&timeline->bin_width, 2 * MEP_LOAD_RELAXED(&timeline->bin_width));
}

static int64_t take_share(int64_t *left, uint64_t part, uint64_t whole)
{
    int64_t share = (int64_t)((__int128)*left * part / whole);

    *left -= share;
    return share;
}

/* What lies beyond the bins goes to the last. */
static void spread(mep_spent_t *bins, size_t count, uint64_t width, mep_period_t period)
{
    mep_spent_t *left = &period.spent;
    size_t bin = MEP_MIN(period.from / width, count - 1);

    for (uint64_t end; bin + 1 < count && (end = (bin + 1) * width) < period.to;
         bin++, period.from = end) {
        uint64_t part = end - period.from, whole = period.to - period.from;

        mep_spent_add(&bins[bin], (mep_spent_t){take_share(&left->mpi, part, whole),
                                                take_share(&left->wait, part, whole),
                                                take_share(&left->unsplit, part, whole)});
    }
    mep_spent_add(&bins[bin], *left);
}

void mep_timeline_add(mep_timeline_t *timeline, mep_period_t period)
{
    pthread_mutex_lock(&timeline->mutex);
    while (period.to / MEP_TIMELINE_BINS >= MEP_LOAD_RELAXED(&timeline->bin_width))
        double_width(timeline);
    spread(timeline->bins, MEP_TIMELINE_BINS, MEP_LOAD_RELAXED(&timeline->bin_width), period);
    pthread_mutex_unlock(&timeline->mutex);
}

/* Few digits, since a large job has many slices. */
static double seconds(int64_t nanoseconds)
{
    int64_t microseconds = MEP_MAX(nanoseconds, 0) / 1000;

    return (double)microseconds / 1e6;
}

void mep_timeline_read(const mep_timeline_t *timeline, mep_rank_row_t *rank, size_t count)
{
    mep_spent_t slices[MEP_TIMELINE_BINS] = {0};
    uint64_t width = MEP_LOAD_RELAXED(&timeline->bin_width),
             elapsed = (uint64_t)(rank->elapsed_s * 1e9);

    for (size_t bin = 0; bin < MEP_TIMELINE_BINS; bin++)
        spread(
            slices, count, MEP_MAX(elapsed / count, 1),
            (mep_period_t){bin * width, MEP_MIN((bin + 1) * width, elapsed), timeline->bins[bin]});
    for (const mep_spent_t *slice = slices; slice < slices + count; slice++)
        *MEP_ADD_ROW(rank->timeline) = (mep_slice_row_t){
            seconds(slice->wait), seconds(slice->mpi - slice->wait - slice->unsplit),
            seconds(slice->unsplit)};
}
