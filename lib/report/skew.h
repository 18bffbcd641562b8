/* How a rank's clock relates to the job's. Pure arithmetic, in nanoseconds. */
#ifndef MEP_REPORT_SKEW_H
#define MEP_REPORT_SKEW_H

#include "lib/report/ratio.h"

/* At `local` time, the job's clock was `offset` ahead, give or take `error`. */
typedef struct {
    int64_t local, offset, error;
} mep_clock_sample_t;

/* From a ping-pong: when the ping was sent, the time on the other clock, and when the pong arrived.
 */
mep_clock_sample_t mep_clock_sample_of_ping(int64_t sent, int64_t remote, int64_t returned);

/* All zeros has no sample yet. */
typedef struct {
    mep_clock_sample_t first, latest;
    mep_ratio_t drift; /* of the offset, per nanosecond */
    bool fixed;
} mep_skew_t;

void mep_skew_add(mep_skew_t *skew, mep_clock_sample_t sample);

/* The job's time at a local one. */
int64_t mep_skew_apply(const mep_skew_t *skew, int64_t local);

#endif
