/* Each element of the result is either computed on one rank, or on several from the same operands
 * in the same order. That is why all ranks get the same bits. */
#include "lib/coll/team.h"

/* From here on, recursive halving saves more in bytes than it loses by taking twice the steps. */
enum { MIN_HALVING_BYTES = 8 << 10 };

/* The largest power of two of a team's members. To get there, the first 2 * `extra` members pair
 * up, and the even one of each pair acts for both. */
typedef struct {
    const mep_team_t *team;
    int size, me, extra;
} pof2_t;

MEP_INLINE int partner_of(const pof2_t *pof2, int bit)
{
    int partner = pof2->me ^ bit;

    return pof2->team->ranks[partner + MEP_MIN(partner, pof2->extra)];
}

/* Both partners reduce all the data, in each step from `bit` on. */
MEP_INLINE void recursive_doubling(mep_coll_t *coll, const pof2_t *pof2, mep_reduction_t reduction,
                                   int bit)
{
    for (; bit < pof2->size; bit *= 2) {
        mep_sink_t sink = mep_sink_reducing(&reduction, 0, reduction.bytes);
        int partner = partner_of(pof2, bit);

        sink.operand_first = !(pof2->me & bit);
        mep_coll_exchange(coll, partner, mep_plain(reduction.in, reduction.bytes), partner, &sink);
        reduction.in = reduction.out;
    }
}

/* Rabenseifner's algorithm: each partner takes half of the data through the remaining steps, and
 * then they swap results. In the last step halving would save nothing. */
static void recursive_halving(mep_coll_t *coll, const pof2_t *pof2, mep_reduction_t reduction,
                              int bit)
{
    if (reduction.bytes < MIN_HALVING_BYTES || 2 * bit >= pof2->size) {
        recursive_doubling(coll, pof2, reduction, bit);
        return;
    }

    size_t middle = reduction.bytes / 2 - reduction.bytes / 2 % reduction.reducer->grain;
    mep_span_t low = {0, middle}, high = {middle, reduction.bytes - middle};
    mep_span_t kept = pof2->me & bit ? high : low, given = pof2->me & bit ? low : high;
    mep_sink_t sink = mep_sink_reducing(&reduction, kept.offset, kept.bytes);
    char *half = sink.buffer.base;
    int partner = partner_of(pof2, bit);

    sink.operand_first = !(pof2->me & bit);
    mep_coll_exchange(coll, partner, mep_plain(reduction.in + given.offset, given.bytes), partner,
                      &sink);
    recursive_halving(coll, pof2, (mep_reduction_t){half, half, kept.bytes, reduction.reducer},
                      2 * bit);
    sink = mep_sink_plain(reduction.out + given.offset, given.bytes);
    mep_coll_exchange(coll, partner, mep_plain(half, kept.bytes), partner, &sink);
}

static void in_pof2(mep_coll_t *coll, const mep_team_t *team, mep_reduction_t reduction)
{
    int size = 1 << (31 - __builtin_clz((unsigned)team->size)), extra = team->size - size;
    pof2_t pof2 = {team, size, team->me - MEP_MIN(team->me / 2, extra), extra};

    if (team->me >= 2 * extra) {
        recursive_halving(coll, &pof2, reduction, 1);
        return;
    }

    int neighbour = team->ranks[team->me ^ 1];
    if (team->me % 2) {
        mep_coll_send(coll, neighbour, mep_plain(reduction.in, reduction.bytes));
        mep_coll_receive(coll, neighbour,
                         &(mep_sink_t){.buffer = mep_plain(reduction.out, reduction.bytes)});
    } else {
        mep_sink_t sink = mep_sink_reducing(&reduction, 0, reduction.bytes);

        mep_coll_receive(coll, neighbour, &sink);
        reduction.in = reduction.out;
        recursive_halving(coll, &pof2, reduction, 1);
        mep_coll_send(coll, neighbour, sink.buffer);
    }
}

static void in_team(mep_coll_t *coll, const mep_team_t *team, mep_reduction_t reduction)
{
    bool is_pof2 = (team->size & (team->size - 1)) == 0;

    if (team->size == 1) {
        mep_coll_copy_bytes(coll, reduction.out, reduction.in, reduction.bytes);
    } else if (is_pof2 || !reduction.reducer || !reduction.reducer->commutes ||
               !mep_team_suits_ring(team, reduction.bytes)) {
        in_pof2(coll, team, reduction);
    } else {
        mep_team_ring_reduce_scatter(coll, team, &reduction);
        mep_team_ring_allgather(coll, team, mep_reduction_chunks(&reduction), -1);
    }
}

static void hierarchical(mep_coll_t *coll, mep_reduction_t reduction)
{
    const mep_group_t *group = coll->group;
    mep_buffer_t result = mep_plain(reduction.out, reduction.bytes);

    mep_team_reduce(coll, &group->node, &reduction, 0);
    reduction.in = reduction.out;
    if (group->node.me == 0)
        in_team(coll, &group->leaders, reduction);
    mep_team_bcast(coll, &group->node, &result, 0);
}

/* What the rest comes to for a short reduction, without the time that it takes to get there. */
MEP_INLINE bool try_doubling(mep_coll_t *coll, const mep_reduction_t *reduction)
{
    const mep_team_t *team = &coll->group->all;

    if (reduction->bytes >= MIN_HALVING_BYTES || team->size == 1 || team->size & (team->size - 1) ||
        mep_group_is_hierarchical(coll->group))
        return false;
    recursive_doubling(coll, &(pof2_t){team, team->size, team->me, 0}, *reduction, 1);
    return true;
}

static void in_group(mep_coll_t *coll, mep_reduction_t reduction)
{
    if (mep_group_is_hierarchical(coll->group) && mep_reduction_commutes(&reduction))
        hierarchical(coll, reduction);
    else
        in_team(coll, &coll->group->all, reduction);
}

MEP_NOINLINE static void in_parts(mep_coll_t *coll, const mep_reduction_t *reduction)
{
    size_t max_bytes = mep_reduction_part_bytes(reduction, mep_team_part_bytes(&coll->group->all));

    for (size_t offset = 0; offset < reduction->bytes; offset += max_bytes)
        in_group(coll, mep_reduction_part(reduction, offset, max_bytes));
}

void mep_coll_allreduce(mep_coll_t *coll, const mep_reduction_t *reduction)
{
    if (!try_doubling(coll, reduction))
        in_parts(coll, reduction);
}

void mep_coll_barrier(mep_coll_t *coll)
{
    static char nothing;
    static const mep_reduction_t empty = {&nothing, &nothing, 0, NULL};

    if (!try_doubling(coll, &empty))
        in_group(coll, empty);
}
