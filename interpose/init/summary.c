#include "interpose/init/summary.h"

#include "config.h"
#include "interpose/init/network.h"
#include "interpose/init/survey.h"
#include "interpose/process/job.h"
#include "lib/base/log.h"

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
    if (mep_job.lanes)
        mep_log_info("each communicator has %d hidden ones, one per thread", mep_job.lanes);
}
