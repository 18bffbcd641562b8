#include "lib/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/report/gains.h"

const char *const mep_wait_kind_words[MEP_WAIT_KINDS] = {
    "late sender", "late receiver", "early reduce", "late broadcast", "barrier", "all-to-all"};

/* The capacity is always a power of two, so it need not be stored. */
void *mep_rows_grow(void *rows, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        rows = mep_realloc(rows, MEP_MAX(2 * count, 1), size);
    memset((char *)rows + count * size, 0, size);
    return rows;
}

size_t mep_rows_sort(void *rows, size_t count, size_t size, size_t most,
                     int (*compare)(const void *, const void *))
{
    if (count)
        qsort(rows, count, size, compare);
    return MEP_MIN(count, most);
}

void mep_times_add(mep_times_t *sum, const mep_times_t *more)
{
    sum->mpi_s += more->mpi_s;
    sum->wait_s += more->wait_s;
    sum->transfer_s += more->transfer_s;
    sum->unsplit_s += more->unsplit_s;
    for (int kind = 0; kind < MEP_WAIT_KINDS; kind++)
        sum->waits[kind] += more->waits[kind];
}

static void add_by_transport(mep_by_transport_t *sum, const mep_by_transport_t *more)
{
    sum->shm += more->shm;
    sum->ofi += more->ofi;
    sum->host += more->host;
}

void mep_report_conclude(mep_report_t *report)
{
    report->times = (mep_times_t){0};
    report->messages = report->bytes = (mep_by_transport_t){0};
    report->elapsed_s = report->compute_s = report->passed_s = 0;
    report->endpoints_used = 0;
    MEP_FOR_ROWS (rank, report->ranks) {
        mep_times_add(&report->times, &rank->times);
        add_by_transport(&report->messages, &rank->messages);
        add_by_transport(&report->bytes, &rank->bytes);
        report->compute_s += rank->compute_s;
        report->passed_s += rank->passed_s;
        report->elapsed_s = MEP_MAX(report->elapsed_s, rank->elapsed_s);
        report->endpoints_used = MEP_MAX(report->endpoints_used, (int)rank->endpoints.count);
    }
    mep_gains_update(report);
    mep_findings_update(report);
}

double mep_rank_waiting_threads(const mep_rank_row_t *rank)
{
    size_t waiting = 0;

    /* A thread that hardly waits must not dilute the others' average. */
    MEP_FOR_ROWS (thread, rank->threads)
        waiting += thread->times.wait_s * 2 * (double)rank->threads.count > rank->times.wait_s;
    return (double)MEP_MAX(waiting, 1);
}

static int compare_with_rank(const void *key, const void *row)
{
    return MEP_LARGER_FIRST(((const mep_rank_row_t *)row)->rank, *(const int *)key);
}

mep_rank_row_t *mep_report_rank(const mep_report_t *report, int rank)
{
    return report->ranks.count ? bsearch(&rank, report->ranks.of, report->ranks.count,
                                         sizeof *report->ranks.of, compare_with_rank)
                               : NULL;
}

/* The bytes of the character at `text`, or 0 if it is malformed or a control. The C library would
 * tell only under a locale that is the program's to set. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};

    if (*text < 0x80)
        return *text >= ' ' && *text != 0x7f;

    size_t length = *text >= 0xf8   ? 0
                    : *text >= 0xf0 ? 4
                    : *text >= 0xe0 ? 3
                    : *text >= 0xc0 ? 2
                                    : 0;
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (text[i] >> 6 != 2)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    return code < least[length] || code > 0x10ffff || code >> 11 == 0xd800 >> 11 ? 0 : length;
}

void mep_name_copy(char *to, size_t size, const char *name)
{
    size_t used = 0;

    while (*name) {
        size_t length = printable_length((const unsigned char *)name), step = MEP_MAX(length, 1);

        if (used + step >= size)
            break;
        memcpy(to + used, length ? name : "?", step);
        used += step;
        name += step;
    }
    to[used] = '\0';
}
