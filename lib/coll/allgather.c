#include "lib/coll/team.h"

/* With smaller blocks than this, packing them costs less than a message for each. */
enum { MIN_UNPACKED_BYTES = 4 << 10 };

/* Each block is written once. All ranks read them in the same order, which rules out deadlock. */
static void linear(mep_coll_t *coll, mep_buffer_t own, const mep_blocks_t *blocks)
{
    const mep_team_t *team = &coll->group->all;
    mep_buffer_t block = mep_blocks_at(blocks, team->me);

    mep_coll_begin_multicast(coll, team, own, &block);
    for (int member = 0; member < team->size; member++) {
        mep_sink_t sink = {.buffer = mep_blocks_at(blocks, member)};

        if (member != team->me && sink.buffer.bytes)
            mep_coll_receive(coll, team->ranks[member], &sink);
    }
    mep_coll_flush(coll);
}

/* The ring goes node by node, so each block enters each node once. */
static void by_ring(mep_coll_t *coll, const mep_blocks_t *blocks)
{
    const mep_group_t *group = coll->group;
    const mep_team_t *team = &group->all;
    int me = group->starts[group->leaders.me] + group->node.me;
    int next = team->ranks[group->by_node[mep_team_wrap(team, me + 1)]];
    int previous = team->ranks[group->by_node[mep_team_wrap(team, me - 1)]];

    for (int step = 0; step < team->size - 1; step++) {
        int outgoing = group->by_node[mep_team_wrap(team, me - step)];
        int incoming = group->by_node[mep_team_wrap(team, me - step - 1)];

        mep_coll_exchange(coll, next, mep_blocks_at(blocks, outgoing), previous,
                          &(mep_sink_t){.buffer = mep_blocks_at(blocks, incoming)});
    }
}

/* All blocks node by node, starting with this rank's or node's and wrapping around. */
typedef struct {
    char *data;
    size_t *offsets; /* of each block, and the end */
    int first;       /* the index in `by_node` of the first block */
} packed_t;

static mep_buffer_t packed_span(const packed_t *packed, int from, int to)
{
    return mep_plain(packed->data + packed->offsets[from],
                     packed->offsets[to] - packed->offsets[from]);
}

static mep_buffer_t packed_block(const mep_group_t *group, const packed_t *packed,
                                 const mep_blocks_t *blocks, int index)
{
    return mep_blocks_at(blocks, group->by_node[mep_team_wrap(&group->all, packed->first + index)]);
}

/* The number of blocks on the `count` nodes from this one on. */
static int blocks_of_nodes(const mep_group_t *group, int count)
{
    int end = group->leaders.me + count, wraps = end > group->leaders.size;

    return group->starts[end - wraps * group->leaders.size] + wraps * group->all.size -
           group->starts[group->leaders.me];
}

/* Bruck's algorithm: in each step a rank doubles what it has. */
static void bruck(mep_coll_t *coll, const mep_team_t *team, const packed_t *packed,
                  bool hierarchical)
{
    for (int held = 1; held < team->size; held *= 2) {
        int bounds[] = {MEP_MIN(held, team->size - held), held, MEP_MIN(2 * held, team->size)};

        for (size_t i = 0; hierarchical && i < MEP_COUNT_OF(bounds); i++)
            bounds[i] = blocks_of_nodes(coll->group, bounds[i]);
        mep_coll_exchange(coll, mep_team_rank(team, team->me - held),
                          packed_span(packed, 0, bounds[0]), mep_team_rank(team, team->me + held),
                          &(mep_sink_t){.buffer = packed_span(packed, bounds[1], bounds[2])});
    }
}

static void exchange_hierarchical(mep_coll_t *coll, const packed_t *packed, mep_buffer_t own)
{
    const mep_group_t *group = coll->group;
    mep_buffer_t whole = packed_span(packed, 0, group->all.size);

    if (group->node.me != 0)
        mep_coll_post(coll, MEP_POST_SEND, group->node.ranks[0], own);
    for (int local_rank = 1; group->node.me == 0 && local_rank < group->node.size; local_rank++)
        mep_coll_post(coll, MEP_POST_RECEIVE, group->node.ranks[local_rank],
                      packed_span(packed, local_rank, local_rank + 1));
    mep_coll_flush(coll);
    if (group->node.me == 0)
        bruck(coll, &group->leaders, packed, true);
    mep_team_bcast(coll, &group->node, &whole, 0);
}

static void by_packing(mep_coll_t *coll, const mep_blocks_t *blocks, size_t total)
{
    const mep_group_t *group = coll->group;
    bool hierarchical = mep_group_is_hierarchical(group);
    int size = group->all.size, mine = hierarchical ? group->node.me : 0;
    size_t index_bytes = ((size_t)size + 1) * sizeof(size_t);
    mep_scratch_t scratch;
    void *memory = mep_scratch_alloc(coll, &scratch, index_bytes + total);
    packed_t packed = {(char *)memory + index_bytes, memory,
                       hierarchical ? group->starts[group->leaders.me] : group->all.me};
    mep_buffer_t own = mep_blocks_at(blocks, group->all.me);

    packed.offsets[0] = 0;
    for (int i = 0; i < size; i++)
        packed.offsets[i + 1] = packed.offsets[i] + packed_block(group, &packed, blocks, i).bytes;
    if (mine == 0)
        mep_coll_copy(coll, mep_plain(packed.data, own.bytes), own);
    if (hierarchical)
        exchange_hierarchical(coll, &packed, own);
    else
        bruck(coll, &group->all, &packed, false);
    for (int i = 0; i < size; i++)
        if (i != mine)
            mep_coll_copy(coll, packed_block(group, &packed, blocks, i),
                          packed_span(&packed, i, i + 1));
    mep_scratch_free(coll, &scratch);
}

static size_t total_bytes(const mep_blocks_t *blocks, int size)
{
    size_t total = 0;

    for (int member = 0; member < size; member++)
        total += mep_blocks_at(blocks, member).bytes;
    return total;
}

void mep_coll_allgather(mep_coll_t *coll, const mep_buffer_t *own, const mep_blocks_t *blocks)
{
    const mep_team_t *team = &coll->group->all;
    mep_buffer_t block = mep_blocks_at(blocks, team->me);
    size_t total = total_bytes(blocks, team->size);
    bool large = total >= (size_t)team->size * MIN_UNPACKED_BYTES;

    if (team->local && (large || team->size <= MEP_FEW_RANKS)) {
        linear(coll, own ? *own : block, blocks);
        return;
    }
    if (own)
        mep_coll_copy(coll, block, *own);
    if (large)
        by_ring(coll, blocks);
    else if (total)
        by_packing(coll, blocks, total);
}
