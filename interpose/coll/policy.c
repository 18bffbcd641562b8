#include "interpose/coll/policy.h"

#include "interpose/coll/offloads.h"
#include "interpose/coll/operations.h"
#include "interpose/process/exchange.h"
#include "interpose/process/job.h"
#include "lib/base/log.h"

mep_coll_policy_t mep_coll_policy;

/* Replaces each number by its maximum over the ranks. */
static void agree(int *votes, size_t bytes)
{
    mep_exchange_reduce(votes, (int)(bytes / sizeof(int)), MPI_INT, MPI_MAX, mep_job.world);
}

/* Open MPI lets such programs run, and MPICH's descendants have switches for it. */
static bool host_refuses_aliases(void)
{
    MPI_Errhandler handler;
    int value = 0;

    HOST(Comm_get_errhandler)(MPI_COMM_SELF, &handler);
    HOST(Comm_set_errhandler)(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int error = HOST(Allgather)(&value, 1, MPI_INT, &value, 1, MPI_INT, MPI_COMM_SELF);
    HOST(Comm_set_errhandler)(MPI_COMM_SELF, handler);
    HOST(Errhandler_free)(&handler);
    return error != MPI_SUCCESS;
}

/* Collective. `reporter` has asked for it. */
static void account_for(mep_offload_t offload, int reporter, const mep_offload_facts_t *facts,
                        bool is_fallback)
{
    const char *name = mep_offload_name(offload);
    mep_words_t request = mep_offloads_request(offload);
    mep_obstacle_t obstacle = mep_offload_obstacle(offload, facts);
    int hindered = *obstacle.reason.text ? mep_job.rank + 1 : 0;

    agree(&hindered, sizeof hindered);
    reporter = hindered ? hindered - 1 : reporter;
    if (mep_job.rank == reporter)
        mep_log_info("%s: requested: yes (%s); available: %s%s", name,
                     *request.text ? request.text : "on other ranks",
                     hindered ? "no, since " : "yes", obstacle.reason.text);
    if (hindered && is_fallback)
        mep_job_fall_back(reporter,
                          "%s is requested (%s) but not available, since %s. The MPI library does "
                          "the collectives without it; %s",
                          name, *request.text ? request.text : "on other ranks",
                          obstacle.reason.text, obstacle.cure);
}

/* Collective. Returns the name of one that some rank asks for, or NULL. */
static const char *account_for_offloads(mep_coll_choice_t choice)
{
    static mep_offload_facts_t facts;
    int askers[MEP_OFFLOADS];
    const char *asked = NULL;
    /* No MPI library starts them for a lone rank. */
    bool is_fallback = mep_job.size > 1 && (choice == MEP_COLL_UCC || choice == MEP_COLL_SHARP ||
                                            (choice == MEP_COLL_AUTO && mep_job.carrying));

    for (mep_offload_t offload = 0; offload < MEP_OFFLOADS; offload++)
        askers[offload] = *mep_offloads_request(offload).text ? mep_job.size - mep_job.rank : 0;
    agree(askers, sizeof askers);
    for (int offload = MEP_OFFLOADS - 1; offload >= 0; offload--) {
        if (!askers[offload])
            continue;
        if (!asked)
            mep_offloads_survey(&facts);
        account_for((mep_offload_t)offload, mep_job.size - askers[offload], &facts, is_fallback);
        /* That asks for UCC too, but one warning is enough. */
        is_fallback &= choice != MEP_COLL_SHARP;
        asked = asked ? asked : mep_offload_name((mep_offload_t)offload);
    }
    return asked;
}

/* Collective. There the MPI library has tuned collectives, and perhaps the NIC's own. */
static bool has_fast_network(void)
{
    const mep_fabric_t *fabric = &mep_job.engine.fabric;
    int fast = fabric->net && fabric->net->fast;

    if (fabric->segment.share.nodes > 1)
        agree(&fast, sizeof fast);
    return fast;
}

static void describe(mep_coll_choice_t choice, const char *offload)
{
    if (mep_job.rank != 0 || !mep_job.carrying)
        return;
    if (mep_coll_policy.native)
        mep_log_info("collectives: native%s", mep_coll_policy.across_nodes
                                                  ? ""
                                                  : " in a node, and the host's across the fast "
                                                    "NIC; MULTIEP_COLL=native takes those too");
    else if (choice == MEP_COLL_AUTO)
        mep_log_info("collectives: the host's, since %s is requested", offload);
    else
        mep_log_info("collectives: the host's, since MULTIEP_COLL is %s",
                     mep_setting_choice(MEP_SET_COLL, (int)choice).text);
}

void mep_coll_policy_agree(void)
{
    mep_coll_choice_t choice = (mep_coll_choice_t)mep_job.settings.of[MEP_SET_COLL].number;
    const char *offload = account_for_offloads(choice);

    if (mep_job.carrying && choice != MEP_COLL_HOST) {
        mep_reduce_ops_open();
        mep_coll_policy.across_nodes = choice == MEP_COLL_NATIVE || !has_fast_network();
        mep_coll_policy.refuses_aliases = host_refuses_aliases();
        mep_coll_policy.native = choice == MEP_COLL_NATIVE || (choice == MEP_COLL_AUTO && !offload);
        mep_coll_policy.two_levels = true;
    }
    describe(choice, offload);
}
