#include "tools/info/printer.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "lib/base/memory.h"

enum { JSON_FORMAT = 1, TEXT_BYTES = 1024, NAME_COLUMNS = 26 };

static void end_row(mep_printer_t *printer)
{
    if (printer->rows && printer->as_json)
        mep_json_close(&printer->json, '}');
    else if (printer->rows)
        fputc('\n', printer->out);
}

static void end_section(mep_printer_t *printer)
{
    end_row(printer);
    if (printer->as_json)
        mep_json_close(&printer->json, ']');
}

void mep_printer_section(mep_printer_t *printer, const char *key, const char *title)
{
    if (printer->sections) {
        end_section(printer);
    } else if (printer->as_json) {
        printer->json.out = printer->out;
        mep_json_open(&printer->json, NULL, '{');
        mep_json_number(&printer->json, "format", "%d", JSON_FORMAT);
    }
    if (printer->as_json)
        mep_json_open(&printer->json, key, '[');
    else
        fprintf(printer->out, "%s%s\n", printer->sections ? "\n" : "", title);
    printer->sections++;
    printer->rows = 0;
}

void mep_printer_row(mep_printer_t *printer, const char *name)
{
    end_row(printer);
    if (printer->as_json) {
        mep_json_open(&printer->json, NULL, '{');
        mep_json_string(&printer->json, "name", name);
    } else {
        fprintf(printer->out, "  %-*s", NAME_COLUMNS, name);
    }
    printer->rows++;
    printer->fields = 0;
}

void mep_printer_text(mep_printer_t *printer, const char *key, const char *format, ...)
{
    char text[PATH_MAX + TEXT_BYTES];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (printer->as_json)
        mep_json_string(&printer->json, key, text);
    else if (*text)
        fprintf(printer->out, "%s %s", printer->fields++ ? ";" : "", text);
}

void mep_printer_number(mep_printer_t *printer, const char *key, double value, const char *unit)
{
    if (printer->as_json)
        mep_json_number(&printer->json, key, "%.15g", value);
    else
        fprintf(printer->out, "%s %.*f %s", printer->fields++ ? ";" : "",
                value == (double)(int64_t)value ? 0 : 2, value, unit);
}

void mep_printer_problem(mep_printer_t *printer, bool fatal, const char *what, const char *cure)
{
    printer->problems =
        mep_realloc(printer->problems, printer->problem_count + 1, sizeof *printer->problems);

    mep_printer_problem_t *problem = &printer->problems[printer->problem_count++];
    problem->fatal = fatal;
    snprintf(problem->what, sizeof problem->what, "%s", what);
    snprintf(problem->cure, sizeof problem->cure, "%s", cure);
}

static void write_problem(mep_printer_t *printer, const mep_printer_problem_t *problem)
{
    const char *severity = problem->fatal ? "error" : "warning";

    if (!printer->as_json) {
        fprintf(printer->out, "  %s: %s\n    cure: %s\n", severity, problem->what, problem->cure);
        return;
    }
    mep_printer_row(printer, severity);
    mep_printer_text(printer, "what", "%s", problem->what);
    mep_printer_text(printer, "cure", "%s", problem->cure);
}

int mep_printer_finish(mep_printer_t *printer)
{
    bool fatal = false;

    mep_printer_section(printer, "problems",
                        printer->problem_count ? "Problems" : "No problems found");
    for (size_t i = 0; i < printer->problem_count; i++) {
        write_problem(printer, &printer->problems[i]);
        fatal |= printer->problems[i].fatal;
    }
    end_section(printer);
    if (printer->as_json) {
        mep_json_bool(&printer->json, "ok", !fatal);
        mep_json_close(&printer->json, '}');
    }
    free(printer->problems);
    return fatal ? EXIT_FAILURE : EXIT_SUCCESS;
}
