/* Programs that stand still, for good or for a while. */
#include "tests/mpi/check.h"

#include <omp.h>

/* Both receive first. Each has sent something else, with the wrong tag. */
static void deadlock(void)
{
    check_ring(WORLD, 1);
    send_int(1, peer, 8, WORLD);
    receive_int(peer, 7, WORLD);
}

/* Each rank is stuck in a way of its own. */
static void assorted(void)
{
    MPI_Comm solver;
    MPI_Request requests[2];
    int values[2] = {0};

    MPI_Comm_dup(WORLD, &solver);
    MPI_Comm_set_name(solver, "solver");
    if (rank == 0) {
        MPI_Irecv(&values[0], 1, MPI_INT, 2, 5, solver, &requests[0]);
        MPI_Issend(&values[1], 1, MPI_INT, 3, 6, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 1) {
        MPI_Barrier(solver);
    } else if (rank == 2) {
        send_int(1, 0, 5, WORLD);
        MPI_Probe(MPI_ANY_SOURCE, 9, WORLD, MPI_STATUS_IGNORE);
    }
    for (;;)
        sleep_ms(1000);
}

/* Thread 1 sends to thread 0. */
static void broken_promise(void)
{
#pragma omp parallel num_threads(2)
    if (leads && omp_get_thread_num() == 1)
        send_int(1, peer, 4, WORLD);
    else if (!leads && omp_get_thread_num() == 0)
        receive_int(peer, 4, WORLD);
}

/* Stands for a call that returns just as the watcher looks, and whose array is then reused. */
static void reused_array(void)
{
    static MPI_Request request;
    int value;

    MPI_Irecv(&value, 1, MPI_INT, peer, 0, WORLD, &request);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        sleep_ms(400);
        request = (MPI_Request)((intptr_t)request + (leads ? 1 << 24 : 128));
    }
}

/* The child keeps the launcher's socket open, so the exit of its parent goes unnoticed. */
static void has_a_child(void)
{
    if (fork() == 0) {
        sleep(60);
        _exit(0);
    }
    if (leads)
        receive_int(peer, 0, WORLD);
}

/* MPICH flushes stdout before it aborts. */
static void holds_stdout(void)
{
    flockfile(stdout);
    deadlock();
}

static void slow_peer(void)
{
    if (leads) {
        sleep_ms(2600);
        send_int(1, peer, 0, WORLD);
    } else {
        CHECK_EQ(receive_int(peer, 0, WORLD), 1);
    }
}

/* Nearly always waiting in one and the same call, and yet never stalled. */
static void slow_progress(void)
{
    for (int i = 0; i < 9; i++) {
        if (leads) {
            sleep_ms(200);
            send_int(i, peer, 0, WORLD);
        } else {
            CHECK_EQ(receive_int(peer, 0, WORLD), i);
        }
    }
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, ONLY_BY_NAME(deadlock), ONLY_BY_NAME(assorted),
           ONLY_BY_NAME(broken_promise), ONLY_BY_NAME(reused_array), ONLY_BY_NAME(has_a_child),
           ONLY_BY_NAME(holds_stdout), ONLY_BY_NAME(slow_peer), ONLY_BY_NAME(slow_progress))
