/* The findings of the preflight, written as text or as JSON from the same calls. */
#ifndef MEP_INFO_SHEET_H
#define MEP_INFO_SHEET_H

#include "lib/base/json.h"

typedef struct {
    bool fatal;
    char what[1024];
    char cure[1024];
} mep_sheet_problem_t;

typedef struct {
    FILE *out;
    bool as_json;
    mep_json_t json;
    int sections, rows, fields; /* so far: in the sheet, in this section, in this row */
    mep_sheet_problem_t *problems;
    size_t problem_count;
} mep_sheet_t;

/* A section is a JSON array under `key`, and a row is an object in it that has a "name". */
void mep_sheet_section(mep_sheet_t *sheet, const char *key, const char *title);
void mep_sheet_row(mep_sheet_t *sheet, const char *name);

/* Fields of the current row. Text shows only the value; an empty one is left out. */
void mep_sheet_text(mep_sheet_t *sheet, const char *key, const char *format, ...) MEP_PRINTF(3, 4);
void mep_sheet_number(mep_sheet_t *sheet, const char *key, double value, const char *unit);

/* Listed at the end. `fatal` means that something that was asked for cannot work. */
void mep_sheet_problem(mep_sheet_t *sheet, bool fatal, const char *what, const char *cure);

/* Writes the problems, and returns the exit status. */
int mep_sheet_finish(mep_sheet_t *sheet);

#endif
