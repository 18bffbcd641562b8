#include "lib/transport/ofi/select/budget.h"

#include <inttypes.h>

/* Buffers that can never be swapped or moved take at most this part of a node's memory. */
enum { PINNED_SHARE_OF_NODE = 8 };

/* True if it lowers the budget. The wire-up takes as much as one endpoint. */
static bool restrict_to(mep_budget_t *budget, uint64_t supply, uint64_t each)
{
    if (each == 0 || supply / each > (uint64_t)budget->endpoints)
        return false;

    int before = budget->endpoints;
    budget->endpoints = (int)MEP_MAX(supply / each, 2) - 1;
    return budget->endpoints < before;
}

mep_budget_t mep_budget(const mep_resources_t *resources, int wanted)
{
    const mep_resources_t *r = resources;
    mep_budget_t budget = {.endpoints = wanted, .max_registered = UINT64_MAX};

    if (restrict_to(&budget, r->queue_pairs / 2 / r->local_ranks, r->queue_pairs_each))
        budget.limit = mep_words("its NICs have %" PRIu64 " queue pairs for %" PRIu64 " ranks, and "
                                 "an endpoint may take %" PRIu64 "; run fewer ranks on each node",
                                 r->queue_pairs, r->local_ranks, r->queue_pairs_each);
    if (restrict_to(&budget, r->node_memory / PINNED_SHARE_OF_NODE / r->local_ranks,
                    r->pinned_each))
        budget.limit =
            mep_words("an endpoint pins %s of the node's %s; run fewer ranks on each node",
                      mep_words_bytes(r->pinned_each).text, mep_words_bytes(r->node_memory).text);
    if (restrict_to(&budget, r->pinnable / 2, r->pinned_each))
        budget.limit =
            mep_words("an endpoint pins %s, and the hard memlock limit is %s; raise it "
                      "(ulimit -l)",
                      mep_words_bytes(r->pinned_each).text, mep_words_bytes(r->pinnable).text);
    if (restrict_to(&budget, r->files / 2, r->files_each))
        budget.limit =
            mep_words("an endpoint may open %" PRIu64 " files, and the hard limit on open "
                      "files is %" PRIu64 "; raise it (ulimit -n)",
                      r->files_each, r->files);
    if (r->pinned_each && r->pinnable != UINT64_MAX)
        budget.max_registered = r->pinnable / 4 / (uint64_t)budget.endpoints;
    return budget;
}
