#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/report/print.h"
#include "lib/report/units.h"

enum {
    MAX_BARS = 32,
    MAX_STRIPS = 16,
    MAX_CELLS = 64,
    MAP_SIDE = 320,
    MAP_MARGIN = 50,
    MAX_TICKS = 8
};

/* Neighbouring ranks share a bar or a cell. */
typedef struct {
    int size, width, count;
} groups_t;

static groups_t groups_for(int size, int most)
{
    int width = (size - 1) / most + 1;

    return (groups_t){size, width, (size - 1) / width + 1};
}

static mep_quantity_t name_of(groups_t groups, int group)
{
    int first = group * groups.width, last = first + MEP_MIN(groups.width, groups.size - first) - 1;
    mep_quantity_t name;

    snprintf(name.text, sizeof name.text, first == last ? "%d" : "%d-%d", first, last);
    return name;
}

static void print_part(FILE *file, const char *name, double seconds, double whole)
{
    fprintf(file, "<i class=%s style=width:%.2f%% title=\"%s %s\"></i>", name,
            mep_percent(seconds, whole), name, mep_as_time(seconds).text);
}

static void print_bar(FILE *file, const mep_rank_row_t *rank, double most_caused)
{
    double whole = rank->compute_s + rank->times.mpi_s;

    fprintf(file, "<tr><td>%d<td class=wide><div class=bar>", rank->rank);
    print_part(file, "compute", rank->compute_s, whole);
    print_part(file, "wait", rank->times.wait_s, whole);
    print_part(file, "transfer", rank->times.transfer_s, whole);
    print_part(file, "unsplit", rank->times.unsplit_s, whole);
    fprintf(file, "</div><td>%s<td>%s<td class=narrow><div class=bar>",
            mep_as_time(rank->times.wait_s).text, mep_as_time(rank->caused_wait_s).text);
    print_part(file, "caused", rank->caused_wait_s, most_caused);
    fputs("</div>\n", file);
}

/* One rank of each group, or NULL. A mean would hide one late rank among many. */
static void choose_ranks(const mep_rank_row_t *shown[], groups_t groups, const mep_report_t *report)
{
    MEP_FOR_ROWS (rank, report->ranks) {
        const mep_rank_row_t **worst = &shown[rank->rank / groups.width];

        if (!*worst || rank->caused_wait_s > (*worst)->caused_wait_s)
            *worst = rank;
    }
}

void mep_chart_time_bars(FILE *file, const mep_report_t *report)
{
    groups_t groups = groups_for(report->size, MAX_BARS);
    const mep_rank_row_t *shown[MAX_BARS] = {0};
    double most_caused = report->elapsed_s;

    choose_ranks(shown, groups, report);
    MEP_FOR_ROWS (rank, report->ranks)
        most_caused = MEP_MAX(most_caused, rank->caused_wait_s);
    fputs("<p class=key><i class=compute></i>compute <i class=wait></i>wait <i class=transfer></i>"
          "transfer <i class=unsplit></i>in MPI, cannot be split</p>\n",
          file);
    if (groups.width > 1)
        fprintf(file, "<p class=note>Of each %d ranks, the one that caused the most waiting.</p>\n",
                groups.width);
    fputs("<table class=tight><tr><th>Rank<th><th>Waited<th>Caused<th>\n", file);
    for (int group = 0; group < groups.count; group++)
        if (shown[group])
            print_bar(file, shown[group], most_caused);
    fputs("</table>\n", file);
}

/* The layers all stand on the ground, so each hides the lower part of the one before. */
static void print_strip(FILE *file, const mep_rank_row_t *rank)
{
    static const char *const layers[] = {"unsplit", "transfer", "wait"};
    double whole =
        rank->elapsed_s / (double)rank->timeline.count * (double)MEP_MAX(rank->threads.count, 1);

    fprintf(file,
            "<tr><td>%d<td class=full><svg class=\"strip compute\" viewBox=\"0 -100 %zu 100\" "
            "preserveAspectRatio=none>",
            rank->rank, rank->timeline.count);
    for (size_t layer = 0; layer < MEP_COUNT_OF(layers); layer++) {
        fprintf(file, "<path class=%s d=\"M0,0", layers[layer]);
        MEP_FOR_ROWS (slice, rank->timeline) {
            double seconds = slice->wait_s + (layer < 2 ? slice->transfer_s : 0) +
                             (layer < 1 ? slice->unsplit_s : 0);

            fprintf(file, "V%.0fh1", -MEP_MIN(mep_percent(seconds, whole), 100));
        }
        fputs("V0\"/>", file);
    }
    fputs("</svg>\n", file);
}

void mep_chart_timeline(FILE *file, const mep_report_t *report)
{
    groups_t groups = groups_for(report->size, MAX_STRIPS);
    const mep_rank_row_t *shown[MAX_STRIPS] = {0};

    if (!report->ranks.count || !report->ranks.of->timeline.count)
        return;
    choose_ranks(shown, groups, report);
    fputs("<h2>When</h2>\n<table class=tight>\n", file);
    for (int group = 0; group < groups.count; group++)
        if (shown[group] && shown[group]->timeline.count)
            print_strip(file, shown[group]);
    fprintf(file, "<tr><th>Rank<th><span style=float:left>MPI_Init</span>%s</table>\n",
            mep_as_time(report->elapsed_s).text);
}

/* Fills each cell with its largest pair, and returns the largest of all. */
static double fill_cells(double *cells, groups_t groups, const mep_report_t *report, bool of_bytes)
{
    double most = 0;

    MEP_FOR_ROWS (rank, report->ranks) {
        MEP_FOR_ROWS (peer, rank->peers) {
            double *cell =
                &cells[rank->rank / groups.width * groups.count + peer->rank / groups.width];
            double value = of_bytes ? (double)peer->bytes : peer->wait_s;

            *cell = MEP_MAX(*cell, value);
            most = MEP_MAX(most, value);
        }
    }
    return most;
}

static mep_quantity_t amount(double value, bool of_bytes)
{
    return of_bytes ? mep_as_bytes((uint64_t)value) : mep_as_time(value);
}

static void print_axes(FILE *file, groups_t groups, bool of_bytes)
{
    double side = (double)MAP_SIDE / groups.count;

    for (int group = 0; group < groups.count; group += (groups.count - 1) / MAX_TICKS + 1)
        fprintf(file,
                "<text x=%.1f y=-5 text-anchor=middle>%d</text>"
                "<text x=-5 y=%.1f text-anchor=end>%d</text>\n",
                (group + 0.5) * side, group * groups.width, (group + 0.5) * side + 4,
                group * groups.width);
    fprintf(file,
            "<text x=%d y=-22 text-anchor=middle>%s</text>"
            "<text transform=rotate(-90) x=-%d y=-42 text-anchor=middle>%s</text>\n",
            MAP_SIDE / 2, of_bytes ? "receiver" : "waited for rank", MAP_SIDE / 2,
            of_bytes ? "sender" : "waiting rank");
}

void mep_chart_heat_map(FILE *file, const mep_report_t *report, bool of_bytes)
{
    groups_t groups = groups_for(report->size, MAX_CELLS);
    double *cells = mep_calloc((size_t)groups.count * (size_t)groups.count, sizeof *cells);
    double most = fill_cells(cells, groups, report, of_bytes),
           side = (double)MAP_SIDE / groups.count;
    /* Waits that are nothing beside the run must not look alarming. */
    double darkest = of_bytes ? most : MEP_MAX(most, report->elapsed_s / 20);

    fprintf(file,
            "<svg class=map role=img viewBox=\"-%d -%d %d %d\"><rect class=ground width=%d "
            "height=%d />\n",
            MAP_MARGIN + 4, MAP_MARGIN - 14, MAP_SIDE + MAP_MARGIN + 8, MAP_SIDE + MAP_MARGIN - 10,
            MAP_SIDE, MAP_SIDE);
    print_axes(file, groups, of_bytes);
    for (int at = 0; at < groups.count * groups.count; at++) {
        int row = at / groups.count, column = at % groups.count;

        if (cells[at] > 0)
            fprintf(file,
                    "<rect class=%s x=%.1f y=%.1f width=%.1f height=%.1f opacity=%.2f>"
                    "<title>%s %s %s: %s</title></rect>\n",
                    of_bytes ? "transfer" : "wait", column * side, row * side, side, side,
                    0.04 + 0.96 * cells[at] / darkest, name_of(groups, row).text,
                    of_bytes ? "sent to" : "waited for", name_of(groups, column).text,
                    amount(cells[at], of_bytes).text);
    }
    fprintf(file, "</svg>\n<p class=note>The most for one pair is %s.",
            amount(most, of_bytes).text);
    if (groups.width > 1)
        fprintf(file, " A cell shows the largest of %d by %d pairs, among each rank's main peers.",
                groups.width, groups.width);
    fputs("</p>\n", file);
    free(cells);
}
