/* Every reduction kernel against plain C, at every alignment and at lengths around a vector. */
#include "lib/coll/kernels.h"

#include "tests/unit/unit.h"

#include <math.h>

enum { MOST_BYTES = 200 };

static int64_t as_signed(uint64_t bits, size_t size)
{
    return (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

static uint64_t combine_integers(mep_op_t op, mep_number_kind_t kind, size_t size, uint64_t a,
                                 uint64_t b)
{
    bool less = kind == MEP_SIGNED ? as_signed(a, size) < as_signed(b, size) : a < b;
    const uint64_t results[MEP_OP_COUNT] = {
        [MEP_OP_SUM] = a + b,        [MEP_OP_PRODUCT] = a * b, [MEP_OP_MIN] = less ? a : b,
        [MEP_OP_MAX] = less ? b : a, [MEP_OP_BIT_AND] = a & b, [MEP_OP_BIT_OR] = a | b,
        [MEP_OP_BIT_XOR] = a ^ b,    [MEP_OP_AND] = a && b,    [MEP_OP_OR] = a || b,
        [MEP_OP_XOR] = !a != !b};

    return results[op];
}

/* The operands have so few bits that no result is rounded. */
static double combine_floats(mep_op_t op, double a, double b)
{
    if (op == MEP_OP_SUM || op == MEP_OP_PRODUCT)
        return op == MEP_OP_SUM ? a + b : a * b;
    if (isnan(a) || isnan(b))
        return NAN;
    return (a < b) == (op == MEP_OP_MIN) ? a : b;
}

static void store_float(char *to, double value, size_t size)
{
    float narrow = (float)value;

    memcpy(to, size == sizeof value ? (void *)&value : &narrow, size);
}

/* Makes one element each of the left operand, the right one and the result. */
static void make_element(dice_t *dice, mep_op_t op, mep_number_kind_t kind, size_t size,
                         char *places[3])
{
    uint64_t integers[3];
    double floats[3];

    for (int i = 0; i < 2; i++) {
        integers[i] = dice_one_in(dice, 3) ? 0 : dice_next(dice) >> (64 - 8 * size);
        floats[i] = dice_between(dice, -999, 999) / 8.0;
        if ((op == MEP_OP_MIN || op == MEP_OP_MAX) && dice_one_in(dice, 5))
            floats[i] = NAN;
    }
    integers[2] = combine_integers(op, kind, size, integers[0], integers[1]);
    floats[2] = combine_floats(op, floats[0], floats[1]);
    for (int i = 0; i < 3; i++)
        if (kind == MEP_FLOATING)
            store_float(places[i], floats[i], size);
        else
            memcpy(places[i], &integers[i], size);
}

static void check_kernel(mep_kernel_fn *kernel, mep_op_t op, mep_number_kind_t kind, size_t size)
{
    dice_t dice = {.seed = op};

    for (size_t bytes = 0; bytes < MOST_BYTES; bytes += size) {
        size_t shift = (size_t)dice_between(&dice, 1, 8);
        char *memory[4], *data[4];

        for (int i = 0; i < 4; i++)
            data[i] = (memory[i] = mep_malloc(shift + bytes)) + shift;
        for (size_t at = 0; at < bytes; at += size)
            make_element(&dice, op, kind, size,
                         (char *[]){data[0] + at, data[1] + at, data[2] + at});
        kernel(data[3], data[0], data[1], bytes);
        CHECK(memcmp(data[3], data[2], bytes) == 0);
        kernel(data[shift % 2], data[0], data[1], bytes);
        CHECK(memcmp(data[shift % 2], data[2], bytes) == 0);
        for (int i = 0; i < 4; i++)
            free(memory[i]);
    }
}

static void match_plain_c(void)
{
    for (mep_vectors_t vectors = 0; vectors <= mep_vectors_best(); vectors++) {
        for (mep_op_t op = 0; op <= MEP_OP_XOR; op++) {
            for (mep_number_kind_t kind = 0; kind <= MEP_FLOATING; kind++) {
                for (size_t size = 1; size <= 16; size *= 2) {
                    mep_kernel_fn *kernel = mep_kernel_find(vectors, op, kind, size);

                    CHECK_EQ(kernel != NULL, size <= 8 && (kind != MEP_FLOATING ||
                                                           (size >= 4 && op <= MEP_OP_MAX)));
                    if (kernel)
                        check_kernel(kernel, op, kind, size);
                }
            }
        }
    }
}

UNIT_MAIN(NAMED(match_plain_c))
