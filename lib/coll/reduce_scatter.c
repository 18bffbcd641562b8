#include "lib/coll/team.h"

/* With many ranks and smaller blocks than this, the number of messages dominates the cost. */
enum { MIN_PAIRWISE_BYTES = 4 << 10 };

static size_t block_bytes(const mep_blocks_t *blocks, int member)
{
    size_t count =
        blocks->counts.values ? (size_t)mep_numbers_at(blocks->counts, member) : blocks->count;

    return count * blocks->plain_bytes;
}

static void by_allreduce(mep_coll_t *coll, const mep_reduction_t *whole, mep_span_t mine)
{
    mep_scratch_t scratch;
    mep_reduction_t reduction = *whole;

    reduction.out = mep_scratch_alloc(coll, &scratch, whole->bytes);
    mep_coll_allreduce(coll, &reduction);
    mep_coll_copy_bytes(coll, whole->out, reduction.out + mine.offset, mine.bytes);
    mep_scratch_free(coll, &scratch);
}

static void pairwise(mep_coll_t *coll, const mep_reduction_t *whole, const mep_blocks_t *blocks,
                     mep_span_t mine)
{
    const mep_team_t *team = &coll->group->all;
    /* In place, the result would overwrite blocks that have yet to be sent. */
    bool needs_temporary = whole->in == whole->out && mine.offset;
    mep_scratch_t scratch;
    char *temporary = mep_scratch_alloc(coll, &scratch, needs_temporary ? mine.bytes : 0);
    mep_reduction_t own = {whole->in + mine.offset, needs_temporary ? temporary : whole->out,
                           mine.bytes, whole->reducer};
    size_t offset = mine.offset + mine.bytes;

    for (int step = 1; step < team->size; step++) {
        int to = mep_team_wrap(team, team->me + step);
        mep_sink_t sink = mep_sink_reducing(&own, 0, own.bytes);

        offset = to ? offset : 0;
        mep_buffer_t block = mep_plain(whole->in + offset, block_bytes(blocks, to));
        mep_coll_exchange(coll, team->ranks[to], block, mep_team_rank(team, team->me - step),
                          &sink);
        offset += block.bytes;
        own.in = own.out;
    }
    mep_coll_copy_bytes(coll, whole->out, own.in, own.bytes);
    mep_scratch_free(coll, &scratch);
}

void mep_coll_reduce_scatter(mep_coll_t *coll, const mep_reduction_t *reduction,
                             const mep_blocks_t *blocks)
{
    const mep_team_t *team = &coll->group->all;
    mep_span_t mine = {0, block_bytes(blocks, team->me)};

    if (!reduction->bytes)
        return;
    for (int member = 0; member < team->me; member++)
        mine.offset += block_bytes(blocks, member);
    if (!mep_reduction_commutes(reduction) ||
        (team->size > MEP_FEW_RANKS && reduction->bytes / (size_t)team->size < MIN_PAIRWISE_BYTES))
        by_allreduce(coll, reduction, mine);
    else
        pairwise(coll, reduction, blocks, mine);
}
