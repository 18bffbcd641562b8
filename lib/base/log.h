/* Messages to the user: one write per line to stderr. Callers print job-wide ones on one rank. */
#ifndef MEP_BASE_LOG_H
#define MEP_BASE_LOG_H

#include "lib/base/compiler.h"

/* Until this is called, lines carry no rank, verbosity is 0, and a fatal error exits. */
void mep_log_init(int rank, int verbosity, void (*end_job)(void));

void mep_log_error(const char *format, ...) MEP_PRINTF(1, 2);
void mep_log_warning(const char *format, ...) MEP_PRINTF(1, 2);
void mep_log_note(const char *format, ...) MEP_PRINTF(1, 2);

/* The summaries at start-up and exit: printed from MULTIEP_VERBOSE=1. */
void mep_log_info(const char *format, ...) MEP_PRINTF(1, 2);

/* Printed at MULTIEP_VERBOSE=2, with the thread. */
void mep_log_debug(const char *format, ...) MEP_PRINTF(1, 2);

/* Prints an error and ends the whole job. */
_Noreturn void mep_fatal(const char *format, ...) MEP_PRINTF(1, 2);

/* For MEP_ASSERT. */
_Noreturn void mep_assert_failed(const char *file, int line, const char *function,
                                 const char *condition);

#endif
