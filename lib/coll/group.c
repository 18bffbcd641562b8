#include "lib/coll/group.h"

#include <stdlib.h>

#include "lib/base/memory.h"

/* Fills in `node_of` and the leaders' ranks, and returns the number of nodes. */
static int number_nodes(const mep_share_t *share, const mep_team_t *all, int *node_of, int *leaders)
{
    int highest = 0, nodes = 0;

    for (int member = 0; member < all->size; member++)
        highest = MEP_MAX(highest, share->node[all->ranks[member]]);

    int *seen_as = mep_calloc((size_t)highest + 1, sizeof *seen_as); /* its number plus one */
    for (int member = 0; member < all->size; member++) {
        int *seen = &seen_as[share->node[all->ranks[member]]];

        if (!*seen) {
            leaders[nodes] = all->ranks[member];
            *seen = ++nodes;
        }
        node_of[member] = *seen - 1;
    }
    free(seen_as);
    return nodes;
}

mep_group_t *mep_group_new(const mep_share_t *share, const int *ranks, int size, int me)
{
    MEP_ASSERT(me >= 0 && me < size);

    enum { ARRAYS = 6 };
    mep_group_t *group =
        mep_calloc_isolated(sizeof *group + (ARRAYS * (size_t)size + 1) * sizeof(int));
    int *node_of = group->storage, *local_rank_of = node_of + size, *by_node = local_rank_of + size;
    int *leaders = by_node + size, *neighbours = leaders + size, *starts = neighbours + size;
    mep_team_t all = {ranks, size, me, false};
    int nodes = number_nodes(share, &all, node_of, leaders), home = node_of[me];

    for (int member = 0; member < size; member++)
        local_rank_of[member] = starts[node_of[member] + 1]++;
    for (int node = 0; node < nodes; node++)
        starts[node + 1] += starts[node];
    for (int member = 0; member < size; member++) {
        by_node[starts[node_of[member]] + local_rank_of[member]] = member;
        if (node_of[member] == home)
            neighbours[local_rank_of[member]] = ranks[member];
    }
    all.local = nodes == 1;
    *group = (mep_group_t){
        .all = all,
        .node = {neighbours, starts[home + 1] - starts[home], local_rank_of[me], true},
        .leaders = {leaders, nodes, home, all.local},
        .node_of = node_of,
        .local_rank_of = local_rank_of,
        .by_node = by_node,
        .starts = starts};
    return group;
}
