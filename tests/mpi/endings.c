/* The calls that must wait for what the program holds no request for. */
#include "tests/mpi/check.h"

typedef enum { FREED_SEND, FREED_PERSISTENT_SEND, BUFFERED_SEND, FREED_RECEIVE, WAYS } way_t;

static char data[LARGE];

/* The late side says when it is about to act, so nothing here depends on a clock. */
static void be_late(void)
{
    sleep_ms(50);
    send_int(0, peer, 9, WORLD);
}

static void check_waited_for_peer(void)
{
    int found = 0;

    for (int tries = 0; !found && tries < 100; tries++)
        MPI_Iprobe(peer, 9, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(found);
    receive_int(peer, 9, WORLD);
}

static void start_and_forget(way_t way, MPI_Comm comm)
{
    MPI_Request request;

    fill(data, LARGE, way == FREED_RECEIVE ? -1 : (int)way);
    if (way == FREED_SEND) {
        MPI_Isend(data, LARGE, MPI_BYTE, peer, 0, comm, &request);
    } else if (way == FREED_PERSISTENT_SEND) {
        MPI_Send_init(data, LARGE, MPI_BYTE, peer, 0, comm, &request);
        MPI_Start(&request);
    } else if (way == BUFFERED_SEND) {
        MPI_Ibsend(data, LARGE, MPI_BYTE, peer, 0, comm, &request);
    } else {
        MPI_Irecv(data, LARGE, MPI_BYTE, peer, 0, comm, &request);
    }
    MPI_Request_free(&request);
}

static void disconnect(void)
{
    static char space[LARGE + KIB + MPI_BSEND_OVERHEAD];
    static int unrelated;
    void *returned;
    int size;
    MPI_Request request;

    /* What is under way on another communicator must not hold it up. */
    MPI_Irecv(&unrelated, 1, MPI_INT, peer, 1, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Buffer_attach(space, sizeof space);
    for (way_t way = 0; way < WAYS; way++) {
        MPI_Comm comm;

        MPI_Comm_dup(WORLD, &comm);
        if (leads) {
            start_and_forget(way, comm);
            MPI_Comm_disconnect(&comm);
            if (way == FREED_RECEIVE)
                CHECK_FILLED(data, LARGE, (int)way);
            fill(data, LARGE, -1);
            check_waited_for_peer();
            continue;
        }
        be_late();
        if (way == FREED_RECEIVE)
            MPI_Send(fill(data, LARGE, (int)way), LARGE, MPI_BYTE, peer, 0, comm);
        else
            MPI_Recv(data, LARGE, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, LARGE, (int)way);
        MPI_Comm_disconnect(&comm);
    }
    MPI_Buffer_detach((void *)&returned, &size);
    MPI_Ssend(&rank, 1, MPI_INT, peer, 1, WORLD);
    MPI_Barrier(WORLD);
}

static void detach(void)
{
    static char space[LARGE + KIB + MPI_BSEND_OVERHEAD];
    void *returned;
    int size;

    for (int round = 0; round < 3; round++) {
        if (leads) {
            MPI_Buffer_attach(space, sizeof space);
            MPI_Bsend(fill(data, LARGE, round), LARGE, MPI_BYTE, peer, 0, WORLD);
            MPI_Buffer_detach((void *)&returned, &size);
            check_waited_for_peer();
        } else {
            be_late();
            MPI_Recv(data, LARGE, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK_FILLED(data, LARGE, round);
        }
    }
}

/* Unreceived messages add up, and received ones make room, in any order. */
static void buffer_fills_up(void)
{
    enum { FITTING = 3 };
    static char space[FITTING * (LARGE + KIB + MPI_BSEND_OVERHEAD)];
    MPI_Comm comm;
    void *returned;
    int size;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Buffer_attach(space, sizeof space);
    for (int tag = 0; tag < FITTING; tag++)
        CHECK_CLASS(MPI_Bsend(data, LARGE, MPI_BYTE, peer, tag, comm), MPI_SUCCESS);
    for (int round = 0; round < 40; round++) {
        /* Open MPI 4.1 delivers nothing more to a peer once it has refused such a send. */
        if (round % 10 == 0 && !getenv("CHECK_MIXED"))
            CHECK_CLASS(MPI_Bsend(data, LARGE, MPI_BYTE, peer, 1, comm), MPI_ERR_BUFFER);
        MPI_Barrier(WORLD);
        MPI_Recv(data, LARGE, MPI_BYTE, peer, 1, comm, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        CHECK_CLASS(MPI_Bsend(data, LARGE, MPI_BYTE, peer, 1, comm), MPI_SUCCESS);
    }
    for (int tag = 0; tag < FITTING; tag++)
        MPI_Recv(data, LARGE, MPI_BYTE, peer, tag, comm, MPI_STATUS_IGNORE);
    MPI_Buffer_detach((void *)&returned, &size);
    MPI_Comm_free(&comm);
}

/* Hosts send small messages at once, so programs get by with a buffer for very few. */
static void small_sends_reuse_a_small_buffer(void)
{
    static char space[4 * (KIB + MPI_BSEND_OVERHEAD)];
    void *returned;
    int size;

    MPI_Buffer_attach(space, sizeof space);
    sleep_ms(leads ? 0 : 50);
    for (int i = 0; i < 20000; i++) {
        if (leads)
            MPI_Bsend(fill(data, 4, i), KIB, MPI_BYTE, peer, 0, WORLD);
        else
            MPI_Recv(data, KIB, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, 4, i);
    }
    MPI_Buffer_detach((void *)&returned, &size);
}

static MPI_Request standing[2];
static int standing_value;

static void stop_listening(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;

    MPI_Cancel(request);
    MPI_Waitall(1, request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    dprintf(STDOUT_FILENO, "cancelled while finalizing\n");
}

/* The message that was sent before MPI_Finalize must still be there. */
static int end_with_world(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    stop_listening(&standing[0]);
    CHECK_EQ(receive_int(peer, 2, WORLD), 7);
    check_ring(WORLD, 1);
    return MPI_SUCCESS;
}

static void world_callback(void)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_with_world, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
    MPI_Irecv(&standing_value, 1, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, &standing[0]);
    send_int(7, peer, 2, WORLD);
}

static int end_with_type(MPI_Datatype type, int key, void *value, void *state)
{
    (void)type, (void)key, (void)value, (void)state;
    stop_listening(&standing[1]);
    return MPI_SUCCESS;
}

static void datatype_callback(void)
{
    int key;

    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, end_with_type, &key, NULL);
    MPI_Type_set_attr(MPI_INT, key, NULL);
    MPI_Irecv(&standing_value, 1, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, &standing[1]);
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(disconnect), NAMED(detach), NAMED(buffer_fills_up),
           NAMED(small_sends_reuse_a_small_buffer), ONLY_BY_NAME(world_callback),
           ONLY_BY_NAME(datatype_callback))
