#include "interpose/comm/busy.h"

#include <stdio.h>

#include "interpose/comm/explain.h"

enum { MOST_ROWS = 8 };

/* Fewer waits for a lock cost a few milliseconds at most, which is worth no advice. */
enum { FEWEST_WAITS = 500 };

/* Under the table's lock. */
static mep_communicator_row_t freed[MOST_ROWS];
static size_t freed_count;

static const char *spread_by(mep_rule_t rule)
{
    if (rule.flags & MEP_RULE_BY_PEER)
        return rule.divisor ? "peer and tag" : "peer";
    return rule.divisor ? "tag" : "nothing";
}

/* Needs the table's lock. False if no threads have met on it. */
static bool read_row(const mep_comm_t *comm, mep_communicator_row_t *row)
{
    const mep_router_t *router = &comm->router;

    *row = (mep_communicator_row_t){.threads = MEP_LOAD_RELAXED(&router->threads),
                                    .changes = MEP_LOAD_RELAXED(&router->changes)};
    if (!row->threads)
        return false;
    MEP_SET_NAME(row->name, mep_comm_label_locked(comm->handle, comm).text);
    MEP_SET_NAME(row->spread_by, spread_by(MEP_LOAD_RELAXED(&router->latest)));
    MEP_SET_NAME(row->obstacle, mep_spread_keyword(MEP_LOAD_RELAXED(&router->obstacle)));
    return true;
}

void mep_busy_remember(mep_comm_t *comm)
{
    if (!MEP_LOAD_RELAXED(&comm->router.threads))
        return;
    mep_comms_lock();
    read_row(comm, &freed[freed_count++ % MOST_ROWS]);
    mep_comms_unlock();
}

static int endpoints_in_use(void)
{
    int used = 0;

    for (int index = 0; index < mep_job.engine.endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(&mep_job.engine, index);

        used += endpoint && mep_endpoint_usage(endpoint).used;
    }
    return used;
}

static void advise(mep_rank_row_t *rank)
{
    const char *few = mep_spread_keyword(MEP_OBSTACLE_FEW_ENDPOINTS);
    mep_communicator_row_t worst = {0};

    if (rank->communicators.count)
        worst = rank->communicators.of[0];
    else if (endpoints_in_use() == mep_job.engine.endpoint_count)
        MEP_SET_NAME(worst.obstacle, few);
    if (!mep_spread_cause(&worst))
        return;

    bool is_short = mep_job.network_is_short && strcmp(worst.obstacle, few) == 0;
    snprintf(rank->advice, sizeof rank->advice, "threads share an endpoint%s%s, since %s: %s",
             *worst.name ? " on " : "", worst.name, mep_spread_cause(&worst),
             is_short ? "the network has room for no more; MULTIEP_VERBOSE=1 says why"
                      : mep_spread_cure(&worst));
}

/* Threads that all keep sending through the MPI library meet in its locks. */
static void advise_on_network(mep_rank_row_t *rank)
{
    int senders = 0;

    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        senders += MEP_LOAD_RELAXED(&thread->host_sends) >= FEWEST_WAITS;
    if (senders > 1)
        snprintf(rank->advice, sizeof rank->advice,
                 "%d threads of a rank share the MPI library's path between nodes: try "
                 "MULTIEP_PROVIDER=%s",
                 senders, mep_job.provider_to_try);
}

void mep_busy_describe(mep_rank_row_t *rank)
{
    mep_communicator_row_t row;

    mep_comms_lock();
    for (size_t i = 0; i < MEP_MIN(freed_count, MOST_ROWS); i++)
        *MEP_ADD_ROW(rank->communicators) = freed[i];
    for (const mep_comm_t *comm = NULL; (comm = mep_comm_older(comm));)
        if (read_row(comm, &row))
            *MEP_ADD_ROW(rank->communicators) = row;
    mep_comms_unlock();
    MEP_KEEP_FIRST(rank->communicators, MOST_ROWS, mep_spread_worst_first);
    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        rank->lock_waits += MEP_LOAD_RELAXED(&thread->lock_waits);
    if (rank->lock_waits >= FEWEST_WAITS && mep_job.carrying)
        advise(rank);
    if (!*rank->advice && mep_job.provider_to_try && mep_job.threaded)
        advise_on_network(rank);
}
