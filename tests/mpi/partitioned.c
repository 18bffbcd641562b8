/* Partitioned sends and receives. */
#include "tests/mpi/check.h"

#include <omp.h>

#include "tests/random/dice.h"

/* Open MPI 5 has the calls that Open MPI 4's header and library lack. */
#if MPI_VERSION < 4
#define WEAK __attribute__((weak))
WEAK int MPI_Psend_init(const void *, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info,
                        MPI_Request *);
WEAK int MPI_Precv_init(void *, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info,
                        MPI_Request *);
WEAK int MPI_Pready(int, MPI_Request);
WEAK int MPI_Pready_range(int, int, MPI_Request);
WEAK int MPI_Pready_list(int, int[], MPI_Request);
WEAK int MPI_Parrived(MPI_Request, int, int *);
#endif

/* Ints in `partitions` of elements of `width`, with a gap after each int if `stride` is 2. */
typedef struct {
    int partitions, width, stride;
    int *data;
    MPI_Request request;
} side_t;

static side_t make_side(int ints, int partitions, int width, int stride, bool sends, MPI_Comm comm)
{
    int *data = allocate((size_t)(ints * stride) * sizeof(int));
    MPI_Request request;
    MPI_Datatype vector, element;

    MPI_Type_vector(width, 1, stride, MPI_INT, &vector);
    MPI_Type_create_resized(vector, 0, (MPI_Aint)sizeof(int) * width * stride, &element);
    MPI_Type_commit(&element);
    if (sends)
        MPI_Psend_init(data, partitions, ints / partitions / width, element, peer, 5, comm,
                       MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(data, partitions, ints / partitions / width, element, peer, 5, comm,
                       MPI_INFO_NULL, &request);
    MPI_Type_free(&element);
    MPI_Type_free(&vector);
    return (side_t){partitions, width, stride, data, request};
}

static void free_side(side_t *side)
{
    MPI_Request_free(&side->request);
    free(side->data);
}

static void write_partition(side_t *side, int ints, int partition, int seed)
{
    int each = ints / side->partitions;

    for (int i = partition * each; i < (partition + 1) * each; i++)
        side->data[(size_t)i * (size_t)side->stride] = i + seed;
}

static void await_partition(const side_t *side, int ints, int partition, int seed)
{
    int each = ints / side->partitions;

    for (int arrived = 0; !arrived;)
        MPI_Parrived(side->request, partition, &arrived);
    for (int i = partition * each; i < (partition + 1) * each; i++)
        for (int k = 0; k < side->stride; k++)
            CHECK_EQ(side->data[i * side->stride + k], k ? 0 : i + seed);
}

static void send_all(side_t *out, int ints, int seed, dice_t *dice)
{
    int last = out->partitions - 1, middle = dice_below(dice, out->partitions);

    for (int partition = 0; partition <= last; partition++)
        write_partition(out, ints, partition, seed);
    MPI_Pready_range(middle + 1, last, out->request);
    MPI_Pready_list(1, &middle, out->request);
    while (middle--)
        MPI_Pready(middle, out->request);
}

static side_t roll_side(dice_t *dice, int ints, bool sends, MPI_Comm comm)
{
    static const int partitions[] = {1, 2, 3, 4, 12, 60}, widths[] = {1, 2, 5};
    int count = partitions[dice_below(dice, LENGTH(partitions))];
    int width = widths[dice_below(dice, LENGTH(widths))];

    return make_side(ints, count, ints / count % width ? 1 : width, dice_between(dice, 1, 2), sends,
                     comm);
}

static void in_any_division(void)
{
    for (uint64_t seed = 0; seed < 150; seed++) {
        dice_t shared = {.seed = seed}, dice = dice_for(&shared, rank);
        int ints = 60 * dice_below(&shared, 2 << dice_below(&shared, 12));
        MPI_Status status;
        MPI_Comm comm;

        MPI_Comm_dup(WORLD, &comm);
        side_t in = roll_side(&dice, ints, false, comm), out = roll_side(&dice, ints, true, comm);
        MPI_Comm_free(&comm);
        for (int round = 0; round < 3; round++) {
            MPI_Start(&out.request);
            send_all(&out, ints, round + rank, &dice);
            MPI_Start(&in.request);
            for (int partition = dice_below(&dice, in.partitions); partition >= 0; partition--)
                await_partition(&in, ints, partition, round + peer);
            MPI_Wait(&in.request, &status);
            CHECK_STATUS(status, peer, 5, MPI_INT, ints);
            for (int partition = 0; partition < in.partitions; partition++)
                await_partition(&in, ints, partition, round + peer);
            MPI_Wait(&out.request, MPI_STATUS_IGNORE);
        }
        free_side(&out);
        free_side(&in);
    }
}

/* The sender holds each partition back until the one before has been seen. */
static void each_arrives_by_itself(void)
{
    enum { PARTITIONS = 4 };

    for (int ints = PARTITIONS; ints < MIB; ints *= 256) {
        side_t side = make_side(ints, PARTITIONS, 1, 1, leads, WORLD);

        MPI_Start(&side.request);
        for (int partition = PARTITIONS - 1, early; partition >= 0; partition--) {
            if (leads) {
                receive_int(peer, 5, WORLD);
                write_partition(&side, ints, partition, 1);
                MPI_Pready(partition, side.request);
            } else {
                MPI_Parrived(side.request, partition, &early);
                CHECK(!early);
                send_int(0, peer, 5, WORLD);
                await_partition(&side, ints, partition, 1);
            }
        }
        MPI_Wait(&side.request, MPI_STATUS_IGNORE);
        free_side(&side);
    }
}

/* The first pair is never started, and its receive is gone before its send is made. */
static void match_in_order_of_initialisation(void)
{
    side_t sides[4];

    if (leads)
        receive_int(peer, 0, WORLD);
    for (int i = 0; i < LENGTH(sides); i++)
        sides[i] = make_side(8, 2, 1, 1, leads, WORLD);
    free_side(&sides[0]);
    if (!leads)
        send_int(0, peer, 0, WORLD);
    for (int turn = 1; turn < LENGTH(sides); turn++) {
        int i = leads ? LENGTH(sides) - turn : turn;

        MPI_Start(&sides[i].request);
        if (leads)
            send_all(&sides[i], 8, i, &(dice_t){0});
    }
    for (int i = 1; i < LENGTH(sides); i++) {
        MPI_Wait(&sides[i].request, MPI_STATUS_IGNORE);
        CHECK_EQ(sides[i].data[7], 7 + i);
        free_side(&sides[i]);
    }
}

static void by_threads(void)
{
    enum { PARTITIONS = 16, INTS = PARTITIONS * 1000 };
    side_t in = make_side(INTS, PARTITIONS / 2, 1, 1, false, WORLD);
    side_t out = make_side(INTS, PARTITIONS, 1, 1, true, WORLD);

    for (int round = 0; round < 50; round++) {
        MPI_Start(&in.request);
        MPI_Start(&out.request);
#pragma omp parallel num_threads(2)
        {
#pragma omp for nowait
            for (int partition = 0; partition < PARTITIONS; partition++) {
                write_partition(&out, INTS, partition, round);
                MPI_Pready(partition, out.request);
            }
#pragma omp for nowait
            for (int partition = 0; partition < in.partitions; partition++)
                await_partition(&in, INTS, partition, round);
#pragma omp master
            MPI_Wait(&out.request, MPI_STATUS_IGNORE);
        }
        MPI_Wait(&in.request, MPI_STATUS_IGNORE);
    }
    free_side(&out);
    free_side(&in);
}

static void bad_arguments(void)
{
    MPI_Comm comm;
    int flag;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);

    side_t in = make_side(4, 2, 1, 1, false, comm), out = make_side(8, 2, 1, 1, true, comm);
    CHECK_CLASS(MPI_Pready(0, out.request), MPI_ERR_REQUEST);
    MPI_Start(&in.request);
    MPI_Start(&out.request);
    CHECK_CLASS(MPI_Pready(0, in.request), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Parrived(out.request, 0, &flag), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Parrived(in.request, 2, &flag), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready(-1, out.request), MPI_ERR_ARG);
    send_all(&out, 8, 1, &(dice_t){0});
    CHECK_CLASS(MPI_Pready(1, out.request), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Wait(&in.request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK_EQ(in.data[3], 4);
    MPI_Wait(&out.request, MPI_STATUS_IGNORE);
    free_side(&out);
    free_side(&in);
    MPI_Comm_free(&comm);
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(in_any_division), NAMED(each_arrives_by_itself),
           NAMED(match_in_order_of_initialisation), NAMED(by_threads), NAMED(bad_arguments))
