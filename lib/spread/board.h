/* How the ranks of a node tell each other about rules.
 *
 * Each has a board in shared memory. Rings would not do, since flow control may leave them unread.
 * Background threads answer, so no step needs the other rank's program to call MPI.
 */
#ifndef MEP_SPREAD_BOARD_H
#define MEP_SPREAD_BOARD_H

#include "lib/spread/router.h"

/* A fence is an empty message with this tag. It follows all that its sender has sent on that
 * endpoint under the old rule. */
enum { MEP_FENCE_TAG = -2 };

/* Sends a fence if the endpoint has ever sent to `rank`, and tells whether it did. Either way it
 * passes through the lock. */
bool mep_board_send_fence(mep_endpoint_t *endpoint, uint64_t context, int rank);

/* Has the members on this node, the caller included, follow `rule`. Waits until they do, and
 * returns the number of fences that they have sent. From the host rule there are none, and it
 * returns the number of members that refuse. */
uint64_t mep_board_announce(mep_router_t *router, mep_rule_t from, mep_rule_t to);

/* Answers the notices of other ranks. Whoever waits for another rank in a change must call this. */
void mep_board_answer(mep_spreader_t *spreader);

/* The same for the background thread, each time that it wakes. */
void mep_board_attend(mep_spreader_t *spreader, uint64_t now);

/* Whether all members on this node have attended since then. If not, it wakes them. */
bool mep_board_all_awake(const mep_router_t *router, uint64_t since);

/* A sender's wish. One may overwrite another, or be torn by it: any rule is a correct one. */
typedef struct {
    uint64_t context;
    mep_rule_t rule;
    int member;
} mep_proposal_t;

void mep_board_propose(const mep_router_t *router, int dest, mep_rule_t rule);
bool mep_board_take_proposal(mep_spreader_t *spreader, mep_proposal_t *proposal);

#endif
