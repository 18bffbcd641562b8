/* What there is to gain: bounds on the share of the run that each kind of cure could save. */
#ifndef MEP_REPORT_GAINS_H
#define MEP_REPORT_GAINS_H

#include "lib/report/report.h"
#include "lib/sys/words.h"

/* The job's totals must be up to date. */
void mep_gains_update(mep_report_t *report);

/* The report's first lines. The first is empty for a report that did not time passed calls. */
mep_words_t mep_gains_describe_time(const mep_report_t *report);
mep_words_t mep_gains_describe_bounds(const mep_report_t *report);

#endif
