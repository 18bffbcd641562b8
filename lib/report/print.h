/* Prints a concluded report as text, JSON or HTML. */
#ifndef MEP_REPORT_PRINT_H
#define MEP_REPORT_PRINT_H

#include <stdio.h>

#include "lib/report/report.h"

typedef void mep_report_print_fn(FILE *file, const mep_report_t *report);

mep_report_print_fn mep_report_print_text, mep_report_print_json, mep_report_print_html;

/* Parts of the HTML page. Their rows and columns are bounded, however large the job. */
void mep_chart_time_bars(FILE *file, const mep_report_t *report);
void mep_chart_heat_map(FILE *file, const mep_report_t *report, bool of_bytes);

#endif
