/* Communicators and datatypes that are freed at awkward moments. */
#include "tests/report/late.h"

#include <omp.h>

enum { ELEMENTS = 1000, DATA = 1, STARTED = 2, FREED = 3 };

typedef enum { SSEND, SENDRECV, SENDRECV_REPLACE, SEND_CALLS } send_call_t;

static void send_and_block(send_call_t call, MPI_Datatype type, int to, MPI_Comm comm)
{
    static int data[ELEMENTS];

    if (call == SSEND)
        MPI_Ssend(data, 1, type, to, DATA, comm);
    else if (call == SENDRECV)
        MPI_Sendrecv(data, 1, type, to, DATA, NULL, 0, MPI_INT, to, DATA, comm, MPI_STATUS_IGNORE);
    else
        MPI_Sendrecv_replace(data, 1, type, to, DATA, to, DATA, comm, MPI_STATUS_IGNORE);
}

/* The leader frees both once its peer has seen the message, and makes others in their place. */
static void lead(send_call_t call, int to, MPI_Comm comm)
{
    MPI_Datatype type;

    MPI_Type_contiguous(ELEMENTS, MPI_INT, &type);
    MPI_Type_commit(&type);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        send_and_block(call, type, to, comm);
    } else {
        receive_int(peer, STARTED, WORLD);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
        MPI_Type_contiguous(3, MPI_CHAR, &type);
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        send_int(0, peer, FREED, WORLD);
    }
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
}

static void follow(send_call_t call, int from, MPI_Comm comm)
{
    int data[ELEMENTS];

    MPI_Probe(from, DATA, comm, MPI_STATUS_IGNORE);
    send_int(0, peer, STARTED, WORLD);
    receive_int(peer, FREED, WORLD);
    MPI_Recv(data, ELEMENTS, MPI_INT, from, DATA, comm, MPI_STATUS_IGNORE);
    if (call != SSEND)
        MPI_Send(NULL, 0, MPI_INT, from, DATA, comm);
    MPI_Comm_free(&comm);
}

/* The leader sends 4000 bytes 6 times, half of them on intercommunicators, and 6 signals of 4. */
static void during_a_send(void)
{
    for (send_call_t call = 0; call < SEND_CALLS; call++) {
        MPI_Comm copy;

        MPI_Comm_dup(WORLD, &copy);
        (leads ? lead : follow)(call, peer, copy);
        (leads ? lead : follow)(call, pair_number(), between_halves());
    }
}

/* A copy of WORLD, on which the last rank comes 50 ms late to a reduction. */
static MPI_Comm used_copy(void)
{
    MPI_Comm copy;
    int sum = 0;

    MPI_Comm_dup(WORLD, &copy);
    hold_back(ranks - 1, 50);
    MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, copy);
    CHECK_EQ(sum, rank ? 0 : ranks * (ranks - 1) / 2);
    return copy;
}

static void before_a_send(void)
{
    MPI_Comm copy = used_copy();

    if (rank < ranks - 1)
        receive_int(rank + 1, 0, WORLD);
    MPI_Comm_free(&copy);
    if (rank > 0)
        send_int(0, rank - 1, 0, WORLD);
}

static void while_others_are_outside_mpi(void)
{
    MPI_Comm copy = used_copy();

    while (rank != ranks - 1 && access("freed", F_OK) != 0)
        sleep_ms(1);
    MPI_Comm_free(&copy);
    if (rank == ranks - 1)
        CHECK_EQ(symlink(".", "freed"), 0);
    MPI_Barrier(WORLD);
    unlink("freed");
}

/* The root of a small broadcast need not wait, once the ranks have talked. */
static void before_the_others_have_their_broadcast(void)
{
    MPI_Comm copy = used_copy();
    int value = rank ? 0 : 7;

    MPI_Bcast(&value, 1, MPI_INT, 0, copy);
    if (rank > 0)
        receive_int(0, 0, WORLD);
    MPI_Bcast(&value, 1, MPI_INT, 0, copy);
    CHECK_EQ(value, 7);
    MPI_Comm_free(&copy);
    for (int other = 1; rank == 0 && other < ranks; other++)
        send_int(0, other, 0, WORLD);
}

static void on_one_rank_only(void)
{
    MPI_Comm copy = used_copy();

    if (rank == 0)
        MPI_Comm_free(&copy);
}

/* More calls go unanswered than the report keeps, between two late reductions. */
static void many_on_one_rank_only(void)
{
    on_one_rank_only();
    for (int i = 0, value = 0; i < 1100; i++) {
        MPI_Comm copy;

        MPI_Comm_dup(WORLD, &copy);
        for (int call = 0; call < 255; call++)
            MPI_Bcast(&value, 1, MPI_INT, 0, copy);
        if (rank == 0)
            MPI_Comm_free(&copy);
    }
    MPI_Barrier(WORLD);
    on_one_rank_only();
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, ONLY_BY_NAME(during_a_send), ONLY_BY_NAME(many_on_one_rank_only),
           NAMED(before_a_send), NAMED(while_others_are_outside_mpi),
           NAMED(before_the_others_have_their_broadcast), NAMED(on_one_rank_only))
