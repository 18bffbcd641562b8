/* Where a report goes: "-" for stderr, or a file whose extension chooses the format. */
#ifndef MEP_REPORT_FILE_H
#define MEP_REPORT_FILE_H

#include <limits.h>

#include "lib/report/report.h"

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
