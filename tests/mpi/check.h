/* What the MPI test programs share. A program is a list of checks that all ranks run in order:
 *
 *     CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(first), NAMED(second))
 *
 * Its arguments choose checks by name, and CHECK_LEVEL=0..3 replaces its thread level.
 */
#ifndef TESTS_MPI_CHECK_H
#define TESTS_MPI_CHECK_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    const char *name;
    void (*run)(void);
    bool only_by_name;
} check_t;

/* Each rank of the lower half leads a peer in the upper half, so pairs span two hosts. */
static int rank, ranks, peer;
static bool leads;
static const char *check_running = "start-up";

/* The standard ABI has no Fortran handles, but integers that serve the same purpose. Open MPI 6 has
 * these beside its own. */
#ifdef MPI_ABI_VERSION
#define MPI_Request_c2f MPI_Request_toint
#define MPI_Request_f2c MPI_Request_fromint
#define MPI_Message_c2f MPI_Message_toint
#define MPI_Message_f2c MPI_Message_fromint
#endif

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* LARGE is more bytes than any host or transport sends eagerly. */
enum { KIB = 1024, MIB = KIB * KIB, LARGE = 300 * KIB + 1 };

#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define CHECK_EQ(got, wanted) \
    check_equal((long long)(got), (long long)(wanted), #got, __FILE__, __LINE__)
#define CHECK_CLASS(code, wanted) CHECK_EQ(error_class(code), wanted)
#define CHECK_FILLED(data, bytes, seed) CHECK_EQ(filled_bytes(data, (size_t)(bytes), seed), bytes)
#define CHECK_STATUS(status, source, tag, type, count)                       \
    (CHECK_EQ((status).MPI_SOURCE, source), CHECK_EQ((status).MPI_TAG, tag), \
     CHECK_EQ(count_of(&(status), type), count))

#define NAMED(function)            \
    {                              \
#function, function, false \
    }
#define ONLY_BY_NAME(function)    \
    {                             \
#function, function, true \
    }
#define CHECK_MAIN(level, ...)                                 \
    int main(int argc, char **argv)                            \
    {                                                          \
        static const check_t checks[] = {__VA_ARGS__};         \
                                                               \
        check_init(level);                                     \
        check_run(checks, LENGTH(checks), argv + 1, argc - 1); \
        return MPI_Finalize();                                 \
    }

static inline void check_equal(long long got, long long wanted, const char *text, const char *file,
                               int line)
{
    if (got == wanted)
        return;
    fprintf(stderr, "%s:%d: rank %d, in %s: %s is %lld, not %lld\n", file, line, rank,
            check_running, text, got, wanted);
    _Exit(EXIT_FAILURE);
}

static inline int number_from_environment(const char *name, int otherwise)
{
    const char *text = getenv(name);

    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static inline void check_init(int level)
{
    int provided;

    if (getenv("CHECK_LEVEL"))
        level = (int[]){MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                        MPI_THREAD_MULTIPLE}[number_from_environment("CHECK_LEVEL", 0)];
    MPI_Init_thread(NULL, NULL, level, &provided);
    CHECK_EQ(provided, level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    CHECK(ranks == 1 || ranks % 2 == 0);
    peer = (rank + ranks / 2) % ranks;
    leads = rank < peer;
}

static inline void check_run(const check_t *checks, int count, char **names, int name_count)
{
    int ran = 0;

    for (int i = 0; i < count; i++) {
        bool chosen = name_count == 0 && !checks[i].only_by_name;

        for (int n = 0; n < name_count; n++)
            chosen |= strcmp(names[n], checks[i].name) == 0;
        if (!chosen)
            continue;
        check_running = checks[i].name;
        if (ran++ > 0)
            MPI_Barrier(WORLD);
        if (rank == 0)
            dprintf(STDOUT_FILENO, "%s\n", check_running);
        checks[i].run();
    }
    check_running = "shut-down";
    CHECK(ran > 0 && ran >= name_count);
}

static inline void *allocate(size_t bytes)
{
    void *memory = calloc(bytes + 1, 1);

    if (!memory)
        abort();
    return memory;
}

/* Bytes that differ with the seed and do not repeat at any small power of two. */
static inline unsigned char pattern_at(size_t offset, int seed)
{
    return (unsigned char)(((uint32_t)offset + (uint32_t)seed * 7919U) * 2654435761U >> 24);
}

static inline void *fill(void *data, size_t bytes, int seed)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)data)[i] = pattern_at(i, seed);
    return data;
}

static inline void *allocate_filled(size_t bytes, int seed)
{
    return fill(allocate(bytes), bytes, seed);
}

/* The offset of the first byte that `fill` did not write. */
static inline size_t filled_bytes(const void *data, size_t bytes, int seed)
{
    size_t i = 0;

    while (i < bytes && ((const unsigned char *)data)[i] == pattern_at(i, seed))
        i++;
    return i;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;

    MPI_Get_count(status, type, &count);
    return count;
}

static inline int error_class(int code)
{
    int class;

    MPI_Error_class(code, &class);
    return class;
}

/* Whether the MPI library's version string has `name` in it. */
static inline bool host_is(const char *name)
{
    static char version[8 * KIB + MPI_MAX_LIBRARY_VERSION_STRING];
    int length;

    if (!*version)
        MPI_Get_library_version(version, &length);
    return strstr(version, name);
}

static inline int pair_number(void)
{
    return leads ? rank : peer;
}

/* An intercommunicator, which multiep leaves to the host. On it, `peer` is pair_number(). */
static inline MPI_Comm between_halves(void)
{
    MPI_Comm half;
    MPI_Comm inter;

    MPI_Comm_split(WORLD, leads, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, leads ? ranks / 2 : 0, 77, &inter);
    MPI_Comm_free(&half);
    return inter;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function fixes the signature.
static inline void add_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

/* multiep leaves a non-blocking reduction with this to the host. */
static inline MPI_Op own_sum(void)
{
    static MPI_Op op;

    if (!op)
        MPI_Op_create(add_ints, true, &op);
    return op;
}

/* Without a value, the info is empty. */
static inline void hint(MPI_Comm comm, const char *key, const char *value)
{
    MPI_Info info;

    MPI_Info_create(&info);
    if (value)
        MPI_Info_set(info, key, value);
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
}

static inline void send_int(int value, int to, int tag, MPI_Comm comm)
{
    MPI_Send(&value, 1, MPI_INT, to, tag, comm);
}

static inline int receive_int(int from, int tag, MPI_Comm comm)
{
    int value = -1;

    MPI_Recv(&value, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE);
    return value;
}

/* Each member sends to the next one, which proves that the communicator works. */
static inline void check_ring(MPI_Comm comm, int value)
{
    int me;
    int size;
    int got = -1;
    MPI_Status status;

    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &size);
    int mine = value + me;
    int previous = (me + size - 1) % size;
    MPI_Sendrecv(&mine, 1, MPI_INT, (me + 1) % size, 3, &got, 1, MPI_INT, previous, 3, comm,
                 &status);
    CHECK_STATUS(status, previous, 3, MPI_INT, 1);
    CHECK_EQ(got, value + previous);
}

/* How many of this process's mappings have `name` in their path. */
static inline int mappings_of(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int count = 0;

    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, name) != NULL;
    fclose(maps);
    return count;
}

static inline void sleep_ms(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

#endif
