/* Heat diffusion on a periodic 3-D grid, by a 7-point stencil. Ranks divide x and y. Threads divide
 * z into slabs, and each exchanges its own slab's four faces with the same thread of the
 * neighbouring ranks, on a communicator from multiep's interface.
 *
 *     mpicc -O2 -fopenmp halo_exchange.c -o halo_exchange \
 *         $(pkg-config --cflags --libs multiep-mpich)
 *     OMP_NUM_THREADS=2 mpirun -n 2 multiep ./halo_exchange [POINTS_PER_SIDE [STEPS]]
 */
#include <mpi.h>
#include <multiep.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { Z, Y, X, AXES };
enum { FACES = 4 }; /* low y, high y, low x, high x */

static int side = 32, steps = 2000;
static int rank, ranks;

/* A box of the grid, with a layer of ghost points in x and y. It holds all of z. */
typedef struct {
    int origin[AXES], size[AXES];
    double *values[2]; /* of even and odd steps */
} block_t;

/* A thread's share of a block. */
typedef struct {
    MPI_Comm comm;
    int first, end; /* in z */
    int neighbours[FACES];
    MPI_Datatype faces[FACES], ghosts[FACES];
} slab_t;

static void quit(const char *message)
{
    if (rank == 0)
        fprintf(stderr, "halo_exchange: %s\n", message);
    MPI_Finalize();
    exit(EXIT_FAILURE);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory) {
        fprintf(stderr, "halo_exchange: out of memory; use a smaller grid\n");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        abort();
    }
    return memory;
}

/* Where part `part` of `parts` of a side begins. */
static int cut(int part, int parts)
{
    return side * part / parts;
}

/* y and x run from -1, for the ghosts. */
static double *at(const block_t *block, int step, int z, int y, int x)
{
    long row = (long)z * (block->size[Y] + 2) + y + 1;

    return block->values[step % 2] + row * (block->size[X] + 2) + x + 1;
}

static block_t make_block(const int place[2], const int parts[2])
{
    block_t block = {.size[Z] = side};

    for (int axis = Y; axis <= X; axis++) {
        block.origin[axis] = cut(place[axis - Y], parts[axis - Y]);
        block.size[axis] = cut(place[axis - Y] + 1, parts[axis - Y]) - block.origin[axis];
    }
    for (int step = 0; step < 2; step++)
        block.values[step] = allocate((size_t)side * (size_t)(block.size[Y] + 2),
                                      (size_t)(block.size[X] + 2) * sizeof(double));
    for (int z = 0; z < side; z++)
        for (int y = 0; y < block.size[Y]; y++)
            for (int x = 0; x < block.size[X]; x++)
                *at(&block, 0, z, y, x) = z + (block.origin[Y] + y) * (block.origin[X] + x + 3);
    return block;
}

static void relax(const block_t *block, int step, int first, int end)
{
    for (int z = first; z < end; z++) {
        for (int y = 0; y < block->size[Y]; y++) {
            const double *here = at(block, step, z, y, 0);
            const double *south = at(block, step, z, y - 1, 0);
            const double *north = at(block, step, z, y + 1, 0);
            const double *below = at(block, step, (z + side - 1) % side, y, 0);
            const double *above = at(block, step, (z + 1) % side, y, 0);
            double *next = at(block, step + 1, z, y, 0);

#pragma omp simd
            for (int x = 0; x < block->size[X]; x++) {
                double around =
                    here[x - 1] + here[x + 1] + south[x] + north[x] + below[x] + above[x];

                next[x] = here[x] * 0.625 + around * 0.0625;
            }
        }
    }
}

/* The slab's points whose index along `axis` is `layer`. */
static MPI_Datatype layer_type(const block_t *block, const slab_t *slab, int axis, int layer)
{
    int whole[AXES] = {side, block->size[Y] + 2, block->size[X] + 2};
    int size[AXES] = {slab->end - slab->first, block->size[Y], block->size[X]};
    int start[AXES] = {slab->first, 1, 1};
    MPI_Datatype type;

    size[axis] = 1;
    start[axis] = layer + 1;
    MPI_Type_create_subarray(AXES, whole, size, start, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static slab_t make_slab(const block_t *block, MPI_Comm comm, int thread, int threads)
{
    slab_t slab = {.comm = comm, .first = cut(thread, threads), .end = cut(thread + 1, threads)};

    for (int axis = Y; axis <= X; axis++) {
        int low = 2 * (axis - Y), high = low + 1;

        MPI_Cart_shift(comm, axis - Y, 1, &slab.neighbours[low], &slab.neighbours[high]);
        slab.faces[low] = layer_type(block, &slab, axis, 0);
        slab.faces[high] = layer_type(block, &slab, axis, block->size[axis] - 1);
        slab.ghosts[low] = layer_type(block, &slab, axis, -1);
        slab.ghosts[high] = layer_type(block, &slab, axis, block->size[axis]);
    }
    return slab;
}

/* The tag is the face as the sender sees it, since one rank may be the neighbour on both sides. */
static void exchange(const slab_t *slab, double *values)
{
    MPI_Request requests[2 * FACES];
    MPI_Status statuses[2 * FACES];

    for (int face = 0; face < FACES; face++)
        MPI_Irecv(values, 1, slab->ghosts[face], slab->neighbours[face], face ^ 1, slab->comm,
                  &requests[face]);
    for (int face = 0; face < FACES; face++)
        MPI_Isend(values, 1, slab->faces[face], slab->neighbours[face], face, slab->comm,
                  &requests[FACES + face]);
    MPI_Waitall(2 * FACES, requests, statuses);
}

/* Returns the threads' mean time in MPI. */
static double run_steps(const block_t *block, const MPI_Comm *comms, int threads)
{
    double communication = 0;

    omp_set_dynamic(0);
#pragma omp parallel num_threads(threads) reduction(+ : communication)
    {
        int thread = omp_get_thread_num();
        slab_t slab = make_slab(block, comms[thread], thread, threads);

        for (int step = 0; step < steps; step++) {
            double start = MPI_Wtime();

            exchange(&slab, block->values[step % 2]);
            communication += (MPI_Wtime() - start) / threads;
            relax(block, step, slab.first, slab.end);
#pragma omp barrier
        }
        for (int face = 0; face < FACES; face++) {
            MPI_Type_free(&slab.faces[face]);
            MPI_Type_free(&slab.ghosts[face]);
        }
    }
    return communication;
}

static void wrap_around(const block_t *grid, int step)
{
    for (int z = 0; z < side; z++) {
        for (int i = 0; i < side; i++) {
            *at(grid, step, z, -1, i) = *at(grid, step, z, side - 1, i);
            *at(grid, step, z, side, i) = *at(grid, step, z, 0, i);
            *at(grid, step, z, i, -1) = *at(grid, step, z, i, side - 1);
            *at(grid, step, z, i, side) = *at(grid, step, z, i, 0);
        }
    }
}

/* The serial run: the whole grid, without MPI. */
static int differs(const block_t *block)
{
    block_t grid = make_block((int[]){0, 0}, (int[]){1, 1});
    int wrong = 0;

    for (int step = 0; step < steps; step++) {
        wrap_around(&grid, step);
        relax(&grid, step, 0, side);
    }
    for (int z = 0; z < side; z++) {
        for (int y = 0; y < block->size[Y]; y++) {
            const double *serial = at(&grid, steps, z, block->origin[Y] + y, block->origin[X]);

            for (int x = 0; x < block->size[X]; x++)
                wrong |= *at(block, steps, z, y, x) != serial[x];
        }
    }
    free(grid.values[0]);
    free(grid.values[1]);
    return wrong;
}

static void read_arguments(int argc, char **argv)
{
    int *const values[] = {&side, &steps};
    const long limits[] = {1024, 100000000};

    for (int i = 1; i < argc; i++) {
        char *end;
        long value = strtol(argv[i], &end, 10);

        if (i > 2 || *end || value < 1 || value > limits[i - 1])
            quit("the arguments are POINTS_PER_SIDE (1 to 1024) and STEPS (1 to 100000000)");
        *values[i - 1] = (int)value;
    }
}

static void print_routes(const MPI_Comm *comms, int threads)
{
    for (int thread = 0; thread < threads; thread++) {
        const char *transport;
        int endpoint;

        multiep_comm_route(comms[thread], ranks - 1, 0, &endpoint, &transport, NULL);
        printf("thread %d reaches rank %d by %s, on endpoint %d\n", thread, ranks - 1, transport,
               endpoint);
    }
}

int main(int argc, char **argv)
{
    int provided, parts[2] = {0, 0}, place[2], threads = omp_get_max_threads();
    MPI_Comm plane;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (provided < MPI_THREAD_MULTIPLE)
        quit("this MPI library lacks MPI_THREAD_MULTIPLE");
    read_arguments(argc, argv);

    MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    threads = threads < side ? threads : side;
    MPI_Dims_create(ranks, 2, parts);
    if (parts[0] > side)
        quit("the grid is too small for so many ranks; raise POINTS_PER_SIDE");
    MPI_Cart_create(MPI_COMM_WORLD, 2, parts, (int[]){1, 1}, 0, &plane);
    MPI_Cart_coords(plane, rank, 2, place);

    /* Duplicates, so each has the Cartesian topology too. */
    MPI_Comm *comms = allocate((size_t)threads, sizeof(MPI_Comm));
    multiep_comms_create(plane, threads, comms);

    block_t block = make_block(place, parts);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime(), communication = run_steps(&block, comms, threads);
    double times[] = {(MPI_Wtime() - start - communication) / ranks, communication / ranks};
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    int wrong = differs(&block);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d ranks of %d threads, %d steps on %d^3 points, multiep %s\n", ranks, threads,
               steps, side, multiep_version());
        print_routes(comms, threads);
        printf("compute %.4f s, communication %.4f s\n%s the serial run\n", times[0], times[1],
               wrong ? "DIFFERS from" : "matches");
    }

    multiep_comms_free(threads, comms);
    MPI_Comm_free(&plane);
    free(comms);
    free(block.values[0]);
    free(block.values[1]);
    MPI_Finalize();
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
