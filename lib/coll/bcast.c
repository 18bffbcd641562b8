#include "lib/coll/team.h"

/* From here on, writing the bounce buffer once for a whole node beats a tree of copies. */
enum { MIN_LINEAR_BYTES = 8 << 10 };

static void linear(mep_coll_t *coll, const mep_team_t *team, const mep_buffer_t *buffer, int root)
{
    if (team->me != root) {
        mep_coll_receive(coll, team->ranks[root], &(mep_sink_t){.buffer = *buffer});
    } else {
        mep_coll_begin_multicast(coll, team, *buffer, NULL);
        mep_coll_flush(coll);
    }
}

static void by_tree(mep_coll_t *coll, const mep_team_t *team, const mep_buffer_t *buffer, int root)
{
    mep_binomial_t tree = mep_team_binomial(team, root);

    if (tree.relative)
        mep_coll_receive(coll, mep_team_rank(team, team->me - tree.mask),
                         &(mep_sink_t){.buffer = *buffer});
    for (int child = tree.mask / 2; child; child /= 2)
        if (child < tree.subtree_size)
            mep_coll_send(coll, mep_team_rank(team, team->me + child), *buffer);
}

static void pack_part(const mep_local_t *local)
{
    mep_layout_pack(&local->from, local->number, local->to.base, local->to.bytes);
}

static void unpack_part(const mep_local_t *local)
{
    mep_layout_unpack(&local->to, local->number, local->from.base, local->from.bytes);
}

/* A scatter and a ring allgather, in which no rank sends the data more than twice. */
static void by_ring(mep_coll_t *coll, const mep_team_t *team, const mep_buffer_t *buffer, int root)
{
    size_t max_bytes = MEP_MIN(mep_team_part_bytes(team), buffer->bytes);
    mep_scratch_t scratch;
    char *packed = mep_scratch_alloc(coll, &scratch, buffer->layout ? max_bytes : 0);

    for (size_t offset = 0; offset < buffer->bytes; offset += max_bytes) {
        size_t bytes = MEP_MIN(buffer->bytes - offset, max_bytes);
        char *data = buffer->layout ? packed : buffer->base + offset;
        mep_buffer_t part = mep_plain(data, bytes);
        mep_chunks_t chunks = {data, bytes, MEP_CACHE_LINE};

        if (buffer->layout && team->me == root)
            mep_coll_do(coll, &(mep_local_t){
                                  .run = pack_part, .to = part, .from = *buffer, .number = offset});
        mep_team_move_chunks(coll, team, chunks, root, false);
        mep_team_ring_allgather(coll, team, chunks, root);
        if (buffer->layout && team->me != root)
            mep_coll_do(
                coll,
                &(mep_local_t){.run = unpack_part, .to = *buffer, .from = part, .number = offset});
    }
    mep_scratch_free(coll, &scratch);
}

void mep_team_bcast(mep_coll_t *coll, const mep_team_t *team, const mep_buffer_t *buffer, int root)
{
    if (team->local && buffer->bytes &&
        (team->size <= MEP_FEW_RANKS || buffer->bytes >= MIN_LINEAR_BYTES))
        linear(coll, team, buffer, root);
    else if (team->size > 4 && mep_team_suits_ring(team, buffer->bytes))
        by_ring(coll, team, buffer, root);
    else
        by_tree(coll, team, buffer, root);
}

void mep_coll_bcast(mep_coll_t *coll, const mep_buffer_t *buffer, int root)
{
    const mep_group_t *group = coll->group;

    MEP_ASSERT(root >= 0 && root < group->all.size);
    if (!buffer->bytes)
        return;
    if (!mep_group_is_hierarchical(group)) {
        mep_team_bcast(coll, &group->all, buffer, root);
        return;
    }

    /* A root that does not lead its node broadcasts there first, so that the leader has the data.
     */
    int source = group->node_of[root] == group->leaders.me ? group->local_rank_of[root] : 0;
    if (source != 0)
        mep_team_bcast(coll, &group->node, buffer, source);
    if (group->node.me == 0)
        mep_team_bcast(coll, &group->leaders, buffer, group->node_of[root]);
    if (source == 0)
        mep_team_bcast(coll, &group->node, buffer, 0);
}
