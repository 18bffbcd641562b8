/* Derived datatypes. The host's MPI_Pack and MPI_Unpack say what each message must hold. */
#include "tests/mpi/check.h"

#include <pthread.h>

static uint64_t random_state;

/* All ranks draw the same numbers. */
static int below(int limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % (uint64_t)limit);
}

static MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype strided(int count, int block, int stride, MPI_Datatype element)
{
    MPI_Datatype type;

    MPI_Type_vector(count, block, stride, element, &type);
    return committed(type);
}

/* The same type with its extent drawn round its data, so that repeats of it never overlap. */
static MPI_Datatype tightened(MPI_Datatype type, int padding)
{
    MPI_Datatype result;
    MPI_Aint lower;
    MPI_Aint extent;

    MPI_Type_get_true_extent(type, &lower, &extent);
    MPI_Type_create_resized(type, lower, (extent + padding + 7) / 8 * 8, &result);
    MPI_Type_free(&type);
    return result;
}

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint lower;
    MPI_Aint extent;

    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

enum { BLOCKS = 4, SLOT = 3 };

/* Blocks of up to SLOT elements, in shuffled slots on both sides of the origin. */
typedef struct {
    int count;
    int lengths[BLOCKS];
    int slots[BLOCKS];
    MPI_Aint bytes[BLOCKS];
} blocks_t;

static blocks_t random_blocks(MPI_Aint extent)
{
    blocks_t blocks = {.count = 1 + below(BLOCKS)};
    bool dense = below(3) == 0;
    int first = -below(2);

    for (int i = 0; i < blocks.count; i++) {
        int other = below(i + 1);

        blocks.lengths[i] = dense || i == 0 ? SLOT : below(SLOT + 1);
        blocks.slots[i] = blocks.slots[other];
        blocks.slots[other] = (first + i) * SLOT;
    }
    for (int i = 0; i < blocks.count; i++)
        blocks.bytes[i] = blocks.slots[i] * extent;
    return blocks;
}

static MPI_Datatype random_array(MPI_Datatype element)
{
    int dimensions = 1 + below(3);
    int order = below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[3];
    int parts[3];
    int starts[3];
    int ways[3];
    int arguments[3];
    int grid[3];
    int processes = 1;
    MPI_Datatype type;

    for (int i = 0; i < dimensions; i++) {
        sizes[i] = 3 + below(3);
        parts[i] = 1 + below(sizes[i]);
        starts[i] = below(sizes[i] - parts[i] + 1);
        ways[i] =
            (int[]){MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE}[below(3)];
        arguments[i] = ways[i] == MPI_DISTRIBUTE_CYCLIC && below(2) ? 2 : MPI_DISTRIBUTE_DFLT_DARG;
        grid[i] = ways[i] == MPI_DISTRIBUTE_NONE ? 1 : 2;
        processes *= grid[i];
    }
    if (below(2))
        MPI_Type_create_subarray(dimensions, sizes, parts, starts, order, element, &type);
    else
        MPI_Type_create_darray(processes, below(processes), dimensions, sizes, ways, arguments,
                               grid, order, element, &type);
    return type;
}

static MPI_Datatype random_type(int depth);

static MPI_Datatype random_struct(MPI_Datatype first, int depth)
{
    MPI_Datatype members[BLOCKS] = {first};
    MPI_Aint offsets[BLOCKS];
    int lengths[BLOCKS];
    int count = 1 + below(BLOCKS);
    MPI_Aint end = 0;
    MPI_Datatype type;

    for (int i = 1; i < count; i++)
        members[i] = random_type(below(depth));
    for (int n = 0, backwards = below(2); n < count; n++) {
        int i = backwards ? count - 1 - n : n;
        MPI_Aint lower;
        MPI_Aint extent;

        MPI_Type_get_extent(members[i], &lower, &extent);
        lengths[i] = 1 + below(2);
        offsets[i] = end - lower;
        end += (lengths[i] * extent + 7) / 8 * 8;
    }
    MPI_Type_create_struct(count, lengths, offsets, members, &type);
    for (int i = 1; i < count; i++)
        MPI_Type_free(&members[i]);
    return type;
}

static MPI_Datatype random_leaf(void)
{
    MPI_Datatype leaves[] = {MPI_CHAR,     MPI_SHORT,      MPI_INT,
                             MPI_DOUBLE,   MPI_DOUBLE_INT, MPI_SHORT_INT,
                             MPI_LONG_INT, MPI_2INT,       MPI_C_DOUBLE_COMPLEX};
    MPI_Datatype type;

    MPI_Type_dup(leaves[below(LENGTH(leaves))], &type);
    return type;
}

static MPI_Datatype random_type(int depth)
{
    if (depth == 0)
        return random_leaf();

    MPI_Datatype element = random_type(depth - 1);
    blocks_t blocks = random_blocks(extent_of(element));
    int length = 1 + below(SLOT);
    int stride = length + below(3);
    MPI_Datatype type;

    switch (below(10)) {
    case 0:
        MPI_Type_contiguous(blocks.count, element, &type);
        break;
    case 1:
        MPI_Type_vector(blocks.count, length, below(4) ? stride : -stride - 1, element, &type);
        break;
    case 2:
        MPI_Type_create_hvector(blocks.count, length, stride * extent_of(element), element, &type);
        break;
    case 3:
        MPI_Type_indexed(blocks.count, blocks.lengths, blocks.slots, element, &type);
        break;
    case 4:
        MPI_Type_create_hindexed(blocks.count, blocks.lengths, blocks.bytes, element, &type);
        break;
    case 5:
        MPI_Type_create_indexed_block(blocks.count, length, blocks.slots, element, &type);
        break;
    case 6:
        MPI_Type_create_hindexed_block(blocks.count, length, blocks.bytes, element, &type);
        break;
    case 7:
        type = random_struct(element, depth);
        break;
    default:
        type = random_array(element);
    }
    MPI_Type_free(&element);
    return below(2) ? tightened(type, 8 * below(2)) : type;
}

/* Sends the type to packed bytes, packed bytes to the type, and the type to itself. */
static void compare_with_pack(MPI_Datatype type, int count, int other, bool posted_first)
{
    MPI_Aint lower;
    MPI_Aint extent;
    int bytes;

    MPI_Type_get_true_extent(type, &lower, &extent);
    MPI_Type_size(type, &bytes);
    bytes *= count;
    size_t span = (size_t)(extent + (count - 1) * extent_of(type));
    char *source = allocate_filled(span, 1);
    char *wanted = allocate_filled(span, 2);
    char *packed = allocate((size_t)bytes);
    char *in = allocate(span + (size_t)bytes);

    MPI_Pack(source - lower, count, type, packed, bytes, &(int){0}, WORLD);
    MPI_Unpack(packed, bytes, &(int){0}, wanted - lower, count, type, WORLD);
    for (int way = 0; way < 3; way++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];

        fill(in, span, 2);
        if (way == 1)
            MPI_Isend(packed, bytes, MPI_PACKED, other, 0, WORLD, &requests[0]);
        else
            MPI_Isend(source - lower, count, type, other, 0, WORLD, &requests[0]);
        if (!posted_first)
            MPI_Probe(other, 0, WORLD, MPI_STATUS_IGNORE);
        if (way == 0)
            MPI_Irecv(in, bytes, MPI_PACKED, other, 0, WORLD, &requests[1]);
        else
            MPI_Irecv(in - lower, count, type, other, 0, WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        CHECK_EQ(count_of(&statuses[1], type), count);
        CHECK(way == 0 ? !memcmp(in, packed, (size_t)bytes) : !memcmp(in, wanted, span));
    }
    free(source);
    free(wanted);
    free(packed);
    free(in);
}

static void random_types(void)
{
    static char name[32];
    int first = number_from_environment("CHECK_SEED", 0);

    for (int seed = first; seed < first + number_from_environment("CHECK_SEEDS", 300); seed++) {
        snprintf(name, sizeof name, "CHECK_SEED=%d", seed);
        check_running = name;
        random_state = (uint64_t)seed * 0x9e3779b97f4a7c15U;

        MPI_Datatype type = committed(random_type(1 + below(3)));
        int count = below(8) ? 1 + below(3) : 1 + (int)(MIB / extent_of(type));

        compare_with_pack(type, count, below(4) ? peer : rank, below(2));
        MPI_Type_free(&type);
    }
}

/* Each block size with a copy loop of its own, and predefined types that have holes. */
static void common_types(void)
{
    static const int blocks[] = {1, 2, 3, 4, 8, 12, 16, 24, 32, 100, 5000, 70000};
    MPI_Datatype predefined[] = {
        MPI_DOUBLE_INT, MPI_SHORT_INT, MPI_LONG_INT, MPI_FLOAT_INT, MPI_LONG_DOUBLE_INT,
        MPI_WCHAR,      MPI_C_BOOL,    MPI_INT,      MPI_INT};

    for (int i = 0; i < LENGTH(blocks); i++) {
        MPI_Datatype type = strided(LARGE / blocks[i], blocks[i], 2 * blocks[i] + 1, MPI_BYTE);

        compare_with_pack(type, 1, peer, i % 2);
        MPI_Type_free(&type);
    }
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &predefined[LENGTH(predefined) - 2]);
    MPI_Type_create_f90_integer(4, &predefined[LENGTH(predefined) - 1]);
    for (int i = 0; i < LENGTH(predefined); i++) {
        compare_with_pack(predefined[i], 3, peer, true);
        compare_with_pack(predefined[i], 30000, peer, true);
    }
}

/* Columns whose extent is one element interleave: unlike types with one signature. */
static void transpose(void)
{
    enum { N = 200 };
    static int out[N][N];
    static int in[N][N];
    MPI_Datatype column = strided(N, 1, N, MPI_INT);
    MPI_Datatype interleaved;

    for (int i = 0; i < N * N; i++)
        out[i / N][i % N] = i;
    MPI_Type_create_resized(column, 0, sizeof(int), &interleaved);
    MPI_Type_commit(&interleaved);
    MPI_Sendrecv(out, N * N, MPI_INT, peer, 0, in, N, interleaved, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < N * N; i++)
        CHECK_EQ(in[i % N][i / N], i);
    in[N - 1][0] = rank;
    MPI_Sendrecv_replace(in, 1, column, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(in[N - 1][0], peer);
    MPI_Sendrecv(in, N, interleaved, rank, 0, memset(out, 0, sizeof out), N, interleaved, rank, 0,
                 WORLD, MPI_STATUS_IGNORE);
    CHECK(memcmp(in, out, sizeof in) == 0 && in[1][0] == 1);
    MPI_Type_free(&column);
    MPI_Type_free(&interleaved);
}

/* A message that ends inside an element fills only its own part of it. */
static void short_receives(void)
{
    MPI_Datatype type = strided(2, 2, 3, MPI_INT);

    for (int sent = 0; sent < 200000; sent = sent < 9 ? sent + 1 : sent * 11) {
        int slots = (sent / 4 + 2) * 5;
        int *out = allocate(sizeof(int) * (size_t)sent);
        int *in = allocate(sizeof(int) * (size_t)slots);
        MPI_Status status;
        int elements;

        for (int i = 0; i < sent; i++)
            out[i] = i + 1;
        MPI_Sendrecv(out, sent, MPI_INT, peer, 0, in, slots / 5, type, peer, 0, WORLD, &status);
        MPI_Get_elements(&status, type, &elements);
        CHECK_EQ(elements, sent);
        CHECK_EQ(count_of(&status, type), sent % 4 ? MPI_UNDEFINED : sent / 4);
        for (int i = 0, next = 1; i < slots; i++)
            CHECK_EQ(in[i], i % 5 == 2 || next > sent ? 0 : next++);
        free(out);
        free(in);
    }
    MPI_Type_free(&type);
}

static MPI_Datatype at_addresses(const int *first, const double *second)
{
    MPI_Aint addresses[2];
    MPI_Datatype type;

    MPI_Get_address(first, &addresses[0]);
    MPI_Get_address(second, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE},
                           &type);
    return committed(type);
}

static void bottom_and_empty_types(void)
{
    static double reals[2] = {2.5};
    int integers[2] = {rank, -1};
    MPI_Datatype out = at_addresses(&integers[0], &reals[0]);
    MPI_Datatype in = at_addresses(&integers[1], &reals[1]);
    MPI_Datatype empty = strided(0, 1, 1, MPI_INT);
    MPI_Status status;

    MPI_Sendrecv(MPI_BOTTOM, 1, out, peer, 0, MPI_BOTTOM, 1, in, peer, 0, WORLD, &status);
    CHECK(integers[1] == peer && reals[1] == 2.5);
    MPI_Sendrecv(integers, 5, empty, peer, 0, reals, 5, empty, peer, 0, WORLD, &status);
    CHECK_EQ(count_of(&status, MPI_BYTE), 0);
    MPI_Type_free(&out);
    MPI_Type_free(&in);
    MPI_Type_free(&empty);
}

/* The hosts hand a freed handle to the next type at once, here while the old one is in use. */
static void freed_while_in_use(void)
{
    enum { COUNT = 40000, STRIDES = 6 };
    static int out[COUNT * STRIDES];
    static int in[STRIDES][COUNT * STRIDES];
    MPI_Request requests[2 * STRIDES];

    for (int i = 0; i < LENGTH(out); i++)
        out[i] = i;
    for (int i = 0; i < 2 * STRIDES; i++) {
        int step = i % STRIDES;
        MPI_Datatype type = strided(COUNT, 1, step + 1, MPI_INT);

        if (i < STRIDES)
            MPI_Irecv(in[step], 1, type, peer, 0, WORLD, &requests[i]);
        else
            MPI_Isend(out, 1, type, peer, 0, WORLD, &requests[i]);
        MPI_Type_free(&type);
    }
    MPI_Waitall(2 * STRIDES, requests, MPI_STATUSES_IGNORE);
    for (int step = 0; step < STRIDES; step++)
        for (int i = 0; i < COUNT * (step + 1); i++)
            CHECK_EQ(in[step][i], i % (step + 1) ? 0 : i);
}

/* On MPICH the parts of a type come back under their own handles, which then have two owners. */
static void freed_by_one_of_two_owners(void)
{
    int out[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, in[3], one;

    for (int stride = 1; stride <= 4; stride++) {
        MPI_Datatype part = strided(3, 1, stride, MPI_INT), whole, again;

        MPI_Type_contiguous(1, part, &whole);
        MPI_Sendrecv(out, 1, part, peer, 0, in, 3, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Type_free(&part);
        MPI_Type_get_contents(whole, 1, 0, 1, &one, NULL, &again);
        MPI_Type_commit(&again);
        in[2] = -1;
        MPI_Sendrecv(out, 1, again, peer, 0, in, 3, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(in[2], 2 * stride);
        MPI_Type_free(&again);
        MPI_Type_free(&whole);
    }
}

/* Each level of a chain adds an int at a place that fits no stride. */
static MPI_Datatype nested(int levels, bool chain)
{
    MPI_Datatype type = MPI_INT, outer;

    for (int level = 1; level <= levels; level++, type = outer) {
        if (chain)
            MPI_Type_create_struct(2, (int[]){1, 1},
                                   (MPI_Aint[]){0, 12L * level + 4L * (level % 3)},
                                   (MPI_Datatype[]){type, MPI_INT}, &outer);
        else
            MPI_Type_create_resized(type, 0, 4 + 4L * level, &outer);
        if (level > 1)
            MPI_Type_free(&type);
    }
    return committed(type);
}

enum { CHAIN = 2000 };

static void *send_nested(void *types)
{
    static int out[3 * CHAIN + 3], in[CHAIN + 1];

    for (int i = 0; i < LENGTH(out); i++)
        out[i] = i + 1;
    for (int chain = 0; chain < 2; chain++) {
        MPI_Sendrecv(out, 1, ((MPI_Datatype *)types)[chain], rank, 0, in, LENGTH(in), MPI_INT, rank,
                     0, WORLD, MPI_STATUS_IGNORE);
        for (int level = 0; level <= chain * CHAIN; level++)
            CHECK_EQ(in[level], 3 * level + level % 3 + 1);
    }
    return NULL;
}

/* On a small stack, so that a chain which the hosts can still build is deep enough. */
static void deeply_nested(void)
{
    MPI_Datatype types[2] = {nested(30000, false), nested(CHAIN, true)};
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 192 * KIB);
    CHECK_EQ(pthread_create(&thread, &attributes, send_nested, types), 0);
    pthread_join(thread, NULL);
}

CHECK_MAIN(MPI_THREAD_SINGLE, NAMED(freed_by_one_of_two_owners), ONLY_BY_NAME(deeply_nested),
           NAMED(common_types), NAMED(transpose), NAMED(short_receives),
           NAMED(bottom_and_empty_types), NAMED(freed_while_in_use), NAMED(random_types))
