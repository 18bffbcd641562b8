/* Splits a rank's stay in a collective by when the others arrived. Pure arithmetic.
 *
 * Each member marks its arrival, and the greatest marks over all members tell who came last.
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

/* In nanoseconds of the job's clock. */
typedef struct {
    mep_coll_pattern_t shape;
    bool is_root;
    int rank;
    int64_t entry, duration;
    int64_t slack; /* the doubt about the clocks */
} mep_interval_t;

typedef struct {
    int64_t anyone, root;
} mep_arrivals_t;

typedef struct {
    mep_wait_kind_t kind;
    int rank;
    uint64_t time;
} mep_wait_t;

/* The rest of the stay is transfer. */
typedef struct {
    mep_wait_t waits[2];
    uint64_t unsplit;
} mep_split_t;

mep_arrivals_t mep_arrival_times(const mep_interval_t *stay, int job_size);
mep_split_t mep_arrival_split(const mep_interval_t *stay, mep_arrivals_t greatest, int job_size);

#endif
