#include "interpose/init/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "config.h"
#include "interpose/comm/explain.h"
#include "interpose/init/network.h"
#include "interpose/init/survey.h"
#include "interpose/process/exchange.h"
#include "interpose/profile/activity.h"
#include "lib/base/log.h"
#include "lib/pin/apply.h"
#include "lib/pin/oversubscription.h"

static mep_setting_message_t map_name(void)
{
    return mep_setting_choice(MEP_SET_MAP, (int)mep_job.map);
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
    if (!mep_job_reaches_all_ranks())
        mep_log_info("communicators that span nodes are passed to the host");
    if (!engine->biased_locks)
        mep_log_info("endpoints use atomic locks, which are slower: membarrier is not allowed");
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
    int endpoints_used, endpoints_shared;
} usage_t;

/* Each field is summed over the ranks. */
typedef struct {
    uint64_t shm, net;
    mep_passed_calls_t passed;
} traffic_t;

static usage_t own_usage(traffic_t *traffic)
{
    /* In a job that carries, the collectives have notes of their own. */
    usage_t own = {.passed = !mep_job.carrying && mep_activity_any_communicated()};

    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        own.passed |= MEP_LOAD_RELAXED(&thread->host_sends) > 0;
    for (int index = 0; mep_job.carrying && index < mep_job.engine.endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(&mep_job.engine, index);
        mep_endpoint_usage_t usage =
            endpoint ? mep_endpoint_usage(endpoint) : (mep_endpoint_usage_t){0};

        traffic->shm += usage.shm;
        traffic->net += usage.net;
        own.carried |= usage.shm || usage.net;
        own.endpoints_used += usage.used;
        own.endpoints_shared += usage.shared;
    }
    return own;
}

static const char *why_nothing_was_carried(void)
{
    if (!mep_job.carrying)
        return mep_job.why_not_carrying;
    if (!mep_job_reaches_all_ranks())
        return "the program's communicators span nodes; MULTIEP_VERBOSE=1 shows the layout";
    return "the program sent only on communicators that are left to the host, such as "
           "intercommunicators; MULTIEP_MAP=off silences this";
}

static const char *cure_for_sharing(const usage_t *total)
{
    if (mep_job_network_is_short() && total->endpoints_used >= mep_job.engine.endpoint_count)
        return "the network has room for no more; MULTIEP_VERBOSE=1 says why";
    if (mep_job.map == MEP_MAP_THREAD)
        return "try a larger MULTIEP_ENDPOINTS, and give each thread its own number";
    if (mep_job.map == MEP_MAP_TAG)
        return "give each thread its own tag, or try MULTIEP_MAP=thread or a larger "
               "MULTIEP_ENDPOINTS";
    if (total->endpoints_used >= mep_job.engine.endpoint_count)
        return "try a larger MULTIEP_ENDPOINTS";
    return "give each its own communicator, or try MULTIEP_MAP=tag if they differ in tags and use "
           "no MPI_ANY_TAG, or MULTIEP_MAP=thread if thread i talks only to thread i";
}

static void advise(const usage_t *total)
{
    bool asked_for_nothing = mep_job.settings.of[MEP_SET_MAP].number == MEP_MAP_OFF;

    if (total->passed && !total->carried && !asked_for_nothing && !mep_job.has_stepped_aside)
        mep_log_note("nothing was carried: %s", why_nothing_was_carried());
    else if (total->endpoints_shared && mep_job.threaded && !mep_job_network_has_noted())
        mep_log_note("several threads shared one endpoint: %s", cure_for_sharing(total));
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
    traffic_t traffic = {0};
    usage_t total = own_usage(&traffic);

    if (mep_job.settings.of[MEP_SET_VERBOSE].number)
        print_masks(threads);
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
    advise(&total);
}
