/* What one thread counts while a report is being made. Its size is bounded by that of the job.
 *
 * Only that thread writes it, except where said. Any thread may read it, for a partial report.
 */
#ifndef MEP_REPORT_COUNTERS_H
#define MEP_REPORT_COUNTERS_H

#include "lib/base/hash.h"
#include "lib/report/arrival.h"
#include "lib/report/clock.h"
#include "lib/report/stack.h"
#include "lib/report/timeline.h"

enum {
    MEP_SITE_BUCKET_BITS = 10,
    MEP_SITES_WITH_STACKS = 1024, /* for each thread. Later ones go by their caller alone */
    MEP_LATE_RANKS_PER_SITE = 4,
    MEP_SIZE_CLASSES = 48,
    MEP_PASS_REASONS = 16 /* numbered by the caller */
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

typedef struct {
    int call;
    const void *caller; /* NULL for all the callers that there was no room for */
    uintptr_t depth;    /* the stack pointer, or another number that sets stacks apart; or 0 */
} mep_site_key_t;

/* One call, from one place in the program. Times are in nanoseconds. */
typedef struct mep_site {
    mep_site_key_t key;
    mep_stack_t stack;
    struct mep_site *same_bucket, *older;
    bool is_in_interpreter; /* its calls are counted at the script's line instead */

    mep_counter_t calls, time, unsplit;
    mep_counter_t passed_calls, passed_time;
    _Atomic int reason; /* for which it was last passed */

    /* The stretches that end here, each from the thread's last call that could wait for a rank. */
    mep_counter_t before;
    _Atomic(struct mep_site *) mostly_after; /* where most of that time began, or NULL */
    int64_t lead;                            /* of that site, as in a vote for the majority */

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
        mep_counter_t calls, time;
        mep_volume_t sent;
    } passed[MEP_PASS_REASONS];
    mep_counter_t brief_wait;
    mep_tick_anchor_t anchor;
    mep_period_t period;    /* not yet in the timeline */
    uint64_t stretch_began; /* in ticks */
    mep_site_t *stretch_after;
    int site_count;
    _Atomic(mep_site_t *) newest_site;
    mep_site_t *buckets[1 << MEP_SITE_BUCKET_BITS]; /* the latest in use first */
} mep_counters_t;

/* The counters of all threads of a rank. */
typedef struct mep_profile {
    int ranks, endpoints, calls;
    _Atomic(mep_counters_t *) first;
    mep_counter_t *waited_for; /* by rank; any thread adds to these */
    uint64_t began_ticks;      /* the start of the run */
    mep_timeline_t timeline;
} mep_profile_t;

#define MEP_FOR_COUNTERS(counters, profile)                                   \
    for (mep_counters_t *counters = atomic_load(&(profile)->first); counters; \
         counters = counters->next)

#define MEP_FOR_SITES(site, counters) \
    for (mep_site_t *site = MEP_ACQUIRE(&(counters)->newest_site); site; site = site->older)

void mep_profile_init(mep_profile_t *profile, int ranks, int endpoints, int calls);
void mep_profile_destroy(mep_profile_t *profile);
mep_counters_t *mep_counters_new(mep_profile_t *profile, int tid);

MEP_INLINE mep_site_t **mep_site_bucket(mep_counters_t *counters, mep_site_key_t key)
{
    uint64_t hash = ((uintptr_t)key.caller + (key.depth << 20)) * MEP_HASH_FACTOR;

    return &counters->buckets[hash >> (64 - MEP_SITE_BUCKET_BITS)];
}

MEP_INLINE bool mep_site_matches(const mep_site_t *site, mep_site_key_t key)
{
    return site->key.caller == key.caller && site->key.depth == key.depth &&
           site->key.call == key.call && mep_stack_is_current(&site->stack);
}

mep_site_t *mep_counters_search_site(mep_counters_t *counters, const mep_site_key_t *key);

/* The site with that key and the calling thread's present stack, or NULL. */
MEP_INLINE mep_site_t *mep_counters_find_site(mep_counters_t *counters, mep_site_key_t key)
{
    mep_site_t *site = *mep_site_bucket(counters, key);

    return MEP_LIKELY(site && mep_site_matches(site, key))
               ? site
               : mep_counters_search_site(counters, &key);
}

/* Only while `site_count` is below MEP_SITES_WITH_STACKS. */
mep_site_t *mep_counters_add_site(mep_counters_t *counters, mep_site_key_t key,
                                  const mep_stack_t *stack);

/* Finds or adds the site that goes by its caller alone. */
mep_site_t *mep_counters_site(mep_counters_t *counters, int call, const void *caller);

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

/* Moves all waits that `from` has been charged with. */
void mep_site_move_waits(mep_site_t *to, mep_site_t *from);

/* The site's figures so far, without its names. */
mep_site_row_t mep_site_read(mep_site_t *site);

typedef struct {
    const char *const *calls;
    struct {
        const char *kind, *why;
    } reasons[MEP_PASS_REASONS];
} mep_profile_names_t;

/* Turns the counters into rows of the report. The rank must have its `elapsed_s`, and the rows of
 * its endpoints. */
void mep_digest_profile(mep_rank_row_t *rank, mep_profile_t *profile,
                        const mep_profile_names_t *names);

#endif
