#include "lib/coll/team.h"

/* Among the members from `first` on. In each step a member passes on what it has, and puts before
 * it the result of as many members again. */
static void by_doubling(mep_coll_t *coll, mep_reduction_t reduction, int first)
{
    const mep_team_t *team = &coll->group->all;

    for (int64_t distance = 1; distance < team->size - first; distance *= 2) {
        if (team->me + distance < team->size)
            mep_coll_begin_send(coll, team->ranks[team->me + distance],
                                mep_plain(reduction.in, reduction.bytes));
        if (team->me - distance >= first) {
            mep_sink_t sink = mep_sink_reducing(&reduction, 0, reduction.bytes);

            sink.operand_first = false;
            mep_coll_receive(coll, team->ranks[team->me - distance], &sink);
            reduction.in = reduction.out;
        }
        mep_coll_flush(coll);
    }
    mep_coll_copy_bytes(coll, reduction.out, reduction.in, reduction.bytes);
}

/* Gives each member the data of the one before it. */
static void shift(mep_coll_t *coll, mep_reduction_t reduction)
{
    const mep_team_t *team = &coll->group->all;
    bool sends = team->me + 1 < team->size, receives = team->me > 0;
    bool needs_copy = sends && receives && reduction.in == reduction.out;
    mep_scratch_t scratch;
    char *copy = mep_scratch_alloc(coll, &scratch, needs_copy ? reduction.bytes : 0);

    if (needs_copy)
        mep_coll_copy_bytes(coll, copy, reduction.in, reduction.bytes);
    if (sends)
        mep_coll_begin_send(coll, team->ranks[team->me + 1],
                            mep_plain(needs_copy ? copy : reduction.in, reduction.bytes));
    if (receives)
        mep_coll_receive(coll, team->ranks[team->me - 1],
                         &(mep_sink_t){.buffer = mep_plain(reduction.out, reduction.bytes)});
    mep_coll_flush(coll);
    mep_scratch_free(coll, &scratch);
}

void mep_coll_scan(mep_coll_t *coll, const mep_reduction_t *reduction, bool exclusive)
{
    size_t max_bytes = mep_reduction_part_bytes(reduction, MEP_PART_BYTES_PER_RANK);

    for (size_t offset = 0; offset < reduction->bytes; offset += max_bytes) {
        mep_reduction_t part = mep_reduction_part(reduction, offset, max_bytes);

        if (exclusive) {
            shift(coll, part);
            part.in = part.out;
        }
        if (part.out && coll->group->all.me >= exclusive)
            by_doubling(coll, part, exclusive);
    }
}
