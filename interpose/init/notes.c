#include "interpose/init/notes.h"

#include <inttypes.h>

#include "interpose/init/network.h"
#include "interpose/process/exchange.h"
#include "interpose/process/job.h"
#include "interpose/profile/activity.h"
#include "lib/base/log.h"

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
    usage_t own = {0};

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

static const char *why_nothing_was_carried(const usage_t *total)
{
    if (!mep_job.carrying)
        return mep_job.why_not_carrying;
    if (total->passed && !mep_job_reaches_all_ranks())
        return "the program's communicators span nodes; MULTIEP_VERBOSE=1 shows the layout";
    if (total->passed)
        return "the program sent only on communicators that are left to the host, such as "
               "intercommunicators; MULTIEP_MAP=off silences this";
    return "the program sent no point-to-point message; MULTIEP_MAP=off silences this";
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

    if (!total->carried && !asked_for_nothing && !mep_job.has_stepped_aside)
        mep_log_note("nothing was carried: %s", why_nothing_was_carried(total));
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

void mep_notes_at_exit(void)
{
    traffic_t traffic = {0};
    usage_t total = own_usage(&traffic);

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
