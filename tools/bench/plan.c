#include "tools/bench/plan.h"

#include <stdlib.h>

#include "lib/base/cpus.h"
#include "lib/base/memory.h"

enum { KIB = 1024, DEFAULT_SIZES = 3 };

#define SIZES(id, name, unit, ...) {unit, {__VA_ARGS__}},
static const struct {
    int unit, defaults[DEFAULT_SIZES];
} sizes_of[] = {MEP_TESTS(SIZES)};

const char *mep_variant_name(int variant)
{
    return (const char *[]){"multiep", "host", "processes", "turns"}[variant];
}

/* Two ranks, with more and more threads. If the CPUs allow only 2x1, adds 1x2 to have threads. */
static void choose_layouts(mep_bench_plan_t *plan)
{
    mep_cpus_t cpus = mep_cpus_of_thread(0);
    int most = MEP_MAX(mep_cpus_count(&cpus) / 2, 1);

    for (int threads = 1; threads < most; threads *= 4)
        plan->layouts[plan->layout_count++] = (mep_job_size_t){2, threads};
    plan->layouts[plan->layout_count++] = (mep_job_size_t){2, most};
    if (most == 1)
        plan->layouts[plan->layout_count++] = (mep_job_size_t){1, 2};
}

static bool is_measurable(const mep_series_t *series, mep_test_t test, int bytes)
{
    mep_style_t style = series->style;
    int ranks = series->layout.ranks;
    bool has_threads = series->layout.threads > 1, pairs_up = ranks % 2 == 0;

    if ((style == MEP_STYLE_SINGLE && has_threads) || bytes % sizes_of[test].unit ||
        (!bytes && (test == MEP_TEST_BANDWIDTH || mep_test_is_shape(test))))
        return false;
    if (mep_test_is_stream(test))
        return pairs_up || ranks == 1;
    if (test == MEP_TEST_LATENCY)
        return pairs_up && !mep_style_is_pool(style);
    /* Open MPI 4 can hang if threads make communicators at once. A partitioned request is tied to
     * its buffers, and MPI_Alltoallw counts displacements in an int. */
    if ((test == MEP_TEST_BUSY_SENDER && !pairs_up) || (test == MEP_TEST_NEW_COMM && has_threads) ||
        (test == MEP_TEST_PARTITIONED && style == MEP_STYLE_COLD) ||
        (test == MEP_TEST_TRANSPOSE && bytes > INT_MAX / ranks))
        return false;
    return ranks > 1 &&
           (style == MEP_STYLE_COMM || style == MEP_STYLE_COLD || style == MEP_STYLE_SINGLE);
}

static void add_series(mep_bench_plan_t *plan, mep_style_t style, mep_job_size_t layout)
{
    mep_series_t series = {.style = style, .layout = layout};
    int size_count = plan->size_count ? plan->size_count : DEFAULT_SIZES;

    series.cases = mep_calloc((size_t)size_count * MEP_TEST_COUNT, sizeof *series.cases);
    for (mep_test_t test = 0; test < MEP_TEST_COUNT; test++) {
        const int *sizes = plan->size_count ? plan->sizes : sizes_of[test].defaults;

        for (int i = 0; plan->tests >> test & 1 && i < size_count; i++)
            if ((plan->size_count || sizes[i]) && is_measurable(&series, test, sizes[i]))
                series.cases[series.case_count++] = (mep_case_t){.test = test, .bytes = sizes[i]};
    }
    if (series.case_count)
        plan->series[plan->series_count++] = series;
    else
        free(series.cases);
}

void mep_bench_plan_make_series(mep_bench_plan_t *plan)
{
    if (!plan->layout_count)
        choose_layouts(plan);
    plan->series = mep_calloc((size_t)plan->layout_count * MEP_STYLE_COUNT, sizeof *plan->series);
    for (mep_style_t style = 0; style < MEP_STYLE_COUNT; style++)
        for (int i = 0; plan->styles >> style & 1 && i < plan->layout_count; i++)
            add_series(plan, style, plan->layouts[i]);
}

void mep_bench_plan_free(mep_bench_plan_t *plan)
{
    for (int i = 0; i < plan->series_count; i++)
        free(plan->series[i].cases);
    free(plan->series);
}

bool mep_bench_plan_runs(const mep_bench_plan_t *plan, const mep_series_t *series,
                         mep_variant_t variant)
{
    bool same_as_host = variant == MEP_VARIANT_PROCESSES && series->style == MEP_STYLE_SINGLE &&
                        plan->variants >> MEP_VARIANT_HOST & 1;

    return plan->variants >> variant & 1 && !same_as_host && variant != MEP_VARIANT_TURNS;
}

static int compare_values(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

mep_spread_t mep_samples_spread(const mep_samples_t *samples)
{
    mep_samples_t sorted = *samples;
    const double *values = sorted.values;
    int count = sorted.count;

    qsort(sorted.values, (size_t)count, sizeof *values, compare_values);
    return (mep_spread_t){(values[(count - 1) / 2] + values[count / 2]) / 2, values[0],
                          values[count - 1]};
}

static double speedup_of(const mep_case_t *measured, double ours, double theirs)
{
    return mep_test_is_stream(measured->test) ? ours / theirs : theirs / ours;
}

mep_samples_t mep_case_speedups_in_turns(const mep_case_t *measured)
{
    mep_samples_t speedups = measured->samples[MEP_VARIANT_TURNS];

    for (int run = 0; run < speedups.count; run++)
        speedups.values[run] = speedup_of(
            measured, measured->samples[MEP_VARIANT_MULTIEP].values[run], speedups.values[run]);
    return speedups;
}

double mep_case_speedup(const mep_case_t *measured, mep_variant_t baseline)
{
    const mep_samples_t *ours = &measured->samples[MEP_VARIANT_MULTIEP];
    const mep_samples_t *theirs = &measured->samples[baseline];

    if (!ours->count || !theirs->count)
        return 0;
    if (baseline != MEP_VARIANT_TURNS)
        return speedup_of(measured, mep_samples_spread(ours).median,
                          mep_samples_spread(theirs).median);

    mep_samples_t speedups = mep_case_speedups_in_turns(measured);
    return mep_samples_spread(&speedups).median;
}

mep_words_t mep_size_label(int bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    int unit = 0;

    for (; bytes && bytes % KIB == 0; bytes /= KIB)
        unit++;
    return mep_words("%d %s", bytes, units[unit]);
}
