#include "tools/info/sheet.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "lib/base/memory.h"
#include "tools/common/json.h"

enum { TEXT_BYTES = 1024, NAME_COLUMNS = 26 };

static void end_row(const mep_sheet_t *sheet)
{
    if (sheet->rows)
        fputs(sheet->json ? "}" : "\n", sheet->out);
}

void mep_sheet_section(mep_sheet_t *sheet, const char *key, const char *title)
{
    end_row(sheet);
    if (sheet->json)
        fprintf(sheet->out, "%s,\n \"%s\": [", sheet->sections ? "]" : "{\"format\": 1", key);
    else
        fprintf(sheet->out, "%s%s\n", sheet->sections ? "\n" : "", title);
    sheet->sections++;
    sheet->rows = 0;
}

void mep_sheet_row(mep_sheet_t *sheet, const char *name)
{
    end_row(sheet);
    if (sheet->json) {
        fprintf(sheet->out, "%s\n  {\"name\": ", sheet->rows ? "," : "");
        mep_json_write_string(sheet->out, name);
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
    if (sheet->json) {
        fprintf(sheet->out, ", \"%s\": ", key);
        mep_json_write_string(sheet->out, text);
    } else if (*text) {
        fprintf(sheet->out, "%s %s", sheet->fields++ ? ";" : "", text);
    }
}

void mep_sheet_number(mep_sheet_t *sheet, const char *key, double value, const char *unit)
{
    if (sheet->json)
        fprintf(sheet->out, ", \"%s\": %.15g", key, value);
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

    if (!sheet->json) {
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
    end_row(sheet);
    if (sheet->json)
        fprintf(sheet->out, "],\n \"ok\": %s}\n", fatal ? "false" : "true");
    free(sheet->problems);
    return fatal ? EXIT_FAILURE : EXIT_SUCCESS;
}
