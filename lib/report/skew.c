#include "lib/report/skew.h"

#include <stdlib.h>

mep_clock_sample_t mep_clock_sample_of_ping(int64_t sent, int64_t remote, int64_t returned)
{
    int64_t half = (returned - sent) / 2;

    /* One and the same clock always passes this, and is then matched exactly. */
    if (sent <= remote && remote <= returned)
        return (mep_clock_sample_t){sent + half, 0, half};
    return (mep_clock_sample_t){sent + half, remote - (sent + half), half};
}

void mep_skew_add(mep_skew_t *skew, mep_clock_sample_t fix)
{
    if (!skew->fixed)
        *skew = (mep_skew_t){.first = fix, .latest = fix, .fixed = true};
    if (fix.local <= skew->latest.local)
        return;

    /* The longest baseline gives the best rate. One within the errors is noise. */
    int64_t change = fix.offset - skew->first.offset;
    bool drifts = llabs(change) > fix.error + skew->first.error;
    skew->drift = drifts ? mep_ratio(change, fix.local - skew->first.local) : 0;
    skew->latest = fix;
}

int64_t mep_skew_apply(const mep_skew_t *skew, int64_t local)
{
    return local + skew->latest.offset + mep_ratio_apply(skew->drift, local - skew->latest.local);
}
