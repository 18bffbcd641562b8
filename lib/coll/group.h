/* The members of a communicator, and how they fall into nodes. */
#ifndef MEP_COLL_GROUP_H
#define MEP_COLL_GROUP_H

#include "lib/base/assert.h"
#include "lib/transport/shm/share.h"

/* Up to this many ranks, talking to each is faster than a tree. */
enum { MEP_FEW_RANKS = 8 };

/* The ranks that run one algorithm. Its members are numbered from 0. */
typedef struct {
    const int *ranks; /* the rank in the job of each member */
    int size, me;
    bool local; /* all share memory */
} mep_team_t;

/* Immutable. The first member on each node is its leader, and nodes are numbered in their order. */
typedef struct mep_group {
    mep_team_t all;
    mep_team_t node;          /* the members on this node */
    mep_team_t leaders;       /* `me` is this node's number, also on ranks that do not lead it */
    const int *node_of;       /* for each member */
    const int *local_rank_of; /* for each member, its number in its node's team */
    const int *by_node;       /* the members, node by node */
    const int *starts;        /* of each node in `by_node`, and the end */
    int storage[];
} mep_group_t;

/* Communicates nothing. Keeps `ranks`, and is released with free(). */
mep_group_t *mep_group_new(const mep_share_t *share, const int *ranks, int size, int me);

/* Whether it pays to work within each node, and then between the leaders. */
static inline bool mep_group_is_hierarchical(const mep_group_t *group)
{
    return !group->all.local && group->leaders.size < group->all.size;
}

/* `member` modulo the team's size. It must be within one size of the valid range. */
static inline int mep_team_wrap(const mep_team_t *team, int member)
{
    MEP_ASSERT(member >= -team->size && member < 2 * team->size);
    return member < 0 ? member + team->size : member < team->size ? member : member - team->size;
}

static inline int mep_team_rank(const mep_team_t *team, int member)
{
    return team->ranks[mep_team_wrap(team, member)];
}

/* This rank's position in a binomial tree. */
typedef struct {
    int relative;     /* its distance from the root, which is 0 */
    int mask;         /* the distance to its parent; its children are at the lower powers of 2 */
    int subtree_size; /* itself and the members that follow it */
} mep_binomial_t;

static inline mep_binomial_t mep_team_binomial(const mep_team_t *team, int root)
{
    MEP_ASSERT(root >= 0 && root < team->size);

    int relative = mep_team_wrap(team, team->me - root), mask = 1;

    while (mask < team->size && !(relative & mask))
        mask *= 2;
    return (mep_binomial_t){relative, mask, MEP_MIN(mask, team->size - relative)};
}

#endif
