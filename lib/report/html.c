/* The report as one page, which has no script and loads nothing. */
#include <string.h>

#include "lib/report/gains.h"
#include "lib/report/print.h"
#include "lib/report/spread.h"
#include "lib/report/totals.h"
#include "lib/report/units.h"

enum { MAX_SITES = 12, MAX_ENDPOINTS = 130, MAX_PLACED_RANKS = 16, MAX_PLACED_THREADS = 130 };

static const char style[] =
    ":root{--compute:#c3ccd6;--wait:#d9541e;--transfer:#1f6fb2;--unsplit:#8a7fa8;--caused:#7a1f0b}"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2530;background:#fff;max-width:1040px;"
    "margin:24px auto;padding:0 20px;overflow-wrap:anywhere}"
    "h1{font-size:22px;margin:0}h2{font-size:16px;margin:22px 0 6px}p{margin:4px 0}"
    ".note,th{color:#566372;font-size:13px;font-weight:400}"
    ".finding{border-left:5px solid var(--wait);background:#fdf1ea;padding:10px 14px;"
    "margin:10px 0;font-size:17px}.calm{border-color:#3c8a5a;background:#eef7f1}"
    "table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}"
    "td,th{text-align:right;padding:3px 8px;white-space:nowrap}"
    "td{border-top:1px solid #e6eaee}.tight td{border:0;padding:1px 8px;font-size:13px}"
    ".name{text-align:left;white-space:normal}.wide{width:68%}.narrow{width:16%}.half{width:45%}"
    ".bar{display:flex;height:16px}.key i{display:inline-block;width:11px;height:11px;"
    "margin:0 5px 0 12px}.key{font-size:13px}"
    ".compute{background:var(--compute)}.unsplit{background:var(--unsplit);fill:var(--unsplit)}"
    ".gains{font-size:17px}.gains::first-letter{text-transform:uppercase}"
    ".strip{display:block;width:100%;height:20px;shape-rendering:crispEdges}.full{width:94%}"
    ".wait{background:var(--wait);fill:var(--wait)}.caused{background:var(--caused)}"
    ".transfer{background:var(--transfer);fill:var(--transfer)}"
    ".pair{display:flex;flex-wrap:wrap;gap:0 40px}.pair>div{flex:1 1 340px}"
    ".map{width:100%;max-width:340px}.map text{font-size:11px;fill:#566372}.ground{fill:#f3f5f7}"
    ".cpu{display:inline-block;border:1px solid #d5dbe1;border-radius:3px;padding:0 5px;"
    "margin:1px;font-size:13px;color:#566372}.busy{background:#dcebf7;color:#1c2530}";

/* Every name goes through this. */
static void print_escaped(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(file, "&#%d;", *text);
        else
            fputc(*text, file);
    }
}

static void print_between(FILE *file, const char *before, const char *text, const char *after)
{
    fputs(before, file);
    print_escaped(file, text);
    fputs(after, file);
}

static void print_top(FILE *file, const mep_report_t *report)
{
    const char *no_late_rank = mep_findings_no_late_rank(report);

    fputs("<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
          "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=Content-Security-Policy "
          "content=\"default-src 'none';style-src 'unsafe-inline'\">\n",
          file);
    print_between(file, "<title>multiep report: ", report->program, "</title>\n");
    fprintf(file, "<style>%s</style>\n", style);
    print_between(file, "<h1>", report->program, "</h1>\n");
    fprintf(file, "<p class=note>%d rank%s for %s", report->size,
            mep_plural((uint64_t)report->size), mep_as_time(report->elapsed_s).text);
    print_between(file, " on ", report->mpi, "");
    print_between(file, " with multiep ", report->version, "");
    print_between(file, "; map ", report->map, "");
    print_between(file, ", provider ", report->provider, "</p>\n");
    if (*report->partial) {
        fprintf(file, "<p class=finding>partial: %zu of the ranks", report->ranks.count);
        print_between(file, ", up to ", report->partial, "</p>\n");
    }
    print_between(file, "<p class=gains>", mep_gains_describe_time(report).text, "</p>\n");
    print_between(file, "<p class=gains>", mep_gains_describe_bounds(report).text, "</p>\n");
    if (no_late_rank)
        print_between(file, "<p class=\"finding calm\">", no_late_rank, "</p>\n");
    MEP_FOR_ROWS (finding, report->findings)
        print_between(file, "<p class=finding>", finding->text, "</p>\n");
}

static void print_bar_cell(FILE *file, const char *colour, double part, double whole)
{
    fprintf(file, "<td class=half><div class=bar><i class=%s style=width:%.2f%%></i></div>\n",
            colour, mep_percent(part, whole));
}

static void print_wait_kinds(FILE *file, const mep_times_t *times)
{
    fputs("<h2>Kinds of waiting</h2>\n<table class=tight>\n", file);
    for (int kind = 0; kind < MEP_WAIT_KINDS; kind++) {
        fprintf(file, "<tr><td class=name>%s<td>%s", mep_wait_kind_words[kind],
                mep_as_time(times->waits[kind]).text);
        print_bar_cell(file, "wait", times->waits[kind], times->wait_s);
    }
    fputs("</table>\n", file);
}

static void print_sites(FILE *file, const mep_totals_t *totals)
{
    fputs("<h2>Costliest call sites</h2>\n<table><tr><th class=name>Call<th class=name>In<th>Calls"
          "<th>Wait<th>Transfer<th>Unsplit<th>Mostly for rank\n",
          file);
    for (size_t i = 0; i < MEP_MIN(totals->places.count, MAX_SITES); i++) {
        const mep_site_row_t *site = &totals->places.of[i];

        print_between(file, "<tr><td class=name>", site->call, "");
        print_between(file, "<td class=name>", site->function, "");
        fprintf(file, "<td>%s<td>%s<td>%s<td>%s<td>", mep_as_count(site->calls).text,
                mep_as_time(site->times.wait_s).text, mep_as_time(site->times.transfer_s).text,
                mep_as_time(site->times.unsplit_s).text);
        if (site->late_rank != MEP_NO_RANK && site->late_s > site->times.wait_s / 2)
            fprintf(file, "%d", site->late_rank);
        fputc('\n', file);
    }
    fputs("</table>\n", file);
}

static void print_endpoints(FILE *file, const mep_totals_t *totals)
{
    uint64_t most = 0;

    MEP_FOR_ROWS (endpoint, totals->endpoints)
        most = MEP_MAX(most, endpoint->shm + endpoint->ofi);
    fputs("<h2>Endpoint balance</h2>\n<table class=tight><tr><th>Endpoint<th>Threads<th>Messages"
          "<th>Bytes<th>\n",
          file);
    for (size_t i = 0; i < MEP_MIN(totals->endpoints.count, MAX_ENDPOINTS); i++) {
        const mep_endpoint_row_t *endpoint = &totals->endpoints.of[i];
        uint64_t messages = endpoint->shm + endpoint->ofi;

        fprintf(file, "<tr><td>%d<td>%d<td>%s<td>%s", endpoint->index, endpoint->threads,
                mep_as_count(messages).text, mep_as_bytes(endpoint->bytes).text);
        print_bar_cell(file, endpoint->threads > 1 ? "wait" : "transfer", (double)messages,
                       (double)most);
    }
    fprintf(file, "</table>\n<p class=note>%zu in use. Orange ones are shared by threads.</p>\n",
            totals->endpoints.count);
    MEP_FOR_ROWS (communicator, totals->communicators) {
        fputs("<p class=note>", file);
        print_escaped(file, mep_spread_describe(communicator).text);
        fputs(".</p>\n", file);
    }
}

static void print_traffic_row(FILE *file, const char *name, uint64_t messages, uint64_t bytes,
                              double all)
{
    fprintf(file, "<tr><td class=name>%s<td>%s<td>%s", name, mep_as_count(messages).text,
            mep_as_bytes(bytes).text);
    print_bar_cell(file, "transfer", (double)messages, all);
}

static void print_traffic(FILE *file, const mep_report_t *report, const mep_totals_t *totals)
{
    const mep_by_transport_t *messages = &report->messages, *bytes = &report->bytes;
    double all = (double)(messages->shm + messages->ofi + messages->host);

    fputs("<h2>Traffic</h2>\n<table class=tight><tr><th><th>Messages<th>Bytes<th>\n", file);
    print_traffic_row(file, "shared memory", messages->shm, bytes->shm, all);
    print_traffic_row(file, "libfabric", messages->ofi, bytes->ofi, all);
    print_traffic_row(file, "host MPI", messages->host, bytes->host, all);
    MEP_FOR_ROWS (size, totals->sizes) {
        char name[48];

        snprintf(name, sizeof name, "up to %s", mep_as_bytes(size->up_to).text);
        print_traffic_row(file, name, size->messages, size->bytes, all);
    }
    fputs("</table>\n", file);
}

static void print_passed(FILE *file, const mep_totals_t *totals)
{
    if (!totals->passed.count)
        return;
    fputs("<h2>Passed to the host</h2>\n<table><tr><th class=name>Why<th class=name>Mostly"
          "<th>Time<th>Calls<th>Messages<th>Bytes\n",
          file);
    MEP_FOR_ROWS (passed, totals->passed) {
        print_between(file, "<tr><td class=name>", passed->why, "");
        print_between(file, "<td class=name>", passed->mostly, "");
        fprintf(file, "<td>%s<td>%s<td>%s<td>%s\n",
                *passed->mostly ? mep_as_time(passed->time_s).text : "",
                mep_as_count(passed->calls).text, mep_as_count(passed->messages).text,
                mep_as_bytes(passed->bytes).text);
    }
    fputs("</table>\n", file);
}

static void print_threads_of(FILE *file, const mep_rank_row_t *rank)
{
    fprintf(file, "<tr><td>%d", rank->rank);
    print_between(file, "<td class=name>", rank->host, "<td class=\"name wide\">");
    for (size_t i = 0; i < MEP_MIN(rank->placement.count, MAX_PLACED_THREADS); i++) {
        const mep_placement_row_t *thread = &rank->placement.of[i];

        fprintf(file, "<span class=\"cpu%s\" title=\"tid %d", thread->busy ? " busy" : "",
                thread->tid);
        print_between(file, ", ", thread->name, "\">");
        print_between(file, "", thread->cpus, "</span>");
    }
    fputc('\n', file);
}

static void print_placement(FILE *file, const mep_totals_t *totals)
{
    fputs("<h2>Placement</h2>\n<table><tr><th>Rank<th class=name>Host<th class=name>The CPUs of "
          "each thread; busy threads are blue\n",
          file);
    for (size_t i = 0; i < MEP_MIN(totals->ranks.count, MAX_PLACED_RANKS); i++)
        print_threads_of(file, totals->ranks.of[i]);
    fputs("</table>\n", file);
    if (totals->ranks.count > MAX_PLACED_RANKS)
        fprintf(file, "<p class=note>The %d ranks that caused the most waiting.</p>\n",
                MAX_PLACED_RANKS);
}

void mep_report_print_html(FILE *file, const mep_report_t *report)
{
    mep_totals_t totals = mep_totals_of(report);

    print_top(file, report);
    fputs("<h2>Where the time went</h2>\n", file);
    mep_chart_time_bars(file, report);
    mep_chart_timeline(file, report);
    fputs("<div class=pair><div><h2>Who waited for whom</h2>\n", file);
    mep_chart_heat_map(file, report, false);
    fputs("</div><div><h2>Who sent to whom</h2>\n", file);
    mep_chart_heat_map(file, report, true);
    fputs("</div></div>\n", file);
    print_sites(file, &totals);
    fputs("<div class=pair><div>", file);
    print_wait_kinds(file, &report->times);
    print_endpoints(file, &totals);
    fputs("</div><div>", file);
    print_traffic(file, report, &totals);
    fputs("</div></div>\n", file);
    print_passed(file, &totals);
    print_placement(file, &totals);
    fputs("</html>\n", file);
    mep_totals_clear(&totals);
}
