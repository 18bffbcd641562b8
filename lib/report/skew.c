#include "lib/report/skew.h"

#include <stdlib.h>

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
    if (!skew->fixed)
        *skew = (mep_skew_t){.first = sample, .latest = sample, .fixed = true};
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
