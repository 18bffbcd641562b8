/* A finished report, as plain data. docs/report-format.md gives the meaning of each field. */
#ifndef MEP_REPORT_REPORT_H
#define MEP_REPORT_REPORT_H

#include "lib/base/compiler.h"

enum { MEP_REPORT_FORMAT = 1, MEP_NO_RANK = -1 };

typedef enum {
    MEP_LATE_SENDER,
    MEP_LATE_RECEIVER,
    MEP_EARLY_REDUCE,
    MEP_LATE_BROADCAST,
    MEP_AT_BARRIER,
    MEP_AT_ALL_TO_ALL,
    MEP_WAIT_KINDS
} mep_wait_kind_t;

extern const char *const mep_wait_kind_words[MEP_WAIT_KINDS];

#define MEP_ROWS(type) \
    struct {           \
        type *of;      \
        size_t count;  \
    }

#define MEP_FOR_ROWS(row, rows) \
    for (__typeof__(&*(rows).of) row = (rows).of; row && row < (rows).of + (rows).count; row++)

/* Appends a zeroed row, and gives a pointer to it. */
#define MEP_ADD_ROW(rows)                                                   \
    ((rows).of = mep_rows_grow((rows).of, (rows).count, sizeof *(rows).of), \
     &(rows).of[(rows).count++])

void *mep_rows_grow(void *rows, size_t count, size_t size);

/* Sorts the rows, and drops all but the first `most`. */
#define MEP_KEEP_FIRST(rows, most, compare) \
    ((rows).count = mep_rows_sort((rows).of, (rows).count, sizeof *(rows).of, most, compare))

size_t mep_rows_sort(void *rows, size_t count, size_t size, size_t most,
                     int (*compare)(const void *, const void *));

/* For such comparisons. */
#define MEP_LARGER_FIRST(a, b) (((a) < (b)) - ((a) > (b)))
#define MEP_SMALLER_FIRST(a, b) MEP_LARGER_FIRST(b, a)

/* Defines a comparison of rows by one member. `order` is one of the two above. */
#define MEP_COMPARISON(name, type, member, order)                                  \
    static int name(const void *left, const void *right)                           \
    {                                                                              \
        return order(((const type *)left)->member, ((const type *)right)->member); \
    }

/* The time in MPI is the sum of the next three, and the wait is that of its kinds. */
typedef struct {
    double mpi_s, wait_s, transfer_s, unsplit_s;
    double waits[MEP_WAIT_KINDS];
} mep_times_t;

typedef struct {
    uint64_t shm, ofi, host;
} mep_by_transport_t;

typedef struct {
    int index;
    uint64_t shm, ofi, bytes;
    bool shared;
    int threads;
    bool any_tag, tags_differ;
} mep_endpoint_row_t;

typedef struct {
    char name[80], spread_by[16], obstacle[16];
    int threads;
    uint64_t changes;
} mep_communicator_row_t;

typedef struct {
    int thread, tid;
    uint64_t calls;
    mep_times_t times;
    double brief_wait_s;
} mep_thread_row_t;

typedef struct {
    int thread;
    char call[40];
    uint64_t calls;
    mep_times_t times;
    uint64_t passed_calls;
    double passed_s;
} mep_call_row_t;

typedef struct {
    char call[40], function[128];
    uint64_t calls;
    mep_times_t times;
    int late_rank;
    double late_s;
    uint64_t late_calls;
} mep_site_row_t;

typedef struct {
    mep_site_row_t site; /* its function is the first that is no thin wrapper */
    char id[24], through[128], callers[256], source[128], after[168];
    char file[256], build_id[48];
    uint64_t offset;
    double before_s;
} mep_place_row_t;

typedef struct {
    double wait_s, transfer_s, unsplit_s;
} mep_slice_row_t;

typedef struct {
    int rank;
    uint64_t messages, bytes;
    double wait_s;
} mep_peer_row_t;

typedef struct {
    uint64_t up_to, messages, bytes;
} mep_size_row_t;

typedef struct {
    char why[160];
    uint64_t calls, messages, bytes;
    char kind[16], mostly[128];
    double time_s;
} mep_passed_row_t;

typedef struct {
    int tid;
    char name[16], cpus[128];
    bool busy;
} mep_placement_row_t;

typedef struct {
    int rank;
    char host[72];
    double elapsed_s, compute_s, caused_wait_s, passed_s;
    mep_times_t times;
    double clock_offset_s, clock_drift_ppm;
    mep_by_transport_t messages, bytes;
    uint64_t lock_waits;
    char advice[320];
    MEP_ROWS(mep_endpoint_row_t) endpoints;
    MEP_ROWS(mep_communicator_row_t) communicators;
    MEP_ROWS(mep_thread_row_t) threads;
    MEP_ROWS(mep_call_row_t) calls;
    MEP_ROWS(mep_site_row_t) sites;
    MEP_ROWS(mep_place_row_t) places;
    MEP_ROWS(mep_slice_row_t) timeline;
    MEP_ROWS(mep_peer_row_t) peers;
    MEP_ROWS(mep_size_row_t) sizes;
    MEP_ROWS(mep_passed_row_t) passed;
    MEP_ROWS(mep_placement_row_t) placement;
} mep_rank_row_t;

typedef struct {
    char kind[24];
    int rank;
    char text[480];
} mep_finding_t;

typedef struct {
    int format;
    char version[24], program[128], mpi[128], map[16], provider[64];
    char partial[64]; /* what cut the job short; empty if nothing did */
    int size;
    int endpoints_used;
    mep_by_transport_t messages, bytes;
    double elapsed_s, compute_s, passed_s;
    double transfer_share, transport_bound, balance_bound;
    mep_times_t times;
    MEP_ROWS(mep_finding_t) findings;
    MEP_ROWS(mep_rank_row_t) ranks; /* in rank order; a partial report may lack some */
} mep_report_t;

void mep_times_add(mep_times_t *sum, const mep_times_t *more);

/* Works out the job's totals and findings from its ranks. */
void mep_report_conclude(mep_report_t *report);

/* Replaces the findings alone. The totals must be up to date. */
void mep_findings_update(mep_report_t *report);

/* What to say in place of a late rank; NULL if there is one. */
const char *mep_findings_no_late_rank(const mep_report_t *report);

/* How many of its threads share the rank's waiting; at least 1. */
double mep_rank_waiting_threads(const mep_rank_row_t *rank);

/* NULL if the report lacks that rank. */
mep_rank_row_t *mep_report_rank(const mep_report_t *report, int rank);

/* Copies a name from outside, with "?" for what is not printable UTF-8. A long one is cut. */
void mep_name_copy(char *to, size_t size, const char *name);
#define MEP_SET_NAME(field, name) mep_name_copy(field, sizeof(field), name)

#endif
