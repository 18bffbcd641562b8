/* Prints the results of multiep-info check, as text or as JSON from the same calls. */
#ifndef MEP_INFO_PRINTER_H
#define MEP_INFO_PRINTER_H

#include "lib/base/json.h"

typedef struct {
    bool fatal;
    char what[1024];
    char cure[1024];
} mep_printer_problem_t;

typedef struct {
    FILE *out;
    bool as_json;
    mep_json_t json;
    int sections, rows, fields; /* so far: in all, in this section, in this row */
    mep_printer_problem_t *problems;
    size_t problem_count;
} mep_printer_t;

/* A section is a JSON array under `key`, and a row is an object in it that has a "name". */
void mep_printer_section(mep_printer_t *printer, const char *key, const char *title);
void mep_printer_row(mep_printer_t *printer, const char *name);

/* Fields of the current row. Text shows only the value; an empty one is left out. */
void mep_printer_text(mep_printer_t *printer, const char *key, const char *format, ...)
    MEP_PRINTF(3, 4);
void mep_printer_number(mep_printer_t *printer, const char *key, double value, const char *unit);

/* Listed at the end. `fatal` means that something that was asked for cannot work. */
void mep_printer_problem(mep_printer_t *printer, bool fatal, const char *what, const char *cure);

/* Writes the problems, and returns the exit status. */
int mep_printer_finish(mep_printer_t *printer);

#endif
