/* multiep-bench: starts jobs with and without multiep in turn, and compares them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/sys/launch.h"
#include "tools/bench/command.h"
#include "tools/bench/job.h"
#include "tools/bench/options.h"
#include "tools/bench/output.h"

static void check_not_a_rank(void)
{
    mep_launch_t launch = mep_launch_find();

    if (!mep_launch_is_parallel(&launch))
        return;
    /* Gives rank 0 time to say it once and end the job. */
    if (launch.rank > 0)
        sleep(1);
    mep_bench_usage_error("multiep-bench starts its own jobs, so the launcher goes after it: "
                          "multiep-bench --layouts=2x4 mpirun --host a,b");
}

/* Fails before the jobs run rather than after them. Leaves an existing file as it is. */
static void check_writable(const char *option, const char *path)
{
    bool existed = access(path, F_OK) == 0;
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);

    if (file < 0)
        mep_bench_usage_error("--%s=%s cannot be written: %s", option, path, strerror(errno));
    close(file);
    if (!existed)
        unlink(path);
}

static void check_outputs(const mep_bench_plan_t *plan)
{
    const char *ending = plan->plot ? strrchr(plan->plot, '.') : NULL;

    if (plan->plot && (!ending || strcasecmp(ending, ".svg") != 0))
        mep_bench_usage_error("--plot=%s: the plot is SVG, so give a name that ends in .svg",
                              plan->plot);
    if (plan->plot && plan->json && strcmp(plan->plot, plan->json) == 0)
        mep_bench_usage_error("--json and --plot name the same file");
    if (plan->json)
        check_writable("json", plan->json);
    if (plan->plot)
        check_writable("plot", plan->plot);
}

static int count_jobs(const mep_bench_plan_t *plan)
{
    int jobs = 0;

    for (int i = 0; i < plan->series_count; i++)
        for (mep_variant_t variant = 0; variant < MEP_VARIANT_COUNT; variant++)
            jobs += mep_bench_plan_runs(plan, &plan->series[i], variant);
    return jobs * plan->runs;
}

static void show_progress(const mep_bench_plan_t *plan, const mep_series_t *series,
                          mep_variant_t variant)
{
    static uint64_t start;
    static int done;
    int jobs = count_jobs(plan);

    start = done ? start : mep_clock_now();
    fprintf(stderr, "job %d of %d: %s %dx%d %s", done + 1, jobs, mep_style_name(series->style),
            series->layout.ranks, series->layout.threads, mep_variant_name(variant));
    if (done)
        fprintf(stderr, ", about %.0f s left",
                (double)(mep_clock_now() - start) / (double)MEP_SECOND / done * (jobs - done));
    fputc('\n', stderr);
    done++;
}

static bool has_figures(const mep_bench_plan_t *plan)
{
    for (const mep_series_t *at = plan->series; at < plan->series + plan->series_count; at++)
        for (int i = 0; i < at->case_count * MEP_VARIANT_COUNT; i++)
            if (at->cases[i / MEP_VARIANT_COUNT].samples[i % MEP_VARIANT_COUNT].count)
                return true;
    return false;
}

/* The variants take turns at going first, so that drift in the machine's speed favours none. If the
 * very first job gives nothing, the launcher is at fault, and the rest would fail alike. */
static void run_jobs(mep_bench_plan_t *plan)
{
    for (int run = 0; run < plan->runs; run++) {
        for (int i = 0; i < plan->series_count * MEP_VARIANT_COUNT; i++) {
            mep_series_t *series = &plan->series[i / MEP_VARIANT_COUNT];
            mep_variant_t variant = (mep_variant_t)((run + i) % MEP_VARIANT_COUNT);

            if (!mep_bench_plan_runs(plan, series, variant))
                continue;
            show_progress(plan, series, variant);
            mep_bench_run_job(plan, series, variant);
            if (plan->interrupted || !has_figures(plan))
                return;
        }
    }
}

static bool save(const mep_bench_plan_t *plan, const char *path,
                 void (*form)(FILE *, const mep_bench_plan_t *))
{
    FILE *file = path ? fopen(path, "we") : NULL;

    if (!path)
        return true;
    if (file) {
        form(file, plan);

        bool written = !ferror(file);
        if (fclose(file) == 0 && written)
            return true;
    }
    mep_log_error("cannot write %s (%s); here it is", path, strerror(errno));
    form(stderr, plan);
    return false;
}

int main(int argc, char **argv)
{
    static mep_bench_plan_t plan;

    mep_bench_read_options(&plan, argc, argv);
    check_not_a_rank();
    mep_bench_plan_make_series(&plan);
    if (!plan.series_count)
        mep_bench_usage_error(
            "nothing is left to measure: latency needs an even number of ranks, rate and "
            "bandwidth that or one; the other tests need two or more, and the style comm, cold or "
            "single; single needs one thread; sizes must be multiples of 8 bytes for reductions "
            "and steps, of 16 for maxloc, and of 512 for transpose");
    check_outputs(&plan);
    mep_bench_find_programs(&plan);
    mep_bench_catch_signals();
    run_jobs(&plan);

    bool good = has_figures(&plan);
    if (!good && !plan.failed_jobs && !plan.interrupted)
        mep_log_error("this MPI library lacks the calls that these tests need; use one of MPI 4");
    if (good) {
        good &= save(&plan, plan.json, mep_bench_write_json);
        good &= save(&plan, plan.plot, mep_bench_write_plot);
        mep_bench_write_table(stdout, &plan);
    }
    mep_bench_plan_free(&plan);
    return good && !plan.failed_jobs && !plan.interrupted ? EXIT_SUCCESS : EXIT_FAILURE;
}
