/* Mistakes that MPICH's family refuses and Open MPI lets pass. multiep does as its host does, in
 * every form of a call, and a refused call leaves the communicator fit for use. */
#include "tests/mpi/check.h"
#include "tools/bench/worker/turns.h"

enum { MOST_RANKS = 16 };

typedef enum { BLOCKING, IMMEDIATE, PERSISTENT } form_t;

static form_t form;
static MPI_Request request;
static int data[MOST_RANKS], other_data[MOST_RANKS];

#if MPI_VERSION >= 4
#define MAKE_PERSISTENT(name, ...) MPI_##name##_init(__VA_ARGS__, WORLD, MPI_INFO_NULL, &request)
#define LAST_FORM PERSISTENT
#else
#define MAKE_PERSISTENT(name, ...) MPI_ERR_INTERN
#define LAST_FORM IMMEDIATE
#endif

/* The error class of the whole call, in the current `form`. */
#define CALL(name, immediate, ...)                                               \
    complete(form == BLOCKING    ? MPI_##name(__VA_ARGS__, WORLD)                \
             : form == IMMEDIATE ? MPI_##immediate(__VA_ARGS__, WORLD, &request) \
                                 : MAKE_PERSISTENT(name, __VA_ARGS__))

/* Where the host refuses one alias, it is seen to refuse this one too. */
#define CHECK_ALIAS(name, immediate, ...)                                \
    do {                                                                 \
        if (refusal())                                                   \
            CHECK_CLASS(HOST(name)(__VA_ARGS__, WORLD), MPI_ERR_BUFFER); \
        CHECK_EQ(CALL(name, immediate, __VA_ARGS__), refusal());         \
    } while (0)

/* Only the root errs, and it may try again. */
#define CHECK_ALIAS_AT_ROOT(name, immediate, ...)                                  \
    do {                                                                           \
        if (rank == 0)                                                             \
            CHECK_ALIAS(name, immediate, data, __VA_ARGS__);                       \
        if (rank != 0 || refusal())                                                \
            CHECK_EQ(CALL(name, immediate, other_data, __VA_ARGS__), MPI_SUCCESS); \
    } while (0)

static int complete(int error)
{
    if (error || form == BLOCKING)
        return error_class(error);
    if (form == PERSISTENT)
        MPI_Start(&request);
    error = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
    return error_class(error);
}

static int refusal(void)
{
    return error_class(HOST(Allgather)(data, 1, MPI_INT, data, 1, MPI_INT, MPI_COMM_SELF));
}

static void check_still_in_step(void)
{
    int sum = rank;

    CHECK_EQ(CALL(Scan, Iscan, MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM), MPI_SUCCESS);
    CHECK_EQ(sum, rank * (rank + 1) / 2);
}

static void in_every_form(void (*check)(void))
{
    CHECK(ranks <= MOST_RANKS);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (form = BLOCKING; form <= LAST_FORM; form++) {
        check();
        check_still_in_step();
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void alias_everywhere(void)
{
    int ones[MOST_RANKS], all_but_first[MOST_RANKS], places[MOST_RANKS], bytes[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];

    for (int i = 0; i < ranks; i++) {
        data[i] = 1000;
        ones[i] = 1;
        all_but_first[i] = i > 0;
        places[i] = i;
        bytes[i] = i * (int)sizeof(int);
        types[i] = MPI_INT;
    }
    CHECK_ALIAS(Allgather, Iallgather, data + rank, 1, MPI_INT, data, 1, MPI_INT);
    CHECK_ALIAS(Allgatherv, Iallgatherv, data + rank, 1, MPI_INT, data, ones, places, MPI_INT);
    CHECK_ALIAS(Alltoall, Ialltoall, data, 1, MPI_INT, data, 1, MPI_INT);
    CHECK_ALIAS(Alltoallv, Ialltoallv, data, ones, places, MPI_INT, data, ones, places, MPI_INT);
    CHECK_ALIAS(Alltoallw, Ialltoallw, data, ones, bytes, types, data, ones, bytes, types);
    CHECK_ALIAS(Allreduce, Iallreduce, data, data, 1, MPI_INT, MPI_MAX);
    CHECK_ALIAS(Reduce_scatter_block, Ireduce_scatter_block, data, data, 1, MPI_INT, MPI_MAX);
    CHECK_ALIAS(Reduce_scatter, Ireduce_scatter, data, data, all_but_first, MPI_INT, MPI_MAX);
    CHECK_ALIAS(Scan, Iscan, data, data, 1, MPI_INT, MPI_MAX);
    CHECK_ALIAS(Exscan, Iexscan, data, data, 1, MPI_INT, MPI_MAX);
}

static void alias_at_root(void)
{
    int ones[MOST_RANKS], places[MOST_RANKS];

    for (int i = 0; i < ranks; i++) {
        ones[i] = 1;
        places[i] = i;
    }
    CHECK_ALIAS_AT_ROOT(Reduce, Ireduce, data, 1, MPI_INT, MPI_MAX, 0);
    CHECK_ALIAS_AT_ROOT(Gather, Igather, 1, MPI_INT, data, 1, MPI_INT, 0);
    CHECK_ALIAS_AT_ROOT(Gatherv, Igatherv, 1, MPI_INT, data, ones, places, MPI_INT, 0);
    CHECK_ALIAS_AT_ROOT(Scatter, Iscatter, 1, MPI_INT, data, 1, MPI_INT, 0);
    CHECK_ALIAS_AT_ROOT(Scatterv, Iscatterv, ones, places, MPI_INT, data, 1, MPI_INT, 0);
}

static void broadcast_too_little(void)
{
    char *room = allocate(LARGE);

    for (int sent = 1; sent < LARGE; sent *= 32)
        CHECK_EQ(CALL(Bcast, Ibcast, room, rank == 0 ? sent : sent + 1, MPI_BYTE, 0),
                 rank != 0 && refusal() ? MPI_ERR_OTHER : MPI_SUCCESS);
    free(room);
}

static void aliased_buffers(void)
{
    in_every_form(alias_everywhere);
}

static void root_tries_again(void)
{
    in_every_form(alias_at_root);
}

static void short_broadcast(void)
{
    in_every_form(broadcast_too_little);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(aliased_buffers), NAMED(root_tries_again),
           NAMED(short_broadcast))
