#include "interpose/init/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "config.h"
#include "interpose/comm/busy.h"
#include "interpose/comm/explain.h"
#include "interpose/init/network.h"
#include "interpose/init/survey.h"
#include "interpose/process/exchange.h"
#include "interpose/profile/activity.h"
#include "lib/base/log.h"
#include "lib/pin/apply.h"
#include "lib/pin/oversubscription.h"
#include "lib/transport/shm/cross_memory.h"

static mep_setting_message_t map_name(void)
{
    return mep_setting_choice(MEP_SET_MAP, (int)mep_job.map);
}

static bool single_copy_is_refused(const mep_segment_t *segment)
{
    for (int rank = 1; segment->token && rank < mep_job.size; rank++)
        if (mep_segment_reaches(segment, rank))
            return !mep_cross_memory_prove(segment, rank);
    return false;
}

static void describe_endpoints(void)
{
    const mep_engine_t *engine = &mep_job.engine;
    int nodes = engine->fabric.segment.share.nodes;

    mep_log_info("map %s, %d endpoint%s per rank%s", map_name().text, engine->endpoint_count,
                 engine->endpoint_count == 1 ? "" : "s",
                 mep_job.threaded ? "" : " (no rank has MPI_THREAD_MULTIPLE)");
    mep_log_info("%d rank%s on %d node%s; transport in a node: %s", mep_job.size,
                 mep_job.size == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s",
                 engine->fabric.only_net ? "ofi" : "shm");
    if (mep_job.has_gpu_buffers)
        mep_log_info(
            "all communicators but those that assert memory kinds are passed to the host: %s",
            mep_job.why_not_carrying);
    else if (mep_job.spares_world)
        mep_log_info("MPI_COMM_WORLD is the host's between nodes, since %s",
                     mep_job_network_why_unused());
    else if (!mep_job_reaches_all_ranks())
        mep_log_info(mep_job.map == MEP_MAP_COMM
                         ? "communicators that span nodes are carried within each"
                         : "communicators that span nodes are passed to the host");
    if (!engine->biased_locks)
        mep_log_info("endpoints use atomic locks, which are slower: membarrier is not allowed");
    if (mep_job.settings.of[MEP_SET_VERBOSE].number &&
        single_copy_is_refused(&engine->fabric.segment))
        mep_log_info("long messages take two copies even while a rank computes: process_vm_readv "
                     "does not reach the other ranks");
}

void mep_summary_at_start(void)
{
    if (mep_job.rank != 0)
        return;
    mep_log_info("multiep %s on %s", PACKAGE_VERSION, mep_survey_host_name());
    for (mep_setting_id_t id = 0; id < MEP_SETTING_COUNT; id++) {
        const mep_setting_t *setting = &mep_job.settings.of[id];

        if (setting->source && strcmp(setting->source, mep_setting_info[id].name) != 0)
            mep_log_info("%s=%s, from %s", mep_setting_info[id].name, setting->text,
                         setting->source);
    }
    if (mep_job.carrying)
        describe_endpoints();
    else
        mep_log_info("map %s; all messages are passed to the host: %s", map_name().text,
                     mep_job.why_not_carrying);
    mep_job_network_describe();
    if (mep_job.shadow_count)
        mep_log_info("each communicator has %d hidden ones, one per thread", mep_job.shadow_count);
    mep_log_info("pinning: %s", mep_pin_summary());
}

/* Neighbours in the list that have one mask are counted together, as in "3x[0-7]". */
static void print_masks(mep_watched_list_t threads)
{
    char *text;
    size_t size;
    FILE *line = open_memstream(&text, &size);

    if (!line)
        return;
    for (int first = 0, end = 0; first < threads.count; first = end) {
        while (end < threads.count &&
               mep_cpus_equal(&threads.of[end].cpus, &threads.of[first].cpus))
            end++;
        fputc(' ', line);
        if (end - first > 1)
            fprintf(line, "%dx", end - first);
        fprintf(line, "[%s]", mep_cpus_format(&threads.of[first].cpus).text);
    }
    fclose(line);
    mep_log_info("CPUs of each thread, as the kernel has them:%s", text);
    free(text);
}

/* Each field is replaced by its maximum over the ranks. */
typedef struct {
    int carried, passed; /* any message */
} usage_t;

/* Each field is summed over the ranks. */
typedef struct {
    uint64_t shm, net, single_copy_bytes, changes;
    mep_passed_calls_t passed;
} traffic_t;

static usage_t own_usage(traffic_t *traffic)
{
    /* In a job that carries, the collectives have notes of their own. */
    usage_t own = {.passed = mep_job.why_not_carrying && mep_activity_any_communicated()};

    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        own.passed |= MEP_LOAD_RELAXED(&thread->host_sends) > 0;
    for (int index = 0; mep_job.carrying && index < mep_job.engine.endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(&mep_job.engine, index);
        mep_endpoint_usage_t usage =
            endpoint ? mep_endpoint_usage(endpoint) : (mep_endpoint_usage_t){0};

        traffic->shm += usage.shm;
        traffic->net += usage.net;
        traffic->single_copy_bytes += usage.single_copy_bytes;
        own.carried |= usage.shm || usage.net;
    }
    return own;
}

static mep_words_t why_nothing_was_carried(void)
{
    if (mep_job.why_not_carrying)
        return mep_words("%s", mep_job.why_not_carrying);
    if (!mep_job_reaches_all_ranks())
        return mep_words("the program's communicators span nodes, and %s",
                         mep_job_network_why_unused());
    return mep_words("the program sent only on communicators that are left to the host, such as "
                     "intercommunicators; MULTIEP_MAP=off silences this");
}

/* Collective. Gives all ranks the advice of the one whose threads waited most often. */
static void share_advice(mep_rank_row_t *own)
{
    int64_t waits = (int64_t)MEP_MIN(own->lock_waits, INT32_MAX) + 1;
    int64_t bid = *own->advice ? waits * mep_job.size + mep_job.size - 1 - mep_job.rank : 0;
    int64_t highest = bid;

    mep_exchange_reduce(&highest, 1, MPI_INT64_T, MPI_MAX, mep_job.world);
    if (bid != highest)
        memset(own->advice, 0, sizeof own->advice);
    if (highest)
        mep_exchange_reduce(own->advice, sizeof own->advice / sizeof(uint64_t), MPI_UINT64_T,
                            MPI_SUM, mep_job.world);
}

static void advise(const usage_t *total, const char *on_sharing)
{
    bool asked_for_nothing = mep_job.settings.of[MEP_SET_MAP].number == MEP_MAP_OFF;

    if (*on_sharing && !mep_job_network_has_noted())
        mep_log_note("%s", on_sharing);
    else if (total->passed && !total->carried && !asked_for_nothing && !mep_job.has_stepped_aside)
        mep_log_note("nothing was carried: %s", why_nothing_was_carried().text);
}

static void add_passed_calls(mep_passed_calls_t *sum, const mep_passed_calls_t *calls)
{
    for (mep_comm_path_t path = 0; path < MEP_COMM_CARRIED; path++)
        sum->by_path[path] += calls->by_path[path];
    for (mep_call_id_t id = 0; id < MEP_CALL_COUNT; id++)
        sum->by_call[id] += calls->by_call[id];
}

static void describe_traffic(const traffic_t *total)
{
    mep_log_info("messages carried: %" PRIu64 " by shm, %" PRIu64 " by ofi", total->shm,
                 total->net);
    if (total->single_copy_bytes)
        mep_log_info("bytes moved by a single copy: %" PRIu64, total->single_copy_bytes);
    if (total->changes)
        mep_log_info("changes of rule: %" PRIu64, total->changes);
    for (mep_comm_path_t path = 0; path < MEP_COMM_CARRIED; path++)
        if (total->passed.by_path[path])
            mep_log_info("calls passed to the host: %" PRIu64 ", since %s",
                         total->passed.by_path[path], mep_comm_why_passed(path));
    for (mep_call_id_t id = 0; id < MEP_CALL_COUNT; id++)
        if (total->passed.by_call[id])
            mep_log_info("calls passed to the host: %" PRIu64 " of %s", total->passed.by_call[id],
                         mep_call_names[id]);
}

void mep_summary_at_exit(void)
{
    mep_watched_list_t threads = mep_watch_finish();
    traffic_t traffic = {.changes = MEP_LOAD_RELAXED(&mep_job.spreader.changes)};
    mep_rank_row_t own = {0};
    usage_t total = own_usage(&traffic);

    if (mep_job.settings.of[MEP_SET_VERBOSE].number)
        print_masks(threads);
    mep_busy_describe(&own);
    MEP_FOR_ROWS (row, own.communicators)
        mep_log_info("%s", mep_spread_describe(row).text);
    free(own.communicators.of);
    if (mep_job.carrying && mep_job.threaded)
        share_advice(&own);
    mep_oversubscription_check(&mep_job.bootstrap, threads);
    for (const mep_activity_t *thread = mep_activity_first(); thread; thread = thread->next)
        add_passed_calls(&traffic.passed, &thread->passed_calls);
    mep_exchange_reduce(&total, sizeof total / sizeof(int), MPI_INT, MPI_MAX, mep_job.world);
    mep_exchange_reduce(&traffic, sizeof traffic / sizeof(uint64_t), MPI_UINT64_T, MPI_SUM,
                        mep_job.world);
    if (mep_job.rank != 0 || mep_job.spawned)
        return;
    if (mep_job.carrying)
        describe_traffic(&traffic);
    advise(&total, own.advice);
}
