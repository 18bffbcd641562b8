/* Collectives between the messages. Reductions use integers, so every order gives one result. */
#include "tests/random/programs.h"

#include <stdlib.h>

enum { MOST_AT_ONCE = 5 };

typedef enum { BLOCKING, IMMEDIATE, PERSISTENT } form_t;

typedef struct {
    const scope_t *scope;
    dice_t *dice;
    unsigned *in, *out; /* each has `count` for every rank */
    int count, root;
    bool in_place;
    MPI_Op op;
    bool is_own_op;
    form_t form;
    MPI_Request *request;
    int counts[MAX_RANKS], places[MAX_RANKS], other_places[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
} call_t;

#if MPI_VERSION >= 4
#define START_PERSISTENT(name, ...) \
    (MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, call->request), MPI_Start(call->request))
#else
#define START_PERSISTENT(name, ...) abort()
#endif

#define CALL(blocking, immediate, ...)                   \
    do {                                                 \
        if (call->form == BLOCKING)                      \
            MPI_##blocking(__VA_ARGS__);                 \
        else if (call->form == IMMEDIATE)                \
            MPI_##immediate(__VA_ARGS__, call->request); \
        else                                             \
            START_PERSISTENT(blocking, __VA_ARGS__);     \
    } while (0)

/* Composes maps x -> a x + b on 16 bits: associative, and not commutative. */
// NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function fixes the signature.
static void compose(void *left_memory, void *right_memory, int *count, MPI_Datatype *type)
{
    const unsigned *left = left_memory;
    unsigned *right = right_memory;

    (void)type;
    for (int i = 0; i < *count; i++) {
        unsigned slope = (left[i] >> 16) * (right[i] >> 16);
        unsigned offset = (left[i] >> 16) * right[i] + left[i];

        right[i] = slope << 16 | (offset & 0xffff);
    }
}

MPI_Op own_operation(void)
{
    MPI_Op op;

    MPI_Op_create(compose, false, &op);
    return op;
}

static const void *input(const call_t *call)
{
    return call->in_place ? MPI_IN_PLACE : call->in;
}

static const void *input_at_root(const call_t *call)
{
    return call->scope->rank == call->root ? input(call) : call->in;
}

static void barrier(call_t *call)
{
    CALL(Barrier, Ibarrier, call->scope->own);
}

/* The root's type differs from the others', unless it would be empty: that hangs Open MPI. */
static void broadcast(call_t *call)
{
    MPI_Datatype strided;

    MPI_Type_vector(call->count / 2, 1, 2, MPI_UNSIGNED, &strided);
    MPI_Type_commit(&strided);
    if (call->in_place == (call->scope->rank == call->root) && call->count > 1)
        CALL(Bcast, Ibcast, call->out, 1, strided, call->root, call->scope->own);
    else
        CALL(Bcast, Ibcast, call->out, call->count / 2, MPI_UNSIGNED, call->root, call->scope->own);
    MPI_Type_free(&strided);
}

/* MPICH 4.0 crashes on a large reduction in place unless the root is rank 0. */
static void reduce(call_t *call)
{
    CALL(Reduce, Ireduce, call->root == 0 ? input_at_root(call) : call->in, call->out, call->count,
         MPI_UNSIGNED, call->op, call->root, call->scope->own);
}

static void allreduce(call_t *call)
{
    CALL(Allreduce, Iallreduce, input(call), call->out, call->count, MPI_UNSIGNED, call->op,
         call->scope->own);
}

static void scan(call_t *call)
{
    CALL(Scan, Iscan, input(call), call->out, call->count, MPI_UNSIGNED, call->op,
         call->scope->own);
}

static void reduce_scatter(call_t *call)
{
    CALL(Reduce_scatter_block, Ireduce_scatter_block, call->in, call->out, call->count,
         MPI_UNSIGNED, call->op, call->scope->own);
}

static void gather(call_t *call)
{
    CALL(Gather, Igather, input_at_root(call), call->count, MPI_UNSIGNED, call->out, call->count,
         MPI_UNSIGNED, call->root, call->scope->own);
}

static void scatter(call_t *call)
{
    CALL(Scatter, Iscatter, call->in, call->count, MPI_UNSIGNED, call->out, call->count,
         MPI_UNSIGNED, call->root, call->scope->own);
}

static void allgather(call_t *call)
{
    CALL(Allgather, Iallgather, input(call), call->count, MPI_UNSIGNED, call->out, call->count,
         MPI_UNSIGNED, call->scope->own);
}

static void allgatherv(call_t *call)
{
    int *counts = call->counts, *places = call->places;

    for (int rank = 0; rank < call->scope->size; rank++) {
        counts[rank] = dice_one_in(call->dice, 4) ? 0 : dice_between(call->dice, 0, call->count);
        places[rank] = (call->scope->size - 1 - rank) * call->count;
    }
    CALL(Allgatherv, Iallgatherv, input(call), counts[call->scope->rank], MPI_UNSIGNED, call->out,
         counts, places, MPI_UNSIGNED, call->scope->own);
}

static void alltoall(call_t *call)
{
    CALL(Alltoall, Ialltoall, input(call), call->count, MPI_UNSIGNED, call->out, call->count,
         MPI_UNSIGNED, call->scope->own);
}

/* The first member's result is undefined. */
static void exscan(call_t *call)
{
    unsigned *unused = call->out + (size_t)call->count * (size_t)call->scope->size + 1;

    CALL(Exscan, Iexscan, call->in, call->scope->rank ? call->out : unused, call->count,
         MPI_UNSIGNED, call->op, call->scope->own);
}

static void maxloc(call_t *call)
{
    CALL(Allreduce, Iallreduce, input(call), call->out, call->count / 2, MPI_2INT, MPI_MAXLOC,
         call->scope->own);
}

static void alltoallw(call_t *call)
{
    int size = call->scope->size, bytes = call->count * (int)sizeof(unsigned);

    for (int rank = 0; rank < size; rank++) {
        bool in_pairs = (rank + call->scope->rank) % 2;

        call->types[rank] = in_pairs ? MPI_2INT : MPI_UNSIGNED;
        call->counts[rank] = call->count >> in_pairs;
        call->places[rank] = rank * bytes;
        call->other_places[rank] = (size - 1 - rank) * bytes;
    }
    CALL(Alltoallw, Ialltoallw, call->in, call->counts, call->places, call->types, call->out,
         call->counts, call->other_places, call->types, call->scope->own);
}

/* The communicator is freed while the call may be under way. */
static void neighbours(call_t *call)
{
    int size = call->scope->size;
    MPI_Comm line;

    MPI_Cart_create(call->scope->own, 1, &size, (int[]){size > 2}, false, &line);
    CALL(Neighbor_alltoall, Ineighbor_alltoall, call->in, call->count / 2, MPI_UNSIGNED, call->out,
         call->count / 2, MPI_UNSIGNED, line);
    MPI_Comm_free(&line);
}

static size_t bytes_of(const call_t *call)
{
    return (size_t)(call->count * call->scope->size + 1) * sizeof(unsigned);
}

/* MPICH 4.0 fails if MPI_Testall gets one of its own. */
static bool has_persistent_forms(void)
{
    return MPI_VERSION >= 4 && !getenv("CHECK_MIXED");
}

/* The results do not depend on the form, so the reference avoids the faults of the hosts' others.
 */
static void begin(call_t *call, const scope_t *scope, dice_t *dice, MPI_Request *request)
{
    static void (*const calls[])(call_t *) = {
        barrier,    broadcast, broadcast, reduce,         allreduce, allreduce,
        maxloc,     scan,      exscan,    gather,         scatter,   allgather,
        allgatherv, alltoall,  alltoallw, reduce_scatter, neighbours};
    form_t form = dice_one_in(dice, 3) ? BLOCKING : dice_one_in(dice, 3) ? PERSISTENT : IMMEDIATE;

    *request = MPI_REQUEST_NULL;
    *call = (call_t){.scope = scope, .dice = dice, .request = request};
    call->count = random_size(dice) / (int)sizeof(unsigned);
    call->root = dice_below(dice, scope->size);
    call->in_place = dice_one_in(dice, 3);
    call->op = dice_one_in(dice, 2) ? MPI_SUM : MPI_BXOR;
    call->is_own_op = dice_one_in(dice, 4);
    if (call->is_own_op)
        call->op = own_operation();
    call->form = scope->lane->is_reference || call->is_own_op    ? BLOCKING
                 : form == PERSISTENT && !has_persistent_forms() ? IMMEDIATE
                                                                 : form;
    call->in = allocate(bytes_of(call), 1);
    call->out = allocate(bytes_of(call), 2);
    fill_bytes(call->in, bytes_of(call), dice_next(dice) + (uint64_t)scope->rank);
    fill_bytes(call->out, bytes_of(call), dice_next(dice) + (uint64_t)scope->rank);
    calls[dice_below(dice, sizeof calls / sizeof *calls)](call);
}

static void end(call_t *call, lane_t *lane)
{
    lane->digest = digest_bytes(lane->digest, call->in, bytes_of(call));
    lane->digest = digest_bytes(lane->digest, call->out, bytes_of(call));
    if (*call->request != MPI_REQUEST_NULL)
        MPI_Request_free(call->request);
    if (call->is_own_op)
        MPI_Op_free(&call->op);
    free(call->out);
    free(call->in);
}

/* Several are under way at once, and perhaps messages too. Each rank completes them its own way. */
void step_collective(scope_t *scope, dice_t *dice)
{
    call_t calls[MOST_AT_ONCE];
    MPI_Request requests[MOST_AT_ONCE];
    MPI_Status statuses[MOST_AT_ONCE];
    int count = dice_one_in(dice, 2) ? 1 : dice_between(dice, 2, MOST_AT_ONCE);
    dice_t own = dice_for(dice, scope->rank);

    for (int i = 0; i < count; i++)
        begin(&calls[i], scope, dice, &requests[i]);
    if (dice_one_in(dice, 4))
        step_shift(scope, dice);
    complete_all(&own, count, requests, statuses);
    for (int i = 0; i < count; i++)
        end(&calls[i], scope->lane);
}
