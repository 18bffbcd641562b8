/* The Wait and Test family, on arrays that mix multiep's requests with the host's. */
#include "tests/mpi/check.h"

typedef enum {
    SMALL_RECEIVE,
    HOST_RECEIVE,
    NO_REQUEST,
    SMALL_SEND,
    HOST_SEND,
    LARGE_RECEIVE,
    INACTIVE,
    HOST_COLLECTIVE,
    LARGE_SEND,
    PERSISTENT_RECEIVE,
    HOST_PERSISTENT_SEND,
    HOST_PERSISTENT_RECEIVE,
    PERSISTENT_SEND,
    KINDS
} kind_t;

enum { MOST = 20 * KINDS };

static MPI_Comm passed;
static int count;
static MPI_Request requests[MOST];
static int values[MOST];
static int completions[MOST];
static void *buffers[MOST];

static kind_t kind_of(int i)
{
    return (kind_t)(i % KINDS);
}

static bool is_persistent(int i)
{
    return kind_of(i) == INACTIVE || kind_of(i) >= PERSISTENT_RECEIVE;
}

static bool is_active(int i)
{
    return kind_of(i) != NO_REQUEST && kind_of(i) != INACTIVE;
}

static void post(int i)
{
    int across = pair_number();
    int tag = i / KINDS;
    int *value = &values[i];
    MPI_Request *request = &requests[i];

    switch (kind_of(i)) {
    case SMALL_RECEIVE:
        MPI_Irecv(value, 1, MPI_INT, peer, tag, WORLD, request);
        break;
    case SMALL_SEND:
        MPI_Isend(&rank, 1, MPI_INT, peer, tag, WORLD, request);
        break;
    case HOST_RECEIVE:
        MPI_Irecv(value, 1, MPI_INT, across, tag, passed, request);
        break;
    case HOST_SEND:
        MPI_Issend(&rank, 1, MPI_INT, across, tag, passed, request);
        break;
    case LARGE_RECEIVE:
        buffers[i] = allocate(LARGE);
        MPI_Irecv(buffers[i], LARGE, MPI_BYTE, peer, tag, WORLD, request);
        break;
    case LARGE_SEND:
        buffers[i] = allocate_filled(LARGE, tag);
        MPI_Isend(buffers[i], LARGE, MPI_BYTE, peer, tag, WORLD, request);
        break;
    case HOST_COLLECTIVE:
        MPI_Iallreduce(&ranks, value, 1, MPI_INT, own_sum(), WORLD, request);
        break;
    case INACTIVE:
    case PERSISTENT_RECEIVE:
        MPI_Recv_init(value, 1, MPI_INT, peer, tag, WORLD, request);
        break;
    case PERSISTENT_SEND:
        MPI_Send_init(&rank, 1, MPI_INT, peer, tag, WORLD, request);
        break;
    case HOST_PERSISTENT_RECEIVE:
        MPI_Recv_init(value, 1, MPI_INT, across, tag, passed, request);
        break;
    case HOST_PERSISTENT_SEND:
        MPI_Send_init(&rank, 1, MPI_INT, across, tag, passed, request);
        break;
    default:
        *request = MPI_REQUEST_NULL;
    }
}

static void check_result(int i, const MPI_Status *status)
{
    kind_t kind = kind_of(i);
    bool from_host = kind == HOST_RECEIVE || kind == HOST_PERSISTENT_RECEIVE;

    if (!is_active(i)) {
        CHECK_STATUS(*status, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_INT, 0);
    } else if (kind == SMALL_RECEIVE || kind == PERSISTENT_RECEIVE || from_host) {
        CHECK_STATUS(*status, from_host ? pair_number() : peer, i / KINDS, MPI_INT, 1);
        CHECK_EQ(values[i], peer);
    } else if (kind == LARGE_RECEIVE) {
        CHECK_STATUS(*status, peer, i / KINDS, MPI_BYTE, LARGE);
        CHECK_FILLED(buffers[i], LARGE, i / KINDS);
    } else if (kind == HOST_COLLECTIVE) {
        CHECK_EQ(values[i], ranks * ranks);
    }
}

static void completed(int i, const MPI_Status *status)
{
    CHECK(i >= 0 && i < count);
    CHECK_EQ(requests[i] != MPI_REQUEST_NULL, is_persistent(i));
    CHECK_EQ(completions[i]++, 0);
    check_result(i, status);
}

static void with_mixed_arrays(void (*complete)(bool blocking), bool blocking)
{
    passed = between_halves();
    for (count = KINDS; count <= MOST; count += MOST - KINDS) {
        for (int i = 0; i < count; i++) {
            values[i] = -1;
            completions[i] = 0;
            buffers[i] = NULL;
            post(i);
            if (kind_of(i) == KINDS - 1)
                MPI_Startall(KINDS - PERSISTENT_RECEIVE,
                             &requests[i + 1 - KINDS + PERSISTENT_RECEIVE]);
        }
        complete(blocking);
        for (int i = 0; i < count; i++) {
            CHECK(completions[i] == 1 || !is_active(i));
            if (is_persistent(i))
                MPI_Request_free(&requests[i]);
            free(buffers[i]);
        }
    }
    MPI_Comm_free(&passed);
}

static void complete_each(bool blocking)
{
    MPI_Status status;

    for (int i = count - 1; i >= 0; i--) {
        for (int done = blocking; !done;)
            MPI_Test(&requests[i], &done, &status);
        if (blocking)
            MPI_Wait(&requests[i], &status);
        completed(i, &status);
    }
}

static void complete_all(bool blocking)
{
    MPI_Status statuses[MOST];

    for (int done = blocking; !done;)
        MPI_Testall(count, requests, &done, statuses);
    if (blocking)
        MPI_Waitall(count, requests, statuses);
    for (int i = 0; i < count; i++)
        completed(i, &statuses[i]);
}

static void complete_any(bool blocking)
{
    for (;;) {
        MPI_Status status;
        int done = 1;
        int index;

        if (blocking)
            MPI_Waitany(count, requests, &index, &status);
        else
            MPI_Testany(count, requests, &index, &done, &status);
        CHECK(done || index == MPI_UNDEFINED);
        if (index != MPI_UNDEFINED)
            completed(index, &status);
        else if (done)
            return;
    }
}

static void complete_some(bool blocking)
{
    MPI_Status statuses[MOST];
    int indices[MOST];

    for (int done = 0; done != MPI_UNDEFINED;) {
        (blocking ? MPI_Waitsome : MPI_Testsome)(count, requests, &done, indices, statuses);
        CHECK(done != 0 || !blocking);
        for (int i = 0; i < done; i++)
            completed(indices[i], &statuses[i]);
    }
}

/* MPICH 5 and Intel MPI lose the status of a persistent receive of their own at a peek. */
static bool may_peek_at(int i)
{
    const char *map = getenv("MULTIEP_MAP");
    int version, subversion;

    if (kind_of(i) != PERSISTENT_RECEIVE)
        return kind_of(i) != HOST_PERSISTENT_RECEIVE;
    if (getenv("CHECK_MIXED"))
        return !host_is("MPICH");
    if (!map || strcmp(map, "off") != 0)
        return true;
    MPI_Get_version(&version, &subversion);
    return !host_is("Intel") && !(host_is("MPICH") && version >= 5);
}

static void peek_then_complete(bool blocking)
{
    MPI_Status status;

    for (int i = 0; i < count; i++) {
        if (!may_peek_at(i))
            continue;
        for (int done = 0; !done;)
            MPI_Request_get_status(requests[i], &done, &status);
        check_result(i, &status);
        CHECK_EQ(requests[i] == MPI_REQUEST_NULL, kind_of(i) == NO_REQUEST);
    }
    complete_all(blocking);
}

static void complete_after_fortran(bool blocking)
{
    static int handles[MOST];

    for (int i = 0; i < count; i++)
        handles[i] = MPI_Request_c2f(requests[i]);
    for (int i = 0; i < count; i++)
        requests[i] = MPI_Request_f2c(handles[i]);
    complete_some(blocking);
}

static void mixed_arrays(void)
{
    static void (*const ways[])(bool) = {complete_each, complete_all,       complete_any,
                                         complete_some, peek_then_complete, complete_after_fortran};

    for (int i = 0; i < 2 * LENGTH(ways); i++)
        with_mixed_arrays(ways[i / 2], i % 2);
}

static void nothing_to_wait_for(void)
{
    MPI_Request none[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    int indices[2];
    int done;

    for (int length = 0; length <= 2; length += 2) {
        MPI_Waitall(length, none, statuses);
        MPI_Testall(length, none, &done, statuses);
        CHECK(done);
        MPI_Waitany(length, none, indices, statuses);
        CHECK_EQ(indices[0], MPI_UNDEFINED);
        MPI_Testany(length, none, indices, &done, statuses);
        CHECK(done && indices[0] == MPI_UNDEFINED);
        MPI_Waitsome(length, none, &done, indices, statuses);
        CHECK_EQ(done, MPI_UNDEFINED);
    }
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_TAG = 42;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_INT, 3);
}

static int count_free(void *frees)
{
    ++*(int *)frees;
    return MPI_SUCCESS;
}

static int ignore_cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

/* A generalized request ends when the program says so, which lets either side be the late one. */
static void testall_is_all_or_nothing(void)
{
    for (int host_is_late = 0; host_is_late < 2; host_is_late++) {
        MPI_Request pair[2];
        MPI_Status statuses[2];
        int frees = 0;
        int got;
        int done;

        MPI_Irecv(&got, 1, MPI_INT, rank, 0, WORLD, &pair[0]);
        MPI_Grequest_start(query, count_free, ignore_cancel, &frees, &pair[1]);
        for (int step = 0; step < 2; step++) {
            MPI_Testall(2, pair, &done, statuses);
            CHECK(!done && pair[0] != MPI_REQUEST_NULL && pair[1] != MPI_REQUEST_NULL && !frees);
            if (step == host_is_late)
                MPI_Grequest_complete(pair[1]);
            else
                send_int(5, rank, 0, WORLD);
        }
        MPI_Waitall(2, pair, statuses);
        CHECK(got == 5 && frees == 1 && statuses[1].MPI_TAG == 42);
        CHECK_EQ(count_of(&statuses[1], MPI_INT), 3);
    }
}

/* The program answers only once MPI_Waitany has returned the other request. */
static void waitany_blocks_on_neither_side(void)
{
    MPI_Comm comms[2] = {WORLD, between_halves()};
    int others[2] = {peer, pair_number()};

    for (int first = 0; first < 2; first++) {
        MPI_Request pair[2];
        int got[2];
        int index;

        for (int i = 0; i < 2; i++)
            MPI_Irecv(&got[i], 1, MPI_INT, others[i], 0, comms[i], &pair[i]);
        for (int step = 0; step < 2; step++) {
            int side = first ^ step;

            MPI_Barrier(WORLD);
            sleep_ms(leads ? 20 : 0);
            send_int(step, others[side], 0, comms[side]);
            MPI_Waitany(2, pair, &index, MPI_STATUS_IGNORE);
            CHECK(index == side && got[side] == step);
        }
    }
    MPI_Comm_free(&comms[1]);
}

static void freed_requests_still_deliver(void)
{
    enum { ROUNDS = 50 };
    static char out[LARGE];
    static char in[ROUNDS][8];
    MPI_Request request;

    fill(out, LARGE, rank);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Irecv(in[i], 8, MPI_BYTE, peer, 1, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Isend(out, 8, MPI_BYTE, peer, 1, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Isend(out, LARGE, MPI_BYTE, peer, 1 + ROUNDS, WORLD, &request);
        MPI_Request_free(&request);
        CHECK(request == MPI_REQUEST_NULL);
    }
    for (int i = 0; i < ROUNDS; i++) {
        void *large = allocate(LARGE);

        MPI_Recv(large, LARGE, MPI_BYTE, peer, 1 + ROUNDS, WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(large, LARGE, peer);
        CHECK_FILLED(in[i], 8, peer);
        free(large);
    }
}

/* Only calls that return several statuses may write MPI_ERROR. */
static void error_field_is_left_alone(void)
{
    MPI_Status status = {.MPI_ERROR = 12345};
    MPI_Request request;
    int got;

    MPI_Irecv(&got, 1, MPI_INT, peer, 0, WORLD, &request);
    send_int(1, peer, 0, WORLD);
    MPI_Wait(&request, &status);
    CHECK_EQ(status.MPI_ERROR, 12345);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(mixed_arrays), NAMED(nothing_to_wait_for),
           NAMED(testall_is_all_or_nothing), NAMED(waitany_blocks_on_neither_side),
           NAMED(freed_requests_still_deliver), NAMED(error_field_is_left_alone))
