/* A sender that outruns its receiver: memory stays bounded, and no program gets stuck for it.
 *
 * CHECK_BYTES, CHECK_MESSAGES and CHECK_COMMS shape the floods of slow_consumer.
 */
#include "tests/mpi/check.h"

#include <pthread.h>

enum { MOST_COMMS = 8, BOUND_MIB = 32, LIMIT_MIB = 256 };

static int bytes, messages, comm_count;
static MPI_Comm comms[MOST_COMMS];
static long resident_before;
static double began;

static long status_mib(const char *field)
{
    FILE *file = fopen("/proc/self/status", "r");
    char line[256];
    long kib = -1;

    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtol(line + strlen(field), NULL, 10);
    CHECK(fclose(file) == 0 && kib >= 0);
    return kib / KIB;
}

/* The first message opens the network, and makes malloc's arenas. */
static void begin(int default_bytes, int default_messages)
{
    bytes = number_from_environment("CHECK_BYTES", default_bytes);
    messages = number_from_environment("CHECK_MESSAGES", default_messages);
    comm_count = number_from_environment("CHECK_COMMS", 1);
    for (int i = 0; i < comm_count; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        check_ring(comms[i], i);
    }

    FILE *file = fopen("/proc/self/clear_refs", "w");
    CHECK(file && fputs("5", file) >= 0 && fclose(file) == 0);
    resident_before = status_mib("VmRSS:");
    began = MPI_Wtime();
    /* On another communicator, a rank that is still in it would let any flood through. */
    MPI_Barrier(comms[0]);
}

static void check_grew_at_most(long mib)
{
    long grown = status_mib("VmHWM:") - resident_before;

    dprintf(STDOUT_FILENO, "rank %d grew by %ld MiB\n", rank, grown);
    CHECK(grown <= mib);
}

/* Slow for the first half second, which is time enough for hundreds of MiB to pile up. */
static void work_on(int item)
{
    for (double until = MPI_Wtime() + 50e-6; item < 10000 && MPI_Wtime() < until;)
        continue;
}

static void send_items(int to, int first, int step, int count)
{
    int *item = allocate((size_t)bytes);

    for (*item = first; *item < count; *item += step)
        MPI_Send(item, bytes, MPI_BYTE, to, 0, comms[*item % comm_count]);
    free(item);
}

static void receive_items(int from, void (*between)(int item))
{
    int *item = allocate((size_t)bytes);

    for (int i = 0; i < messages; i++) {
        MPI_Recv(item, bytes, MPI_BYTE, from, 0, comms[i % comm_count], MPI_STATUS_IGNORE);
        CHECK_EQ(*item, i);
        if (between)
            between(i);
    }
    free(item);
}

static void flood_a_consumer(void (*between)(int item))
{
    begin(8, 1000000);
    if (leads) {
        send_items(peer, 0, 1, messages);
    } else {
        receive_items(peer, between);
        check_grew_at_most(BOUND_MIB);
    }
}

static void slow_consumer(void)
{
    flood_a_consumer(work_on);
}

static void work_and_look_for_stop(int item)
{
    int found;

    MPI_Iprobe(MPI_ANY_SOURCE, 1, comms[0], &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    work_on(item);
}

static void consumer_that_probes(void)
{
    flood_a_consumer(work_and_look_for_stop);
}

static int target;

static void *produce(void *comm)
{
    send_items(target, (int)((MPI_Comm *)comm - comms), comm_count, messages);
    return NULL;
}

/* A thread for each communicator, which nothing but the consumer keeps in step. */
static void flood_from_threads(bool producing, int producer, int consumer)
{
    pthread_t threads[MOST_COMMS] = {0};

    target = consumer;
    for (int i = 0; producing && i < comm_count; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, produce, &comms[i]), 0);
    if (rank == consumer) {
        receive_items(producer, work_on);
        check_grew_at_most(BOUND_MIB);
    }
    for (int i = 0; producing && i < comm_count; i++)
        pthread_join(threads[i], NULL);
}

static void producer_threads(void)
{
    begin(8, 1000000);
    flood_from_threads(leads, peer, leads ? peer : rank);
}

static void producer_in_the_same_rank(void)
{
    begin(8, 1000000);
    flood_from_threads(true, rank, rank);
}

/* Rank 0 is the root, and keeps waiting for the slow rank 1 while any others run ahead. A rank that
 * is stuck for 50 ms must let them through, since it may be stuck on them. That happens whenever
 * the machine takes a rank's core away for so long. */
static void rooted_collectives(void)
{
    begin(8, 500000);

    double last = began;
    bool was_stuck = false;
    for (int i = 0, sum; i < messages; i++) {
        MPI_Reduce(&i, &sum, 1, MPI_INT, MPI_BOR, 0, comms[0]);
        if (rank == (ranks > 2))
            work_on(i);

        double now = MPI_Wtime();
        was_stuck |= now - last >= 0.05;
        last = now;
    }
    if (!was_stuck)
        check_grew_at_most(BOUND_MIB);

    begin(8, 500000);
    for (int i = 0; i < messages; i++) {
        int value = rank ? -1 : i;

        MPI_Bcast(&value, 1, MPI_INT, 0, comms[0]);
        CHECK_EQ(value, i);
        if (rank == 1)
            work_on(i);
    }
    check_grew_at_most(BOUND_MIB);
}

typedef enum { RECEIVING, PROBING, TESTING, IN_HOST, TESTING_IN_HOST, SENDING, WAITS } wait_t;

static void wait_for_peer(wait_t way, MPI_Comm passed)
{
    MPI_Request request;
    int done = 0;

    if (way == PROBING)
        while (!done)
            MPI_Iprobe(peer, 1, WORLD, &done, MPI_STATUS_IGNORE);
    MPI_Irecv(NULL, 0, MPI_INT, way >= IN_HOST ? pair_number() : peer, 1,
              way >= IN_HOST ? passed : WORLD, &request);
    while ((way == TESTING || way == TESTING_IN_HOST) && !done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Past even the limit, which only a rank that is seen to wait gets to. */
static void waiting_ranks_take_messages_in(void)
{
    MPI_Comm passed = between_halves();

    for (wait_t way = 0; way < WAITS; way++) {
        begin(8, 1700000);
        if (leads || way == SENDING)
            send_items(peer, 0, 1, messages);
        if (leads && way != SENDING)
            MPI_Send(NULL, 0, MPI_INT, way >= IN_HOST ? pair_number() : peer, 1,
                     way >= IN_HOST ? passed : WORLD);
        if (!leads && way != SENDING)
            wait_for_peer(way, passed);
        if (!leads || way == SENDING)
            receive_items(peer, NULL);
    }
    MPI_Comm_free(&passed);
}

static void sends_to_itself_before_receiving(void)
{
    begin(KIB, 50000);
    send_items(rank, 0, 1, messages);
    receive_items(rank, NULL);
}

static void wait_for_file(const char *name)
{
    while (access(name, F_OK) != 0)
        sleep_ms(5);
}

static void check_memory_comes_back(void)
{
    for (int tries = 0; tries < 2000 && status_mib("VmRSS:") - resident_before > 16; tries++)
        sleep_ms(5);
    CHECK(status_mib("VmRSS:") - resident_before <= 16);
}

static void receiver_waits_outside_mpi(void)
{
    begin(200, 400000);
    if (leads) {
        send_items(peer, 0, 1, messages);
        fclose(fopen("sent", "w"));
        return;
    }
    wait_for_file("sent");
    unlink("sent");
    receive_items(peer, NULL);
    check_memory_comes_back();
}

static void sleeping_receiver_stops_at_the_limit(void)
{
    begin(8, 3000000);
    if (leads) {
        send_items(peer, 0, 1, messages);
        return;
    }
    sleep_ms(2500);
    receive_items(peer, NULL);
    check_grew_at_most(LIMIT_MIB + BOUND_MIB);
    check_memory_comes_back();
}

/* A legal program, with far more data than the limit. It waits at the sender, as under a host. */
static void isends_received_in_reverse(void)
{
    begin(32 * KIB, 30000);

    MPI_Request *requests = allocate(sizeof(MPI_Request) * (size_t)messages);
    void *data = allocate_filled((size_t)bytes, leads);

    for (int i = 0; leads && i < messages; i++)
        MPI_Isend(data, bytes, MPI_BYTE, peer, i, comms[0], &requests[i]);
    MPI_Waitall(leads ? messages : 0, requests, MPI_STATUSES_IGNORE);
    for (int i = messages - 1; !leads && i >= 0; i--)
        MPI_Recv(data, bytes, MPI_BYTE, peer, i, comms[0], MPI_STATUS_IGNORE);
    CHECK_FILLED(data, bytes, true);
    check_grew_at_most(LIMIT_MIB + 2 * BOUND_MIB);
    if (!leads)
        check_memory_comes_back();
    free(data);
    free(requests);
}

/* The answer to the receiver's large send queues behind more than the limit. */
static void large_send_behind_a_flood(void)
{
    static char data[LARGE];

    begin(8, 1700000);

    MPI_Request *requests = allocate(sizeof(MPI_Request) * (size_t)messages);
    for (int i = 0; leads && i < messages; i++)
        MPI_Isend(NULL, 0, MPI_BYTE, peer, 0, WORLD, &requests[i]);
    if (leads) {
        MPI_Recv(data, LARGE, MPI_BYTE, peer, 1, WORLD, MPI_STATUS_IGNORE);
        fclose(fopen("received", "w"));
    } else {
        MPI_Isend(data, LARGE, MPI_BYTE, peer, 1, WORLD, &requests[0]);
        wait_for_file("received");
    }
    for (int i = 0; !leads && i < messages; i++)
        MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(leads ? messages : 1, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

/* A queue of work that stays longer than the budget, and whose sends nobody waits for. */
static void standing_queue_to_itself(void)
{
    enum { QUEUED = 60000 };

    begin(8, 2000000);
    for (int i = 0; i < messages + QUEUED; i++) {
        MPI_Request request;

        if (i >= QUEUED)
            MPI_Recv(NULL, 0, MPI_BYTE, rank, 0, WORLD, MPI_STATUS_IGNORE);
        if (i < messages) {
            MPI_Isend(NULL, 0, MPI_BYTE, rank, 0, WORLD, &request);
            MPI_Request_free(&request);
        }
    }
    check_grew_at_most(BOUND_MIB);
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, ONLY_BY_NAME(large_send_behind_a_flood),
           ONLY_BY_NAME(standing_queue_to_itself), ONLY_BY_NAME(slow_consumer),
           ONLY_BY_NAME(consumer_that_probes), ONLY_BY_NAME(producer_threads),
           ONLY_BY_NAME(producer_in_the_same_rank), ONLY_BY_NAME(rooted_collectives),
           ONLY_BY_NAME(waiting_ranks_take_messages_in),
           ONLY_BY_NAME(sends_to_itself_before_receiving), ONLY_BY_NAME(receiver_waits_outside_mpi),
           ONLY_BY_NAME(sleeping_receiver_stops_at_the_limit),
           ONLY_BY_NAME(isends_received_in_reverse))
