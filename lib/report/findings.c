/* Advice, where the data supports it. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/cpus.h"
#include "lib/base/memory.h"
#include "lib/report/late_code.h"
#include "lib/report/totals.h"
#include "lib/report/units.h"
#include "lib/sys/words.h"

enum { MAX_LATE_RANKS = 3, MAX_LATE_CODE = 2, SUSPECTS = 8 };

/* A rank is late if some thread waits this long for it, and this share of the run... */
#define MIN_WAIT_S 0.05
#define MIN_SHARE 0.05
/* ...and this many times as long as it waits itself. Else it takes turns, or passes a delay on. */
#define MIN_IMBALANCE 3.0

#define LATE_RANK "late_rank"
#define LATE_CODE "late_code"

MEP_PRINTF(4, 5)
static void add(mep_report_t *report, const char *kind, int rank, const char *format, ...)
{
    mep_finding_t *finding = MEP_ADD_ROW(report->findings);
    char text[2 * sizeof finding->text];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    MEP_SET_NAME(finding->kind, kind);
    MEP_SET_NAME(finding->text, text);
    finding->rank = rank;
}

/* The rank that waits longest for another, and for how long per thread. */
typedef struct {
    int rank;
    double wait_s;
} waiter_t;

static double per_thread(const mep_rank_row_t *rank, double seconds)
{
    return seconds / mep_rank_waiting_threads(rank);
}

/* One for each row of the report's ranks. Free them. */
static waiter_t *find_waiters(const mep_report_t *report)
{
    waiter_t *waiters = mep_calloc(report->ranks.count, sizeof *waiters);

    MEP_FOR_ROWS (rank, report->ranks) {
        double share = per_thread(rank, 1);

        MEP_FOR_ROWS (peer, rank->peers) {
            const mep_rank_row_t *late = mep_report_rank(report, peer->rank);
            waiter_t *waiter = late && late != rank ? &waiters[late - report->ranks.of] : NULL;

            if (waiter && peer->wait_s * share > waiter->wait_s)
                *waiter = (waiter_t){rank->rank, peer->wait_s * share};
        }
    }
    return waiters;
}

static bool matters(const mep_report_t *report, double seconds)
{
    return seconds >= MIN_WAIT_S && seconds >= MIN_SHARE * report->elapsed_s;
}

static bool is_late(const mep_report_t *report, const mep_rank_row_t *rank, waiter_t waiter)
{
    return matters(report, waiter.wait_s) &&
           waiter.wait_s >= MIN_IMBALANCE * per_thread(rank, rank->times.wait_s);
}

static const mep_site_row_t *worst_site(const mep_rank_row_t *waiter, int late_rank)
{
    const mep_site_row_t *worst = NULL;

    MEP_FOR_ROWS (site, waiter->sites)
        if (site->late_rank == late_rank && site->late_calls &&
            (!worst || site->late_s > worst->late_s))
            worst = site;
    return worst;
}

static void report_late_rank(mep_report_t *report, const mep_rank_row_t *late, waiter_t waiter)
{
    const mep_site_row_t *site = worst_site(mep_report_rank(report, waiter.rank), late->rank);
    char where[320] = "is late";

    if (site) {
        /* An address stands for a function that has no symbol. */
        bool named = !strpbrk(site->function, "(+");

        snprintf(where, sizeof where, "arrives %s late at %s in %s%s, %s time%s",
                 mep_as_time(site->late_s / (double)site->late_calls).text, site->call,
                 site->function, named ? "()" : "", mep_as_count(site->late_calls).text,
                 mep_plural(site->late_calls));
    }
    add(report, LATE_RANK, late->rank,
        "rank %d %s: it causes %s of waiting, and rank %d spends %.0f%% of the run waiting for it",
        late->rank, where, mep_as_time(late->caused_wait_s).text, waiter.rank,
        mep_percent(waiter.wait_s, report->elapsed_s));
}

static void find_late_ranks(mep_report_t *report, const mep_totals_t *totals)
{
    waiter_t *waiters = find_waiters(report);
    int late = 0;

    MEP_FOR_ROWS (rank, totals->ranks) {
        waiter_t waiter = waiters[*rank - report->ranks.of];

        if (is_late(report, *rank, waiter) && ++late <= MAX_LATE_RANKS)
            report_late_rank(report, *rank, waiter);
    }
    if (late > MAX_LATE_RANKS)
        add(report, LATE_RANK, MEP_NO_RANK, "%d more of the ranks can be called late, by less",
            late - MAX_LATE_RANKS);
    free(waiters);
}

static void report_late_code(mep_report_t *report, int rank, mep_late_code_t code)
{
    const mep_place_row_t *place = code.place;
    const mep_site_row_t *site = &place->site;
    mep_words_t text =
        mep_words("rank %d takes %s before %s in %s", rank,
                  mep_as_time(place->before_s / (double)MEP_MAX(site->calls, 1)).text, site->call,
                  site->function);

    if (*place->source)
        mep_words_add(&text, " ", "(%s)", place->source);
    if (code.others_calls > 0)
        mep_words_add(&text, "; ", "the others take %s",
                      mep_as_time(code.others_s / code.others_calls).text);
    else
        mep_words_add(&text, "; ", "the others spend no time there");
    mep_words_add(&text, ". ", "That is %s too long in %s call%s",
                  mep_as_time(place->before_s - code.others_s).text, mep_as_count(site->calls).text,
                  mep_plural(site->calls));
    if (*place->after)
        mep_words_add(&text, ". ", "The stretch begins at %s", place->after);
    if (*place->through)
        mep_words_add(&text, ". ", "The call goes through %s", place->through);
    if (*place->callers)
        mep_words_add(&text, ". ", "Callers: %s", place->callers);
    add(report, LATE_CODE, rank, "%s", text.text);
}

typedef struct {
    const mep_rank_row_t *rank;
    double blame_s;
    mep_late_code_t code;
} suspect_t;

MEP_COMPARISON(by_blame, suspect_t, blame_s, MEP_LARGER_FIRST)
MEP_COMPARISON(by_excess, suspect_t, code.excess_s, MEP_LARGER_FIRST)

static void find_late_code(mep_report_t *report)
{
    MEP_ROWS(suspect_t) suspects = {0};

    /* The start of a chain of delays causes as much waiting as its links, but does not wait. */
    MEP_FOR_ROWS (rank, report->ranks)
        if (report->ranks.count > 1)
            *MEP_ADD_ROW(suspects) =
                (suspect_t){.rank = rank, .blame_s = 2 * rank->caused_wait_s - rank->times.wait_s};
    MEP_KEEP_FIRST(suspects, SUSPECTS, by_blame);
    MEP_FOR_ROWS (suspect, suspects) {
        suspect->code = mep_late_code_of(report, suspect->rank);
        /* Work that nobody waits for does no harm. */
        suspect->code.excess_s = MEP_MIN(suspect->code.excess_s, suspect->rank->caused_wait_s);
    }
    MEP_KEEP_FIRST(suspects, MAX_LATE_CODE, by_excess);
    MEP_FOR_ROWS (suspect, suspects)
        if (matters(report, suspect->code.excess_s))
            report_late_code(report, suspect->rank->rank, suspect->code);
    free(suspects.of);
}

static bool makes_call(const mep_report_t *report, const char *name)
{
    MEP_FOR_ROWS (rank, report->ranks)
        MEP_FOR_ROWS (call, rank->calls)
            if (strcmp(call->call, name) == 0)
                return true;
    return false;
}

static const char *advice_on(const mep_report_t *report, const mep_passed_row_t *passed)
{
    if (strcmp(passed->kind, "rma") == 0 &&
        (makes_call(report, "MPI_Win_create") || makes_call(report, "MPI_Win_create_c")))
        return "try MPI_Win_allocate in place of MPI_Win_create, which lets the MPI library use "
               "shared memory in a node";
    if (strcmp(passed->kind, "io") == 0 && report->size > 1)
        return "if the ranks share a file, try collective calls such as MPI_File_write_at_all; in "
               "HDF5, H5Pset_dxpl_mpio selects them";
    return NULL;
}

static void find_costly_passed_calls(mep_report_t *report, const mep_totals_t *totals)
{
    MEP_FOR_ROWS (passed, totals->passed) {
        double per_rank = passed->time_s / (double)report->ranks.count;

        if (matters(report, per_rank) && advice_on(report, passed))
            add(report, "passed", MEP_NO_RANK, "%.0f%% of the run is in %s: %s",
                mep_percent(per_rank, report->elapsed_s), passed->mostly,
                advice_on(report, passed));
    }
}

static void find_shared_endpoint(mep_report_t *report)
{
    const mep_rank_row_t *worst = NULL;

    MEP_FOR_ROWS (rank, report->ranks)
        if (*rank->advice && (!worst || rank->lock_waits > worst->lock_waits))
            worst = rank;
    if (worst)
        add(report, "shared_endpoint", MEP_NO_RANK, "%s", worst->advice);
}

typedef struct {
    const mep_rank_row_t *rank;
    const mep_placement_row_t *thread;
} busy_thread_t;

static int by_cpus(const busy_thread_t *a, const busy_thread_t *b)
{
    int order = strcmp(a->rank->host, b->rank->host);

    return order ? order : strcmp(a->thread->cpus, b->thread->cpus);
}

static int by_cpus_and_thread(const void *left, const void *right)
{
    const busy_thread_t *a = left, *b = right;
    int order = by_cpus(a, b);

    order = order ? order : MEP_SMALLER_FIRST(a->rank->rank, b->rank->rank);
    return order ? order : MEP_SMALLER_FIRST(a->thread->tid, b->thread->tid);
}

/* The threads all have one mask. True if they outnumber its CPUs. */
static bool report_if_oversubscribed(mep_report_t *report, const busy_thread_t *first, int threads)
{
    mep_cpus_t mask = mep_cpus_parse(first->thread->cpus);
    int cpus = mep_cpus_count(&mask);
    const busy_thread_t *last = first + threads - 1;

    if (!cpus || threads <= cpus)
        return false;
    add(report, "shared_core", first->rank->rank,
        "these threads share a core: tid %d of rank %d%s tid %d of rank %d, %d busy threads on "
        "CPU%s %s of %s; give them more CPUs, or start fewer",
        first->thread->tid, first->rank->rank, threads > 2 ? " to" : " and", last->thread->tid,
        last->rank->rank, threads, mep_plural((uint64_t)cpus), first->thread->cpus,
        first->rank->host);
    return true;
}

static void find_shared_core(mep_report_t *report)
{
    MEP_ROWS(busy_thread_t) busy = {0};

    MEP_FOR_ROWS (rank, report->ranks)
        MEP_FOR_ROWS (thread, rank->placement)
            if (thread->busy)
                *MEP_ADD_ROW(busy) = (busy_thread_t){rank, thread};
    MEP_KEEP_FIRST(busy, SIZE_MAX, by_cpus_and_thread);
    for (size_t first = 0, end = 0; busy.of && first < busy.count; first = end) {
        while (end < busy.count && by_cpus(&busy.of[first], &busy.of[end]) == 0)
            end++;
        if (report_if_oversubscribed(report, &busy.of[first], (int)(end - first)))
            break;
    }
    free(busy.of);
}

void mep_findings_update(mep_report_t *report)
{
    mep_totals_t totals = mep_totals_of(report);

    report->findings.count = 0;
    find_late_ranks(report, &totals);
    find_late_code(report);
    find_costly_passed_calls(report, &totals);
    find_shared_endpoint(report);
    find_shared_core(report);
    mep_totals_clear(&totals);
}

const char *mep_findings_no_late_rank(const mep_report_t *report)
{
    const mep_times_t *times = &report->times;
    double notable = MEP_MAX(MIN_SHARE * (report->compute_s + times->mpi_s), MIN_WAIT_S);

    MEP_FOR_ROWS (finding, report->findings)
        if (strcmp(finding->kind, LATE_RANK) == 0 || strcmp(finding->kind, LATE_CODE) == 0)
            return NULL;
    if (times->unsplit_s > notable && times->unsplit_s > times->wait_s + times->transfer_s)
        return "no rank is seen to be late, but most of the time in MPI cannot be split";
    if (times->wait_s > notable)
        return "the ranks wait for each other, but no one rank is to blame";
    return "no rank holds the others up";
}
