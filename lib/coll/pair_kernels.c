#include "lib/coll/kernels.h"

#include <string.h>

/* X(name, kind, type of the value, type of the location, whether they are alike) */
#define PAIRS(X)                                                  \
    X(short_int, MEP_SIGNED, int16_t, int32_t, false)             \
    X(int_int, MEP_SIGNED, int32_t, int32_t, false)               \
    X(long_int, MEP_SIGNED, int64_t, int32_t, false)              \
    X(float_int, MEP_FLOATING, float, int32_t, false)             \
    X(double_int, MEP_FLOATING, double, int32_t, false)           \
    X(long_double_int, MEP_FLOATING, long double, int32_t, false) \
    X(two_ints, MEP_SIGNED, int32_t, int32_t, true)               \
    X(two_longs, MEP_SIGNED, int64_t, int64_t, true)              \
    X(two_floats, MEP_FLOATING, float, float, true)               \
    X(two_doubles, MEP_FLOATING, double, double, true)

/* As in a minimum or maximum, a NaN beats any number. */
#define IS_NAN(a) ((a) != (a)) /* NOLINT(misc-redundant-expression) */
#define LESS(a, b) ((a) < (b) || (IS_NAN(a) && !IS_NAN(b)))
#define GREATER(a, b) ((a) > (b) || (IS_NAN(a) && !IS_NAN(b)))

#define DEFINE(name, beats, value_type, location_type)                                            \
    static void name(void *result, const void *left, const void *right, size_t bytes)             \
    {                                                                                             \
        struct __attribute__((packed)) {                                                          \
            value_type value;                                                                     \
            location_type location;                                                               \
        } a, b;                                                                                   \
                                                                                                  \
        for (size_t done = 0; bytes - done >= sizeof a; done += sizeof a) {                       \
            const char *first = (const char *)left + done;                                        \
            const char *second = (const char *)right + done;                                      \
                                                                                                  \
            memcpy(&a, first, sizeof a);                                                          \
            memcpy(&b, second, sizeof b);                                                         \
            bool second_wins =                                                                    \
                beats(b.value, a.value) || (!beats(a.value, b.value) && b.location < a.location); \
            memmove((char *)result + done, second_wins ? second : first, sizeof a);               \
        }                                                                                         \
    }

#define DEFINE_BOTH(name, kind, value_type, location_type, alike) \
    DEFINE(min_##name, LESS, value_type, location_type)           \
    DEFINE(max_##name, GREATER, value_type, location_type)
PAIRS(DEFINE_BOTH)

static const struct {
    mep_number_kind_t kind;
    bool alike;
    size_t value_size;
    mep_kernel_fn *min, *max;
} kernels[] = {
#define ROW(name, kind, value_type, location_type, alike) \
    {kind, alike, sizeof(value_type), min_##name, max_##name},
    PAIRS(ROW)};

mep_kernel_fn *mep_kernel_find_for_pairs(mep_op_t op, mep_number_kind_t kind, size_t value_size,
                                         bool alike)
{
    for (size_t i = 0; op >= MEP_OP_MIN_LOCATION && i < MEP_COUNT_OF(kernels); i++)
        if (kernels[i].kind == kind && kernels[i].value_size == value_size &&
            kernels[i].alike == alike)
            return op == MEP_OP_MIN_LOCATION ? kernels[i].min : kernels[i].max;
    return NULL;
}
