#include "lib/coll/actions.h"

/* A periodic dimension of size 1 or 2 has one neighbour twice, and what goes down must arrive as
 * from above. Messages match in order, so the receives of each dimension swap places. */
static int source_in_turn(const mep_neighbours_t *neighbours, int turn)
{
    return neighbours->is_cartesian ? turn ^ 1 : turn;
}

/* There are no windows: neighbours need not list each other in any one order. */
void mep_coll_neighbours(mep_coll_t *coll, const mep_neighbours_t *neighbours,
                         const mep_blocks_t *out, bool one_block, const mep_blocks_t *in)
{
    const int *sources = neighbours->ranks, *destinations = sources + neighbours->sources;

    for (int i = 0; i < neighbours->destinations; i++)
        if (destinations[i] >= 0)
            mep_coll_post(coll, MEP_POST_SEND, destinations[i],
                          mep_blocks_at(out, one_block ? 0 : i));
    for (int turn = 0; turn < neighbours->sources; turn++) {
        int i = source_in_turn(neighbours, turn);

        if (sources[i] >= 0)
            mep_coll_post(coll, MEP_POST_RECEIVE, sources[i], mep_blocks_at(in, i));
    }
    mep_coll_flush(coll);
}
