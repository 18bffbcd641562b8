#include "interpose/init/network.h"

#include <stdlib.h>
#include <unistd.h>

#include "interpose/process/exchange.h"
#include "interpose/process/job.h"
#include "interpose/process/thread_id.h"
#include "lib/base/log.h"
#include "lib/endpoint/network.h"
#include "lib/hostmpi/steer.h"
#include "lib/sys/environment.h"
#include "lib/sys/launch.h"
#include "lib/transport/ofi/select/demand.h"

/* The launcher ends the other ranks in this time, so that rank 0 alone says what is wrong. */
enum { GRACE_SECONDS = 3 };

static mep_ofi_result_t network;
static const char *why_unused = "multiep cannot use the network";
static bool has_noted;

void mep_job_network_prepare(void)
{
    mep_words_t error = mep_steer_host(&mep_job.settings, mep_host_symbol("PMPI_Initialized"));

    if (!*error.text)
        return;
    if (mep_launch_find().rank > 0)
        sleep(GRACE_SECONDS);
    mep_log_error("%s", error.text);
    exit(EXIT_FAILURE);
}

static int highest(int mine)
{
    mep_exchange_reduce(&mine, 1, MPI_INT, MPI_MAX, mep_job.world);
    return mine;
}

static void explain_host(void)
{
    int reporter = highest(*network.reason.text ? mep_job.rank : 0);
    const char *outcome = "The host MPI carries the traffic between nodes";

    if (network.outcome == MEP_OUTCOME_ERROR) {
        if (mep_job.rank == reporter)
            mep_log_error("%s", network.reason.text);
        mep_job_fail();
    } else if (mep_job.strict) {
        mep_job_fall_back(reporter, "%s", network.reason.text);
    } else if (mep_job.rank == reporter) {
        (network.outcome == MEP_OUTCOME_NOTE ? mep_log_note : mep_log_warning)(
            "%s. %s", network.reason.text, outcome);
    }
}

/* The default number of endpoints is generous, so a lower one is news only if it is felt. */
static void explain_budget(int wanted)
{
    int asked = mep_job.settings.of[MEP_SET_ENDPOINTS].number;

    mep_job.network_is_short = true;
    has_noted = highest(asked != MEP_AUTO ? asked : mep_thread_id_limit()) > network.endpoints;
    if (*network.limit.text)
        (has_noted ? mep_log_note : mep_log_info)(
            "threads share %d endpoint%s per rank, not %d, since on this node %s",
            network.endpoints, network.endpoints == 1 ? "" : "s", wanted, network.limit.text);
}

static void go_without(const mep_demand_t *demand)
{
    why_unused = demand->why_none;
    if (mep_job.rank == 0)
        mep_log_info("The host MPI carries the traffic between nodes, since %s", why_unused);
    if (demand->faulty_rank >= 0)
        mep_job_fall_back(demand->faulty_rank, "%s", demand->fault.text);
}

void mep_job_network_start(void)
{
    int wanted = mep_job.engine.endpoint_count;

    if (!mep_network_is_needed(&mep_job.engine, &mep_job.settings) || mep_job.has_gpu_buffers)
        return;

    mep_demand_t demand = mep_demand_agree(&mep_job.bootstrap, &mep_job.settings, mep_job.threaded,
                                           mep_job.engine.fabric.segment.share.local_size);
    if (demand.why_none) {
        go_without(&demand);
        if (mep_job.settings.of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_AUTO)
            mep_job.provider_to_try = demand.provider;
        return;
    }
    network = mep_network_join(&mep_job.engine, &mep_job.bootstrap, &mep_job.settings);
    if (network.outcome != MEP_OUTCOME_CARRY) {
        explain_host();
        return;
    }
    if (network.endpoints < wanted)
        explain_budget(wanted);
    if (network.net->fast && !demand.is_asked_for) {
        mep_job.spares_world = true;
        mep_job.provider_to_try = network.provider;
        why_unused = "a fast NIC is taken for MPI_COMM_WORLD only if MULTIEP_PROVIDER names it";
    }
}

const char *mep_job_network_why_unused(void)
{
    return why_unused;
}

void mep_job_network_stop(void)
{
    if (!network.ofi)
        return;
    mep_ofi_leave(network.ofi);
    mep_exchange_barrier();
    mep_ofi_close(network.ofi);
}

void mep_job_network_describe(void)
{
    if (network.ofi)
        mep_log_info("transport between nodes: ofi, provider %s (%s)", network.provider,
                     network.summary.text);
    if (*mep_environment_changes())
        mep_log_info("variables that multiep set for the network: %s", mep_environment_changes());
}

const char *mep_job_network_provider(void)
{
    return network.ofi ? network.provider : "none";
}

bool mep_job_network_has_noted(void)
{
    return has_noted;
}
