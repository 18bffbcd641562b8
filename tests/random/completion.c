/* Every way to complete a set of requests. Each leaves the same statuses in the same places. */
#include "tests/random/programs.h"

#include <sched.h>
#include <stdlib.h>

static void wait_backwards(int count, MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = count - 1; i >= 0; i--)
        MPI_Wait(&requests[i], &statuses[i]);
}

static void test_each(int count, MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0, done; i < count; i++)
        while (MPI_Test(&requests[i], &done, &statuses[i]), !done)
            sched_yield();
}

static void peek_each(int count, MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0, done; i < count; i++) {
        while (MPI_Request_get_status(requests[i], &done, &statuses[i]), !done)
            sched_yield();
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
}

static void wait_all(int count, MPI_Request *requests, MPI_Status *statuses)
{
    MPI_Waitall(count, requests, statuses);
}

static void test_all(int count, MPI_Request *requests, MPI_Status *statuses)
{
    int done;

    while (MPI_Testall(count, requests, &done, statuses), !done)
        sched_yield();
}

static void one_by_one(int count, MPI_Request *requests, MPI_Status *statuses, bool block)
{
    for (;;) {
        MPI_Status status;
        int index, done = 1;

        if (block)
            MPI_Waitany(count, requests, &index, &status);
        else
            MPI_Testany(count, requests, &index, &done, &status);
        if (!done)
            sched_yield();
        else if (index == MPI_UNDEFINED)
            return;
        else
            statuses[index] = status;
    }
}

static void some_by_some(int count, MPI_Request *requests, MPI_Status *statuses, bool block)
{
    MPI_Status *found = allocate((size_t)count, sizeof *found);
    int *indices = allocate((size_t)count, sizeof *indices);

    for (int done = 0; done != MPI_UNDEFINED;) {
        (block ? MPI_Waitsome : MPI_Testsome)(count, requests, &done, indices, found);
        for (int i = 0; done != MPI_UNDEFINED && i < done; i++)
            statuses[indices[i]] = found[i];
        if (done == 0)
            sched_yield();
    }
    free(indices);
    free(found);
}

static void complete_in_any_way(dice_t *dice, int count, MPI_Request *requests,
                                MPI_Status *statuses)
{
    static void (*const in_place[])(int, MPI_Request *, MPI_Status *) = {
        wait_backwards, test_each, peek_each, wait_all, wait_all, test_all, test_all};
    const int ways = sizeof in_place / sizeof *in_place;
    int way = dice_below(dice, ways + 4);

    if (way < ways)
        in_place[way](count, requests, statuses);
    else if (way < ways + 2)
        one_by_one(count, requests, statuses, way % 2);
    else
        some_by_some(count, requests, statuses, way % 2);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int forget(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int ignore_cancel(void *state, int complete)
{
    (void)complete;
    return forget(state);
}

typedef enum { GIVEN, NULL_HANDLE, FROM_NOBODY, INACTIVE, GENERALIZED, ENTRY_KINDS } entry_t;

/* A generalized request is always the host's. */
static MPI_Request make_filler(entry_t kind)
{
    MPI_Request request = MPI_REQUEST_NULL;

    if (kind == FROM_NOBODY) {
        MPI_Irecv(&request, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &request);
    } else if (kind == INACTIVE) {
        MPI_Recv_init(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
    } else if (kind == GENERALIZED) {
        MPI_Grequest_start(query, forget, ignore_cancel, NULL, &request);
        MPI_Grequest_complete(request);
    }
    return request;
}

/* Spreads the requests over a longer array, among others that need nothing to complete. */
static void complete_among_others(dice_t *dice, int count, MPI_Request *requests,
                                  MPI_Status *statuses)
{
    int length = count + dice_between(dice, 1, dice_one_in(dice, 8) ? 150 : 6);
    MPI_Request *array = allocate((size_t)length, sizeof(MPI_Request));
    MPI_Status *results = allocate((size_t)length, sizeof *results);
    entry_t *kinds = allocate((size_t)length, sizeof *kinds);

    for (int i = 0, placed = 0; i < length; i++) {
        bool given = dice_below(dice, length - i) < count - placed;

        kinds[i] = given ? GIVEN : (entry_t)dice_between(dice, GIVEN + 1, ENTRY_KINDS - 1);
        array[i] = given ? requests[placed++] : make_filler(kinds[i]);
    }
    complete_in_any_way(dice, length, array, results);
    for (int i = 0, placed = 0; i < length; i++) {
        if (kinds[i] == GIVEN) {
            statuses[placed] = results[i];
            requests[placed++] = array[i];
        } else if (kinds[i] == INACTIVE) {
            MPI_Request_free(&array[i]);
        } else if (array[i] != MPI_REQUEST_NULL) {
            abort();
        }
    }
    free(kinds);
    free(results);
    free(array);
}

/* Ranks have arrays of different lengths, so this throws the caller's dice only once. */
void complete_all(dice_t *dice, int count, MPI_Request *requests, MPI_Status *statuses)
{
    dice_t own = dice_split(dice);

    (dice_one_in(&own, 2) ? complete_among_others : complete_in_any_way)(&own, count, requests,
                                                                         statuses);
}
