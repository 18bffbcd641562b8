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
    MEP_LATE_RANKS_PER_SITE = 4,
    MEP_SIZE_CLASSES = 48,
    MEP_PASS_REASONS = 8 /* numbered by the caller */
};

typedef _Atomic uint64_t mep_counter_t;

MEP_INLINE void mep_counter_add(mep_counter_t *counter, uint64_t amount)
{
    MEP_STORE_RELAXED(counter, MEP_LOAD_RELAXED(counter) + amount);
}

typedef struct {
    mep_counter_t messages, bytes;
} mep_volume_t;

MEP_INLINE void mep_volume_add(mep_volume_t *volume, uint64_t bytes)
{
    mep_counter_add(&volume->messages, 1);
    mep_counter_add(&volume->bytes, bytes);
}

/* One call, from one place in the program. Times are in nanoseconds. */
typedef struct {
    _Atomic(const void *)
        caller; /* NULL in the entry for all the callers that the hash table had no room for */
    _Atomic int call;
    mep_counter_t calls, time, unsplit;
    uint32_t untimed_left, usual_time; /* for calls that are timed only now and then */

    /* The rest is written under the lock, by whichever thread learns of it. */
    atomic_flag lock;
    uint64_t split_later; /* how much of `unsplit` has since been split */
    uint64_t waits[MEP_WAIT_KINDS];
    struct mep_late_rank {
        int rank;
        uint64_t time, calls;
    } late_ranks[MEP_LATE_RANKS_PER_SITE];
} mep_site_t;

typedef struct {
    mep_counter_t calls, bytes;
    mep_counter_t tags; /* a bit for each, modulo 63; the top one for MPI_ANY_TAG */
} mep_endpoint_counters_t;

#define MEP_ANY_TAG_BIT (UINT64_C(1) << 63)

typedef struct mep_counters {
    struct mep_profile *all;
    struct mep_counters *next;
    int number, tid;
    mep_volume_t *peers;                /* by rank */
    mep_endpoint_counters_t *endpoints; /* by index */
    mep_counter_t shm_bytes, ofi_bytes;
    mep_volume_t sizes[MEP_SIZE_CLASSES];
    struct {
        mep_counter_t calls;
        mep_volume_t sent;
    } passed[MEP_PASS_REASONS];
    mep_site_t sites[]; /* a hash table, and then an overflow entry for each MPI call */
} mep_counters_t;

/* The counters of all threads of a rank. */
typedef struct mep_profile {
    int ranks, endpoints, calls;
    _Atomic(mep_counters_t *) first;
    mep_counter_t *waited_for; /* by rank; any thread adds to these */
} mep_profile_t;

void mep_profile_init(mep_profile_t *profile, int ranks, int endpoints, int calls);
void mep_profile_destroy(mep_profile_t *profile);
mep_counters_t *mep_counters_new(mep_profile_t *profile, int tid);

static inline size_t mep_counters_site_count(const mep_counters_t *counters)
{
    return (1U << MEP_SITE_BITS) + (size_t)counters->all->calls;
}

MEP_INLINE size_t mep_site_slot(const void *caller)
{
    return (uintptr_t)caller * MEP_HASH_FACTOR >> (64 - MEP_SITE_BITS);
}

mep_site_t *mep_counters_site_slow(mep_counters_t *counters, int call, const void *caller);

MEP_INLINE mep_site_t *mep_counters_site(mep_counters_t *counters, int call, const void *caller)
{
    mep_site_t *site = &counters->sites[mep_site_slot(caller)];

    if (MEP_LIKELY(MEP_LOAD_RELAXED(&site->caller) == caller &&
                   MEP_LOAD_RELAXED(&site->call) == call))
        return site;
    return mep_counters_site_slow(counters, call, caller);
}

/* Class k holds the sizes above 2^(k-1), up to 2^k. */
MEP_INLINE void mep_counters_size(mep_counters_t *counters, uint64_t bytes)
{
    int size_class = bytes > 1 ? 64 - __builtin_clzll(bytes - 1) : 0;

    mep_volume_add(&counters->sizes[MEP_MIN(size_class, MEP_SIZE_CLASSES - 1)], bytes);
}

/* Any thread may call these. The first adds a wait, whose rank may be MEP_NO_RANK. The second
 * splits a collective that was counted as unsplit. */
void mep_site_charge(mep_profile_t *profile, mep_site_t *site, mep_wait_t wait);
void mep_site_settle(mep_profile_t *profile, mep_site_t *site, uint64_t duration,
                     mep_split_t split);

/* The site's figures so far, without its names. */
mep_site_row_t mep_site_read(mep_site_t *site);

typedef struct {
    const char *const *calls;
    const char *reasons[MEP_PASS_REASONS];
} mep_profile_names_t;

/* Turns the counters into rows of the report. The rank must have its `elapsed_s`, and the rows of
 * its endpoints. */
void mep_digest_profile(mep_rank_row_t *rank, mep_profile_t *profile,
                        const mep_profile_names_t *names);

#endif
