/* Runs one job, and takes its figures. */
#ifndef MEP_BENCH_JOB_H
#define MEP_BENCH_JOB_H

#include "tools/bench/plan.h"

/* From now on SIGINT, SIGTERM and SIGHUP end the running job, and set the plan's `interrupted`. */
void mep_bench_catch_signals(void);

/* Adds a sample to each case that it gets through. A failure is printed and counted. */
void mep_bench_run_job(mep_bench_plan_t *plan, mep_series_t *series, mep_variant_t variant);

#endif
