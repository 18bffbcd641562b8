/* Reads back from the kernel where the rank's threads may run, and which of them are busy. */
#ifndef MEP_PIN_WATCH_H
#define MEP_PIN_WATCH_H

#include "lib/base/cpus.h"

/* Busy means running, or waiting for a CPU, for half of an interval. multiep's own threads never
 * count: they work for a thread of the program, and need no core to themselves. */
typedef struct {
    pid_t id;
    char name[16];
    mep_cpus_t cpus;   /* when last seen */
    bool busy_at_peak; /* in the last interval that had the most busy threads */
    bool busy, alive;  /* in the last interval */
    uint64_t demand;   /* nanoseconds of running and waiting so far */
} mep_watched_t;

typedef struct {
    const mep_watched_t *of;
    int count;
} mep_watched_list_t;

void mep_watch_start(void);

/* For the background thread to call often. It samples at growing intervals, of up to 5 seconds. */
void mep_watch_tick(void);

/* Takes a last sample, and ignores later ticks. The list lasts until the process ends. */
mep_watched_list_t mep_watch_finish(void);

#endif
