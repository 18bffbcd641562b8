#include "lib/report/digest.h"

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/report/symbols.h"
#include "lib/report/totals.h"

/* Tables that could grow with the square of the job keep their largest rows. */
enum { ROWS_PER_JOB = 1 << 18, LEAST_ROWS = 32, MOST_ROWS = 2048, MOST_SITES = 16 };

static size_t rows_per_rank(const mep_profile_t *tallies)
{
    return (size_t)MEP_MIN(MEP_MAX(ROWS_PER_JOB / tallies->ranks, LEAST_ROWS), MOST_ROWS);
}

#define FOR_TALLIES(tally, tallies) \
    for (mep_counters_t *tally = atomic_load(&(tallies)->first); tally; tally = tally->next)

static int by_thread(const void *left, const void *right)
{
    const mep_thread_row_t *a = left, *b = right;

    return MEP_LARGER_FIRST(b->thread, a->thread);
}

static int by_call_cost(const void *left, const void *right)
{
    const mep_call_row_t *a = left, *b = right;

    return MEP_LARGER_FIRST(a->times.mpi_s, b->times.mpi_s);
}

static void add_thread(mep_rank_row_t *rank, mep_counters_t *tally,
                       const mep_profile_names_t *names)
{
    mep_thread_row_t thread = {.thread = tally->number, .tid = tally->tid};
    mep_call_row_t *calls = mep_calloc((size_t)tally->all->calls, sizeof *calls);

    for (mep_site_t *site = tally->sites; site < tally->sites + mep_tally_site_count(tally);
         site++) {
        mep_site_row_t row = mep_site_read(site);
        mep_call_row_t *call = &calls[MEP_LOAD_RELAXED(&site->call)];

        call->calls += row.calls;
        thread.calls += row.calls;
        mep_times_add(&call->times, &row.times);
        mep_times_add(&thread.times, &row.times);
    }
    for (int call = 0; call < tally->all->calls; call++) {
        calls[call].thread = tally->number;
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
} place_t;

static int by_caller(const void *left, const void *right)
{
    const place_t *a = left, *b = right;

    return MEP_LARGER_FIRST((uintptr_t)a->caller, (uintptr_t)b->caller);
}

static int by_time(const void *left, const void *right)
{
    const place_t *a = left, *b = right;

    return MEP_LARGER_FIRST(a->time, b->time);
}

/* Finding a name may mean reading the program's file, so only costly places get one. */
static void add_sites(mep_rank_row_t *rank, mep_profile_t *tallies,
                      const mep_profile_names_t *names)
{
    MEP_ROWS(place_t) places = {0};
    char function[sizeof rank->sites.of->function];

    FOR_TALLIES (tally, tallies)
        for (mep_site_t *at = tally->sites; at < tally->sites + mep_tally_site_count(tally); at++)
            if (MEP_LOAD_RELAXED(&at->calls))
                *MEP_ADD_ROW(places) =
                    (place_t){at, MEP_LOAD_RELAXED(&at->caller), MEP_LOAD_RELAXED(&at->time)};
    MEP_KEEP_FIRST(places, 4 * MOST_SITES * rank->threads.count, by_time);
    MEP_KEEP_FIRST(places, SIZE_MAX, by_caller);
    MEP_FOR_ROWS (place, places) {
        mep_site_row_t *row = MEP_ADD_ROW(rank->sites);

        /* The return address may lie past the end of the caller. */
        if (place->caller && (place == places.of || place[-1].caller != place->caller))
            mep_symbol_name(function, sizeof function, (const char *)place->caller - 1);
        *row = mep_site_read(place->site);
        MEP_SET_NAME(row->call, names->calls[MEP_LOAD_RELAXED(&place->site->call)]);
        MEP_SET_NAME(row->function, place->caller ? function : "(other places)");
    }
    rank->sites.count = mep_sites_merge(rank->sites.of, rank->sites.count);
    rank->sites.count = MEP_MIN(rank->sites.count, MOST_SITES);
    free(places.of);
}

static int by_wait(const void *left, const void *right)
{
    const mep_peer_row_t *a = left, *b = right;

    return MEP_LARGER_FIRST(a->wait_s, b->wait_s);
}

static int by_bytes(const void *left, const void *right)
{
    const mep_peer_row_t *a = left, *b = right;

    return MEP_LARGER_FIRST(a->bytes, b->bytes);
}

static int by_rank(const void *left, const void *right)
{
    const mep_peer_row_t *a = left, *b = right;

    return MEP_LARGER_FIRST(b->rank, a->rank);
}

static void add_peers(mep_rank_row_t *rank, mep_profile_t *tallies)
{
    size_t most = rows_per_rank(tallies);

    for (int other = 0; other < tallies->ranks; other++) {
        mep_peer_row_t peer = {
            other, .wait_s = (double)MEP_LOAD_RELAXED(&tallies->waited_for[other]) / 1e9};

        FOR_TALLIES (tally, tallies) {
            peer.messages += MEP_LOAD_RELAXED(&tally->peers[other].messages);
            peer.bytes += MEP_LOAD_RELAXED(&tally->peers[other].bytes);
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

static void add_sizes(mep_rank_row_t *rank, mep_profile_t *tallies)
{
    for (int size_class = 0; size_class < MEP_SIZE_CLASSES; size_class++) {
        mep_size_row_t size = {.up_to = UINT64_C(1) << size_class};

        FOR_TALLIES (tally, tallies) {
            size.messages += MEP_LOAD_RELAXED(&tally->sizes[size_class].messages);
            size.bytes += MEP_LOAD_RELAXED(&tally->sizes[size_class].bytes);
        }
        if (size.messages)
            *MEP_ADD_ROW(rank->sizes) = size;
    }
}

static void add_passed(mep_rank_row_t *rank, mep_profile_t *tallies,
                       const mep_profile_names_t *names)
{
    for (int reason = 0; reason < MEP_PASS_REASONS && names->reasons[reason]; reason++) {
        mep_passed_row_t passed = {0};

        FOR_TALLIES (tally, tallies) {
            passed.calls += MEP_LOAD_RELAXED(&tally->passed[reason].calls);
            passed.messages += MEP_LOAD_RELAXED(&tally->passed[reason].sent.messages);
            passed.bytes += MEP_LOAD_RELAXED(&tally->passed[reason].sent.bytes);
        }
        MEP_SET_NAME(passed.why, names->reasons[reason]);
        if (passed.calls)
            *MEP_ADD_ROW(rank->passed) = passed;
        rank->bytes.host += passed.bytes;
    }
}

static void add_users(mep_endpoint_row_t *endpoint, mep_profile_t *tallies)
{
    uint64_t tags = 0;

    FOR_TALLIES (tally, tallies) {
        const mep_endpoint_counters_t *use = &tally->endpoints[endpoint->index];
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

void mep_digest_profile(mep_rank_row_t *rank, mep_profile_t *tallies,
                        const mep_profile_names_t *names)
{
    FOR_TALLIES (tally, tallies) {
        add_thread(rank, tally, names);
        rank->bytes.shm += MEP_LOAD_RELAXED(&tally->shm_bytes);
        rank->bytes.ofi += MEP_LOAD_RELAXED(&tally->ofi_bytes);
    }
    if (!rank->threads.count)
        rank->compute_s = rank->elapsed_s;
    MEP_KEEP_FIRST(rank->threads, SIZE_MAX, by_thread);
    MEP_KEEP_FIRST(rank->calls, rows_per_rank(tallies), by_call_cost);
    MEP_FOR_ROWS (endpoint, rank->endpoints)
        add_users(endpoint, tallies);
    add_sites(rank, tallies, names);
    add_peers(rank, tallies);
    add_sizes(rank, tallies);
    add_passed(rank, tallies, names);
}
