/* Finds the code in which a rank that others wait for spends longer than they do. */
#ifndef MEP_REPORT_LATE_CODE_H
#define MEP_REPORT_LATE_CODE_H

#include "lib/report/report.h"

typedef struct {
    const mep_place_row_t *place; /* NULL if there is none */
    double others_s;              /* before that place: the median of the other ranks */
    double others_calls;          /* likewise */
    double excess_s;              /* in all of the place's function */
} mep_late_code_t;

/* Time outside MPI is no rank's but its own, so a rank that only passes a delay on has none. */
mep_late_code_t mep_late_code_of(const mep_report_t *report, const mep_rank_row_t *rank);

#endif
