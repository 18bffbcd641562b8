#include "interpose/profile/gather.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "config.h"
#include "interpose/comm/busy.h"
#include "interpose/process/exchange.h"
#include "interpose/process/job.h"
#include "interpose/profile/clocks.h"
#include "interpose/profile/observe.h"
#include "interpose/profile/traffic.h"
#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/pin/watch.h"
#include "lib/report/print.h"
#include "lib/report/schema.h"

static mep_report_path_t path;
static mep_report_t heading;
static uint64_t started;
static _Atomic uint64_t stopped;

void mep_gather_open(const char *mpi, const char *provider)
{
    if (mep_job.rank == 0 &&
        !mep_report_path_prepare(&path, mep_job.settings.of[MEP_SET_REPORT].text))
        *path.text = '\0';
    mep_exchange_bcast(&path, sizeof path);
    if (!*path.text)
        mep_job_fail();
    heading.format = MEP_REPORT_FORMAT;
    heading.size = mep_job.size;
    MEP_SET_NAME(heading.version, PACKAGE_VERSION);
    MEP_SET_NAME(heading.program, program_invocation_short_name);
    MEP_SET_NAME(heading.mpi, mpi);
    MEP_SET_NAME(heading.map, mep_setting_choice(MEP_SET_MAP, (int)mep_job.map).text);
    MEP_SET_NAME(heading.provider, provider);
}

void mep_gather_start_clock(void)
{
    started = mep_clock_now();
}

void mep_gather_stop_clock(void)
{
    MEP_STORE_RELAXED(&stopped, mep_clock_now());
}

static void add_endpoints(mep_rank_row_t *rank)
{
    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        rank->messages.host += MEP_LOAD_RELAXED(&thread->host_sends);
    for (int index = 0; mep_job.carrying && index < mep_job.engine.endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(&mep_job.engine, index);
        mep_endpoint_usage_t usage =
            endpoint ? mep_endpoint_usage(endpoint) : (mep_endpoint_usage_t){0};

        rank->messages.shm += usage.shm;
        rank->messages.ofi += usage.net;
        if (usage.used)
            *MEP_ADD_ROW(rank->endpoints) = (mep_endpoint_row_t){
                .index = index, .shm = usage.shm, .ofi = usage.net, .shared = usage.shared};
    }
}

static void add_placement(mep_rank_row_t *rank)
{
    mep_watched_list_t threads = mep_watch_finish();
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    MEP_SET_NAME(rank->host, host);
    for (int i = 0; i < threads.count; i++) {
        mep_placement_row_t *row = MEP_ADD_ROW(rank->placement);

        row->tid = threads.of[i].id;
        row->busy = threads.of[i].busy_at_peak;
        MEP_SET_NAME(row->name, threads.of[i].name);
        MEP_SET_NAME(row->cpus, mep_cpus_format(&threads.of[i].cpus).text);
    }
}

mep_rank_row_t mep_gather_own_row(void)
{
    uint64_t end = MEP_LOAD_RELAXED(&stopped) ? MEP_LOAD_RELAXED(&stopped) : mep_clock_now();
    mep_skew_t skew = mep_clocks_read().skew;
    mep_profile_names_t names = mep_traffic_names();
    mep_rank_row_t rank = {.rank = mep_job.rank,
                           .elapsed_s = (double)(end - started) / 1e9,
                           .clock_offset_s = (double)-skew.first.offset / 1e9,
                           .clock_drift_ppm = 1e6 / (1 + (double)skew.drift / MEP_RATIO_ONE) - 1e6};

    add_endpoints(&rank);
    mep_busy_describe(&rank);
    add_placement(&rank);
    mep_digest_profile(&rank, &mep_profile, &names);
    return rank;
}

static void conclude_and_save(mep_report_t *ranks, const char *partial, const mep_report_path_t *to)
{
    /* The program's locale could put commas in numbers. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), saved = uselocale(plain);
    mep_report_t report = heading;

    report.ranks = ranks->ranks;
    MEP_SET_NAME(report.partial, partial);
    mep_report_conclude(&report);
    mep_report_save(&report, to);
    mep_report_clear(&report);
    uselocale(saved);
    if (plain)
        freelocale(plain);
}

/* A row lists only its main peers, so the sum is taken here. */
static double caused_wait(void)
{
    uint64_t *waited = mep_calloc((size_t)mep_job.size, sizeof *waited), caused = 0;

    for (int rank = 0; rank < mep_job.size; rank++)
        waited[rank] = MEP_LOAD_RELAXED(&mep_profile.waited_for[rank]);
    HOST(Reduce_scatter_block)(waited, &caused, 1, MPI_UINT64_T, MPI_SUM, mep_job.world);
    free(waited);
    return (double)caused / 1e9;
}

/* In words, so that the MPI library's int offsets reach 16 GiB. */
static void gather_rows(mep_report_t *report, const void *block, int words)
{
    size_t ranks = mep_job.rank == 0 ? (size_t)mep_job.size : 0;
    int *counts = mep_calloc(ranks, sizeof *counts),
        *offsets = mep_calloc(ranks + 1, sizeof *offsets);

    HOST(Gather)(&words, 1, MPI_INT, counts, 1, MPI_INT, 0, mep_job.world);
    for (size_t rank = 0; rank < ranks; rank++)
        offsets[rank + 1] = offsets[rank] + counts[rank];

    uint64_t *all = mep_calloc((size_t)offsets[ranks], sizeof *all);
    HOST(Gatherv)(block, words, MPI_UINT64_T, all, counts, offsets, MPI_UINT64_T, 0, mep_job.world);
    for (size_t rank = 0; rank < ranks; rank++)
        mep_rank_unpack(MEP_ADD_ROW(report->ranks), all + offsets[rank]);
    free(all);
    free(offsets);
    free(counts);
}

void mep_gather_and_write(void)
{
    mep_rank_row_t own = mep_gather_own_row();
    mep_report_t report = {0};
    size_t bytes;

    own.caused_wait_s = caused_wait();

    void *block = mep_rank_pack(&own, &bytes);
    gather_rows(&report, block, (int)(bytes / sizeof(uint64_t)));
    free(block);
    mep_rank_clear(&own);
    if (mep_job.rank == 0)
        conclude_and_save(&report, "", &path);
    /* A rank that fails after MPI_Finalize would have the launcher kill the writer. */
    mep_exchange_barrier();
}

void mep_gather_write_partial(mep_report_t *report, const char *cause, bool on_first_node)
{
    char mark[32];

    if (!report->ranks.count)
        return;
    MEP_FOR_ROWS (rank, report->ranks) {
        MEP_FOR_ROWS (peer, rank->peers) {
            mep_rank_row_t *late = mep_report_rank(report, peer->rank);

            if (late)
                late->caused_wait_s += peer->wait_s;
        }
    }
    snprintf(mark, sizeof mark, "rank%d", report->ranks.of->rank);

    mep_report_path_t marked = mep_report_path_marked(&path, mark);
    conclude_and_save(report, cause, on_first_node ? &path : &marked);
}
