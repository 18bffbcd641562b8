/* MPI_Ibarrier. From three members on it has several rounds, which others depend on. */
#include <pthread.h>

#include "tests/mpi/check.h"

enum { AT_ONCE = 300, THREADS = 3 };

/* The latecomer enters only once each other member has seen its barrier incomplete. */
static void wait_for_latecomer(MPI_Comm comm, int late)
{
    MPI_Request request;
    MPI_Status status;
    int me;
    int size;
    int done = 0;

    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &size);
    for (int i = 1; me == late && i < size; i++)
        receive_int(MPI_ANY_SOURCE, late, comm);
    MPI_Ibarrier(comm, &request);
    for (int i = 0; me != late && i < 50; i++) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done);
    }
    if (me != late)
        send_int(0, late, late, comm);
    while (!done)
        MPI_Request_get_status(request, &done, &status);
    MPI_Wait(&request, &status);
    CHECK(request == MPI_REQUEST_NULL);
}

static void holds_at_every_size(void)
{
    for (int size = 1; size <= ranks; size++) {
        MPI_Comm comm;

        MPI_Comm_split(WORLD, rank < size ? 0 : MPI_UNDEFINED, -rank, &comm);
        for (int late = 0; rank < size && late < size; late++)
            wait_for_latecomer(comm, late);
        if (rank < size)
            MPI_Comm_free(&comm);
    }
}

/* The leaders go on only when their peers have left the barrier, for which they must do their own
 * later rounds from inside `block`. */
static void while_leaders_are_in(void (*block)(MPI_Comm comm), MPI_Comm comm)
{
    MPI_Request request;

    if (!leads)
        sleep_ms(20);
    MPI_Ibarrier(WORLD, &request);
    if (leads)
        block(comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (!leads)
        block(comm);
}

static void receive(MPI_Comm comm)
{
    int inter;

    MPI_Comm_test_inter(comm, &inter);
    if (leads)
        CHECK_EQ(receive_int(inter ? pair_number() : peer, MPI_ANY_TAG, comm), 7);
    else
        send_int(7, inter ? pair_number() : peer, 0, comm);
}

static void advances_in_a_receive(void)
{
    MPI_Comm others[2] = {between_halves()};

    MPI_Comm_dup(WORLD, &others[1]);
    while_leaders_are_in(receive, WORLD);
    for (int i = 0; i < LENGTH(others); i++) {
        while_leaders_are_in(receive, others[i]);
        MPI_Comm_free(&others[i]);
    }
}

static void watch_for_a_file(MPI_Comm unused)
{
    char name[32];

    (void)unused;
    snprintf(name, sizeof name, "left.%d", pair_number());
    if (!leads)
        CHECK_EQ(fclose(fopen(name, "w")), 0);
    while (leads && unlink(name) != 0)
        sleep_ms(1);
}

/* More than the standard asks. */
static void advances_while_computing(void)
{
    while_leaders_are_in(watch_for_a_file, WORLD);
}

static void overlap_and_free(MPI_Comm comm)
{
    MPI_Request requests[AT_ONCE];

    for (int i = 0; i < AT_ONCE; i++) {
        int sum = i;

        MPI_Ibarrier(comm, &requests[i]);
        if (i % 100 == 1) {
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
            CHECK_EQ(sum, i * ranks);
        }
    }
    /* Open MPI 4.1 crashes if one of its own outlives the communicator. */
    if (getenv("CHECK_MIXED"))
        MPI_Waitall(AT_ONCE, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comm);
    for (int i = AT_ONCE - 1; leads && i >= 0; i--)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Waitall(AT_ONCE, requests, MPI_STATUSES_IGNORE);
}

static void *in_thread(void *comm)
{
    wait_for_latecomer(*(MPI_Comm *)comm, 0);
    overlap_and_free(*(MPI_Comm *)comm);
    return NULL;
}

static void many_at_once_in_threads(void)
{
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, in_thread, &comms[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void stuck(void)
{
    MPI_Request request;

    if (rank == 0) {
        MPI_Ibarrier(WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(holds_at_every_size), NAMED(advances_in_a_receive),
           NAMED(many_at_once_in_threads), ONLY_BY_NAME(advances_while_computing),
           ONLY_BY_NAME(stuck))
