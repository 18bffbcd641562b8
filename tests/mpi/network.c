/* What only traffic between nodes can get wrong. */
#include <signal.h>
#include <sys/mman.h>

#include "tests/mpi/check.h"

enum { COMMUNICATORS = 8 };

static void exchange(void)
{
    check_ring(WORLD, 0);
}

/* One after another, so that no real threads are needed to open many endpoints. */
static void many_endpoints(void)
{
    MPI_Comm comms[COMMUNICATORS];

    for (int i = 0; i < COMMUNICATORS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < COMMUNICATORS; i++) {
        check_ring(comms[i], i);
        MPI_Comm_free(&comms[i]);
    }
}

/* Rank 0 hears from its own node and from the other through one wildcard, each sender in order. */
static void wildcards_span_transports(void)
{
    enum { MESSAGES = 300 };
    int *data = allocate(LARGE);
    int *next = allocate((size_t)ranks * sizeof *next);
    MPI_Status status;

    for (int i = 0; rank > 0 && i < MESSAGES; i++) {
        data[0] = i;
        MPI_Send(data, i % 50 ? 4 : LARGE, MPI_BYTE, 0, rank, WORLD);
    }
    for (int i = 0; rank == 0 && i < MESSAGES * (ranks - 1); i++) {
        MPI_Recv(data, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        CHECK_EQ(status.MPI_TAG, status.MPI_SOURCE);
        CHECK_EQ(data[0], next[status.MPI_SOURCE]++);
    }
    free(next);
    free(data);
}

/* The tail of a burst is held for coalescing, and nothing but multiep itself can send it. */
static void burst_leaves_by_itself(void)
{
    enum { BURST = 20 };
    MPI_Request requests[BURST];
    int values[BURST];
    char name[32];

    exchange();
    snprintf(name, sizeof name, "arrived.%d", pair_number());
    for (int i = 0; i < BURST; i++) {
        values[i] = i;
        if (leads)
            MPI_Isend(&values[i], 1, MPI_INT, peer, 0, WORLD, &requests[i]);
        else
            CHECK_EQ(receive_int(peer, 0, WORLD), i);
    }
    if (!leads) {
        CHECK_EQ(fclose(fopen(name, "w")), 0);
        return;
    }
    while (unlink(name) != 0)
        sleep_ms(1);
    MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
}

/* The same addresses, with new pages each time: a cached registration would be stale. */
static void remapped_buffers(void)
{
    for (int round = 0; round < 6; round++) {
        char *data = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (leads) {
            CHECK_EQ(mprotect(fill(data, LARGE, round), LARGE, PROT_READ), 0);
            MPI_Send(data, LARGE, MPI_BYTE, peer, 0, WORLD);
        } else {
            MPI_Recv(data, LARGE, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK_FILLED(data, LARGE, round);
        }
        munmap(data, LARGE);
    }
}

/* More than a small memlock limit lets either side register. */
static void above_memlock(void)
{
    enum { BYTES = 24 * MIB };
    char *data = leads ? allocate_filled(BYTES, 5) : allocate(BYTES);

    if (leads)
        MPI_Send(data, BYTES, MPI_BYTE, peer, 0, WORLD);
    else
        MPI_Recv(data, BYTES, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_FILLED(data, BYTES, 5);
    free(data);
}

/* For longer than MULTIEP_CONNECT_TIMEOUT=2, and before it has ever used its endpoint. */
static void peer_computes(void)
{
    if (leads) {
        MPI_Ssend(NULL, 0, MPI_INT, peer, 0, WORLD);
    } else {
        sleep_ms(3500);
        MPI_Recv(NULL, 0, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

/* As in a debugger, while the leader waits for it on a new endpoint. */
static void peer_is_stopped(void)
{
    pid_t self = getpid();
    MPI_Comm comm;

    MPI_Comm_dup(WORLD, &comm);
    exchange();
    if (!leads && fork() == 0) {
        sleep((unsigned)number_from_environment("CHECK_SECONDS", 1));
        _exit(kill(self, SIGCONT));
    }
    if (leads)
        sleep_ms(200);
    else
        kill(self, SIGSTOP);
    check_ring(comm, 0);
    MPI_Comm_free(&comm);
}

/* The launcher notices nothing, and the leader only waits. */
static void network_breaks(void)
{
    exchange();
    sleep_ms(100);
    if (!leads)
        CHECK_EQ(system("ip route add blackhole 198.51.100.1"), 0);
    receive_int(peer, 0, WORLD);
}

/* Loading Debian's libfabric installs handlers for these. */
static void show_process(void)
{
    struct sigaction interrupt;
    struct sigaction terminate;

    exchange();
    sigaction(SIGINT, NULL, &interrupt);
    sigaction(SIGTERM, NULL, &terminate);
    printf("libfabric %s, handlers %d\n", mappings_of("libfabric.so") ? "loaded" : "absent",
           (interrupt.sa_handler != SIG_DFL && interrupt.sa_handler != SIG_IGN) +
               (terminate.sa_handler != SIG_DFL));
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, NAMED(many_endpoints), NAMED(wildcards_span_transports),
           NAMED(burst_leaves_by_itself), NAMED(remapped_buffers), NAMED(above_memlock),
           ONLY_BY_NAME(exchange), ONLY_BY_NAME(peer_computes), ONLY_BY_NAME(peer_is_stopped),
           ONLY_BY_NAME(network_breaks), ONLY_BY_NAME(show_process))
