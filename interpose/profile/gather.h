/* Builds the report from the ranks' own rows, and writes it. */
#ifndef MEP_INTERPOSE_PROFILE_GATHER_H
#define MEP_INTERPOSE_PROFILE_GATHER_H

#include "lib/report/report.h"

/* Collective. Ends the job if rank 0's path cannot be written. */
void mep_gather_open(const char *mpi, const char *provider);

/* The program's time starts and ends with these. */
void mep_gather_start_clock(void);
void mep_gather_stop_clock(void);

/* Collective. */
void mep_gather_and_write(void);

/* These call no MPI library, so the watchdog may use them. The first row is to be cleared. */
mep_rank_row_t mep_gather_own_row(void);

/* Takes the ranks' rows from `report`, which has nothing else. */
void mep_gather_write_partial(mep_report_t *report, const char *cause, bool on_first_node);

#endif
