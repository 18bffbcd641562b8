/* Very large and very many, and what a process does to itself. */
#include "tests/mpi/check.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* A prime number of pages, so that an offset that wraps at 32 bits lands on different bytes. */
static const size_t tile = (size_t)1021 * 64 * KIB;

/* Many views of one tile: 4 GiB of addresses in 64 MiB of memory. */
static char *map_tiled(size_t bytes)
{
    int file = memfd_create("tile", 0);
    char *area = mmap(NULL, bytes + tile, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(area != MAP_FAILED && ftruncate(file, (off_t)tile) == 0);
    for (size_t at = 0; at < bytes; at += tile)
        CHECK(mmap(area + at, tile, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
              MAP_FAILED);
    close(file);
    return area;
}

static void four_gib(void)
{
    enum { COUNT = 1 << 30 };
    size_t bytes = sizeof(int) * COUNT;
    void *wanted = allocate_filled(tile, 1);
    MPI_Status status;
    MPI_Count elements;

    if (rank == 0) {
        MPI_Send(memcpy(map_tiled(bytes), wanted, tile), COUNT, MPI_INT, peer, 0, WORLD);
    } else if (peer == 0) {
        char *in = allocate(bytes);

        MPI_Probe(peer, 0, WORLD, &status);
        CHECK_STATUS(status, peer, 0, MPI_INT, COUNT);
        MPI_Recv(in, COUNT, MPI_INT, peer, 0, WORLD, &status);
        CHECK_STATUS(status, peer, 0, MPI_INT, COUNT);
        CHECK_EQ(count_of(&status, MPI_BYTE), MPI_UNDEFINED);
        MPI_Get_elements_x(&status, MPI_BYTE, &elements);
        CHECK_EQ(elements, bytes);
        for (size_t at = 0; at < bytes; at += tile)
            CHECK(memcmp(in + at, wanted, bytes - at < tile ? bytes - at : tile) == 0);
        free(in);
    }
    free(wanted);
}

/* One element of more than 4 GiB, with holes: the first half of each tile. */
static void huge_element(void)
{
    enum { TILES = 140 };
    char *area = map_tiled(TILES * tile);
    MPI_Datatype type;
    MPI_Status status;

    MPI_Type_create_hvector(TILES, (int)tile / 2, (MPI_Aint)tile, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    if (leads) {
        MPI_Send(fill(area, tile, 2), 1, type, peer, 0, WORLD);
    } else {
        MPI_Recv(area, 1, type, peer, 0, WORLD, &status);
        CHECK_STATUS(status, peer, 0, type, 1);
        CHECK_FILLED(area, tile / 2, 2);
        CHECK_EQ(area[tile / 2] | area[tile - 1], 0);
    }
    MPI_Type_free(&type);
}

/* Matching by a walk along a list would take hours over these. */
static void in_reverse(int count, bool receives_wait)
{
    MPI_Request *requests = allocate(sizeof(MPI_Request) * (size_t)count);
    int *values = allocate(sizeof(int) * (size_t)count);

    for (int i = 0; i < count && leads; i++) {
        values[i] = receives_wait ? -1 : i;
        if (receives_wait)
            MPI_Irecv(&values[i], 1, MPI_INT, i % 2 ? peer : MPI_ANY_SOURCE, i, WORLD,
                      &requests[i]);
        else
            MPI_Isend(&values[i], 1, MPI_INT, peer, i, WORLD, &requests[i]);
    }
    MPI_Barrier(WORLD);
    for (int i = count - 1; i >= 0 && !leads; i--) {
        if (receives_wait)
            send_int(i, peer, i, WORLD);
        else
            CHECK_EQ(receive_int(i % 2 ? peer : MPI_ANY_SOURCE, i, WORLD), i);
    }
    MPI_Waitall(leads ? count : 0, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count && leads; i++)
        CHECK_EQ(values[i], i);
    free(requests);
    free(values);
}

static void million_unexpected(void)
{
    in_reverse(1000000, false);
}

static void million_posted(void)
{
    in_reverse(1000000, true);
}

static void most_communicators(void)
{
    static MPI_Comm comms[70000];
    int count = 0;

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    while (count < LENGTH(comms) && MPI_Comm_dup(WORLD, &comms[count]) == MPI_SUCCESS)
        count++;
    if (rank == 0)
        dprintf(STDOUT_FILENO, "made %d\n", count);
    for (int i = 0; i < count; i += 1 + count / 100)
        check_ring(comms[i], i);
    while (count > 0)
        MPI_Comm_free(&comms[--count]);
}

static long resident_kib(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");

    CHECK(fgets(text, sizeof text, file) && fclose(file) == 0);
    return strtol(strchr(text, ' '), NULL, 10) * (sysconf(_SC_PAGESIZE) / KIB);
}

/* Intel MPI aborts once about a thousand communicators have each run a blocking collective. */
static void many_live_communicators(void)
{
    static MPI_Comm comms[1500];

    for (int i = 0; i < LENGTH(comms); i++)
        MPI_Comm_split(WORLD, 0, -rank, &comms[i]);
    for (int i = 0; i < LENGTH(comms); i++) {
        check_ring(comms[i], i);
        MPI_Comm_free(&comms[i]);
    }
}

static void solver_steps(int steps)
{
    for (int step = 0; step < steps; step++) {
        MPI_Datatype type;
        MPI_Comm comm;
        int data[3] = {step, -1, rank};

        MPI_Comm_dup(WORLD, &comm);
        MPI_Type_vector(2, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv_replace(data, 1, type, peer, step, peer, step, comm, MPI_STATUS_IGNORE);
        CHECK(data[0] == step && data[1] == -1 && data[2] == peer);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
}

/* A leak of 128 bytes a step would show. MPICH 4.0 itself loses 64 for each type. */
static void dup_and_free_in_every_step(void)
{
    int steps = number_from_environment("CHECK_STEPS", 10000);

    solver_steps(3000);
    long before = resident_kib();
    solver_steps(steps);
    CHECK(resident_kib() - before < steps / 8);
}

static void fork_and_system(void)
{
    void *out = allocate_filled(LARGE, rank);
    void *in = allocate(LARGE);
    MPI_Request requests[2];
    int status;

    MPI_Irecv(in, LARGE, MPI_BYTE, peer, 0, WORLD, &requests[0]);
    MPI_Isend(out, LARGE, MPI_BYTE, peer, 0, WORLD, &requests[1]);
    pid_t child = fork();
    if (child == 0) {
        fill(out, LARGE, -1);
        exit(7);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    status = system("! ls -l /proc/self/fd/ | grep memfd:multiep"); // NOLINT(cert-env33-c)
    CHECK_EQ(status, 0);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_FILLED(in, LARGE, peer);
    check_ring(WORLD, 1);
    free(out);
    free(in);
}

static void killed(void)
{
    check_ring(WORLD, 1);
    MPI_Barrier(WORLD);
    if (rank == 0)
        (void)raise(SIGKILL);
    receive_int(0, 0, WORLD);
}

/* Another process could get at the memory only through a name, or a descriptor that it inherits. */
static void memory_is_private(void)
{
    check_ring(WORLD, 1);
    CHECK(mappings_of("/memfd:multiep (deleted)") > 0);
    CHECK_EQ(mappings_of("/dev/shm/multiep"), 0);
    for (int file = 0; file < 1024; file++) {
        char path[64], target[256] = "";

        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        CHECK(readlink(path, target, sizeof target - 1) < 0 || !strstr(target, "memfd:multiep"));
    }
}

static void many_requests(void)
{
    enum { COUNT = 600000 };
    static MPI_Request requests[COUNT];

    for (int i = 0; i < COUNT; i++) {
        MPI_Recv_init(NULL, 0, MPI_INT, rank, 0, WORLD, &requests[i]);
        MPI_Start(&requests[i]);
    }
    for (int i = 0; i < COUNT; i++) {
        MPI_Send(NULL, 0, MPI_INT, rank, 0, WORLD);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[i]);
    }
}

static void most_addresses_are_the_programs(void)
{
    struct rlimit limit;

    check_ring(WORLD, 1);
    getrlimit(RLIMIT_AS, &limit);
    CHECK(mmap(NULL, limit.rlim_cur / 4 * 3, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
          MAP_FAILED);
}

static void team_and_all_peers(void)
{
    int threads = 0, out[64] = {0}, in[64];

#pragma omp parallel reduction(+ : threads)
    threads++;
    CHECK_EQ(threads, number_from_environment("OMP_NUM_THREADS", threads));
    for (int i = 0; i < 3; i++) {
        MPI_Comm comm;

        MPI_Comm_dup(WORLD, &comm);
        MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
        check_ring(comm, i);
    }
}

CHECK_MAIN(MPI_THREAD_MULTIPLE, ONLY_BY_NAME(many_requests),
           ONLY_BY_NAME(most_addresses_are_the_programs), ONLY_BY_NAME(team_and_all_peers),
           ONLY_BY_NAME(four_gib), ONLY_BY_NAME(huge_element), ONLY_BY_NAME(million_unexpected),
           ONLY_BY_NAME(million_posted), ONLY_BY_NAME(most_communicators),
           ONLY_BY_NAME(many_live_communicators), ONLY_BY_NAME(dup_and_free_in_every_step),
           ONLY_BY_NAME(fork_and_system), ONLY_BY_NAME(killed), ONLY_BY_NAME(memory_is_private))
