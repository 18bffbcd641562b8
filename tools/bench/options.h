#ifndef MEP_BENCH_OPTIONS_H
#define MEP_BENCH_OPTIONS_H

#include "lib/base/compiler.h"
#include "tools/bench/plan.h"

/* Exits after --help and --version, and on a bad command line. */
void mep_bench_read_options(mep_bench_plan_t *plan, int argc, char **argv);

/* Prints what is wrong with the command line, and exits. */
_Noreturn void mep_bench_usage_error(const char *format, ...) MEP_PRINTF(1, 2);

#endif
