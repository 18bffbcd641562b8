#include "lib/report/late_code.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"

/* Less than this over the others' time is noise. */
#define MIN_RATIO 1.15

typedef bool alike_fn(const mep_place_row_t *a, const mep_place_row_t *b);

static bool is_same_place(const mep_place_row_t *a, const mep_place_row_t *b)
{
    return strcmp(a->id, b->id) == 0;
}

/* Ranks may take different branches to the same work, as one sends first and another receives. */
static bool is_in_same_function(const mep_place_row_t *a, const mep_place_row_t *b)
{
    return strcmp(a->site.function, b->site.function) == 0 && strcmp(a->callers, b->callers) == 0;
}

typedef struct {
    double before_s, calls;
} sum_t;

MEP_COMPARISON(by_time, sum_t, before_s, MEP_SMALLER_FIRST)

static sum_t sum_of(const mep_rank_row_t *rank, const mep_place_row_t *place, alike_fn *alike)
{
    sum_t sum = {0};

    MEP_FOR_ROWS (other, rank->places) {
        if (alike(other, place)) {
            sum.before_s += other->before_s;
            sum.calls += (double)other->site.calls;
        }
    }
    return sum;
}

static sum_t median_of_others(const mep_report_t *report, const mep_rank_row_t *rank,
                              const mep_place_row_t *place, alike_fn *alike)
{
    sum_t *sums = mep_calloc(report->ranks.count, sizeof *sums);
    size_t count = 0;

    MEP_FOR_ROWS (other, report->ranks)
        if (other != rank)
            sums[count++] = sum_of(other, place, alike);
    mep_rows_sort(sums, count, sizeof *sums, count, by_time);

    sum_t median = sums[count ? (count - 1) / 2 : 0];
    free(sums);
    return median;
}

mep_late_code_t mep_late_code_of(const mep_report_t *report, const mep_rank_row_t *rank)
{
    mep_late_code_t worst = {0};

    MEP_FOR_ROWS (place, rank->places) {
        double own = sum_of(rank, place, is_in_same_function).before_s;

        if (own <= worst.excess_s)
            continue;

        double others = median_of_others(report, rank, place, is_in_same_function).before_s;
        if (own > MIN_RATIO * others && own - others > worst.excess_s)
            worst = (mep_late_code_t){.place = place, .excess_s = own - others};
    }

    const mep_place_row_t *in_function = worst.place;
    double most = -report->elapsed_s;
    MEP_FOR_ROWS (place, rank->places) {
        if (!in_function || !is_in_same_function(place, in_function))
            continue;

        sum_t others = median_of_others(report, rank, place, is_same_place);
        if (place->before_s - others.before_s > most) {
            most = place->before_s - others.before_s;
            worst = (mep_late_code_t){place, others.before_s, others.calls, worst.excess_s};
        }
    }
    return worst;
}
