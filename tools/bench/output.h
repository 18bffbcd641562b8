/* The three forms of the results. */
#ifndef MEP_BENCH_OUTPUT_H
#define MEP_BENCH_OUTPUT_H

#include <stdio.h>

#include "tools/bench/plan.h"

void mep_bench_write_table(FILE *file, const mep_bench_plan_t *plan);
void mep_bench_write_json(FILE *file, const mep_bench_plan_t *plan);
void mep_bench_write_plot(FILE *file, const mep_bench_plan_t *plan);

#endif
