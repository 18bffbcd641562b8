#include "lib/coll/team.h"

/* The part from `offset` on. Its result goes to `temporary` if `whole` has no `out`. */
static mep_reduction_t part_of(const mep_reduction_t *whole, size_t offset, size_t max_bytes,
                               char *temporary)
{
    mep_reduction_t part = mep_reduction_part(whole, offset, max_bytes);

    part.out = part.out ? part.out : temporary;
    return part;
}

static void by_tree(mep_coll_t *coll, const mep_team_t *team, mep_reduction_t reduction, int root)
{
    mep_binomial_t tree = mep_team_binomial(team, root);

    for (int child = 1; child < tree.subtree_size; child *= 2) {
        mep_sink_t sink = mep_sink_reducing(&reduction, 0, reduction.bytes);

        mep_coll_receive(coll, mep_team_rank(team, team->me + child), &sink);
        reduction.in = reduction.out;
    }
    if (tree.relative)
        mep_coll_send(coll, mep_team_rank(team, team->me - tree.mask),
                      mep_plain(reduction.in, reduction.bytes));
    else
        mep_coll_copy_bytes(coll, reduction.out, reduction.in, reduction.bytes);
}

static void by_ring(mep_coll_t *coll, const mep_team_t *team, mep_reduction_t reduction, int root)
{
    mep_team_ring_reduce_scatter(coll, team, &reduction);
    mep_team_move_chunks(coll, team, mep_reduction_chunks(&reduction), root, true);
}

void mep_team_reduce(mep_coll_t *coll, const mep_team_t *team, const mep_reduction_t *reduction,
                     int root)
{
    /* The root of a tree combines all the data once for each level. A ring spreads that work. */
    bool ring = team->size > MEP_FEW_RANKS && mep_team_suits_ring(team, reduction->bytes) &&
                mep_reduction_commutes(reduction);
    bool needs_temporary =
        !reduction->out && (ring || mep_team_binomial(team, root).subtree_size > 1);
    size_t max_bytes = mep_reduction_part_bytes(reduction, mep_team_part_bytes(team)), offset = 0;
    mep_scratch_t scratch;
    char *temporary = mep_scratch_alloc(coll, &scratch,
                                        needs_temporary ? MEP_MIN(max_bytes, reduction->bytes) : 0);

    do {
        (ring ? by_ring : by_tree)(coll, team, part_of(reduction, offset, max_bytes, temporary),
                                   root);
    } while ((offset += max_bytes) < reduction->bytes);
    mep_scratch_free(coll, &scratch);
}

/* If the root is not its node's leader, its node is reduced last, after the leader has combined the
 * other nodes' results with its own data. */
static void hierarchical(mep_coll_t *coll, mep_reduction_t reduction, int root)
{
    const mep_group_t *group = coll->group;
    int target = group->node_of[root] == group->leaders.me ? group->local_rank_of[root] : 0;

    if (target == 0) {
        mep_team_reduce(coll, &group->node, &reduction, 0);
        reduction.in = reduction.out;
    }
    if (group->node.me == 0) {
        mep_team_reduce(coll, &group->leaders, &reduction, group->node_of[root]);
        reduction.in = reduction.out;
    }
    if (target != 0)
        mep_team_reduce(coll, &group->node, &reduction, target);
}

/* Only the tree of the first member keeps the order of ranks. */
static void by_first_member(mep_coll_t *coll, mep_reduction_t reduction, int root)
{
    const mep_team_t *team = &coll->group->all;
    mep_scratch_t scratch;
    char *temporary = mep_scratch_alloc(coll, &scratch, team->me == 0 ? reduction.bytes : 0);

    reduction.out = team->me == 0 ? temporary : reduction.out;
    mep_team_reduce(coll, team, &reduction, 0);

    mep_sink_t result = mep_sink_plain(reduction.out, reduction.bytes);
    if (team->me == 0)
        mep_coll_send(coll, team->ranks[root], result.buffer);
    else if (team->me == root)
        mep_coll_receive(coll, team->ranks[0], &result);
    mep_scratch_free(coll, &scratch);
}

void mep_coll_reduce(mep_coll_t *coll, const mep_reduction_t *reduction, int root)
{
    const mep_group_t *group = coll->group;

    MEP_ASSERT(root >= 0 && root < group->all.size);
    if (!reduction->bytes)
        return;
    if (root && !mep_reduction_commutes(reduction)) {
        by_first_member(coll, *reduction, root);
        return;
    }
    if (!mep_group_is_hierarchical(group) || !mep_reduction_commutes(reduction)) {
        mep_team_reduce(coll, &group->all, reduction, root);
        return;
    }

    size_t max_bytes = mep_reduction_part_bytes(reduction, mep_team_part_bytes(&group->all));
    bool needs_temporary = !reduction->out && group->node.me == 0;
    mep_scratch_t scratch;
    char *temporary = mep_scratch_alloc(coll, &scratch,
                                        needs_temporary ? MEP_MIN(max_bytes, reduction->bytes) : 0);

    for (size_t offset = 0; offset < reduction->bytes; offset += max_bytes)
        hierarchical(
            coll, part_of(reduction, offset, max_bytes, needs_temporary ? temporary : NULL), root);
    mep_scratch_free(coll, &scratch);
}
