/* What is to be measured, and the figures so far. */
#ifndef MEP_BENCH_PLAN_H
#define MEP_BENCH_PLAN_H

#include "lib/hostmpi/identify.h"
#include "lib/sys/words.h"
#include "tools/bench/suite.h"

enum { MEP_MAX_RUNS = 100, MEP_MAX_SIZES = 64, MEP_MAX_LAYOUTS = 32 };

/* Each case runs with multiep, on the MPI library alone, and with a process for each thread.
 * The last variant has no jobs of its own: it is the MPI library, taking turns in multiep's jobs.
 */
typedef enum {
    MEP_VARIANT_MULTIEP,
    MEP_VARIANT_HOST,
    MEP_VARIANT_PROCESSES,
    MEP_VARIANT_TURNS,
    MEP_VARIANT_COUNT
} mep_variant_t;

typedef struct {
    int ranks, threads;
} mep_job_size_t;

typedef struct {
    int count;
    double values[MEP_MAX_RUNS]; /* in the order of the runs */
} mep_samples_t;

typedef struct {
    double median, min, max;
} mep_spread_t;

typedef struct {
    mep_test_t test;
    int bytes;
    mep_samples_t samples[MEP_VARIANT_COUNT];
} mep_case_t;

/* The cases that one job runs, ordered by test and then by size. */
typedef struct {
    mep_style_t style;
    mep_job_size_t layout;
    int nodes;
    char transport[16]; /* with multiep */
    mep_case_t *cases;
    int case_count;
} mep_series_t;

typedef struct {
    unsigned tests, styles, variants; /* a bit for each */
    int sizes[MEP_MAX_SIZES], size_count;
    mep_job_size_t layouts[MEP_MAX_LAYOUTS];
    int layout_count;
    int runs, timeout;
    double seconds;
    const char *json, *plot;
    mep_abi_t abi;
    char *const *launcher;
    char multiep[PATH_MAX], worker[PATH_MAX];

    mep_series_t *series;
    int series_count;
    char library[128]; /* the MPI library's name and version */
    int failed_jobs;
    bool interrupted;
} mep_bench_plan_t;

const char *mep_variant_name(int variant);

/* Fills in the default layouts, and makes the series. Leaves out what makes no sense. */
void mep_bench_plan_make_series(mep_bench_plan_t *plan);
void mep_bench_plan_free(mep_bench_plan_t *plan);

bool mep_bench_plan_runs(const mep_bench_plan_t *plan, const mep_series_t *series,
                         mep_variant_t variant);

/* There must be a sample. */
mep_spread_t mep_samples_spread(const mep_samples_t *samples);

/* One for each run. */
mep_samples_t mep_case_speedups_in_turns(const mep_case_t *measured);

/* How many times faster multiep is than `baseline`: by the medians, or for turns the median of the
 * above. 0 if either is missing. */
double mep_case_speedup(const mep_case_t *measured, mep_variant_t baseline);

/* Such as "64 KiB". Unlike mep_words_bytes(), it never rounds. */
mep_words_t mep_size_label(int bytes);

#endif
