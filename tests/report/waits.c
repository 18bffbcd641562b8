/* In each check one rank is late by DELAY_MS in all. The report shows a call site for each. */
#include "tests/report/late.h"

enum { ROUNDS = 4, DELAY_MS = 200, LATE = 1 };

static char message[LARGE];

static void be_late(void)
{
    hold_back(LATE, DELAY_MS / ROUNDS);
}

static void named_sender(void)
{
    for (int i = 0, value; i < ROUNDS; i++) {
        be_late();
        if (rank == LATE)
            send_int(i, 0, 0, WORLD);
        else if (rank == 0)
            MPI_Recv(&value, 1, MPI_INT, LATE, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

/* The communicator numbers the ranks backwards, and the report must not. */
static void any_sender(void)
{
    MPI_Comm backwards;
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    int index;

    MPI_Comm_split(WORLD, 0, -rank, &backwards);
    for (int i = 0, value; i < ROUNDS; i++) {
        be_late();
        if (rank == LATE)
            send_int(i, ranks - 1, 0, backwards);
        if (rank != 0)
            continue;
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, backwards, &requests[1]);
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&backwards);
}

static void probed_sender(void)
{
    MPI_Status status;

    for (int i = 0; i < ROUNDS; i++) {
        be_late();
        if (rank == LATE)
            send_int(i, 0, 0, WORLD);
        if (rank != 0)
            continue;
        MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
        CHECK_EQ(receive_int(status.MPI_SOURCE, 0, WORLD), i);
    }
}

static void receiver(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        be_late();
        if (rank == LATE)
            MPI_Recv(message, LARGE, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
        else if (rank == 0)
            MPI_Send(message, LARGE, MPI_CHAR, LATE, 0, WORLD);
    }
}

static void reduction(void)
{
    for (int i = 0, sum; i < ROUNDS; i++) {
        be_late();
        MPI_Reduce(&i, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD);
    }
}

static void broadcast(void)
{
    MPI_Comm copy;

    MPI_Comm_dup(WORLD, &copy);
    for (int i = 0; i < ROUNDS; i++) {
        be_late();
        MPI_Bcast(message, 1, MPI_CHAR, LATE, copy);
    }
    MPI_Comm_free(&copy);
}

static void barrier(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        be_late();
        MPI_Barrier(WORLD);
    }
}

static void all_to_all(void)
{
    for (int i = 0, sum; i < ROUNDS; i++) {
        be_late();
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

/* Whom it waits for does not show, but that is no reason to call it transfer. */
static void non_blocking(void)
{
    MPI_Request request;
    int sum;

    be_late();
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void polling(void)
{
    be_late();
    if (rank == LATE)
        send_int(1, 0, 0, WORLD);
    for (int found = rank != 0; !found;)
        MPI_Iprobe(LATE, 0, WORLD, &found, MPI_STATUS_IGNORE);
    if (rank == 0)
        receive_int(LATE, 0, WORLD);
}

/* A root times its reductions, which take long and vary, as the late rank's work does. */
static void unsteady(void)
{
    static const long delays_ms[] = {5, 90, 0, 30, 140, 10, 75, 50};
    double spent = 0;

    for (int i = 0, sum; i < LENGTH(delays_ms); i++) {
        hold_back(ranks - 1, delays_ms[i]);
        spent -= MPI_Wtime();
        MPI_Reduce(&i, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD);
        spent += MPI_Wtime();
    }
    if (rank == 0)
        dprintf(STDOUT_FILENO, "%f\n", spent);
}

/* Were there a barrier in the report's exchanges, the root would wait for a rank that waits for it.
 */
static void running_ahead(void)
{
    MPI_Comm copy;

    MPI_Comm_dup(WORLD, &copy);
    MPI_Bcast(message, 1, MPI_CHAR, 0, copy);
    MPI_Bcast(message, 1, MPI_CHAR, 0, WORLD);
    if (rank == LATE)
        receive_int(0, 0, WORLD);
    for (int i = 0; i < 8; i++) {
        MPI_Bcast(message, 1, MPI_CHAR, 0, copy);
        MPI_Bcast(message, 1, MPI_CHAR, 0, WORLD);
    }
    if (rank == 0)
        send_int(1, LATE, 0, WORLD);
    MPI_Comm_free(&copy);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(named_sender), NAMED(any_sender), NAMED(probed_sender),
           NAMED(receiver), NAMED(reduction), NAMED(broadcast), NAMED(barrier), NAMED(all_to_all),
           NAMED(non_blocking), NAMED(polling), ONLY_BY_NAME(unsteady), ONLY_BY_NAME(running_ahead))
