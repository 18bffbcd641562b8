#include <string.h>
#include <unistd.h>

#include "config.h"
#include "lib/base/compiler.h"
#include "tools/bench/command.h"
#include "tools/bench/output.h"
#include "tools/common/json.h"

/* Raise it when a member changes its meaning or goes. */
enum { FORMAT = 1 };

static bool bears_on_speed(const char *entry)
{
    static const char *const prefixes[] = {"OMP_",   "OMPI_MCA_", "MPIR_CVAR_",
                                           "I_MPI_", "UCX_",      "FI_"};

    for (size_t i = 0; i < MEP_COUNT_OF(prefixes); i++)
        if (strncmp(entry, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return mep_bench_is_setting(entry);
}

/* `wanted` may be NULL. */
static void write_strings(FILE *file, const char *key, char *const *texts,
                          bool (*wanted)(const char *text))
{
    const char *separator = "";

    fprintf(file, ",\n  \"%s\": [", key);
    for (; *texts; texts++) {
        if (wanted && !wanted(*texts))
            continue;
        fputs(separator, file);
        mep_json_write_string(file, *texts);
        separator = ", ";
    }
    fputc(']', file);
}

static void write_variant(FILE *file, const mep_case_t *measured, mep_variant_t variant)
{
    const mep_samples_t *samples = &measured->samples[variant];

    fprintf(file, ",\n     \"%s\": ", mep_variant_name(variant));
    if (!samples->count) {
        fputs("null", file);
        return;
    }

    mep_spread_t spread = mep_samples_spread(samples);
    fprintf(file, "{\"median\": %g, \"min\": %g, \"max\": %g, ", spread.median, spread.min,
            spread.max);
    if (variant != MEP_VARIANT_MULTIEP && mep_case_speedup(measured, variant) > 0)
        fprintf(file, "\"speedup\": %g, ", mep_case_speedup(measured, variant));
    for (int i = 0; i < samples->count; i++)
        fprintf(file, "%s%g", i ? ", " : "\"samples\": [", samples->values[i]);
    fputs("]}", file);
}

static void write_case(FILE *file, const mep_series_t *series, const mep_case_t *measured)
{
    fprintf(file,
            "\n    {\"test\": \"%s\", \"style\": \"%s\", \"ranks\": %d, \"threads\": %d, "
            "\"nodes\": %d, \"bytes\": %d,\n     \"unit\": \"%s\", \"transport\": ",
            mep_test_name(measured->test), mep_style_name(series->style), series->layout.ranks,
            series->layout.threads, series->nodes, measured->bytes, mep_test_unit(measured->test));
    mep_json_write_string(file, series->transport);
    for (mep_variant_t variant = 0; variant < MEP_VARIANT_COUNT; variant++)
        write_variant(file, measured, variant);
    fputc('}', file);
}

void mep_bench_write_json(FILE *file, const mep_bench_plan_t *plan)
{
    fprintf(file, "{\n  \"format\": %d,\n  \"version\": \"%s\",\n  \"mpi\": ", FORMAT,
            PACKAGE_VERSION);
    mep_json_write_string(file, plan->library);
    write_strings(file, "launcher", plan->launcher, NULL);
    write_strings(file, "environment", environ, bears_on_speed);
    fprintf(file, ",\n  \"runs\": %d,\n  \"seconds\": %g,\n  \"complete\": %s,\n  \"results\": [",
            plan->runs, plan->seconds, plan->failed_jobs || plan->interrupted ? "false" : "true");
    for (int s = 0; s < plan->series_count; s++) {
        for (int i = 0; i < plan->series[s].case_count; i++) {
            fputs(s || i ? "," : "", file);
            write_case(file, &plan->series[s], &plan->series[s].cases[i]);
        }
    }
    fputs("\n  ]\n}\n", file);
}
