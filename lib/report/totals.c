#include "lib/report/totals.h"

#include <stdlib.h>
#include <string.h>

#include "lib/report/spread.h"
#include "lib/sys/words.h"

enum { MOST_COMMUNICATORS = 6 };

typedef int compare_fn(const void *left, const void *right);
typedef void add_fn(void *sum, const void *more);

/* Sorts the rows, and folds equal ones into one. Returns how many remain. */
static size_t merge(void *rows, size_t count, size_t size, compare_fn *compare, add_fn *add)
{
    char *base = rows;
    size_t kept = 0;

    mep_rows_sort(rows, count, size, count, compare);
    for (size_t i = 0; i < count; i++) {
        if (kept && compare(base + (kept - 1) * size, base + i * size) == 0)
            add(base + (kept - 1) * size, base + i * size);
        else
            memmove(base + kept++ * size, base + i * size, size);
    }
    return kept;
}

#define MERGE(rows, compare, add) \
    ((rows).count = merge((rows).of, (rows).count, sizeof *(rows).of, compare, add))

static int by_site(const void *left, const void *right)
{
    const mep_site_row_t *a = left, *b = right;
    int order = strcmp(a->call, b->call);

    return order ? order : strcmp(a->function, b->function);
}

static int by_site_and_late_rank(const void *left, const void *right)
{
    const mep_site_row_t *a = left, *b = right;
    int order = by_site(a, b);

    return order ? order : MEP_SMALLER_FIRST(a->late_rank, b->late_rank);
}

MEP_COMPARISON(by_cost, mep_site_row_t, times.mpi_s, MEP_LARGER_FIRST)

void mep_site_row_add(mep_site_row_t *sum, const mep_site_row_t *more)
{
    sum->calls += more->calls;
    mep_times_add(&sum->times, &more->times);
    if (more->late_rank == sum->late_rank) {
        sum->late_s += more->late_s;
        sum->late_calls += more->late_calls;
    } else if (more->late_s > sum->late_s) {
        sum->late_rank = more->late_rank;
        sum->late_s = more->late_s;
        sum->late_calls = more->late_calls;
    }
}

static void add_site(void *to, const void *from)
{
    mep_site_row_add(to, from);
}

static mep_site_row_t named_in_full(const mep_place_row_t *place)
{
    mep_site_row_t row = place->site;
    mep_words_t name = mep_words("%s", row.function);

    if (*place->source)
        mep_words_add(&name, " ", "(%s)", place->source);
    if (*place->through)
        mep_words_add(&name, " ", "via %s", place->through);
    MEP_SET_NAME(row.function, name.text);
    return row;
}

size_t mep_sites_merge(mep_site_row_t *sites, size_t count)
{
    /* Each late rank's share is summed first, so that the largest can be told. */
    count = merge(sites, count, sizeof *sites, by_site_and_late_rank, add_site);
    count = merge(sites, count, sizeof *sites, by_site, add_site);
    return mep_rows_sort(sites, count, sizeof *sites, count, by_cost);
}

MEP_COMPARISON(by_index, mep_endpoint_row_t, index, MEP_SMALLER_FIRST)

static void add_endpoint(void *to, const void *from)
{
    mep_endpoint_row_t *sum = to;
    const mep_endpoint_row_t *more = from;

    sum->shm += more->shm;
    sum->ofi += more->ofi;
    sum->bytes += more->bytes;
    sum->shared |= more->shared;
    sum->any_tag |= more->any_tag;
    sum->tags_differ |= more->tags_differ;
    sum->threads = MEP_MAX(sum->threads, more->threads);
}

MEP_COMPARISON(by_size, mep_size_row_t, up_to, MEP_SMALLER_FIRST)

static void add_size(void *to, const void *from)
{
    mep_size_row_t *sum = to;
    const mep_size_row_t *more = from;

    sum->messages += more->messages;
    sum->bytes += more->bytes;
}

static int by_reason(const void *left, const void *right)
{
    const mep_passed_row_t *a = left, *b = right;

    return strcmp(a->why, b->why);
}

static int by_time_and_calls(const void *left, const void *right)
{
    const mep_passed_row_t *a = left, *b = right;
    int order = MEP_LARGER_FIRST(a->time_s, b->time_s);

    return order ? order : MEP_LARGER_FIRST(a->calls, b->calls);
}

static void add_passed(void *to, const void *from)
{
    mep_passed_row_t *sum = to;
    const mep_passed_row_t *more = from;

    if (more->time_s > sum->time_s)
        MEP_SET_NAME(sum->mostly, more->mostly);
    sum->time_s += more->time_s;
    sum->calls += more->calls;
    sum->messages += more->messages;
    sum->bytes += more->bytes;
}

static int by_name_and_outcome(const void *left, const void *right)
{
    const mep_communicator_row_t *a = left, *b = right;
    int order = strcmp(a->name, b->name);

    order = order ? order : strcmp(a->spread_by, b->spread_by);
    return order ? order : strcmp(a->obstacle, b->obstacle);
}

static void add_communicator(void *to, const void *from)
{
    mep_communicator_row_t *sum = to;
    const mep_communicator_row_t *more = from;

    sum->threads = MEP_MAX(sum->threads, more->threads);
    sum->changes = MEP_MAX(sum->changes, more->changes);
}

static int by_caused_wait(const void *left, const void *right)
{
    const mep_rank_row_t *a = *(const mep_rank_row_t *const *)left;
    const mep_rank_row_t *b = *(const mep_rank_row_t *const *)right;
    int order = MEP_LARGER_FIRST(a->caused_wait_s, b->caused_wait_s);

    return order ? order : MEP_SMALLER_FIRST(a->rank, b->rank);
}

mep_totals_t mep_totals_of(const mep_report_t *report)
{
    mep_totals_t totals = {0};

    MEP_FOR_ROWS (rank, report->ranks) {
        *MEP_ADD_ROW(totals.ranks) = rank;
        MEP_FOR_ROWS (row, rank->sites)
            *MEP_ADD_ROW(totals.sites) = *row;
        MEP_FOR_ROWS (row, rank->places)
            *MEP_ADD_ROW(totals.places) = named_in_full(row);
        for (size_t i = 0; !rank->places.count && i < rank->sites.count; i++)
            *MEP_ADD_ROW(totals.places) = rank->sites.of[i];
        MEP_FOR_ROWS (row, rank->endpoints)
            *MEP_ADD_ROW(totals.endpoints) = *row;
        MEP_FOR_ROWS (row, rank->sizes)
            *MEP_ADD_ROW(totals.sizes) = *row;
        MEP_FOR_ROWS (row, rank->passed)
            *MEP_ADD_ROW(totals.passed) = *row;
        MEP_FOR_ROWS (row, rank->communicators)
            *MEP_ADD_ROW(totals.communicators) = *row;
    }
    totals.sites.count = mep_sites_merge(totals.sites.of, totals.sites.count);
    totals.places.count = mep_sites_merge(totals.places.of, totals.places.count);
    MERGE(totals.endpoints, by_index, add_endpoint);
    MERGE(totals.sizes, by_size, add_size);
    MERGE(totals.passed, by_reason, add_passed);
    MERGE(totals.communicators, by_name_and_outcome, add_communicator);
    MEP_KEEP_FIRST(totals.communicators, MOST_COMMUNICATORS, mep_spread_worst_first);
    MEP_KEEP_FIRST(totals.passed, SIZE_MAX, by_time_and_calls);
    MEP_KEEP_FIRST(totals.ranks, SIZE_MAX, by_caused_wait);
    return totals;
}

void mep_totals_clear(mep_totals_t *totals)
{
    free(totals->sites.of);
    free(totals->places.of);
    free(totals->endpoints.of);
    free(totals->sizes.of);
    free(totals->passed.of);
    free(totals->communicators.of);
    free(totals->ranks.of);
}
