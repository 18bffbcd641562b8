/* Trials of the reductions, with predefined operations and the program's own. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/coll/compare.h"

typedef enum { SIGNED, UNSIGNED, FLOATING, TRUTH, BITS, PAIR } family_t;

/* An element is `parts` numbers, and takes the operations from `first_op` to `last_op`. */
typedef struct {
    const char *name;
    MPI_Datatype type;
    family_t family;
    size_t parts;
    int first_op, last_op;
} element_t;

enum { SUM, PROD, MIN, MAX, BAND, BOR, BXOR, LAND, LOR, LXOR, MAXLOC, MINLOC, COMPOSE, ADD, OPS };
typedef enum { ALLREDUCE, REDUCE, SCAN, EXSCAN, SCATTER_BLOCKS, SCATTER_VARIED, KINDS } kind_t;

static MPI_Op ops[OPS];
static element_t elements[48];
static int element_count;

/* `count` ints that are `stride` apart, in an extent of so many. */
static MPI_Datatype make_element(int count, int stride, int extent)
{
    MPI_Datatype vector, element;

    MPI_Type_vector(count, 1, stride, MPI_UNSIGNED, &vector);
    MPI_Type_create_resized(vector, 0, extent * (MPI_Aint)sizeof(unsigned), &element);
    MPI_Type_free(&vector);
    MPI_Type_commit(&element);
    return element;
}

static void combine(const unsigned *first, unsigned *then, int count, MPI_Datatype type, bool adds)
{
    MPI_Aint lower_bound, extent, true_extent;

    MPI_Type_get_extent(type, &lower_bound, &extent);
    MPI_Type_get_true_extent(type, &lower_bound, &true_extent);

    size_t stride = (size_t)extent / sizeof *then, last = (size_t)true_extent / sizeof *then - 1;
    for (int i = 0; i < count; i++, first += stride, then += stride) {
        if (stride == 3)
            then[1] += first[1];
        then[last] += adds ? first[last] : then[0] * first[last];
        then[0] *= first[0];
    }
}

/* Composes maps x -> ax + b, which depends on their order. */
static void compose(void *left, void *right, int *count, MPI_Datatype *type)
{
    combine(left, right, *count, *type, false);
}

static void add(void *left, void *right, int *count, MPI_Datatype *type)
{
    combine(left, right, *count, *type, true);
}

void reductions_open(void)
{
#define ROW(name, ...)                 \
    {                                  \
#name, MPI_##name, __VA_ARGS__ \
    }
    const element_t rows[] = {
        ROW(DOUBLE, FLOATING, 1, SUM, MAX),
        ROW(DOUBLE, FLOATING, 1, SUM, SUM),
        ROW(FLOAT, FLOATING, 1, SUM, MAX),
        ROW(FLOAT, FLOATING, 1, SUM, SUM),
        ROW(DOUBLE_PRECISION, FLOATING, 1, SUM, MAX),
        ROW(C_DOUBLE_COMPLEX, FLOATING, 2, SUM, SUM),
        ROW(C_FLOAT_COMPLEX, FLOATING, 2, SUM, SUM),
        ROW(INT, SIGNED, 1, SUM, LXOR),
        ROW(LONG, SIGNED, 1, SUM, LXOR),
        ROW(SHORT, SIGNED, 1, SUM, LXOR),
        ROW(INT8_T, SIGNED, 1, SUM, LXOR),
        ROW(INT64_T, SIGNED, 1, SUM, LXOR),
        ROW(INTEGER, SIGNED, 1, SUM, BXOR),
        ROW(UNSIGNED, UNSIGNED, 1, SUM, LXOR),
        ROW(UNSIGNED_CHAR, UNSIGNED, 1, SUM, LXOR),
        ROW(UINT16_T, UNSIGNED, 1, SUM, LXOR),
        ROW(UINT64_T, UNSIGNED, 1, SUM, LXOR),
        ROW(C_BOOL, TRUTH, 1, LAND, LXOR),
        ROW(BYTE, BITS, 1, BAND, BXOR),
        ROW(2INT, SIGNED, 2, MAXLOC, MINLOC),
        ROW(2INTEGER, SIGNED, 2, MAXLOC, MINLOC),
        ROW(2REAL, FLOATING, 2, MAXLOC, MINLOC),
        ROW(2DOUBLE_PRECISION, FLOATING, 2, MAXLOC, MINLOC),
        ROW(DOUBLE_INT, PAIR, 1, MAXLOC, MINLOC),
        ROW(FLOAT_INT, PAIR, 1, MAXLOC, MINLOC),
        ROW(LONG_INT, PAIR, 1, MAXLOC, MINLOC),
        ROW(SHORT_INT, PAIR, 1, MAXLOC, MINLOC),
        ROW(2INT, BITS, 2, COMPOSE, ADD),
        {"three ints", make_element(3, 1, 3), BITS, 3, COMPOSE, ADD},
        {"two ints with gaps", make_element(2, 2, 5), BITS, 2, COMPOSE, ADD},
    };
    const MPI_Op predefined[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_BAND,   MPI_BOR,
                                 MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MAXLOC, MPI_MINLOC};

    memcpy(elements, rows, sizeof rows);
    element_count = sizeof rows / sizeof *rows;
    memcpy(ops, predefined, sizeof predefined);
    MPI_Op_create(compose, false, &ops[COMPOSE]);
    MPI_Op_create(add, true, &ops[ADD]);
}

/* Some hosts saturate narrow sums, or compare unsigned numbers as signed: neither shows here. */
static uint64_t random_integer(uint64_t bits, family_t family, int op, size_t width)
{
    if (family == TRUTH)
        return bits & 1;
    if (op >= LAND && op <= LXOR)
        return bits % 3 ? bits : 0;
    if (op == SUM && width < 4)
        return bits % 4 - (family == SIGNED ? 2 : 0);
    if (family == UNSIGNED && (op == MIN || op == MAX))
        return bits >> (65 - 8 * width);
    if (op == MAXLOC || op == MINLOC)
        return bits % 5 - 2;
    return op == PROD ? bits | 1 : bits;
}

static void fill_operands(dice_t *dice, char *data, size_t bytes, const element_t *element, int op,
                          size_t width)
{
    for (size_t offset = 0; offset < bytes; offset += width) {
        uint64_t bits = dice_next(dice), integer = random_integer(bits, element->family, op, width);
        double wide = (0.5 + (double)(bits >> 11) * 0x1p-53) * (bits & 1 ? -1 : 1);
        float narrow = (float)wide;

        if (element->family != FLOATING)
            memcpy(data + offset, &integer, width);
        else
            memcpy(data + offset, width == sizeof wide ? (void *)&wide : &narrow, width);
    }
}

/* Values are few, so that many are equal. The location is the last int of the true extent. */
static void fill_pairs(dice_t *dice, char *data, size_t bytes, MPI_Datatype type, size_t extent)
{
    MPI_Aint lower_bound, true_extent;

    MPI_Type_get_true_extent(type, &lower_bound, &true_extent);
    for (char *pair = data; pair < data + bytes; pair += extent) {
        int value = dice_between(dice, -2, 2), location = dice_between(dice, -9, 9);

        if (type == MPI_DOUBLE_INT)
            memcpy(pair, &(double){value}, sizeof(double));
        else if (type == MPI_FLOAT_INT)
            memcpy(pair, &(float){(float)value}, sizeof(float));
        else
            memcpy(pair, &(long){value}, type == MPI_LONG_INT ? sizeof(long) : sizeof(short));
        memcpy(pair + true_extent - sizeof location, &location, sizeof location);
    }
}

static double number_at(const char *data, size_t width)
{
    return width == sizeof(double) ? *(const double *)(const void *)data
                                   : *(const float *)(const void *)data;
}

/* Each of two results has size - 1 roundings, and no operand is as large as 1.5. */
static void expect_close(const trial_t *trial, const char *got, const char *wanted, size_t bytes,
                         int op, size_t width)
{
    double rounding = (trial->size - 1) * (width == sizeof(double) ? DBL_EPSILON : FLT_EPSILON);

    for (size_t offset = 0; offset < bytes; offset += width) {
        double a = number_at(got + offset, width), b = number_at(wanted + offset, width);

        if (!(fabs(a - b) <= rounding * (op == SUM ? 1.5 * trial->size : 1.01 * fabs(b))))
            trial_fail(trial, "is not within rounding of the host", offset);
    }
}

static void digest(trial_t *trial, const char *result, size_t bytes, bool same_on_all)
{
    uint64_t all[MOST_RANKS];
    MPI_Request request;

    for (size_t offset = 0; offset < bytes; offset += sizeof(uint32_t))
        trial->digest =
            mep_hash_mix(trial->digest, *(const uint32_t *)(const void *)&result[offset]);
    if (!same_on_all)
        return;
    HOST(Iallgather)
    (&trial->digest, 1, MPI_UINT64_T, all, 1, MPI_UINT64_T, trial->reference, &request);
    wait_for_host(&request);
    if (all[0] != trial->digest)
        trial_fail(trial, "has other bits than on rank 0", 0);
}

static void call(const trial_t *trial, form_t form, kind_t kind, const void *in, void *out,
                 const int *counts, MPI_Datatype type, MPI_Op op)
{
    if (kind == ALLREDUCE)
        CALL(Allreduce, Iallreduce, in, out, counts[0], type, op);
    else if (kind == REDUCE)
        CALL(Reduce, Ireduce, in, trial->rank == trial->root ? out : NULL, counts[0], type, op,
             trial->root);
    else if (kind == SCAN)
        CALL(Scan, Iscan, in, out, counts[0], type, op);
    else if (kind == EXSCAN)
        CALL(Exscan, Iexscan, in, out, counts[0], type, op);
    else if (kind == SCATTER_BLOCKS)
        CALL(Reduce_scatter_block, Ireduce_scatter_block, in, out, counts[0], type, op);
    else
        CALL(Reduce_scatter, Ireduce_scatter, in, out, counts, type, op);
}

/* MPICH scatters a reduction that does not commute wrongly if its elements end in a gap. */
static void scatter_by_reducing(trial_t trial, const char *in, void *out, const int *counts,
                                MPI_Datatype type, MPI_Aint extent)
{
    for (trial.root = 0; trial.root < trial.size; in += counts[trial.root++] * extent)
        call(&trial, ON_HOST, REDUCE, in, out, &counts[trial.root], type, ops[COMPOSE]);
}

/* Returns the number of elements that each rank gives. */
static size_t deal_counts(trial_t *trial, kind_t kind, int most, int *counts)
{
    int total = 0;

    for (int rank = 0; rank < trial->size; rank++) {
        counts[rank] = kind < SCATTER_BLOCKS ? most : (most + trial->size - 1) / trial->size;
        if (kind == SCATTER_VARIED)
            counts[rank] = dice_one_in(&trial->shared, 5)
                               ? 0
                               : dice_below(&trial->shared, 2 * counts[rank] + 1);
        total += counts[rank];
    }
    return (size_t)(kind < SCATTER_BLOCKS ? most : total);
}

void try_reduction(trial_t *trial)
{
    static const char *const names[] = {
        "allreduce", "reduce", "scan", "exscan", "reduce_scatter_block", "reduce_scatter"};
    dice_t *dice = &trial->shared;
    kind_t kind = dice_one_in(dice, 3) ? ALLREDUCE : (kind_t)dice_below(dice, KINDS);
    const element_t *element = &elements[dice_below(dice, element_count)];
    int op = dice_between(dice, element->first_op, element->last_op), size,
        counts[MOST_RANKS] = {0};
    MPI_Aint lower_bound, extent;

    MPI_Type_size(element->type, &size);
    MPI_Type_get_extent(element->type, &lower_bound, &extent);
    size_t width = (size_t)size / element->parts;
    size_t bytes = deal_counts(trial, kind, (int)trial->bytes / size, counts) * (size_t)extent;
    bool keeps = kind == REDUCE ? trial->rank == trial->root : kind != EXSCAN || trial->rank > 0;
    size_t kept = keeps ? (size_t)counts[trial->rank] * (size_t)extent : 0, room = bytes + 16;
    bool in_place = trial->in_place && (keeps || kind == EXSCAN) && trial->is_native;
    char *in = random_bytes(&trial->own, room);

    /* multiep takes the program's operations only in blocking calls. */
    trial->form = op >= COMPOSE ? BLOCKING : trial->form;
    snprintf(trial->label, sizeof trial->label, "%s of %zu bytes of %s by operation %d",
             names[kind], bytes, element->name, op);
    if (element->family == PAIR)
        fill_pairs(&trial->own, in, bytes, element->type, (size_t)extent);
    else
        fill_operands(&trial->own, in, bytes, element, op, width);

    char *original = copy_of(in, room), *before = copy_of(in, room);
    if (!in_place)
        memset(before, 0x5a, kept);

    char *ours = copy_of(before, room), *hosts = copy_of(before, room);
    call(trial, trial->form, kind, in_place ? MPI_IN_PLACE : in, ours, counts, element->type,
         ops[op]);
    trial_expect_same(trial, "changed its input", in, original, room);
    if (trial->is_native && kind >= SCATTER_BLOCKS && op == COMPOSE)
        scatter_by_reducing(*trial, in, hosts, counts, element->type, extent);
    else
        call(trial, ON_HOST, kind, in, hosts, counts, element->type, ops[op]);
    if (element->family == FLOATING && op <= PROD) {
        expect_close(trial, ours, hosts, kept, op, width);
        digest(trial, ours, kept, kind == ALLREDUCE);
        if (trial->form != BLOCKING) {
            call(trial, BLOCKING, kind, in, hosts, counts, element->type, ops[op]);
            trial_expect_same(trial, "has other bits than the blocking form", ours, hosts, kept);
        }
    } else {
        trial_expect_same(trial, "differs from the host", ours, hosts, kept);
    }

    size_t used = in_place && kind >= SCATTER_BLOCKS ? bytes : kept;
    trial_expect_same(trial, "wrote past its result", ours + used, original + used, room - used);
    free(hosts);
    free(ours);
    free(before);
    free(original);
    free(in);
}
