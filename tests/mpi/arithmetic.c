/* What a program's floating point sees of multiep. */
#include "tests/mpi/check.h"

#include <fenv.h>
#include <math.h>

/* Flags show what traps would, and also work on processors without those. */
static void moving_data_raises_nothing(void)
{
    static char data[MIB];
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    check_ring(comm, 0);
    feclearexcept(FE_ALL_EXCEPT);
    for (int round = 0; round < 600; round++) {
        int bytes = MIB >> round % 20, sum;

        if (round % 100 == rank)
            sleep_ms(15);
        MPI_Sendrecv_replace(data, bytes, MPI_BYTE, peer, 0, peer, 0, comm, MPI_STATUS_IGNORE);
        MPI_Bcast(data, bytes, MPI_BYTE, round % ranks, comm);
        MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm);
        check_ring(comm, round);
        CHECK_EQ(fetestexcept(FE_ALL_EXCEPT), 0);
    }
    MPI_Comm_free(&comm);
}

static int set_traps(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    return MPI_SUCCESS;
}

static void trapped_to_the_end(void)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, set_traps, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    check_ring(WORLD, 0);
}

/* As gfortran's -ffpe-trap does, before MPI_Init. The hosts' own start-up is inexact. */
__attribute__((constructor)) static void trap_from_the_start(void)
{
    if (getenv("CHECK_TRAPS"))
        feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
}

static void nan_on_any_rank_wins(void)
{
    enum { COUNT = 20000 };
    static double doubles[COUNT];
    static float floats[COUNT];

    for (int way = 0; way < 4; way++) {
        int count = way < 2 ? ranks + 1 : COUNT;
        MPI_Op op = way % 2 ? MPI_MIN : MPI_MAX;

        for (int i = 0; i < count; i++)
            doubles[i] = floats[i] = i % (ranks + 1) == rank ? NAN : (float)rank;
        MPI_Allreduce(MPI_IN_PLACE, doubles, count, MPI_DOUBLE, op, WORLD);
        MPI_Reduce(rank ? floats : MPI_IN_PLACE, floats, count, MPI_FLOAT, op, 0, WORLD);
        for (int i = 0; i < count; i++) {
            CHECK_EQ(isnan(doubles[i]) != 0, i % (ranks + 1) < ranks);
            CHECK(rank || !isnan(floats[i]) == !isnan(doubles[i]));
        }
    }
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(moving_data_raises_nothing), ONLY_BY_NAME(trapped_to_the_end),
           ONLY_BY_NAME(nan_on_any_rank_wins))
