/* The command line of a job. */
#ifndef MEP_BENCH_COMMAND_H
#define MEP_BENCH_COMMAND_H

#include "tools/bench/plan.h"

/* Settles the ABI, the launcher, and the paths of multiep and the worker. Exits if it cannot. */
void mep_bench_find_programs(mep_bench_plan_t *plan);

/* Ends with NULL. */
char **mep_bench_command(const mep_bench_plan_t *plan, const mep_series_t *series,
                         mep_variant_t variant);
void mep_bench_command_free(char **words);

/* Whether a NAME=VALUE of the environment is a setting of multiep's. */
bool mep_bench_is_setting(const char *entry);

#endif
