#include <string.h>
#include <unistd.h>

#include "config.h"
#include "lib/base/json.h"
#include "tools/bench/command.h"
#include "tools/bench/output.h"

/* Raise it when a member changes its meaning or goes. */
enum { FORMAT = 1 };

static bool affects_speed(const char *entry)
{
    static const char *const prefixes[] = {"OMP_",   "OMPI_MCA_", "MPIR_CVAR_",
                                           "I_MPI_", "UCX_",      "FI_"};

    for (size_t i = 0; i < MEP_COUNT_OF(prefixes); i++)
        if (strncmp(entry, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return mep_bench_is_setting(entry);
}

/* `wanted` may be NULL. */
static void write_strings(mep_json_t *json, const char *key, char *const *texts,
                          bool (*wanted)(const char *text))
{
    mep_json_open(json, key, '[');
    for (; *texts; texts++)
        if (!wanted || wanted(*texts))
            mep_json_string(json, NULL, *texts);
    mep_json_close(json, ']');
}

static void write_variant(mep_json_t *json, const mep_case_t *measured, mep_variant_t variant)
{
    const mep_samples_t *samples = &measured->samples[variant];

    json->starts_line = true;
    if (!samples->count) {
        mep_json_string(json, mep_variant_name(variant), NULL);
        return;
    }

    mep_spread_t spread = mep_samples_spread(samples);
    mep_json_open(json, mep_variant_name(variant), '{');
    mep_json_number(json, "median", "%g", spread.median);
    mep_json_number(json, "min", "%g", spread.min);
    mep_json_number(json, "max", "%g", spread.max);
    if (variant != MEP_VARIANT_MULTIEP && mep_case_speedup(measured, variant) > 0)
        mep_json_number(json, "speedup", "%g", mep_case_speedup(measured, variant));
    mep_json_open(json, "samples", '[');
    for (int i = 0; i < samples->count; i++)
        mep_json_number(json, NULL, "%g", samples->values[i]);
    mep_json_close(json, ']');
    mep_json_close(json, '}');
}

static void write_case(mep_json_t *json, const mep_series_t *series, const mep_case_t *measured)
{
    mep_json_open(json, NULL, '{');
    mep_json_string(json, "test", mep_test_name(measured->test));
    mep_json_string(json, "style", mep_style_name(series->style));
    mep_json_number(json, "ranks", "%d", series->layout.ranks);
    mep_json_number(json, "threads", "%d", series->layout.threads);
    mep_json_number(json, "nodes", "%d", series->nodes);
    mep_json_number(json, "bytes", "%d", measured->bytes);
    mep_json_string(json, "unit", mep_test_unit(measured->test));
    mep_json_string(json, "transport", series->transport);
    for (mep_variant_t variant = 0; variant < MEP_VARIANT_COUNT; variant++)
        write_variant(json, measured, variant);
    mep_json_close(json, '}');
}

void mep_bench_write_json(FILE *file, const mep_bench_plan_t *plan)
{
    mep_json_t json = {.out = file};

    mep_json_open(&json, NULL, '{');
    mep_json_number(&json, "format", "%d", FORMAT);
    mep_json_string(&json, "version", PACKAGE_VERSION);
    mep_json_string(&json, "mpi", plan->library);
    write_strings(&json, "launcher", plan->launcher, NULL);
    write_strings(&json, "environment", environ, affects_speed);
    mep_json_number(&json, "runs", "%d", plan->runs);
    mep_json_number(&json, "seconds", "%g", plan->seconds);
    mep_json_bool(&json, "complete", !plan->failed_jobs && !plan->interrupted);
    mep_json_open(&json, "results", '[');
    for (int s = 0; s < plan->series_count; s++)
        for (int i = 0; i < plan->series[s].case_count; i++)
            write_case(&json, &plan->series[s], &plan->series[s].cases[i]);
    mep_json_close(&json, ']');
    mep_json_close(&json, '}');
}
