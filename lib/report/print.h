/* Prints a concluded report as text, JSON or HTML. */
#ifndef MEP_REPORT_PRINT_H
#define MEP_REPORT_PRINT_H

#include <stdio.h>

#include "lib/report/report.h"
#include <limits.h>

typedef void mep_report_print_fn(FILE *file, const mep_report_t *report);

mep_report_print_fn mep_report_print_text, mep_report_print_json, mep_report_print_html;

/* Parts of the HTML page. Their rows and columns are bounded, however large the job. */
void mep_chart_time_bars(FILE *file, const mep_report_t *report);
void mep_chart_timeline(FILE *file, const mep_report_t *report);
void mep_chart_heat_map(FILE *file, const mep_report_t *report, bool of_bytes);

/* Where a report goes: "-" for stderr, or a file whose extension chooses the format. */
typedef struct {
    char text[PATH_MAX];
} mep_report_path_t;

/* Expands %j, %p and %%, makes the path absolute, and tries it. False after an error message. */
bool mep_report_path_prepare(mep_report_path_t *path, const char *pattern);

/* The path with ".WORD" before its extension. */
mep_report_path_t mep_report_path_marked(const mep_report_path_t *path, const char *word);

/* Replaces the file in one step. If that fails, says so, prints on stderr, and returns false.
 * The thread's locale must write numbers as C does. */
bool mep_report_save(const mep_report_t *report, const mep_report_path_t *path);

#endif
