#include "tests/coll/sides.h"

#include <stdlib.h>

enum { SHAPES = 4 };

static struct {
    MPI_Datatype type;
    int per_unit;
    size_t extent;
} shapes[SHAPES];

void sides_open(void)
{
    MPI_Datatype strided;

    shapes[0].type = MPI_INT;
    MPI_Type_contiguous(2, MPI_INT, &shapes[1].type);
    MPI_Type_indexed(2, (int[]){1, 1}, (int[]){1, 0}, MPI_INT, &shapes[2].type);
    MPI_Type_vector(2, 1, 2, MPI_INT, &strided);
    MPI_Type_create_resized(strided, 0, 5 * sizeof(int), &shapes[3].type);
    MPI_Type_free(&strided);
    for (int i = 0; i < SHAPES; i++) {
        MPI_Aint lower_bound, extent;

        if (i > 0)
            MPI_Type_commit(&shapes[i].type);
        MPI_Type_get_extent(shapes[i].type, &lower_bound, &extent);
        shapes[i].extent = (size_t)extent;
        shapes[i].per_unit = i ? 1 : 2;
    }
}

static int roll_shape(trial_t *trial)
{
    return dice_one_in(&trial->own, 2) ? 0 : dice_below(&trial->own, SHAPES);
}

/* Unless they are even, blocks lie in rotated order, with gaps. */
side_t make_side(trial_t *trial, const int *units, int blocks, layout_t layout)
{
    int shape = roll_shape(trial), turn = layout != EVEN ? dice_below(&trial->own, blocks) : 0;
    int end = 0;
    side_t side = {.types = {shapes[shape].type}};

    for (int i = 0; i < blocks; i++) {
        int block = (i + turn) % blocks;

        shape = layout == TYPED ? roll_shape(trial) : shape;
        end += layout != EVEN ? dice_below(&trial->own, 3) * (int)shapes[shape].extent : 0;
        side.types[block] = shapes[shape].type;
        side.counts[block] = units[block] * shapes[shape].per_unit;
        side.wide_offsets[block] = side.offsets[block] = end;
        side.displacements[block] = end / (int)shapes[shape].extent;
        end += side.counts[block] * (int)shapes[shape].extent;
    }
    side.bytes = (size_t)end + shapes[shape].extent;
    side.data = random_bytes(&trial->own, side.bytes);
    return side;
}

void copy_sides(side_t to[2], const side_t from[2])
{
    for (int i = 0; i < 2; i++) {
        to[i] = from[i];
        to[i].data = copy_of(from[i].data, from[i].bytes);
    }
}

void compare_and_free_sides(const trial_t *trial, side_t ours[2], side_t hosts[2])
{
    for (int i = 0; i < 2; i++) {
        trial_expect_same(trial, "differs from the host", ours[i].data, hosts[i].data,
                          ours[i].bytes);
        free(ours[i].data);
        free(hosts[i].data);
    }
}
