#include "lib/report/clock.h"

#include <stdlib.h>
#include <string.h>

#include "lib/sys/file.h"

enum { READINGS = 8 };

mep_ratio_t mep_tick_length;

bool mep_ticks_are_trusted(void)
{
    mep_line_t source =
        mep_file_line("/sys/devices/system/clocksource/clocksource0/current_clocksource");

    return strcmp(source.text, "tsc") == 0 || strcmp(source.text, "arch_sys_counter") == 0;
}

mep_tick_anchor_t mep_ticks_anchor(void)
{
    mep_tick_anchor_t best = {0};
    uint64_t tightest = UINT64_MAX;

    for (int i = 0; i < READINGS; i++) {
        uint64_t before = mep_ticks_of_processor(), time = mep_clock_now();
        uint64_t span = mep_ticks_of_processor() - before;

        if (span < tightest) {
            tightest = span;
            best = (mep_tick_anchor_t){before + span / 2, time};
        }
    }
    return best;
}

void mep_ticks_calibrate(void)
{
    struct timespec pause = mep_clock_timespec(2 * MEP_MS);

    if (!mep_ticks_are_trusted())
        return;

    mep_tick_anchor_t first = mep_ticks_anchor();
    while (mep_clock_now() - first.time < 2 * MEP_MS)
        nanosleep(&pause, NULL);

    mep_tick_anchor_t last = mep_ticks_anchor();
    if (last.ticks > first.ticks)
        mep_tick_length =
            mep_ratio((int64_t)(last.time - first.time), (int64_t)(last.ticks - first.ticks));
}

mep_clock_sample_t mep_clock_sample_of_ping(int64_t sent, int64_t remote, int64_t returned)
{
    int64_t half = (returned - sent) / 2;

    /* Two ranks with the same clock always pass this test, and so get an offset of exactly 0. */
    if (sent <= remote && remote <= returned)
        return (mep_clock_sample_t){sent + half, 0, half};
    return (mep_clock_sample_t){sent + half, remote - (sent + half), half};
}

void mep_skew_add(mep_skew_t *skew, mep_clock_sample_t sample)
{
    if (!skew->has_sample)
        *skew = (mep_skew_t){.first = sample, .latest = sample, .has_sample = true};
    if (sample.local <= skew->latest.local)
        return;

    /* The longest baseline gives the best rate. A change within the errors is noise. */
    int64_t change = sample.offset - skew->first.offset;
    bool drifts = llabs(change) > sample.error + skew->first.error;
    skew->drift = drifts ? mep_ratio(change, sample.local - skew->first.local) : 0;
    skew->latest = sample;
}

int64_t mep_skew_apply(const mep_skew_t *skew, int64_t local)
{
    return local + skew->latest.offset + mep_ratio_apply(skew->drift, local - skew->latest.local);
}
