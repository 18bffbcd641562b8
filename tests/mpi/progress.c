/* Traffic advances while its thread is elsewhere. A failure here is a hang, not a slow run. */
#include "tests/mpi/check.h"

enum { SMALL_COUNT = 3000, BYTES = 3 * MIB };

/* What the leader leaves pending: more small sends than a ring holds, and large strided ones. */
typedef struct {
    MPI_Request requests[SMALL_COUNT + 3];
    MPI_Datatype every_other;
    char *out;
    char *in;
} pending_t;

static void leave_pending(pending_t *pending)
{
    MPI_Request *request = pending->requests;

    pending->out = allocate_filled(2 * (size_t)BYTES, 1);
    pending->in = allocate(2 * (size_t)BYTES);
    MPI_Type_vector(BYTES / 8, 8, 16, MPI_BYTE, &pending->every_other);
    MPI_Type_commit(&pending->every_other);
    for (int i = 0; i < SMALL_COUNT; i++)
        MPI_Isend(pending->out, 500, MPI_BYTE, peer, 0, WORLD, request++);
    MPI_Isend(pending->out, 1, pending->every_other, peer, 1, WORLD, request++);
    MPI_Irecv(pending->in, 1, pending->every_other, peer, 2, WORLD, request++);
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 3, WORLD, request);
}

static void finish_pending(pending_t *pending)
{
    MPI_Waitall(LENGTH(pending->requests), pending->requests, MPI_STATUSES_IGNORE);
    for (size_t at = 0; at < 2 * (size_t)BYTES; at += 16)
        CHECK(memcmp(pending->in + at, pending->out + at, 8) == 0);
    MPI_Type_free(&pending->every_other);
    free(pending->out);
    free(pending->in);
}

static void serve_pending(void)
{
    char *data = allocate(BYTES);

    sleep_ms(20);
    for (int i = 0; i < SMALL_COUNT; i++)
        MPI_Recv(data, 500, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_FILLED(data, 500, 1);
    MPI_Recv(data, BYTES, MPI_BYTE, peer, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Send(data, BYTES, MPI_BYTE, peer, 2, WORLD);
    MPI_Ssend(NULL, 0, MPI_BYTE, peer, 3, WORLD);
    free(data);
}

/* Both sides call `meet`, the peer only once it has had all the leader's traffic. */
static void while_leader_is_in(void (*meet)(void))
{
    static pending_t pending;

    if (leads)
        leave_pending(&pending);
    else
        serve_pending();
    meet();
    if (leads)
        finish_pending(&pending);
}

static MPI_Comm passed;

static void host_barrier(void)
{
    MPI_Barrier(passed);
}

static void host_wait(void)
{
    MPI_Request request;

    MPI_Ibarrier(passed, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void constructor(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_free(&comm);
}

static void other_communicator(void)
{
    if (leads)
        receive_int(peer, 0, passed);
    else
        send_int(0, peer, 0, passed);
}

static void blocked_elsewhere(void)
{
    passed = between_halves();
    while_leader_is_in(host_barrier);
    while_leader_is_in(host_wait);
    while_leader_is_in(constructor);
    MPI_Comm_free(&passed);
    MPI_Comm_dup(WORLD, &passed);
    while_leader_is_in(other_communicator);
    MPI_Comm_free(&passed);
}

static void watch_for_a_file(void)
{
    char name[32];

    snprintf(name, sizeof name, "served.%d", leads ? rank : peer);
    if (!leads)
        CHECK_EQ(fclose(fopen(name, "w")), 0);
    while (leads && unlink(name) != 0)
        sleep_ms(1);
}

/* More than the standard asks, and more than the hosts do. */
static void computing(void)
{
    while_leader_is_in(watch_for_a_file);
}

/* The leader computes through the whole of a send, and then of a receive. */
static void long_messages_while_computing(void)
{
    for (int way = 0; way < 2; way++) {
        bool sends = leads == (way == 0);
        char *data = sends ? allocate_filled(BYTES, way) : allocate(BYTES);
        MPI_Request request;

        sleep_ms(leads ? 0 : 20);
        if (sends)
            MPI_Isend(data, BYTES, MPI_BYTE, peer, 0, WORLD, &request);
        else
            MPI_Irecv(data, BYTES, MPI_BYTE, peer, 0, WORLD, &request);
        if (leads)
            watch_for_a_file();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (!leads)
            watch_for_a_file();
        CHECK_FILLED(data, BYTES, way);
        free(data);
    }
}

static void block_in_multiep(int way)
{
    MPI_Request request;
    int done = 0;

    if (way == 0)
        MPI_Probe(peer, 0, WORLD, MPI_STATUS_IGNORE);
    while (way == 1 && !done)
        MPI_Iprobe(peer, 0, WORLD, &done, MPI_STATUS_IGNORE);
    MPI_Irecv(NULL, 0, MPI_INT, peer, 0, WORLD, &request);
    while (way == 2 && !done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The peer answers only after host operations that need the leader's library to run. */
static void host_advances(void)
{
    enum { COUNT = BYTES / sizeof(int) };
    MPI_Comm inter = between_halves();
    int across = pair_number();
    int *sums = allocate(BYTES);
    void *data = allocate(BYTES);

    for (int way = 0; way < 4; way++) {
        MPI_Request requests[2];

        for (int i = 0; i < COUNT; i++)
            sums[i] = (i + rank) % ranks + way;
        MPI_Iallreduce(MPI_IN_PLACE, sums, COUNT, MPI_INT, own_sum(), WORLD, &requests[0]);
        if (leads) {
            MPI_Irecv(data, BYTES, MPI_BYTE, across, 0, inter, &requests[1]);
            block_in_multiep(way);
        } else {
            MPI_Issend(fill(data, BYTES, way), BYTES, MPI_BYTE, across, 0, inter, &requests[1]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (!leads)
            MPI_Send(NULL, 0, MPI_INT, peer, 0, WORLD);
        CHECK_FILLED(data, BYTES, way);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQ(sums[i], ranks * (ranks - 1) / 2 + ranks * way);
    }
    MPI_Comm_free(&inter);
    free(data);
    free(sums);
}

/* Each side has long been asleep when its message comes. */
static void sleepers_wake(void)
{
    for (int round = 0; round < 4; round++) {
        if (round % 2 == leads) {
            sleep_ms(25);
            send_int(round, peer, 0, WORLD);
        } else {
            CHECK_EQ(receive_int(peer, 0, WORLD), round);
        }
    }
}

/* On two hosts each pair above is split between them, and this has near neighbours too. */
static void ring(void)
{
    for (int i = 0; i < 50; i++)
        check_ring(WORLD, i);
}

/* On one CPU, a waiter that kept its time slice would need minutes. */
static void long_rally(void)
{
    for (int i = 0; i < 20000; i++)
        check_ring(WORLD, i);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(blocked_elsewhere), NAMED(host_advances), NAMED(sleepers_wake),
           NAMED(ring), ONLY_BY_NAME(computing), ONLY_BY_NAME(long_messages_while_computing),
           ONLY_BY_NAME(long_rally))
