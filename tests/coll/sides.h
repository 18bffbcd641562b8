/* The buffers of a collective that moves data. Each rank lays the same signature out its own way.
 */
#ifndef TESTS_COLL_SIDES_H
#define TESTS_COLL_SIDES_H

#include "tests/coll/compare.h"

/* A unit is two ints. */
enum { UNIT = 2 * sizeof(int) };

/* The plain, v and w forms. */
typedef enum { EVEN, VARIED, TYPED, LAYOUTS } layout_t;

typedef struct {
    char *data;
    size_t bytes;
    int counts[MOST_RANKS], displacements[MOST_RANKS], offsets[MOST_RANKS];
    MPI_Aint wide_offsets[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
} side_t;

#define EVEN_(side) (side).data, (side).counts[0], (side).types[0]
#define VARIED_(side) (side).data, (side).counts, (side).displacements, (side).types[0]
#define TYPED_(side) (side).data, (side).counts, (side).offsets, (side).types

side_t make_side(trial_t *trial, const int *units, int blocks, layout_t layout);
void copy_sides(side_t to[2], const side_t from[2]);
void compare_and_free_sides(const trial_t *trial, side_t ours[2], side_t hosts[2]);

#endif
