#include <string.h>

#include "config.h"
#include "tools/bench/output.h"

/* Three digits, without an exponent. */
static void write_figure(FILE *file, const mep_samples_t *samples)
{
    if (!samples->count) {
        fprintf(file, " %9s %5s", "-", "");
        return;
    }

    mep_spread_t spread = mep_samples_spread(samples);
    int decimals = 0;
    for (double scaled = spread.median; scaled < 100 && decimals < 7; scaled *= 10)
        decimals++;
    fprintf(file, " %9.*f %4.0f%%", decimals, spread.median,
            100 * (spread.max - spread.min) / spread.median);
}

/* The range of the speed-ups, and not of the figures, shows how far these can be trusted. */
static void write_turns(FILE *file, const mep_case_t *measured)
{
    mep_samples_t speedups = mep_case_speedups_in_turns(measured);

    if (!speedups.count) {
        fprintf(file, " %8s", "-");
        return;
    }

    mep_spread_t spread = mep_samples_spread(&speedups);
    fprintf(file, " %7.2fx %4.0f%%", spread.median,
            100 * (spread.max - spread.min) / spread.median);
}

static void write_case(FILE *file, const mep_bench_plan_t *plan, const mep_case_t *measured)
{
    fprintf(file, "%-11s %8s %-6s", mep_test_name(measured->test),
            mep_size_label(measured->bytes).text, mep_test_unit(measured->test));
    write_figure(file, &measured->samples[MEP_VARIANT_MULTIEP]);
    for (mep_variant_t variant = MEP_VARIANT_HOST; variant < MEP_VARIANT_TURNS; variant++) {
        double speedup = mep_case_speedup(measured, variant);

        if (!(plan->variants >> variant & 1))
            continue;
        write_figure(file, &measured->samples[variant]);
        if (speedup > 0)
            fprintf(file, " %7.2fx", speedup);
        else
            fprintf(file, " %8s", "-");
    }
    if (plan->variants >> MEP_VARIANT_TURNS & 1)
        write_turns(file, measured);
    fputc('\n', file);
}

static void write_series(FILE *file, const mep_bench_plan_t *plan, const mep_series_t *series)
{
    fprintf(file, "\nstyle %s, %dx%d on %d node%s", mep_style_name(series->style),
            series->layout.ranks, series->layout.threads, series->nodes,
            series->nodes == 1 ? "" : "s");
    if (strcmp(series->transport, "host") == 0)
        fputs("; multiep left the messages to the host", file);
    else if (*series->transport)
        fprintf(file, ", transport %s", series->transport);
    fprintf(file, "\n%-11s %8s %-6s %9s %5s", "test", "size", "unit", "multiep", "range");
    for (mep_variant_t variant = MEP_VARIANT_HOST; variant < MEP_VARIANT_TURNS; variant++)
        if (plan->variants >> variant & 1)
            fprintf(file, " %9s %5s %8s", mep_variant_name(variant), "range", "speed-up");
    if (plan->variants >> MEP_VARIANT_TURNS & 1)
        fprintf(file, " %8s %5s", "in turns", "range");
    fputc('\n', file);
    for (int i = 0; i < series->case_count; i++)
        write_case(file, plan, &series->cases[i]);
}

void mep_bench_write_table(FILE *file, const mep_bench_plan_t *plan)
{
    fprintf(file,
            "multiep " PACKAGE_VERSION " on %s\n"
            "Medians of %s%d run%s; range is (max - min) / median. Above 1x, multiep is faster.\n",
            plan->library, plan->failed_jobs || plan->interrupted ? "at most " : "", plan->runs,
            plan->runs == 1 ? "" : "s");
    for (int i = 0; i < plan->series_count; i++)
        if (plan->series[i].nodes)
            write_series(file, plan, &plan->series[i]);
}
