/* Puts the ranks' times on one clock, though their nodes' clocks differ and drift. */
#ifndef MEP_INTERPOSE_PROFILE_CLOCKS_H
#define MEP_INTERPOSE_PROFILE_CLOCKS_H

#include "interpose/abi/host.h"
#include "lib/report/clock.h"

/* Both are collective over the job, and hold every rank up: for start-up and shutdown. */
void mep_clocks_open(void);
void mep_clocks_compare(void);

/* Compares again if it is time. Collective over `everyone`, whose members have just met anyway. */
void mep_clocks_refresh(MPI_Comm everyone);

typedef struct {
    mep_skew_t skew; /* to rank 0's clock */
    int64_t epoch;   /* on that clock, before the job began */
    int64_t error;   /* the most, in the difference between any two ranks' times */
} mep_job_clock_t;

mep_job_clock_t mep_clocks_read(void);

#endif
