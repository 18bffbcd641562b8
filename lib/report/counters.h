/* What one thread counts while a report is being made. Its size is fixed by that of the job.
 *
 * Only that thread writes it, except where said. Any thread may read it, for a partial report.
 */
#ifndef MEP_REPORT_COUNTERS_H
#define MEP_REPORT_COUNTERS_H

#include "lib/base/hash.h"
#include "lib/report/arrival.h"

enum {
    MEP_SITE_BITS = 8,
    MEP_SUSPECTS = 4,
    MEP_SIZE_CLASSES = 48,
    MEP_PASS_REASONS = 8 /* numbered by the user of the tally */
};

typedef _Atomic uint64_t mep_counter_t;

MEP_INLINE void mep_counter_add(mep_counter_t *counter, uint64_t amount)
{
    MEP_STORE_RELAXED(counter, MEP_LOAD_RELAXED(counter) + amount);
}

typedef struct {
    mep_counter_t messages, bytes;
} mep_volume_t;

MEP_INLINE void mep_volume_add(mep_volume_t *flow, uint64_t bytes)
{
    mep_counter_add(&flow->messages, 1);
    mep_counter_add(&flow->bytes, bytes);
}

/* One call, from one place in the program. Times are in nanoseconds. */
typedef struct {
    _Atomic(const void *) caller; /* NULL for all the places that found no room */
    _Atomic int call;
    mep_counter_t calls, time, unsplit;
    uint32_t untimed_left, usual_time; /* for calls that are timed only now and then */

    /* The rest is written under the lock, by whichever thread learns of it. */
    atomic_flag lock;
    uint64_t split_later; /* of `unsplit` */
    uint64_t waits[MEP_WAIT_KINDS];
    struct mep_suspect {
        int rank;
        uint64_t time, calls;
    } suspects[MEP_SUSPECTS];
} mep_site_t;

typedef struct {
    mep_counter_t calls, bytes;
    mep_counter_t tags; /* a bit for each, modulo 63; the top one for MPI_ANY_TAG */
} mep_endpoint_counters_t;

#define MEP_ANY_TAG_BIT (UINT64_C(1) << 63)

typedef struct mep_tally {
    struct mep_profile *all;
    struct mep_tally *next;
    int number, tid;
    mep_volume_t *peers;                /* by rank */
    mep_endpoint_counters_t *endpoints; /* by index */
    mep_counter_t shm_bytes, ofi_bytes;
    mep_volume_t sizes[MEP_SIZE_CLASSES];
    struct {
        mep_counter_t calls;
        mep_volume_t sent;
    } passed[MEP_PASS_REASONS];
    mep_site_t sites[]; /* a hash table, and then one for each call */
} mep_counters_t;

/* A rank's. */
typedef struct mep_profile {
    int ranks, endpoints, calls;
    _Atomic(mep_counters_t *) first;
    mep_counter_t *waited_for; /* by rank; any thread adds to these */
} mep_profile_t;

void mep_profile_init(mep_profile_t *tallies, int ranks, int endpoints, int calls);
void mep_profile_destroy(mep_profile_t *tallies);
mep_counters_t *mep_counters_new(mep_profile_t *tallies, int tid);

static inline size_t mep_tally_site_count(const mep_counters_t *tally)
{
    return (1U << MEP_SITE_BITS) + (size_t)tally->all->calls;
}

MEP_INLINE size_t mep_site_slot(const void *caller)
{
    return (uintptr_t)caller * MEP_HASH_FACTOR >> (64 - MEP_SITE_BITS);
}

mep_site_t *mep_counters_site_slow(mep_counters_t *tally, int call, const void *caller);

MEP_INLINE mep_site_t *mep_counters_site(mep_counters_t *tally, int call, const void *caller)
{
    mep_site_t *site = &tally->sites[mep_site_slot(caller)];

    if (MEP_LIKELY(MEP_LOAD_RELAXED(&site->caller) == caller &&
                   MEP_LOAD_RELAXED(&site->call) == call))
        return site;
    return mep_counters_site_slow(tally, call, caller);
}

/* Class k holds the sizes above 2^(k-1), up to 2^k. */
MEP_INLINE void mep_counters_size(mep_counters_t *tally, uint64_t bytes)
{
    int size_class = bytes > 1 ? 64 - __builtin_clzll(bytes - 1) : 0;

    mep_volume_add(&tally->sizes[MEP_MIN(size_class, MEP_SIZE_CLASSES - 1)], bytes);
}

/* Any thread may call these. The wait's rank may be MEP_NO_RANK. */
void mep_site_charge(mep_profile_t *tallies, mep_site_t *site, mep_wait_t wait);
void mep_site_settle(mep_profile_t *tallies, mep_site_t *site, uint64_t duration,
                     mep_split_t split);

/* The site's figures so far, without its names. */
mep_site_row_t mep_site_read(mep_site_t *site);

#endif
