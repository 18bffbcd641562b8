/* The data loader of a graph neural network. The nodes' feature table is sharded over the ranks,
 * and each thread fetches the rows of its own mini-batches: it sends row numbers to the same thread
 * of their owner, and answers the requests that it gets. Plain MPI and OpenMP.
 *
 *     mpicc -O2 -fopenmp feature_gather.c -o feature_gather
 *     OMP_NUM_THREADS=2 mpirun -n 2 multiep ./feature_gather [BATCHES [ROWS_PER_BATCH [FEATURES]]]
 */
#include <mpi.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NODES = 200000 };
enum { REPLY_TAG, REQUEST_TAG }; /* requests alternate between that tag and the next */

/* By default, 16 seed nodes with 10 neighbours each, and as many features as ogbn-products. */
static int batches = 2000, batch_rows = 176, features = 100;
static int rank, ranks;
static float *shard; /* node n is row n / ranks of rank n % ranks */

/* A thread's state. */
typedef struct {
    MPI_Comm comm;
    int *nodes;          /* of the batch */
    int *place;          /* of each of them in `wanted` and `rows` */
    int *wanted;         /* the nodes, grouped by owner */
    int *first, *filled; /* of each owner's group */
    float *rows;         /* in the order of `wanted` */
    int *asked;          /* one other rank's request */
    float **replies;     /* for each rank */
    MPI_Request *requests;
    MPI_Status *statuses;
    float *pooled;
    double communication;
} loader_t;

static void quit(const char *message)
{
    if (rank == 0)
        fprintf(stderr, "feature_gather: %s\n", message);
    MPI_Finalize();
    exit(EXIT_FAILURE);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory) {
        fprintf(stderr, "feature_gather: out of memory; use smaller batches or more ranks\n");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        abort();
    }
    return memory;
}

static uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15U + 1;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9U;
    return x ^ x >> 32;
}

static float *row_at(float *rows, int row)
{
    return rows + (size_t)row * (size_t)features;
}

static void make_row(int node, float *row)
{
    for (int i = 0; i < features; i++)
        row[i] = (float)(scramble((uint64_t)node << 20 | (uint64_t)i) % 2001) / 1000 - 1;
}

/* Stands for neighbour sampling. */
static void sample(int batch, int *nodes)
{
    uint64_t seed = scramble((uint64_t)rank << 32 | (uint64_t)batch);

    for (int i = 0; i < batch_rows; i++)
        nodes[i] = (int)(scramble(seed + (uint64_t)i) % NODES);
}

/* Stands for the model: pools the rows, and applies a rectifier and a linear layer. */
static double forward(float *rows, const int *places, float *pooled)
{
    double output = 0;

    memset(pooled, 0, (size_t)features * sizeof *pooled);
    for (int i = 0; i < batch_rows; i++) {
        const float *row = row_at(rows, places[i]);

        for (int j = 0; j < features; j++)
            pooled[j] += row[j];
    }
    for (int j = 0; j < features; j++)
        output += pooled[j] > 0 ? (double)pooled[j] * (j + 1) : 0;
    return output;
}

static void group_by_owner(loader_t *loader)
{
    memset(loader->filled, 0, (size_t)ranks * sizeof *loader->filled);
    for (int i = 0; i < batch_rows; i++)
        loader->filled[loader->nodes[i] % ranks]++;
    for (int owner = 0, first = 0; owner < ranks; owner++) {
        loader->first[owner] = first;
        first += loader->filled[owner];
        loader->filled[owner] = 0;
    }
    for (int i = 0; i < batch_rows; i++) {
        int owner = loader->nodes[i] % ranks;

        loader->place[i] = loader->first[owner] + loader->filled[owner]++;
        loader->wanted[loader->place[i]] = loader->nodes[i];
    }
}

static void look_up(const int *nodes, int count, float *rows)
{
    for (int i = 0; i < count; i++)
        memcpy(row_at(rows, i), row_at(shard, nodes[i] / ranks), (size_t)features * sizeof *rows);
}

/* Answers whichever rank asks first. A rank that is a batch ahead waits its turn, by the tag. */
static void serve(loader_t *loader, int tag, MPI_Request *reply)
{
    MPI_Status status;
    int count;

    loader->communication -= MPI_Wtime();
    MPI_Recv(loader->asked, batch_rows, MPI_INT, MPI_ANY_SOURCE, tag, loader->comm, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    loader->communication += MPI_Wtime();

    float *rows = loader->replies[status.MPI_SOURCE];
    look_up(loader->asked, count, rows);
    loader->communication -= MPI_Wtime();
    MPI_Isend(rows, count * features, MPI_FLOAT, status.MPI_SOURCE, REPLY_TAG, loader->comm, reply);
    loader->communication += MPI_Wtime();
}

static void fetch(loader_t *loader, int round)
{
    int tag = REQUEST_TAG + round % 2, pending = 0;

    group_by_owner(loader);
    loader->communication -= MPI_Wtime();
    for (int step = 1; step < ranks; step++) {
        int owner = (rank + step) % ranks;
        int first = loader->first[owner], count = loader->filled[owner];

        MPI_Irecv(row_at(loader->rows, first), count * features, MPI_FLOAT, owner, REPLY_TAG,
                  loader->comm, &loader->requests[pending++]);
        MPI_Isend(loader->wanted + first, count, MPI_INT, owner, tag, loader->comm,
                  &loader->requests[pending++]);
    }
    loader->communication += MPI_Wtime();

    for (int step = 1; step < ranks; step++)
        serve(loader, tag, &loader->requests[pending++]);
    look_up(loader->wanted + loader->first[rank], loader->filled[rank],
            row_at(loader->rows, loader->first[rank]));

    loader->communication -= MPI_Wtime();
    MPI_Waitall(pending, loader->requests, loader->statuses);
    loader->communication += MPI_Wtime();
}

static loader_t open_loader(MPI_Comm comm)
{
    size_t rows = (size_t)batch_rows, row_bytes = (size_t)features * sizeof(float);
    loader_t loader = {.comm = comm,
                       .nodes = allocate(rows, sizeof(int)),
                       .place = allocate(rows, sizeof(int)),
                       .wanted = allocate(rows, sizeof(int)),
                       .first = allocate((size_t)ranks, sizeof(int)),
                       .filled = allocate((size_t)ranks, sizeof(int)),
                       .rows = allocate(rows, row_bytes),
                       .asked = allocate(rows, sizeof(int)),
                       .replies = allocate((size_t)ranks, sizeof(float *)),
                       .requests = allocate(3 * (size_t)ranks, sizeof(MPI_Request)),
                       .statuses = allocate(3 * (size_t)ranks, sizeof(MPI_Status)),
                       .pooled = allocate(1, row_bytes)};

    for (int other = 0; other < ranks; other++)
        loader.replies[other] = allocate(rows, row_bytes);
    return loader;
}

static void close_loader(loader_t *loader)
{
    void *arrays[] = {loader->nodes,  loader->place,    loader->wanted,  loader->first,
                      loader->filled, loader->rows,     loader->asked,   loader->replies,
                      loader->pooled, loader->requests, loader->statuses};

    for (int other = 0; other < ranks; other++)
        free(loader->replies[other]);
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
}

/* Returns the threads' mean time in MPI. */
static double run_batches(const MPI_Comm *comms, int threads, double *outputs)
{
    double communication = 0;

#pragma omp parallel for num_threads(threads) schedule(static, 1) reduction(+ : communication)
    for (int thread = 0; thread < threads; thread++) {
        loader_t loader = open_loader(comms[thread]);

        for (int batch = thread; batch < batches; batch += threads) {
            sample(batch, loader.nodes);
            fetch(&loader, batch / threads);
            outputs[batch] = forward(loader.rows, loader.place, loader.pooled);
        }
        communication += loader.communication / threads;
        close_loader(&loader);
    }
    return communication;
}

/* The serial run: this rank's batches again, from a whole table. */
static int count_wrong(const double *outputs)
{
    float *table = allocate(NODES, (size_t)features * sizeof(float));
    float *pooled = allocate((size_t)features, sizeof(float));
    int *nodes = allocate((size_t)batch_rows, sizeof(int)), wrong = 0;

    for (int node = 0; node < NODES; node++)
        make_row(node, row_at(table, node));
    for (int batch = 0; batch < batches; batch++) {
        sample(batch, nodes);
        wrong += forward(table, nodes, pooled) != outputs[batch];
    }
    free(nodes);
    free(pooled);
    free(table);
    return wrong;
}

static void read_arguments(int argc, char **argv)
{
    int *const values[] = {&batches, &batch_rows, &features};
    const long limits[] = {100000000, 500000, 4096};

    for (int i = 1; i < argc; i++) {
        char *end;
        long value = strtol(argv[i], &end, 10);

        if (i > 3 || *end || value < 1 || value > limits[i - 1])
            quit("the arguments are BATCHES (1 to 100000000), ROWS_PER_BATCH (1 to 500000) and "
                 "FEATURES (1 to 4096)");
        *values[i - 1] = (int)value;
    }
}

int main(int argc, char **argv)
{
    int provided, threads = omp_get_max_threads();

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (provided < MPI_THREAD_MULTIPLE)
        quit("this MPI library lacks MPI_THREAD_MULTIPLE");
    read_arguments(argc, argv);

    /* A communicator for each thread is all that multiep needs. */
    MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    MPI_Comm *comms = allocate((size_t)threads, sizeof(MPI_Comm));
    for (int thread = 0; thread < threads; thread++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[thread]);

    shard = allocate(NODES / (size_t)ranks + 1, (size_t)features * sizeof(float));
    for (int node = rank; node < NODES; node += ranks)
        make_row(node, row_at(shard, node / ranks));

    double *outputs = allocate((size_t)batches, sizeof(double));
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime(), communication = run_batches(comms, threads, outputs);
    double times[] = {(MPI_Wtime() - start - communication) / ranks, communication / ranks};
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    int wrong = count_wrong(outputs);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks of %d threads, %d batches a rank of %d rows with %d features\n"
               "compute %.4f s, communication %.4f s\n%s the serial run\n",
               ranks, threads, batches, batch_rows, features, times[0], times[1],
               wrong ? "DIFFERS from" : "matches");

    for (int thread = 0; thread < threads; thread++)
        MPI_Comm_free(&comms[thread]);
    free(comms);
    free(outputs);
    free(shard);
    MPI_Finalize();
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
