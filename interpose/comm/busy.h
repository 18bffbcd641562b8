/* The communicators on which this rank's threads have met, and what to advise. */
#ifndef MEP_INTERPOSE_COMM_BUSY_H
#define MEP_INTERPOSE_COMM_BUSY_H

#include "interpose/comm/comm.h"
#include "lib/report/spread.h"

/* Call this before a communicator is freed. */
void mep_busy_remember(mep_comm_t *comm);

/* Fills in the row's `communicators`, `lock_waits` and `advice`. */
void mep_busy_describe(mep_rank_row_t *rank);

#endif
