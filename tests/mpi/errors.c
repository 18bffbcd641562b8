/* Errors have the standard's classes, and go through the handler of their own communicator. */
#include "tests/mpi/check.h"

enum { GUARD = 4 * KIB, GUARD_SEED = 5 };

static MPI_Comm comm;
static int handler_calls;

/* MPI_COMM_WORLD keeps its fatal handler, so an error raised on it ends the test. */
static void count_error(MPI_Comm *raised_on, int *code, ...) // NOLINT(*-non-const-parameter)
{
    CHECK(*raised_on == comm && *code != MPI_SUCCESS);
    handler_calls++;
}

#define CHECK_RAISES(call, wanted) \
    (handler_calls = 0, CHECK_CLASS(call, wanted), CHECK_EQ(handler_calls, 1))

/* The handler comes by inheritance. */
static void open_comm(void)
{
    MPI_Errhandler handler;
    MPI_Comm parent;

    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_dup(parent, &comm);
    MPI_Comm_free(&parent);
}

static void bad_arguments(void)
{
    MPI_Datatype uncommitted;
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    int data[4] = {0};

    open_comm();
    MPI_Type_vector(2, 1, 2, MPI_INT, &uncommitted);
    CHECK_RAISES(MPI_Send(data, 1, MPI_INT, ranks, 0, comm), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Send(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Send(data, 1, MPI_INT, peer, MPI_ANY_TAG, comm), MPI_ERR_TAG);
    CHECK_RAISES(MPI_Send(data, -1, MPI_INT, peer, 0, comm), MPI_ERR_COUNT);
    CHECK_RAISES(MPI_Send(data, 1, MPI_DATATYPE_NULL, peer, 0, comm), MPI_ERR_TYPE);
    CHECK_RAISES(MPI_Send(data, 1, uncommitted, peer, 0, comm), MPI_ERR_TYPE);
    CHECK_RAISES(MPI_Send(NULL, 1, MPI_INT, peer, 0, comm), MPI_ERR_BUFFER);
    CHECK_RAISES(MPI_Isend(data, 1, MPI_INT, -77, 0, comm, &request), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Ssend(data, 1, MPI_INT, peer, -5, comm), MPI_ERR_TAG);
    CHECK_RAISES(MPI_Send_init(data, -1, MPI_INT, peer, 0, comm, &request), MPI_ERR_COUNT);
    CHECK_RAISES(MPI_Recv(data, 1, MPI_INT, ranks, 0, comm, &status), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Recv(data, 1, MPI_INT, peer, -5, comm, &status), MPI_ERR_TAG);
    CHECK_RAISES(MPI_Recv(NULL, 1, MPI_INT, peer, 0, comm, &status), MPI_ERR_BUFFER);
    CHECK_RAISES(MPI_Irecv(data, -1, MPI_INT, peer, 0, comm, &request), MPI_ERR_COUNT);
    CHECK_RAISES(MPI_Irecv(data, 1, uncommitted, peer, 0, comm, &request), MPI_ERR_TYPE);
    CHECK_RAISES(MPI_Recv_init(data, 1, MPI_INT, ranks, 0, comm, &request), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Probe(ranks, 0, comm, &status), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Iprobe(peer, -5, comm, data, &status), MPI_ERR_TAG);
    CHECK_RAISES(MPI_Mprobe(ranks, 0, comm, &message, &status), MPI_ERR_RANK);

    /* Neither half of a refused exchange may be left behind for the ring to find. */
    CHECK_RAISES(MPI_Sendrecv(data, 1, MPI_INT, ranks, 3, data + 1, 1, MPI_INT, MPI_ANY_SOURCE, 3,
                              comm, &status),
                 MPI_ERR_RANK);
    CHECK_RAISES(
        MPI_Sendrecv(data, 1, MPI_INT, peer, 3, data + 1, 1, MPI_INT, ranks, 3, comm, &status),
        MPI_ERR_RANK);
    check_ring(comm, 10);
    MPI_Type_free(&uncommitted);
    MPI_Comm_free(&comm);
}

static void null_communicator(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static void buffer_too_small(void)
{
    static char space[KIB + MPI_BSEND_OVERHEAD];
    static char out[LARGE];
    void *returned;
    int size;

    open_comm();
    MPI_Buffer_attach(space, sizeof space);
    CHECK_RAISES(MPI_Bsend(out, LARGE, MPI_BYTE, peer, 3, comm), MPI_ERR_BUFFER);
    MPI_Buffer_detach(&returned, &size);
    check_ring(comm, 10);
    MPI_Comm_free(&comm);
}

typedef enum { BY_RECV, BY_WAIT, BY_TEST, BY_WAITANY, BY_MRECV, BY_PERSISTENT, WAYS } way_t;

static int receive_by(way_t way, void *in, int count, MPI_Datatype type, int from,
                      MPI_Status *status)
{
    MPI_Request request;
    MPI_Message message;
    int code = MPI_SUCCESS;

    if (way == BY_RECV)
        return MPI_Recv(in, count, type, from, 1, comm, status);
    if (way == BY_MRECV) {
        MPI_Mprobe(from, 1, comm, &message, status);
        return MPI_Mrecv(in, count, type, &message, status);
    }
    if (way == BY_PERSISTENT) {
        MPI_Recv_init(in, count, type, from, 1, comm, &request);
        MPI_Start(&request);
        code = MPI_Wait(&request, status);
        MPI_Request_free(&request);
        return code;
    }
    MPI_Irecv(in, count, type, from, 1, comm, &request);
    for (int done = 0; way == BY_TEST && !done && code == MPI_SUCCESS;)
        code = MPI_Test(&request, &done, status);
    if (way == BY_TEST)
        return code;
    return way == BY_WAIT ? MPI_Wait(&request, status)
                          : MPI_Waitany(1, &request, &(int){0}, status);
}

/* The sender is not told, nothing lands past the buffer, and the next message is whole. */
static void truncate_one(way_t way, int other, int sent, int room, MPI_Datatype type, int stride)
{
    char *out = allocate_filled((size_t)sent, 1);
    char *in = allocate((size_t)(room * stride) + GUARD);
    char *guard = fill(in + (size_t)room * (size_t)stride, GUARD, GUARD_SEED);
    MPI_Request request;
    MPI_Status status;

    MPI_Isend(out, sent, MPI_BYTE, other, 1, comm, &request);
    CHECK_RAISES(receive_by(way, in, room, type, other, &status), MPI_ERR_TRUNCATE);
    CHECK(status.MPI_SOURCE == other && status.MPI_TAG == 1);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_FILLED(guard, GUARD, GUARD_SEED);
    check_ring(comm, sent);
    free(out);
    free(in);
}

/* The hosts themselves fail parts of this: they raise on MPI_COMM_WORLD, or overrun the buffer. */
static void truncation(void)
{
    static const int cases[][2] = {{1, 0},       {8, 7},     {9, 8},       {300, 4},
                                   {9000, 8999}, {LARGE, 0}, {LARGE, 100}, {LARGE, LARGE - 1}};
    MPI_Datatype spaced;

    open_comm();
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &spaced);
    MPI_Type_commit(&spaced);
    for (way_t way = 0; way < WAYS; way++) {
        for (int i = 0; i < LENGTH(cases); i++) {
            truncate_one(way, peer, cases[i][0], cases[i][1], MPI_BYTE, 1);
            truncate_one(way, rank, cases[i][0], cases[i][1], MPI_BYTE, 1);
            truncate_one(way, peer, cases[i][0], cases[i][1], spaced, 2);
        }
    }
    MPI_Type_free(&spaced);
    MPI_Comm_free(&comm);
}

static int complete_both(int way, MPI_Request *requests, MPI_Status *statuses)
{
    int indices[2];
    int done;

    if (way < 2)
        return way ? MPI_Testall(2, requests, &done, statuses) : MPI_Waitall(2, requests, statuses);
    return (way == 2 ? MPI_Waitsome : MPI_Testsome)(2, requests, &done, indices, statuses);
}

/* Both receives have matched, as the third message proves, so one call reports them both. */
static void error_in_status(void)
{
    open_comm();
    for (int way = 0; way < 4; way++) {
        MPI_Request requests[2];
        MPI_Status statuses[2] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
        int got[2];

        MPI_Irecv(&got[0], 1, MPI_INT, peer, 0, comm, &requests[0]);
        MPI_Irecv(&got[1], 1, MPI_INT, peer, 0, comm, &requests[1]);
        send_int(1, peer, 0, comm);
        MPI_Send((int[]){1, 2}, 2, MPI_INT, peer, 0, comm);
        send_int(3, peer, 0, comm);
        CHECK_EQ(receive_int(peer, 0, comm), 3);
        CHECK_RAISES(complete_both(way, requests, statuses), MPI_ERR_IN_STATUS);
        CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
        CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    }
    MPI_Comm_free(&comm);
}

static void fatal_by_default(void)
{
    int got;

    MPI_Sendrecv((int[]){1, 2}, 2, MPI_INT, peer, 0, &got, 1, MPI_INT, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    puts("survived");
}

static void messages_still_pass(void)
{
    check_ring(WORLD, 0);
    MPI_Sendrecv_replace((int[]){0}, 1, MPI_INT, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(bad_arguments), NAMED(null_communicator),
           NAMED(messages_still_pass), ONLY_BY_NAME(buffer_too_small), ONLY_BY_NAME(truncation),
           ONLY_BY_NAME(error_in_status), ONLY_BY_NAME(fatal_by_default))
