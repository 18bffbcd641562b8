/* A thread that sleeps nearly always, and never calls the host. It explains stalls, and leaves a
 * partial report when the job is cut short. */
#ifndef MEP_INTERPOSE_WATCHDOG_WATCHER_H
#define MEP_INTERPOSE_WATCHDOG_WATCHER_H

#include "interpose/abi/host.h"

/* Collective. */
void mep_watcher_start(void);
void mep_watcher_stop(void);

int mep_abort(MPI_Comm comm, int code);

#endif
