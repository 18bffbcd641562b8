/* The algorithms on one team, from which the collectives are built. Roots are members of it. */
#ifndef MEP_COLL_TEAM_H
#define MEP_COLL_TEAM_H

#include "lib/coll/actions.h"

void mep_team_bcast(mep_coll_t *coll, const mep_team_t *team, const mep_buffer_t *buffer, int root);

/* Away from the root, `out` may be NULL; if not, it is used as scratch. */
void mep_team_reduce(mep_coll_t *coll, const mep_team_t *team, const mep_reduction_t *reduction,
                     int root);

/* A long reduction is done in parts, which bounds its scratch and keeps its data in cache. */
enum { MEP_PART_BYTES_PER_RANK = 256 << 10 };

MEP_INLINE size_t mep_team_part_bytes(const mep_team_t *team)
{
    return (size_t)team->size * MEP_PART_BYTES_PER_RANK;
}

/* The size of the parts: about `limit`, but whole elements. */
MEP_INLINE size_t mep_reduction_part_bytes(const mep_reduction_t *reduction, size_t limit)
{
    if (reduction->bytes <= limit)
        return limit;
    return MEP_MAX(limit - limit % reduction->reducer->grain, reduction->reducer->grain);
}

MEP_INLINE mep_reduction_t mep_reduction_part(const mep_reduction_t *whole, size_t offset,
                                              size_t max_bytes)
{
    return (mep_reduction_t){whole->in + offset, whole->out ? whole->out + offset : NULL,
                             MEP_MIN(whole->bytes - offset, max_bytes), whole->reducer};
}

/* Rings and the two levels combine operands out of the order of ranks. */
MEP_INLINE bool mep_reduction_commutes(const mep_reduction_t *reduction)
{
    return !reduction->reducer || reduction->reducer->commutes;
}

/* A ring cuts its data into a chunk for each member. It takes the fewest bytes and most steps. */
enum { MEP_RING_MIN_CHUNK_BYTES = 16 << 10 };

MEP_INLINE bool mep_team_suits_ring(const mep_team_t *team, size_t bytes)
{
    return team->size > 2 && bytes >= (size_t)team->size * MEP_RING_MIN_CHUNK_BYTES;
}

typedef struct {
    size_t offset, bytes;
} mep_span_t;

/* Data that is cut into chunks, at multiples of `grain`. */
typedef struct {
    char *data;
    size_t bytes, grain;
} mep_chunks_t;

MEP_INLINE mep_chunks_t mep_reduction_chunks(const mep_reduction_t *reduction)
{
    return (mep_chunks_t){reduction->out, reduction->bytes, reduction->reducer->grain};
}

/* Moves each member's chunk to the root, or with `to_root` false, from it. */
void mep_team_move_chunks(mep_coll_t *coll, const mep_team_t *team, mep_chunks_t chunks, int root,
                          bool to_root);

/* Leaves each member with its own chunk of the result in `out`. */
void mep_team_ring_reduce_scatter(mep_coll_t *coll, const mep_team_t *team,
                                  const mep_reduction_t *reduction);

/* Gives each member the others' chunks. Member `complete` has them all already; -1 if none has. */
void mep_team_ring_allgather(mep_coll_t *coll, const mep_team_t *team, mep_chunks_t chunks,
                             int complete);

#endif
