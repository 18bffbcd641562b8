#include "lib/report/counters.h"

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/report/places.h"
#include "lib/sys/words.h"

/* Tables that could grow with the square of the job keep their largest rows. */
enum { ROWS_PER_JOB = 1 << 18, MIN_ROWS = 32, MAX_ROWS = 2048 };
enum { SLICES_PER_JOB = 1 << 16, MIN_SLICES = 16, MAX_SLICES = 64, CALLS_PER_REASON = 3 };

static size_t rows_per_rank(const mep_profile_t *profile)
{
    return (size_t)MEP_MIN(MEP_MAX(ROWS_PER_JOB / profile->ranks, MIN_ROWS), MAX_ROWS);
}

static double seconds(const mep_counter_t *nanoseconds)
{
    return (double)MEP_LOAD_RELAXED(nanoseconds) / 1e9;
}

MEP_COMPARISON(by_thread, mep_thread_row_t, thread, MEP_SMALLER_FIRST)
MEP_COMPARISON(by_call_cost, mep_call_row_t, times.mpi_s, MEP_LARGER_FIRST)

static void add_thread(mep_rank_row_t *rank, mep_counters_t *counters,
                       const mep_profile_names_t *names)
{
    mep_thread_row_t thread = {.thread = counters->number,
                               .tid = counters->tid,
                               .brief_wait_s = seconds(&counters->brief_wait)};
    mep_call_row_t *calls = mep_calloc((size_t)counters->all->calls, sizeof *calls);

    MEP_FOR_SITES (site, counters) {
        mep_site_row_t row = mep_site_read(site);
        mep_call_row_t *call = &calls[site->key.call];

        call->calls += row.calls;
        call->passed_calls += MEP_LOAD_RELAXED(&site->passed_calls);
        call->passed_s += seconds(&site->passed_time);
        rank->passed_s += seconds(&site->passed_time);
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

MEP_COMPARISON(by_wait, mep_peer_row_t, wait_s, MEP_LARGER_FIRST)
MEP_COMPARISON(by_bytes, mep_peer_row_t, bytes, MEP_LARGER_FIRST)
MEP_COMPARISON(by_rank, mep_peer_row_t, rank, MEP_SMALLER_FIRST)

static void add_peers(mep_rank_row_t *rank, mep_profile_t *profile)
{
    size_t most = rows_per_rank(profile);

    for (int other = 0; other < profile->ranks; other++) {
        mep_peer_row_t peer = {other, .wait_s = seconds(&profile->waited_for[other])};

        MEP_FOR_COUNTERS (counters, profile) {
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

        MEP_FOR_COUNTERS (counters, profile) {
            size.messages += MEP_LOAD_RELAXED(&counters->sizes[size_class].messages);
            size.bytes += MEP_LOAD_RELAXED(&counters->sizes[size_class].bytes);
        }
        if (size.messages)
            *MEP_ADD_ROW(rank->sizes) = size;
    }
}

static mep_words_t costliest_passed_calls(mep_profile_t *profile, const mep_profile_names_t *names,
                                          int reason)
{
    mep_call_row_t *calls = mep_calloc((size_t)profile->calls, sizeof *calls);
    mep_words_t list = {""};

    MEP_FOR_COUNTERS (counters, profile) {
        MEP_FOR_SITES (site, counters) {
            if (MEP_LOAD_RELAXED(&site->passed_calls) &&
                MEP_LOAD_RELAXED(&site->reason) == reason) {
                MEP_SET_NAME(calls[site->key.call].call, names->calls[site->key.call]);
                calls[site->key.call].times.mpi_s += seconds(&site->passed_time);
            }
        }
    }

    size_t count =
        mep_rows_sort(calls, (size_t)profile->calls, sizeof *calls, CALLS_PER_REASON, by_call_cost);
    for (size_t i = 0; i < count && *calls[i].call; i++)
        mep_words_add(&list, ", ", "%s", calls[i].call);
    free(calls);
    return list;
}

static void add_passed(mep_rank_row_t *rank, mep_profile_t *profile,
                       const mep_profile_names_t *names)
{
    for (int reason = 0; reason < MEP_PASS_REASONS && names->reasons[reason].why; reason++) {
        mep_passed_row_t passed = {0};

        MEP_FOR_COUNTERS (counters, profile) {
            passed.calls += MEP_LOAD_RELAXED(&counters->passed[reason].calls);
            passed.time_s += seconds(&counters->passed[reason].time);
            passed.messages += MEP_LOAD_RELAXED(&counters->passed[reason].sent.messages);
            passed.bytes += MEP_LOAD_RELAXED(&counters->passed[reason].sent.bytes);
        }
        rank->bytes.host += passed.bytes;
        if (!passed.calls)
            continue;
        MEP_SET_NAME(passed.kind, names->reasons[reason].kind);
        MEP_SET_NAME(passed.why, names->reasons[reason].why);
        MEP_SET_NAME(passed.mostly, costliest_passed_calls(profile, names, reason).text);
        *MEP_ADD_ROW(rank->passed) = passed;
    }
}

static void add_users(mep_endpoint_row_t *endpoint, mep_profile_t *profile)
{
    uint64_t tags = 0;

    MEP_FOR_COUNTERS (counters, profile) {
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
    MEP_FOR_COUNTERS (counters, profile) {
        add_thread(rank, counters, names);
        mep_timeline_add(&profile->timeline, counters->period);
        counters->period.spent = (mep_spent_t){0};
        rank->bytes.shm += MEP_LOAD_RELAXED(&counters->shm_bytes);
        rank->bytes.ofi += MEP_LOAD_RELAXED(&counters->ofi_bytes);
    }
    if (!rank->threads.count)
        rank->compute_s = rank->elapsed_s;
    MEP_KEEP_FIRST(rank->threads, SIZE_MAX, by_thread);
    MEP_KEEP_FIRST(rank->calls, rows_per_rank(profile), by_call_cost);
    MEP_FOR_ROWS (endpoint, rank->endpoints)
        add_users(endpoint, profile);
    mep_places_digest(rank, profile, names);
    mep_timeline_read(
        &profile->timeline, rank,
        (size_t)MEP_MIN(MEP_MAX(SLICES_PER_JOB / profile->ranks, MIN_SLICES), MAX_SLICES));
    add_peers(rank, profile);
    add_sizes(rank, profile);
    add_passed(rank, profile, names);
}
