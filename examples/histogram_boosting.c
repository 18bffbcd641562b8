/* Gradient-boosted trees for two classes, on rows sharded over the ranks. At each level of a tree,
 * every thread sums the gradients of its own features into histograms, and allreduces them on its
 * own communicator. Plain MPI and OpenMP; it includes boosting_data.h and csv.h.
 *
 *     mpicc -O2 -fopenmp histogram_boosting.c -o histogram_boosting -lm
 *     OMP_NUM_THREADS=2 mpirun -n 2 multiep ./histogram_boosting \
 *         [--trees N] [--rows N | [--label COLUMN] FILE.csv]
 */
#include <getopt.h>
#include <mpi.h>
#include <omp.h>

#include "boosting_data.h"

/* Node n has the children 2n and 2n + 1, and the root is 1. */
enum { DEPTH = 8, LEAVES = 1 << DEPTH, WIDEST_LEVEL = LEAVES / 2 };

/* Gradients are in fixed point, so that sums do not depend on their order, and any number of ranks
 * and threads grows the same trees. */
#define ONE 1048576.0
#define LEARNING_RATE 0.3

typedef struct {
    int64_t gradient, hessian;
} sum_t;

/* Rows up to `bin` go left. */
typedef struct {
    double gain;
    int feature, bin;
    sum_t left, right;
} split_t;

/* The threads and their communicators. The serial run has one thread and none. */
typedef struct {
    int threads;
    MPI_Comm *comms;
    double communication; /* the threads' mean time in MPI */
} team_t;

typedef struct {
    const data_t *data;
    double *scores;
    sum_t *gradients;
    int *nodes;        /* where each row is in the tree */
    sum_t *histograms; /* for each thread, each node of a level and each bin */
    split_t *splits;   /* the best for each feature and each node of a level */
} trainer_t;

static int rank, ranks;
static int trees = 20, generated_rows = 100000;
static const char *path, *label;

static double quality(sum_t sum)
{
    return (double)sum.gradient * (double)sum.gradient / ((double)sum.hessian + ONE);
}

static double weight(sum_t sum)
{
    return -LEARNING_RATE * (double)sum.gradient / ((double)sum.hessian + ONE);
}

/* If no split gains, all rows go left. */
static split_t best_split(const sum_t histogram[BINS], int feature)
{
    sum_t left = {0}, all = {0};

    for (int bin = 0; bin < BINS; bin++)
        all = (sum_t){all.gradient + histogram[bin].gradient, all.hessian + histogram[bin].hessian};

    split_t best = {.feature = feature, .bin = BINS - 1, .left = all};
    double unsplit = quality(all);
    for (int bin = 0; bin < BINS - 1; bin++) {
        left.gradient += histogram[bin].gradient;
        left.hessian += histogram[bin].hessian;

        sum_t right = {all.gradient - left.gradient, all.hessian - left.hessian};
        double gain = quality(left) + quality(right) - unsplit;
        if (gain > best.gain)
            best = (split_t){gain, feature, bin, left, right};
    }
    return best;
}

/* For a level of `width` nodes. Returns the time in MPI. */
static double search_feature(trainer_t *trainer, const team_t *team, int feature, int width)
{
    int thread = feature % team->threads;
    sum_t *histograms = trainer->histograms + (size_t)thread * WIDEST_LEVEL * BINS;
    const uint8_t *bins = data_column(trainer->data, feature);
    double communication = 0;

    memset(histograms, 0, (size_t)width * BINS * sizeof *histograms);
    for (int row = 0; row < trainer->data->rows; row++) {
        sum_t *sum = &histograms[(trainer->nodes[row] - width) * BINS + bins[row]];

        sum->gradient += trainer->gradients[row].gradient;
        sum->hessian += trainer->gradients[row].hessian;
    }
    if (team->comms) {
        communication -= MPI_Wtime();
        MPI_Allreduce(MPI_IN_PLACE, histograms, 2 * width * BINS, MPI_INT64_T, MPI_SUM,
                      team->comms[thread]);
        communication += MPI_Wtime();
    }
    for (int node = 0; node < width; node++)
        trainer->splits[feature * WIDEST_LEVEL + node] =
            best_split(histograms + node * BINS, feature);
    return communication;
}

/* Leaves the level's splits in the place of feature 0's, and moves the rows down. */
static void grow_level(trainer_t *trainer, team_t *team, int width)
{
    const data_t *data = trainer->data;
    split_t *best = trainer->splits;
    double communication = 0;

#pragma omp parallel for num_threads(team->threads) schedule(static, 1) reduction(+ : communication)
    for (int thread = 0; thread < team->threads; thread++)
        for (int feature = thread; feature < data->features; feature += team->threads)
            communication += search_feature(trainer, team, feature, width);
    team->communication += communication / team->threads;

    for (int feature = 1; feature < data->features; feature++)
        for (int node = 0; node < width; node++)
            if (trainer->splits[feature * WIDEST_LEVEL + node].gain > best[node].gain)
                best[node] = trainer->splits[feature * WIDEST_LEVEL + node];

#pragma omp parallel for num_threads(team->threads)
    for (int row = 0; row < data->rows; row++) {
        const split_t *split = &best[trainer->nodes[row] - width];

        trainer->nodes[row] *= 2;
        trainer->nodes[row] += data_column(data, split->feature)[row] > split->bin;
    }
}

static void add_tree(trainer_t *trainer, team_t *team)
{
    const data_t *data = trainer->data;

#pragma omp parallel for num_threads(team->threads)
    for (int row = 0; row < data->rows; row++) {
        double chance = 1 / (1 + exp(-trainer->scores[row]));

        trainer->gradients[row] = (sum_t){llround((chance - data_labels(data)[row]) * ONE),
                                          llround(chance * (1 - chance) * ONE)};
        trainer->nodes[row] = 1;
    }
    for (int width = 1; width <= WIDEST_LEVEL; width *= 2)
        grow_level(trainer, team, width);
    for (int row = 0; row < data->rows; row++) {
        int leaf = trainer->nodes[row] - LEAVES;
        const split_t *parent = &trainer->splits[leaf / 2];

        trainer->scores[row] += weight(leaf % 2 ? parent->right : parent->left);
    }
}

/* Returns each row's score: the log of the odds of label 1. */
static double *train(const data_t *data, team_t *team)
{
    size_t rows = (size_t)data->rows;
    trainer_t trainer = {
        .data = data,
        .scores = allocate(rows, sizeof(double)),
        .gradients = allocate(rows, sizeof(sum_t)),
        .nodes = allocate(rows, sizeof(int)),
        .histograms = allocate((size_t)team->threads * WIDEST_LEVEL * BINS, sizeof(sum_t)),
        .splits = allocate((size_t)data->features * WIDEST_LEVEL, sizeof(split_t))};

    for (int tree = 0; tree < trees; tree++)
        add_tree(&trainer, team);
    free(trainer.splits);
    free(trainer.histograms);
    free(trainer.nodes);
    free(trainer.gradients);
    return trainer.scores;
}

/* Which rows each rank has. */
typedef struct {
    int *firsts, *counts;
} shares_t;

/* Only rank 0 has the bins of `all`. */
static data_t scatter(const data_t *all, shares_t shares)
{
    for (int other = 0; other < ranks; other++) {
        shares.firsts[other] = (int)((int64_t)all->rows * other / ranks);
        shares.counts[other] =
            (int)((int64_t)all->rows * (other + 1) / ranks) - shares.firsts[other];
    }

    data_t shard = data_new(shares.counts[rank], all->features);
    for (int column = 0; column <= all->features; column++)
        MPI_Scatterv(rank == 0 ? data_column(all, column) : NULL, shares.counts, shares.firsts,
                     MPI_BYTE, data_column(&shard, column), shard.rows, MPI_BYTE, 0,
                     MPI_COMM_WORLD);
    return shard;
}

/* Prints the model's quality, and compares its scores with those of a serial run. */
static bool check(const data_t *all, const double *scores)
{
    double *serial = train(all, &(team_t){.threads = 1}), loss = 0;
    int right = 0;
    bool same = true;

    for (int row = 0; row < all->rows; row++) {
        double margin = data_labels(all)[row] ? scores[row] : -scores[row];

        loss += log1p(exp(-margin));
        right += margin > 0;
        same &= scores[row] == serial[row];
    }
    printf("training loss %.6f, accuracy %.4f\n%s the serial run\n", loss / all->rows,
           (double)right / all->rows, same ? "matches" : "DIFFERS from");
    free(serial);
    return same;
}

static bool run(const data_t *all, team_t *team)
{
    shares_t shares = {allocate((size_t)ranks, sizeof(int)), allocate((size_t)ranks, sizeof(int))};
    data_t shard = scatter(all, shares);

    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime(), *scores = train(&shard, team);
    double times[] = {MPI_Wtime() - start - team->communication, team->communication};
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    double *all_scores = allocate(rank == 0 ? (size_t)all->rows : 0, sizeof(double));
    MPI_Gatherv(scores, shard.rows, MPI_DOUBLE, all_scores, shares.counts, shares.firsts,
                MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks of %d threads, %d trees on %d rows with %d features\n"
               "compute %.4f s, communication %.4f s\n",
               ranks, team->threads, trees, all->rows, all->features, times[0] / ranks,
               times[1] / ranks);

    bool good = rank != 0 || check(all, all_scores);
    free(all_scores);
    free(scores);
    free(shard.bins);
    free(shares.counts);
    free(shares.firsts);
    return good;
}

static bool read_count(const char *text, int *count)
{
    char *end;
    long value = strtol(text, &end, 10);

    *count = (int)value;
    return !*end && value >= 1 && value <= 1000000000;
}

static bool read_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"trees", required_argument, NULL, 't'},
                                            {"rows", required_argument, NULL, 'r'},
                                            {"label", required_argument, NULL, 'l'},
                                            {0}};
    bool good = true, has_rows = false;

    opterr = rank == 0;
    for (int option; good && (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        has_rows |= option == 'r';
        if (option == 'l')
            label = optarg;
        else
            good = option != '?' && read_count(optarg, option == 't' ? &trees : &generated_rows);
    }
    path = argv[optind];
    good = good && argc - optind <= 1 && (path ? !has_rows : !label);
    if (!good && rank == 0)
        fprintf(stderr, "usage: histogram_boosting [--trees N] [--rows N | [--label COLUMN] "
                        "FILE.csv], with each N from 1 to 1000000000\n");
    return good;
}

int main(int argc, char **argv)
{
    team_t team = {.threads = omp_get_max_threads()};
    data_t all = {0};
    int provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (provided < MPI_THREAD_MULTIPLE)
        fprintf(stderr, "histogram_boosting: this MPI library lacks MPI_THREAD_MULTIPLE\n");
    else if (read_arguments(argc, argv) && rank == 0)
        all = path ? data_read(path, label) : data_generate(generated_rows);
    MPI_Bcast(&all.rows, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Bcast(&all.features, 1, MPI_INT, 0, MPI_COMM_WORLD);

    /* A communicator for each thread is all that multiep needs. */
    MPI_Allreduce(MPI_IN_PLACE, &team.threads, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    team.comms = allocate((size_t)team.threads, sizeof(MPI_Comm));
    for (int thread = 0; thread < team.threads; thread++)
        MPI_Comm_dup(MPI_COMM_WORLD, &team.comms[thread]);

    bool good = all.rows && run(&all, &team);
    for (int thread = 0; thread < team.threads; thread++)
        MPI_Comm_free(&team.comms[thread]);
    free(team.comms);
    free(all.bins);
    MPI_Finalize();
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
