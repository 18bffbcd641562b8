/* Threads make communicators at once, each from a parent of its own. Under the thread mapping every
 * one brings hidden duplicates, which must not meet the others' in the host. */
#include "tests/mpi/check.h"

#include <omp.h>
#include <sched.h>

enum { THREADS = 3 };

/* A null communicator is that of the one rank left out. */
static void use_and_free(MPI_Comm made, int round)
{
    int size, members = 1;
    MPI_Request request;

    if (made == MPI_COMM_NULL)
        return;
    check_ring(made, round);
    MPI_Comm_size(made, &size);
    MPI_Iallreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(members == size && size >= ranks - 1);
    MPI_Comm_free(&made);
}

static void in_threads(void (*construct)(MPI_Comm parent, int round, MPI_Comm *made), int rounds)
{
    MPI_Comm parents[THREADS];

    for (int thread = 0; thread < THREADS; thread++)
        MPI_Comm_dup(WORLD, &parents[thread]);
#pragma omp parallel num_threads(THREADS)
    for (int round = 0, thread = omp_get_thread_num(); round < rounds; round++) {
        MPI_Comm made = MPI_COMM_NULL;

        construct(parents[thread], round + thread, &made);
        use_and_free(made, round);
    }
    for (int thread = 0; thread < THREADS; thread++)
        MPI_Comm_free(&parents[thread]);
}

static void split_off(MPI_Comm parent, int round, MPI_Comm *made)
{
    MPI_Comm_split(parent, rank == round % ranks ? MPI_UNDEFINED : 0, 0, made);
}

static void splits(void)
{
    in_threads(split_off, 10);
}

static void duplicate(MPI_Comm parent, int round, MPI_Comm *made)
{
    MPI_Request request;

    if (round % 3 == 0 || getenv("CHECK_IDUP_ALONE")) {
        MPI_Comm_dup(parent, made);
        return;
    }
    MPI_Comm_idup(parent, made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void idups(void)
{
    in_threads(duplicate, 150);
}

static void idup_alone(int round)
{
    MPI_Request request;
    MPI_Comm made;
    int received = -1;

#if MPI_VERSION >= 4
    if (round % 2)
        MPI_Comm_idup_with_info(MPI_COMM_SELF, MPI_INFO_NULL, &made, &request);
    else
#endif
        MPI_Comm_idup(MPI_COMM_SELF, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&round, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, made, MPI_STATUS_IGNORE);
    CHECK_EQ(received, round);
    MPI_Comm_free(&made);
}

/* Beyond its first 64 communicators, MPICH makes one at a time. */
static void idups_of_one_member_beside_others(void)
{
    MPI_Comm ballast[64];
    static _Atomic bool done;

    for (int i = 0; i < LENGTH(ballast); i++)
        MPI_Comm_dup(MPI_COMM_SELF, &ballast[i]);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        for (int round = 0; round < 30; round++) {
            MPI_Comm made;

            MPI_Comm_dup(WORLD, &made);
            use_and_free(made, round);
        }
        done = true;
    } else {
        for (int round = 0; !done; round++) {
            idup_alone(round);
            sched_yield();
        }
    }
    for (int i = 0; i < LENGTH(ballast); i++)
        MPI_Comm_free(&ballast[i]);
}

static void leave_one_out(MPI_Comm parent, int round, MPI_Comm *made)
{
    MPI_Group all, rest;

    MPI_Comm_group(parent, &all);
    MPI_Group_excl(all, 1, &(int){round % ranks}, &rest);
    if (rank != round % ranks)
        MPI_Comm_create_group(parent, rest, 0, made);
    MPI_Group_free(&rest);
    MPI_Group_free(&all);
}

static void groups(void)
{
    in_threads(leave_one_out, 30);
}

/* The thread mapping lets all threads do that from one parent. The outsider has no hidden
 * duplicates to make, so it is the first to reach the next constructor. */
static void outsider_runs_ahead(void)
{
#pragma omp parallel num_threads(2)
    for (int round = 0; round < 20; round++) {
        MPI_Comm made;

        split_off(WORLD, ranks - 1, &made);
        use_and_free(made, round);
    }
}

/* One side needs its duplicate while the other is in a call that never comes back to multiep. */
static void idup_ends_while_a_member_is_in_the_host(void)
{
    MPI_Comm inter = between_halves(), made;
    MPI_Request request;

    MPI_Comm_idup(WORLD, &made, &request);
    if (leads)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(inter);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_ring(made, 1);
    MPI_Comm_free(&made);
    MPI_Comm_free(&inter);
}

/* An idup that advanced meanwhile would get its messages mixed up with the next call's. */
static void one_member_computes_after_idup(void)
{
    for (int way = 0; way < 2; way++) {
        MPI_Comm made[2] = {MPI_COMM_NULL, MPI_COMM_NULL};
        MPI_Request requests[2];
        int sum = 1000;

        MPI_Comm_idup(WORLD, &made[0], &requests[0]);
        sleep_ms(rank == 0 ? 300 : 0);
        if (way == 0)
            MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[1]);
        else
            MPI_Comm_idup(WORLD, &made[1], &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(sum, way == 0 ? 1000 * ranks : 1000);
        use_and_free(made[0], way);
        use_and_free(made[1], way);
    }
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(splits), NAMED(idups), NAMED(groups),
           NAMED(outsider_runs_ahead), NAMED(idup_ends_while_a_member_is_in_the_host),
           ONLY_BY_NAME(one_member_computes_after_idup),
           ONLY_BY_NAME(idups_of_one_member_beside_others))
