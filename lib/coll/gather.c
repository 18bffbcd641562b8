/* Gather and scatter, which mirror each other. */
#include "lib/coll/actions.h"

/* Larger blocks cost more to pass along a tree than the root saves in messages. */
enum { MAX_TREE_BYTES = 512 };

/* The size of a block if they go by a tree, and otherwise 0. */
static size_t tree_bytes(const mep_team_t *team, const mep_buffer_t *own,
                         const mep_blocks_t *blocks, int root, bool even)
{
    MEP_ASSERT(root >= 0 && root < team->size && (own || team->me == root));
    if (!even || team->size <= MEP_FEW_RANKS)
        return 0;

    size_t bytes = team->me == root ? mep_blocks_at(blocks, root).bytes : own->bytes;
    return bytes <= MAX_TREE_BYTES ? bytes : 0;
}

/* The blocks of a child's subtree, among those of this rank's. */
static mep_buffer_t subtree(char *packed, size_t bytes, mep_binomial_t tree, int child)
{
    return mep_plain(packed + (size_t)child * bytes,
                     (size_t)MEP_MIN(child, tree.subtree_size - child) * bytes);
}

static void gather_by_tree(mep_coll_t *coll, const mep_buffer_t *own, const mep_blocks_t *blocks,
                           int root, size_t bytes)
{
    const mep_team_t *team = &coll->group->all;
    mep_binomial_t tree = mep_team_binomial(team, root);
    mep_scratch_t scratch;
    char *packed = mep_scratch_alloc(coll, &scratch, (size_t)tree.subtree_size * bytes);

    for (int child = 1; child < tree.subtree_size; child *= 2)
        mep_coll_post(coll, MEP_POST_RECEIVE, mep_team_rank(team, team->me + child),
                      subtree(packed, bytes, tree, child));
    mep_coll_flush(coll);
    if (tree.relative) {
        mep_coll_copy(coll, mep_plain(packed, bytes), *own);
        mep_coll_post(coll, MEP_POST_SEND, mep_team_rank(team, team->me - tree.mask),
                      mep_plain(packed, (size_t)tree.subtree_size * bytes));
        mep_coll_flush(coll);
    }
    for (int relative = 1; team->me == root && relative < team->size; relative++) {
        mep_buffer_t block = mep_blocks_at(blocks, mep_team_wrap(team, root + relative));

        mep_coll_copy(coll, block, mep_plain(packed + (size_t)relative * bytes, bytes));
    }
    mep_scratch_free(coll, &scratch);
}

static void scatter_by_tree(mep_coll_t *coll, const mep_buffer_t *own, const mep_blocks_t *blocks,
                            int root, size_t bytes)
{
    const mep_team_t *team = &coll->group->all;
    mep_binomial_t tree = mep_team_binomial(team, root);
    mep_scratch_t scratch;
    char *packed = mep_scratch_alloc(coll, &scratch, (size_t)tree.subtree_size * bytes);

    for (int relative = 1; team->me == root && relative < team->size; relative++) {
        mep_buffer_t block = mep_blocks_at(blocks, mep_team_wrap(team, root + relative));

        mep_coll_copy(coll, mep_plain(packed + (size_t)relative * bytes, bytes), block);
    }
    if (tree.relative) {
        mep_coll_post(coll, MEP_POST_RECEIVE, mep_team_rank(team, team->me - tree.mask),
                      mep_plain(packed, (size_t)tree.subtree_size * bytes));
        mep_coll_flush(coll);
        mep_coll_copy(coll, *own, mep_plain(packed, bytes));
    }
    for (int child = tree.mask / 2; child; child /= 2)
        if (child < tree.subtree_size)
            mep_coll_post(coll, MEP_POST_SEND, mep_team_rank(team, team->me + child),
                          subtree(packed, bytes, tree, child));
    mep_coll_flush(coll);
    mep_scratch_free(coll, &scratch);
}

MEP_INLINE void post_to_all(mep_coll_t *coll, mep_post_kind_t direction, const mep_blocks_t *blocks)
{
    const mep_team_t *team = &coll->group->all;

    for (int member = 0; member < team->size; member++) {
        if (member && member % (2 * MEP_COLL_WINDOW) == 0)
            mep_coll_flush(coll);
        if (member != team->me)
            mep_coll_post(coll, direction, team->ranks[member], mep_blocks_at(blocks, member));
    }
}

/* `direction` is the root's. */
MEP_INLINE void gather_or_scatter(mep_coll_t *coll, const mep_buffer_t *own,
                                  const mep_blocks_t *blocks, int root, bool even,
                                  mep_post_kind_t direction)
{
    const mep_team_t *team = &coll->group->all;
    bool gathers = direction == MEP_POST_RECEIVE;
    size_t bytes = tree_bytes(team, own, blocks, root, even);

    if (bytes)
        (gathers ? gather_by_tree : scatter_by_tree)(coll, own, blocks, root, bytes);
    else if (team->me != root)
        mep_coll_post(coll, gathers ? MEP_POST_SEND : MEP_POST_RECEIVE, team->ranks[root], *own);
    else
        post_to_all(coll, direction, blocks);
    /* A scatter's sends advance only while the root polls, so they go before its own copy. */
    if (!gathers)
        mep_coll_flush(coll);
    if (team->me == root && own) {
        mep_buffer_t block = mep_blocks_at(blocks, root);

        mep_coll_copy(coll, gathers ? block : *own, gathers ? *own : block);
    }
    mep_coll_flush(coll);
}

void mep_coll_gather(mep_coll_t *coll, const mep_buffer_t *own, const mep_blocks_t *blocks,
                     int root, bool even)
{
    gather_or_scatter(coll, own, blocks, root, even, MEP_POST_RECEIVE);
}

void mep_coll_scatter(mep_coll_t *coll, const mep_blocks_t *blocks, const mep_buffer_t *own,
                      int root, bool even)
{
    gather_or_scatter(coll, own, blocks, root, even, MEP_POST_SEND);
}
