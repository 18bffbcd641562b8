/* multiep-info report: shows a saved report, gives it another form, or compares two. */
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/settings.h"
#include "lib/report/print.h"
#include "lib/report/schema.h"
#include "lib/report/totals.h"
#include "lib/report/units.h"
#include "tools/info/commands.h"
#include "tools/info/report_read.h"

enum { MOST_CHANGES = 5 };

static void print_heading(char letter, const char *path, const mep_report_t *report)
{
    const char *verdict = mep_findings_no_late_rank(report);

    printf("%c: %s: %s, %d rank%s; map %s, provider %s%s\n   %s\n", letter, path, report->program,
           report->size, mep_plural((uint64_t)report->size), report->map, report->provider,
           *report->partial ? "; partial" : "", verdict ? verdict : report->findings.of->text);
}

static void print_pair(const char *name, mep_quantity_t before, mep_quantity_t after, double a,
                       double b)
{
    char change[32] = "-";

    if (a > 0)
        snprintf(change, sizeof change, "%.2fx", b / a);
    printf("%10s %10s %10s  %s\n", before.text, after.text, change, name);
}

static void print_times(const char *name, double a, double b)
{
    print_pair(name, mep_as_time(a), mep_as_time(b), a, b);
}

static void print_counts(const char *name, uint64_t a, uint64_t b)
{
    print_pair(name, mep_as_count(a), mep_as_count(b), (double)a, (double)b);
}

typedef struct {
    const mep_site_row_t *site;
    double time[2];
} change_t;

typedef MEP_ROWS(change_t) changes_t;

static void note_site(changes_t *changes, const mep_site_row_t *site, int side, double time)
{
    MEP_FOR_ROWS (change, *changes) {
        if (strcmp(change->site->call, site->call) == 0 &&
            strcmp(change->site->function, site->function) == 0) {
            change->time[side] = time;
            return;
        }
    }

    change_t *change = MEP_ADD_ROW(*changes);
    change->site = site;
    change->time[side] = time;
}

static int by_change(const void *left, const void *right)
{
    const change_t *a = left, *b = right;

    return MEP_LARGER_FIRST(fabs(a->time[1] - a->time[0]), fabs(b->time[1] - b->time[0]));
}

static void print_changed_sites(const mep_report_t reports[2])
{
    mep_totals_t totals[] = {mep_totals_of(&reports[0]), mep_totals_of(&reports[1])};
    changes_t changes = {0};

    for (int side = 0; side < 2; side++)
        MEP_FOR_ROWS (site, totals[side].sites)
            note_site(&changes, site, side, site->times.mpi_s / (double)reports[side].ranks.count);
    MEP_KEEP_FIRST(changes, MOST_CHANGES, by_change);
    MEP_FOR_ROWS (change, changes) {
        char name[sizeof *change->site];

        snprintf(name, sizeof name, "%s in %s", change->site->call, change->site->function);
        print_times(name, change->time[0], change->time[1]);
    }
    free(changes.of);
    mep_totals_clear(&totals[0]);
    mep_totals_clear(&totals[1]);
}

static void compare(const mep_report_t reports[2], char **paths)
{
    const mep_report_t *a = &reports[0], *b = &reports[1];
    double ranks_a = (double)a->ranks.count, ranks_b = (double)b->ranks.count;

    print_heading('A', paths[0], a);
    print_heading('B', paths[1], b);
    printf("\n%10s %10s %10s  (times are means over the ranks)\n", "A", "B", "B / A");
    print_times("elapsed", a->elapsed_s, b->elapsed_s);
    print_times("compute", a->compute_s / ranks_a, b->compute_s / ranks_b);
    print_times("wait", a->times.wait_s / ranks_a, b->times.wait_s / ranks_b);
    print_times("transfer", a->times.transfer_s / ranks_a, b->times.transfer_s / ranks_b);
    print_times("unsplit", a->times.unsplit_s / ranks_a, b->times.unsplit_s / ranks_b);
    print_counts("shm messages", a->messages.shm, b->messages.shm);
    print_counts("ofi messages", a->messages.ofi, b->messages.ofi);
    print_counts("host messages", a->messages.host, b->messages.host);
    print_counts("endpoints used", (uint64_t)a->endpoints_used, (uint64_t)b->endpoints_used);
    print_changed_sites(reports);
}

static int show(char **paths, int count, const char *output)
{
    mep_report_t reports[2] = {0};
    mep_report_path_t path;
    bool good = mep_report_read(&reports[0], paths[0]) &&
                (count == 1 || mep_report_read(&reports[1], paths[1]));

    if (good && output)
        good = mep_report_path_prepare(&path, output) && mep_report_save(&reports[0], &path);
    else if (good && count == 2)
        compare(reports, paths);
    else if (good)
        mep_report_print_text(stdout, &reports[0]);
    mep_report_clear(&reports[0]);
    mep_report_clear(&reports[1]);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

#define USAGE "usage: multiep-info report " MEP_INFO_REPORT_ARGUMENTS

int mep_info_report(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *output = NULL;
    int option;

    opterr = 0;
    while ((option = getopt_long(argc, argv, "o:h", options, NULL)) == 'o')
        output = optarg;
    if (option == 'h')
        return puts(USAGE) < 0;

    int count = argc - optind;
    if (option != -1 || count < 1 || count > (output ? 1 : 2)) {
        mep_log_error(USAGE);
        return MEP_EXIT_USAGE;
    }
    if (output && !mep_setting_info[MEP_SET_REPORT].valid(output)) {
        mep_log_error("--output takes %s, not \"%s\"", mep_setting_info[MEP_SET_REPORT].accepts,
                      output);
        return MEP_EXIT_USAGE;
    }
    return show(argv + optind, count, output);
}
