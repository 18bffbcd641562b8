/* Communicators that a lane makes, uses and frees while the other lanes do the same. */
#include "tests/random/programs.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_DEPTH = 2 };

bool set_random_hints(MPI_Comm comm, int lane, dice_t *dice)
{
    bool no_any_tag = dice_one_in(dice, 4), thread_id = dice_one_in(dice, 3);
    char number[16];
    MPI_Info info;

    if (!no_any_tag && !thread_id)
        return true;
    MPI_Info_create(&info);
    snprintf(number, sizeof number, "%d", lane);
    if (thread_id)
        MPI_Info_set(info, "thread_id", number);
    if (no_any_tag)
        MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    return !no_any_tag;
}

static MPI_Comm from_group(const scope_t *scope, dice_t *dice)
{
    int members[MAX_RANKS], count = dice_between(dice, 1, scope->size);
    int first = dice_below(dice, scope->size);
    MPI_Group all, chosen;
    MPI_Comm comm;

    for (int i = 0; i < count; i++)
        members[i] = (first + i) % scope->size;
    MPI_Comm_group(scope->own, &all);
    MPI_Group_incl(all, count, members, &chosen);
    MPI_Comm_create(scope->own, chosen, &comm);
    MPI_Group_free(&chosen);
    MPI_Group_free(&all);
    return comm;
}

static MPI_Comm construct(const scope_t *scope, dice_t *dice)
{
    dice_t mine = dice_for(dice, -1 - scope->rank);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    MPI_Comm comm;

    switch (dice_below(dice, 7)) {
    case 0:
        if (omp_get_num_threads() > 1 && getenv("CHECK_IDUP_ALONE"))
            MPI_Comm_dup(scope->own, &comm);
        else
            MPI_Comm_idup(scope->own, &comm, &request);
        complete_all(dice, 1, &request, &status);
        break;
    case 1:
        MPI_Comm_split(scope->own, dice_one_in(&mine, 8) ? MPI_UNDEFINED : dice_below(&mine, 2),
                       -scope->rank, &comm);
        break;
    case 2:
        MPI_Comm_split(scope->own, 0, dice_below(&mine, 100), &comm);
        break;
    case 3:
        return from_group(scope, dice);
    case 4:
        MPI_Cart_create(scope->own, 1, &scope->size, (int[]){true}, false, &comm);
        break;
    default:
        MPI_Comm_dup(scope->own, &comm);
    }
    return comm;
}

static void use_and_free(const scope_t *scope, dice_t *dice, MPI_Comm comm)
{
    /* Older MPIs let a duplicate inherit its parent's assertions. */
    bool any_tag = set_random_hints(comm, scope->lane->index, dice) && scope->any_tag;
    /* It is the lane's alone, so it counts steps, and with them tags, for itself. */
    lane_t lane = *scope->lane;
    scope_t inner = scope_of(&lane, comm, comm, any_tag);
    inner.depth = scope->depth + 1;
    play_steps(&inner, dice, dice_between(dice, 1, 3));
    scope->lane->digest = lane.digest;
    MPI_Comm_free(&comm);
}

void step_new_comm(scope_t *scope, dice_t *dice)
{
    if (scope->depth == MAX_DEPTH)
        return;

    MPI_Comm comm = construct(scope, dice);
    if (comm != MPI_COMM_NULL)
        use_and_free(scope, dice, comm);
    /* Open MPI 4.1 can deadlock if some ranks go on to the parent's next constructor while the
     * rest are in one of the child's, and another thread is in a third. */
    MPI_Barrier(scope->own);
}

/* The next communicator may get the handle of the first, whose messages are still in flight. */
void step_free_in_flight(scope_t *scope, dice_t *dice)
{
    enum { COMMS = 2 };
    buffer_t out[COMMS], in[COMMS];
    MPI_Request requests[2 * COMMS];
    MPI_Status statuses[2 * COMMS];

    for (int i = 0; i < COMMS; i++) {
        signature_t signature = random_signature(dice, random_size(dice));
        MPI_Comm comm;

        out[i] = buffer_to_send(&signature);
        in[i] = buffer_to_receive(&signature);
        MPI_Comm_dup(scope->own, &comm);
        MPI_Isend(out[i].address, out[i].count, out[i].type, (scope->rank + 1) % scope->size, 0,
                  comm, &requests[COMMS + i]);
        MPI_Irecv(in[i].address, in[i].count, in[i].type, MPI_ANY_SOURCE, 0, comm, &requests[i]);
        MPI_Comm_free(&comm);
    }
    complete_all(dice, 2 * COMMS, requests, statuses);
    for (int i = 0; i < COMMS; i++) {
        scope->lane->digest = digest_received(scope->lane->digest, &in[i], &statuses[i]);
        buffer_free(&in[i]);
        buffer_free(&out[i]);
    }
}

/* Nothing but MPI_Comm_disconnect tells a rank that its freed send has left the buffer. */
void step_disconnect(scope_t *scope, dice_t *dice)
{
    signature_t signature =
        random_signature(dice, random_size(dice) * dice_between(dice, 1, 20) % (400 * KIB));
    int late = dice_below(dice, scope->size);
    MPI_Request request;
    MPI_Status status;
    MPI_Comm comm;

    /* MPICH 4.0 loses a freed send on a communicator of one. */
    if (scope->size == 1)
        return;

    buffer_t out = buffer_to_send(&signature), in = buffer_to_receive(&signature);
    MPI_Comm_dup(scope->own, &comm);
    MPI_Isend(out.address, out.count, out.type, (scope->rank + 1) % scope->size, 0, comm, &request);
    MPI_Request_free(&request);
    if (scope->rank == late)
        usleep(2000);
    MPI_Recv(in.address, in.count, in.type, MPI_ANY_SOURCE, 0, comm, &status);
    if (scope->lane->is_reference || getenv("CHECK_MIXED"))
        MPI_Barrier(scope->own);
    MPI_Comm_disconnect(&comm);
    buffer_fill(&out, 0);
    scope->lane->digest = digest_received(scope->lane->digest, &in, &status);
    buffer_free(&in);
    buffer_free(&out);
}
