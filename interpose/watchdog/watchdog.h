/* A thread that sleeps nearly always, and never calls the MPI library. It explains stalls, and
 * leaves a partial report when the job is cut short. */
#ifndef MEP_INTERPOSE_WATCHDOG_WATCHDOG_H
#define MEP_INTERPOSE_WATCHDOG_WATCHDOG_H

#include "interpose/abi/host.h"

/* Collective. */
void mep_watchdog_start(void);
void mep_watchdog_stop(void);

int mep_abort(MPI_Comm comm, int code);

#endif
