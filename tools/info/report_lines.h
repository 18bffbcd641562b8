/* Looks the places of a saved report up in the debug information of the files that it names. */
#ifndef MEP_INFO_REPORT_LINES_H
#define MEP_INFO_REPORT_LINES_H

#include "lib/report/report.h"

/* Adds the source line, and the name of a function that was stripped, where this machine has them
 * for the same build. */
void mep_report_add_lines(mep_report_t *report);

#endif
