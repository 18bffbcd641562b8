/* Turns a rank's counters into its rows of the report. */
#ifndef MEP_REPORT_DIGEST_H
#define MEP_REPORT_DIGEST_H

#include "lib/report/counters.h"

typedef struct {
    const char *const *calls;
    const char *reasons[MEP_PASS_REASONS];
} mep_profile_names_t;

/* The rank must have its `elapsed_s`, and the rows of its endpoints. */
void mep_digest_profile(mep_rank_row_t *rank, mep_profile_t *profile,
                        const mep_profile_names_t *names);

#endif
