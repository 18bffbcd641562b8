#include "tools/info/sheet.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "lib/base/memory.h"

enum { JSON_FORMAT = 1, TEXT_BYTES = 1024, NAME_COLUMNS = 26 };

static void end_row(mep_sheet_t *sheet)
{
    if (sheet->rows && sheet->as_json)
        mep_json_close(&sheet->json, '}');
    else if (sheet->rows)
        fputc('\n', sheet->out);
}

static void end_section(mep_sheet_t *sheet)
{
    end_row(sheet);
    if (sheet->as_json)
        mep_json_close(&sheet->json, ']');
}

void mep_sheet_section(mep_sheet_t *sheet, const char *key, const char *title)
{
    if (sheet->sections) {
        end_section(sheet);
    } else if (sheet->as_json) {
        sheet->json.out = sheet->out;
        mep_json_open(&sheet->json, NULL, '{');
        mep_json_number(&sheet->json, "format", "%d", JSON_FORMAT);
    }
    if (sheet->as_json)
        mep_json_open(&sheet->json, key, '[');
    else
        fprintf(sheet->out, "%s%s\n", sheet->sections ? "\n" : "", title);
    sheet->sections++;
    sheet->rows = 0;
}

void mep_sheet_row(mep_sheet_t *sheet, const char *name)
{
    end_row(sheet);
    if (sheet->as_json) {
        mep_json_open(&sheet->json, NULL, '{');
        mep_json_string(&sheet->json, "name", name);
    } else {
        fprintf(sheet->out, "  %-*s", NAME_COLUMNS, name);
    }
    sheet->rows++;
    sheet->fields = 0;
}

void mep_sheet_text(mep_sheet_t *sheet, const char *key, const char *format, ...)
{
    char text[PATH_MAX + TEXT_BYTES];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (sheet->as_json)
        mep_json_string(&sheet->json, key, text);
    else if (*text)
        fprintf(sheet->out, "%s %s", sheet->fields++ ? ";" : "", text);
}

void mep_sheet_number(mep_sheet_t *sheet, const char *key, double value, const char *unit)
{
    if (sheet->as_json)
        mep_json_number(&sheet->json, key, "%.15g", value);
    else
        fprintf(sheet->out, "%s %.*f %s", sheet->fields++ ? ";" : "",
                value == (double)(int64_t)value ? 0 : 2, value, unit);
}

void mep_sheet_problem(mep_sheet_t *sheet, bool fatal, const char *what, const char *cure)
{
    sheet->problems =
        mep_realloc(sheet->problems, sheet->problem_count + 1, sizeof *sheet->problems);

    mep_sheet_problem_t *problem = &sheet->problems[sheet->problem_count++];
    problem->fatal = fatal;
    snprintf(problem->what, sizeof problem->what, "%s", what);
    snprintf(problem->cure, sizeof problem->cure, "%s", cure);
}

static void write_problem(mep_sheet_t *sheet, const mep_sheet_problem_t *problem)
{
    const char *severity = problem->fatal ? "error" : "warning";

    if (!sheet->as_json) {
        fprintf(sheet->out, "  %s: %s\n    cure: %s\n", severity, problem->what, problem->cure);
        return;
    }
    mep_sheet_row(sheet, severity);
    mep_sheet_text(sheet, "what", "%s", problem->what);
    mep_sheet_text(sheet, "cure", "%s", problem->cure);
}

int mep_sheet_finish(mep_sheet_t *sheet)
{
    bool fatal = false;

    mep_sheet_section(sheet, "problems", sheet->problem_count ? "Problems" : "No problems found");
    for (size_t i = 0; i < sheet->problem_count; i++) {
        write_problem(sheet, &sheet->problems[i]);
        fatal |= sheet->problems[i].fatal;
    }
    end_section(sheet);
    if (sheet->as_json) {
        mep_json_bool(&sheet->json, "ok", !fatal);
        mep_json_close(&sheet->json, '}');
    }
    free(sheet->problems);
    return fatal ? EXIT_FAILURE : EXIT_SUCCESS;
}
