#include "lib/report/counters.h"

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/report/symbols.h"
#include "lib/report/totals.h"

/* Tables that could grow with the square of the job keep their largest rows. */
enum { ROWS_PER_JOB = 1 << 18, MIN_ROWS = 32, MAX_ROWS = 2048, MAX_SITES = 16 };

static size_t rows_per_rank(const mep_profile_t *profile)
{
    return (size_t)MEP_MIN(MEP_MAX(ROWS_PER_JOB / profile->ranks, MIN_ROWS), MAX_ROWS);
}

#define FOR_COUNTERS(counters, profile)                                       \
    for (mep_counters_t *counters = atomic_load(&(profile)->first); counters; \
         counters = counters->next)

MEP_COMPARISON(by_thread, mep_thread_row_t, thread, MEP_SMALLER_FIRST)
MEP_COMPARISON(by_call_cost, mep_call_row_t, times.mpi_s, MEP_LARGER_FIRST)

static void add_thread(mep_rank_row_t *rank, mep_counters_t *counters,
                       const mep_profile_names_t *names)
{
    mep_thread_row_t thread = {.thread = counters->number, .tid = counters->tid};
    mep_call_row_t *calls = mep_calloc((size_t)counters->all->calls, sizeof *calls);

    for (mep_site_t *site = counters->sites;
         site < counters->sites + mep_counters_site_count(counters); site++) {
        mep_site_row_t row = mep_site_read(site);
        mep_call_row_t *call = &calls[MEP_LOAD_RELAXED(&site->call)];

        call->calls += row.calls;
        thread.calls += row.calls;
        mep_times_add(&call->times, &row.times);
        mep_times_add(&thread.times, &row.times);
    }
    for (int call = 0; call < counters->all->calls; call++) {
        calls[call].thread = counters->number;
        MEP_SET_NAME(calls[call].call, names->calls[call]);
        if (calls[call].calls)
            *MEP_ADD_ROW(rank->calls) = calls[call];
    }
    free(calls);
    *MEP_ADD_ROW(rank->threads) = thread;
    mep_times_add(&rank->times, &thread.times);
    rank->compute_s += MEP_MAX(rank->elapsed_s - thread.times.mpi_s, 0);
}

typedef struct {
    mep_site_t *site;
    const void *caller;
    uint64_t time;
} site_ref_t;

static int by_caller(const void *left, const void *right)
{
    const site_ref_t *a = left, *b = right;

    return MEP_LARGER_FIRST((uintptr_t)a->caller, (uintptr_t)b->caller);
}

MEP_COMPARISON(by_time, site_ref_t, time, MEP_LARGER_FIRST)

/* Finding a name may mean reading the program's file, so only costly call sites get one. */
static void add_sites(mep_rank_row_t *rank, mep_profile_t *profile,
                      const mep_profile_names_t *names)
{
    MEP_ROWS(site_ref_t) refs = {0};
    char function[sizeof rank->sites.of->function];

    FOR_COUNTERS (counters, profile)
        for (mep_site_t *at = counters->sites;
             at < counters->sites + mep_counters_site_count(counters); at++)
            if (MEP_LOAD_RELAXED(&at->calls))
                *MEP_ADD_ROW(refs) =
                    (site_ref_t){at, MEP_LOAD_RELAXED(&at->caller), MEP_LOAD_RELAXED(&at->time)};
    MEP_KEEP_FIRST(refs, 4 * MAX_SITES * rank->threads.count, by_time);
    MEP_KEEP_FIRST(refs, SIZE_MAX, by_caller);
    MEP_FOR_ROWS (ref, refs) {
        mep_site_row_t *row = MEP_ADD_ROW(rank->sites);

        /* The return address may lie past the end of the caller. */
        if (ref->caller && (ref == refs.of || ref[-1].caller != ref->caller))
            mep_symbol_name(function, sizeof function, (const char *)ref->caller - 1);
        *row = mep_site_read(ref->site);
        MEP_SET_NAME(row->call, names->calls[MEP_LOAD_RELAXED(&ref->site->call)]);
        MEP_SET_NAME(row->function, ref->caller ? function : "(other places)");
    }
    rank->sites.count = mep_sites_merge(rank->sites.of, rank->sites.count);
    rank->sites.count = MEP_MIN(rank->sites.count, MAX_SITES);
    free(refs.of);
}

MEP_COMPARISON(by_wait, mep_peer_row_t, wait_s, MEP_LARGER_FIRST)
MEP_COMPARISON(by_bytes, mep_peer_row_t, bytes, MEP_LARGER_FIRST)
MEP_COMPARISON(by_rank, mep_peer_row_t, rank, MEP_SMALLER_FIRST)

static void add_peers(mep_rank_row_t *rank, mep_profile_t *profile)
{
    size_t most = rows_per_rank(profile);

    for (int other = 0; other < profile->ranks; other++) {
        mep_peer_row_t peer = {
            other, .wait_s = (double)MEP_LOAD_RELAXED(&profile->waited_for[other]) / 1e9};

        FOR_COUNTERS (counters, profile) {
            peer.messages += MEP_LOAD_RELAXED(&counters->peers[other].messages);
            peer.bytes += MEP_LOAD_RELAXED(&counters->peers[other].bytes);
        }
        if (peer.messages || peer.wait_s > 0)
            *MEP_ADD_ROW(rank->peers) = peer;
    }
    if (rank->peers.count <= most)
        return;
    /* Half of the room goes to the longest waits, and the rest to the most bytes. */
    MEP_KEEP_FIRST(rank->peers, SIZE_MAX, by_wait);
    qsort(rank->peers.of + most / 2, rank->peers.count - most / 2, sizeof *rank->peers.of,
          by_bytes);
    rank->peers.count = most;
    MEP_KEEP_FIRST(rank->peers, most, by_rank);
}

static void add_sizes(mep_rank_row_t *rank, mep_profile_t *profile)
{
    for (int size_class = 0; size_class < MEP_SIZE_CLASSES; size_class++) {
        mep_size_row_t size = {.up_to = UINT64_C(1) << size_class};

        FOR_COUNTERS (counters, profile) {
            size.messages += MEP_LOAD_RELAXED(&counters->sizes[size_class].messages);
            size.bytes += MEP_LOAD_RELAXED(&counters->sizes[size_class].bytes);
        }
        if (size.messages)
            *MEP_ADD_ROW(rank->sizes) = size;
    }
}

static void add_passed(mep_rank_row_t *rank, mep_profile_t *profile,
                       const mep_profile_names_t *names)
{
    for (int reason = 0; reason < MEP_PASS_REASONS && names->reasons[reason]; reason++) {
        mep_passed_row_t passed = {0};

        FOR_COUNTERS (counters, profile) {
            passed.calls += MEP_LOAD_RELAXED(&counters->passed[reason].calls);
            passed.messages += MEP_LOAD_RELAXED(&counters->passed[reason].sent.messages);
            passed.bytes += MEP_LOAD_RELAXED(&counters->passed[reason].sent.bytes);
        }
        MEP_SET_NAME(passed.why, names->reasons[reason]);
        if (passed.calls)
            *MEP_ADD_ROW(rank->passed) = passed;
        rank->bytes.host += passed.bytes;
    }
}

static void add_users(mep_endpoint_row_t *endpoint, mep_profile_t *profile)
{
    uint64_t tags = 0;

    FOR_COUNTERS (counters, profile) {
        const mep_endpoint_counters_t *use = &counters->endpoints[endpoint->index];
        uint64_t own_tags = MEP_LOAD_RELAXED(&use->tags);

        if (!MEP_LOAD_RELAXED(&use->calls))
            continue;
        endpoint->threads++;
        endpoint->bytes += MEP_LOAD_RELAXED(&use->bytes);
        endpoint->tags_differ |= tags && own_tags != tags;
        tags |= own_tags;
    }
    endpoint->any_tag = tags & MEP_ANY_TAG_BIT;
}

void mep_digest_profile(mep_rank_row_t *rank, mep_profile_t *profile,
                        const mep_profile_names_t *names)
{
    FOR_COUNTERS (counters, profile) {
        add_thread(rank, counters, names);
        rank->bytes.shm += MEP_LOAD_RELAXED(&counters->shm_bytes);
        rank->bytes.ofi += MEP_LOAD_RELAXED(&counters->ofi_bytes);
    }
    if (!rank->threads.count)
        rank->compute_s = rank->elapsed_s;
    MEP_KEEP_FIRST(rank->threads, SIZE_MAX, by_thread);
    MEP_KEEP_FIRST(rank->calls, rows_per_rank(profile), by_call_cost);
    MEP_FOR_ROWS (endpoint, rank->endpoints)
        add_users(endpoint, profile);
    add_sites(rank, profile, names);
    add_peers(rank, profile);
    add_sizes(rank, profile);
    add_passed(rank, profile, names);
}
