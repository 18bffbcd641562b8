/* Advice, where the data supports it. */
#ifndef MEP_REPORT_FINDINGS_H
#define MEP_REPORT_FINDINGS_H

#include "lib/report/report.h"

/* Replaces the report's findings. Its totals must be up to date. */
void mep_findings_draw(mep_report_t *report);

/* What to say in place of a late rank when there is none. */
const char *mep_findings_no_late_rank(const mep_report_t *report);

#endif
