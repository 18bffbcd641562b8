/* The ranks' tables, merged over the job. */
#ifndef MEP_REPORT_TOTALS_H
#define MEP_REPORT_TOTALS_H

#include "lib/report/report.h"

typedef struct {
    MEP_ROWS(mep_site_row_t) sites;         /* the costliest first */
    MEP_ROWS(mep_site_row_t) places;        /* likewise, each named in full; else the sites */
    MEP_ROWS(mep_endpoint_row_t) endpoints; /* by index; `threads` is the most of any rank */
    MEP_ROWS(mep_size_row_t) sizes;         /* the smallest first */
    MEP_ROWS(mep_passed_row_t) passed;      /* the costliest first */
    MEP_ROWS(const mep_rank_row_t *) ranks; /* those that caused the most waiting first */
    MEP_ROWS(mep_communicator_row_t) communicators; /* a few; numbers are the most of any rank */
} mep_totals_t;

mep_totals_t mep_totals_of(const mep_report_t *report);
void mep_totals_clear(mep_totals_t *totals);

void mep_site_row_add(mep_site_row_t *sum, const mep_site_row_t *more);

/* Merges the rows of one call and function, puts the costliest first, and returns their number. */
size_t mep_sites_merge(mep_site_row_t *sites, size_t count);

#endif
