/* The report on one screen. */
#include <string.h>

#include "lib/report/gains.h"
#include "lib/report/print.h"
#include "lib/report/spread.h"
#include "lib/report/totals.h"
#include "lib/report/units.h"

enum { MAX_RANKS = 4, MAX_SITES = 4, MAX_REASONS = 2 };

static void print_findings(FILE *file, const mep_report_t *report)
{
    const char *no_late_rank = mep_findings_no_late_rank(report);
    mep_words_t time = mep_gains_describe_time(report);

    fprintf(file, "multiep report: %s, %d rank%s, %s; map %s, provider %s\n", report->program,
            report->size, mep_plural((uint64_t)report->size), mep_as_time(report->elapsed_s).text,
            report->map, report->provider);
    if (*report->partial)
        fprintf(file, "partial: %zu of the ranks, up to %s\n", report->ranks.count,
                report->partial);
    if (*time.text)
        fprintf(file, "%s\n", time.text);
    fprintf(file, "%s\n", mep_gains_describe_bounds(report).text);
    if (no_late_rank)
        fprintf(file, "* %s\n", no_late_rank);
    MEP_FOR_ROWS (finding, report->findings)
        fprintf(file, "* %s\n", finding->text);
}

static void print_times(FILE *file, const mep_times_t *times)
{
    fprintf(file, " %9s %9s %9s", mep_as_time(times->wait_s).text,
            mep_as_time(times->transfer_s).text, mep_as_time(times->unsplit_s).text);
}

static void print_ranks(FILE *file, const mep_report_t *report, const mep_totals_t *totals)
{
    fprintf(file, "%7s %9s %9s %9s %9s %12s\n", "rank", "compute", "wait", "transfer", "unsplit",
            "caused wait");
    for (size_t i = 0; i < MEP_MIN(totals->ranks.count, MAX_RANKS); i++) {
        const mep_rank_row_t *rank = totals->ranks.of[i];

        fprintf(file, "%7d %9s", rank->rank, mep_as_time(rank->compute_s).text);
        print_times(file, &rank->times);
        fprintf(file, " %12s\n", mep_as_time(rank->caused_wait_s).text);
    }
    fprintf(file, "%7s %9s", "all", mep_as_time(report->compute_s).text);
    print_times(file, &report->times);
    fputc('\n', file);
}

static void print_sites(FILE *file, const mep_totals_t *totals)
{
    fprintf(file, "%17s %9s %9s %9s  %s\n", "calls", "wait", "transfer", "unsplit",
            "costliest call sites");
    for (size_t i = 0; i < MEP_MIN(totals->places.count, MAX_SITES); i++) {
        const mep_site_row_t *site = &totals->places.of[i];

        fprintf(file, "%17s", mep_as_count(site->calls).text);
        print_times(file, &site->times);
        fprintf(file, "  %s in %s\n", site->call, site->function);
    }
}

static void print_waits(FILE *file, const mep_times_t *times)
{
    const char *separator = "waiting:   ";

    for (int kind = 0; kind < MEP_WAIT_KINDS; kind++) {
        if (times->waits[kind] > 0) {
            fprintf(file, "%s%s %s", separator, mep_wait_kind_words[kind],
                    mep_as_time(times->waits[kind]).text);
            separator = ", ";
        }
    }
    if (*separator == ',')
        fputc('\n', file);
}

static void print_traffic(FILE *file, const mep_report_t *report, const mep_totals_t *totals)
{
    size_t shared = 0;

    MEP_FOR_ROWS (endpoint, totals->endpoints)
        shared += endpoint->shared;
    fprintf(file, "messages:  shm %s (%s), ofi %s (%s), host %s (%s)\n",
            mep_as_count(report->messages.shm).text, mep_as_bytes(report->bytes.shm).text,
            mep_as_count(report->messages.ofi).text, mep_as_bytes(report->bytes.ofi).text,
            mep_as_count(report->messages.host).text, mep_as_bytes(report->bytes.host).text);
    fprintf(file, "endpoints: %d used on the busiest rank, %zu shared by threads\n",
            report->endpoints_used, shared);
    MEP_FOR_ROWS (communicator, totals->communicators)
        fprintf(file, "threads:   %s\n", mep_spread_describe(communicator).text);
    for (size_t i = 0; i < MEP_MIN(totals->passed.count, MAX_REASONS); i++) {
        const mep_passed_row_t *passed = &totals->passed.of[i];

        fprintf(file, "to host:   %s call%s: %s", mep_as_count(passed->calls).text,
                mep_plural(passed->calls), passed->why);
        if (*passed->mostly)
            fprintf(file, " (%s in %s)", mep_as_time(passed->time_s).text, passed->mostly);
        fputc('\n', file);
    }
}

void mep_report_print_text(FILE *file, const mep_report_t *report)
{
    mep_totals_t totals = mep_totals_of(report);

    print_findings(file, report);
    fputc('\n', file);
    print_ranks(file, report, &totals);
    print_sites(file, &totals);
    print_waits(file, &report->times);
    print_traffic(file, report, &totals);
    mep_totals_clear(&totals);
}
