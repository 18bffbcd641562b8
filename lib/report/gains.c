#include "lib/report/gains.h"

#include "lib/report/units.h"

static double share_of_run(const mep_report_t *report, double seconds)
{
    return MEP_MAX(MEP_MIN(mep_percent(seconds, report->elapsed_s) / 100, 1), 0);
}

/* Unsplit time may be of either kind, so both bounds count it. */
void mep_gains_update(mep_report_t *report)
{
    double transfer = 0, with_latency = 0, idle = 0;

    MEP_FOR_ROWS (rank, report->ranks) {
        double unsplit = 0;

        MEP_FOR_ROWS (thread, rank->threads) {
            double own = thread->times.transfer_s + thread->times.unsplit_s;

            transfer = MEP_MAX(transfer, own);
            with_latency = MEP_MAX(with_latency, own + thread->brief_wait_s);
            unsplit = MEP_MAX(unsplit, thread->times.unsplit_s);
        }
        idle += rank->times.wait_s / mep_rank_waiting_threads(rank) + unsplit;
    }
    report->transfer_share = share_of_run(report, transfer);
    report->transport_bound = share_of_run(report, with_latency);
    /* Evenly shared work ends when the average rank's does. */
    report->balance_bound =
        report->size > 1 ? share_of_run(report, idle / (double)report->ranks.count) : 0;
}

mep_words_t mep_gains_describe_time(const mep_report_t *report)
{
    if (!report->ranks.count || !report->ranks.of->timeline.count)
        return (mep_words_t){""};
    return mep_words(
        "%.0f%% of the time is in MPI: %s carried by multiep, %s passed to the MPI library",
        mep_percent(report->times.mpi_s, report->times.mpi_s + report->compute_s),
        mep_as_time(MEP_MAX(report->times.mpi_s - report->passed_s, 0)).text,
        mep_as_time(report->passed_s).text);
}

static int percent_rounded_up(double share)
{
    return (int)(100 * share + 0.999);
}

mep_words_t mep_gains_describe_bounds(const mep_report_t *report)
{
    double unsplit = mep_percent(report->times.unsplit_s, report->times.mpi_s + report->compute_s);
    mep_words_t words = mep_words(
        "a faster transport could save at most %d%%; balancing the ranks, up to %d%%",
        percent_rounded_up(report->transport_bound), percent_rounded_up(report->balance_bound));

    if (unsplit >= 1)
        mep_words_add(&words, " ", "(both count %.0f%% that cannot be split)", unsplit);
    return words;
}
