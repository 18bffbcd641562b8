#include "lib/coll/actions.h"

/* Larger blocks cost more to pass along than Bruck's algorithm saves in messages. */
enum { MAX_BRUCK_BYTES = 256 };

/* From here on, the bounce buffer with one partner at a time beats messages to all at once. */
enum { MIN_PAIRWISE_BYTES = 16 << 10 };

/* In each round the ranks pair up, so neither side of a pair waits for a third rank. */
static int partner_in(const mep_team_t *team, int round)
{
    return mep_team_wrap(team, round - team->me);
}

static void copy_own(mep_coll_t *coll, const mep_blocks_t *out, const mep_blocks_t *in)
{
    int me = coll->group->all.me;

    mep_coll_copy(coll, mep_blocks_at(in, me), mep_blocks_at(out, me));
}

static bool is_large(const mep_team_t *team, mep_buffer_t block)
{
    return team->local && block.bytes >= MIN_PAIRWISE_BYTES;
}

/* Returns whether there are large blocks too. */
static bool post_small_blocks(mep_coll_t *coll, const mep_blocks_t *out, const mep_blocks_t *in)
{
    const mep_team_t *team = &coll->group->all;
    bool any_large = false;

    for (int round = 0; round < team->size; round++) {
        int partner = partner_in(team, round);
        mep_buffer_t outgoing = mep_blocks_at(out, partner), incoming = mep_blocks_at(in, partner);

        if (round && round % MEP_COLL_WINDOW == 0)
            mep_coll_flush(coll);
        if (partner == team->me)
            continue;
        if (!is_large(team, outgoing))
            mep_coll_post(coll, MEP_POST_SEND, team->ranks[partner], outgoing);
        if (!is_large(team, incoming))
            mep_coll_post(coll, MEP_POST_RECEIVE, team->ranks[partner], incoming);
        any_large |= is_large(team, outgoing) || is_large(team, incoming);
    }
    return any_large;
}

static void exchange_large_blocks(mep_coll_t *coll, const mep_blocks_t *out, const mep_blocks_t *in)
{
    const mep_team_t *team = &coll->group->all;

    for (int step = 1; step < team->size; step++) {
        int to = mep_team_wrap(team, team->me + step), from = mep_team_wrap(team, team->me - step);
        mep_buffer_t outgoing = mep_blocks_at(out, to);
        mep_sink_t sink = {.buffer = mep_blocks_at(in, from)};

        if (is_large(team, outgoing) && is_large(team, sink.buffer))
            mep_coll_exchange(coll, team->ranks[to], outgoing, team->ranks[from], &sink);
        else if (is_large(team, outgoing))
            mep_coll_send(coll, team->ranks[to], outgoing);
        else if (is_large(team, sink.buffer))
            mep_coll_receive(coll, team->ranks[from], &sink);
    }
}

static void linear(mep_coll_t *coll, const mep_blocks_t *out, const mep_blocks_t *in)
{
    if (post_small_blocks(coll, out, in))
        exchange_large_blocks(coll, out, in);
    copy_own(coll, out, in);
    mep_coll_flush(coll);
}

static void in_place(mep_coll_t *coll, const mep_blocks_t *blocks)
{
    const mep_team_t *team = &coll->group->all;

    for (int round = 0; round < team->size; round++) {
        int partner = partner_in(team, round), rank = team->ranks[partner];
        mep_buffer_t block = mep_blocks_at(blocks, partner);

        if (partner == team->me || !block.bytes)
            continue;
        mep_coll_post(coll, MEP_POST_SEND_COPY, rank, block);
        mep_coll_post(coll, MEP_POST_RECEIVE, rank, block);
        mep_coll_flush(coll);
    }
}

/* In Bruck's algorithm a step moves the blocks whose number has a bit. They lie in runs of `number`
 * bytes, with gaps as long. */
static void pack_runs(const mep_local_t *local)
{
    for (size_t done = 0, run = local->number; done < local->to.bytes; done += run)
        memcpy(local->to.base + done, local->from.base + 2 * done,
               MEP_MIN(run, local->to.bytes - done));
}

static void unpack_runs(const mep_local_t *local)
{
    for (size_t done = 0, run = local->number; done < local->from.bytes; done += run)
        memcpy(local->to.base + 2 * done, local->from.base + done,
               MEP_MIN(run, local->from.bytes - done));
}

/* Swaps the blocks whose number has `bit` with the ranks that far away. */
static void bruck_step(mep_coll_t *coll, char *held, size_t bytes, int bit)
{
    const mep_team_t *team = &coll->group->all;
    size_t run = (size_t)bit * bytes, all = (size_t)team->size * bytes, rest = all % (2 * run);
    size_t moved = (all - rest) / 2 + (rest > run ? rest - run : 0);
    mep_buffer_t runs = mep_plain(held + run, all - run), outgoing = mep_plain(held + all, moved);
    mep_sink_t sink = mep_sink_plain(held + all + moved, moved);

    mep_coll_do(coll,
                &(mep_local_t){.run = pack_runs, .to = outgoing, .from = runs, .number = run});
    mep_coll_exchange(coll, mep_team_rank(team, team->me + bit), outgoing,
                      mep_team_rank(team, team->me - bit), &sink);
    mep_coll_do(coll,
                &(mep_local_t){.run = unpack_runs, .to = runs, .from = sink.buffer, .number = run});
}

/* Bruck's algorithm: a block's number is the distance to its target, covered one bit a step. */
static void bruck(mep_coll_t *coll, const mep_blocks_t *out, const mep_blocks_t *in, size_t bytes)
{
    const mep_team_t *team = &coll->group->all;
    mep_scratch_t scratch;
    char *held = mep_scratch_alloc(coll, &scratch, 2 * (size_t)team->size * bytes);

    for (int number = 0; number < team->size; number++)
        mep_coll_copy(coll, mep_plain(held + (size_t)number * bytes, bytes),
                      mep_blocks_at(out, mep_team_wrap(team, team->me + number)));
    for (int bit = 1; bit < team->size; bit *= 2)
        bruck_step(coll, held, bytes, bit);
    for (int number = 0; number < team->size; number++)
        mep_coll_copy(coll, mep_blocks_at(in, mep_team_wrap(team, team->me - number)),
                      mep_plain(held + (size_t)number * bytes, bytes));
    mep_scratch_free(coll, &scratch);
}

void mep_coll_alltoall(mep_coll_t *coll, const mep_blocks_t *out, const mep_blocks_t *in)
{
    const mep_team_t *team = &coll->group->all;
    size_t even_bytes = in->counts.values ? 0 : mep_blocks_at(in, 0).bytes;

    if (team->size > MEP_FEW_RANKS && even_bytes && even_bytes <= MAX_BRUCK_BYTES)
        bruck(coll, out ? out : in, in, even_bytes);
    else if (out)
        linear(coll, out, in);
    else
        in_place(coll, in);
}
