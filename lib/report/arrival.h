/* Splits a rank's time in a collective into waiting and transfer, by when the others arrived. Pure
 * arithmetic.
 *
 * Each member encodes its arrival time and its rank in one number. The maximum over all members
 * then tells who came last, and when.
 */
#ifndef MEP_REPORT_ARRIVAL_H
#define MEP_REPORT_ARRIVAL_H

#include "lib/report/report.h"

typedef enum {
    MEP_PATTERN_NONE, /* no collective, or one whose members wait only for some others */
    MEP_PATTERN_BARRIER,
    MEP_PATTERN_ALL_TO_ALL,
    MEP_PATTERN_TO_ROOT,
    MEP_PATTERN_FROM_ROOT
} mep_coll_pattern_t;

/* One rank's time in one collective, in nanoseconds of the job's clock. */
typedef struct {
    mep_coll_pattern_t pattern;
    bool is_root;
    int rank;
    int64_t entry, duration;
    int64_t clock_error; /* how far the ranks' clocks may disagree */
} mep_interval_t;

/* Encoded arrivals: of any member, and of the root alone. */
typedef struct {
    int64_t anyone, root;
} mep_arrivals_t;

typedef struct {
    mep_wait_kind_t kind;
    int rank;
    uint64_t time;
} mep_wait_t;

/* The rest of the interval is transfer. */
typedef struct {
    mep_wait_t waits[2];
    uint64_t unsplit;
} mep_split_t;

mep_arrivals_t mep_arrival_times(const mep_interval_t *call, int job_size);
mep_split_t mep_arrival_split(const mep_interval_t *call, mep_arrivals_t maximum, int job_size);

#endif
