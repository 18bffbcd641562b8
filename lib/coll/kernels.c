#include "lib/coll/kernels.h"

#include <string.h>

/* Operations on two vectors. A comparison gives a vector of integers with all bits set or none. */
#define SELECT(mask, a, b) (((mask) & (__typeof__(mask))(a)) | (~(mask) & (__typeof__(mask))(b)))
#define IS_NAN(a) ((a) != (a)) /* NOLINT(misc-redundant-expression) */
#define SUM(a, b) ((a) + (b))
#define PRODUCT(a, b) ((a) * (b))
#define MIN(a, b) SELECT(((a) < (b)) | IS_NAN(a), a, b)
#define MAX(a, b) SELECT(((a) > (b)) | IS_NAN(a), a, b)
#define BIT_AND(a, b) ((a) & (b))
#define BIT_OR(a, b) ((a) | (b))
#define BIT_XOR(a, b) ((a) ^ (b))
#define AND(a, b) (((a) != 0) & ((b) != 0) & 1)
#define OR(a, b) ((((a) != 0) | ((b) != 0)) & 1)
#define XOR(a, b) ((((a) != 0) ^ ((b) != 0)) & 1)

/* Signed integers borrow the unsigned kernels where the bits are the same. */
#define ORDERED(X, kind, type) X(MIN, kind, type) X(MAX, kind, type)
#define ARITHMETIC(X, kind, type) ORDERED(X, kind, type) X(SUM, kind, type) X(PRODUCT, kind, type)
#define BITWISE(X, kind, type) X(BIT_AND, kind, type) X(BIT_OR, kind, type) X(BIT_XOR, kind, type)
#define LOGICAL(X, kind, type) X(AND, kind, type) X(OR, kind, type) X(XOR, kind, type)
#define INTEGERS(X, type)                \
    ORDERED(X, MEP_SIGNED, type)         \
    ARITHMETIC(X, MEP_UNSIGNED, u##type) \
    BITWISE(X, MEP_UNSIGNED, u##type)    \
    LOGICAL(X, MEP_UNSIGNED, u##type)
#define KERNELS(X)                     \
    INTEGERS(X, int8_t)                \
    INTEGERS(X, int16_t)               \
    INTEGERS(X, int32_t)               \
    INTEGERS(X, int64_t)               \
    ARITHMETIC(X, MEP_FLOATING, float) \
    ARITHMETIC(X, MEP_FLOATING, double)

#define SWEEP(op, type, width)                         \
    for (; bytes - done >= (width); done += (width)) { \
        type a __attribute__((vector_size(width)));    \
        __typeof__(a) b;                               \
                                                       \
        memcpy(&a, (const char *)left + done, width);  \
        memcpy(&b, (const char *)right + done, width); \
        a = (__typeof__(a))op(a, b);                   \
        memcpy((char *)result + done, &a, width);      \
    }

#define DEFINE(name, op, type, width)                                                 \
    static void name(void *result, const void *left, const void *right, size_t bytes) \
    {                                                                                 \
        size_t done = 0;                                                              \
                                                                                      \
        SWEEP(op, type, width)                                                        \
        SWEEP(op, type, sizeof(type))                                                 \
    }

#define DEFINE_BASIC(op, kind, type) DEFINE(basic_##op##_##type, op, type, 16)
KERNELS(DEFINE_BASIC)

#ifdef __x86_64__
#define DEFINE_AVX2(op, kind, type) \
    __attribute__((target("avx2"))) DEFINE(avx2_##op##_##type, op, type, 32)
KERNELS(DEFINE_AVX2)
#define VERSIONS(op, type) basic_##op##_##type, avx2_##op##_##type
#else
#define VERSIONS(op, type) basic_##op##_##type
#endif

static const struct {
    mep_op_t op;
    mep_number_kind_t kind;
    size_t size;
    mep_kernel_fn *versions[MEP_VECTORS_AVX2 + 1];
} kernels[] = {
#define ROW(op, kind, type) {MEP_OP_##op, kind, sizeof(type), {VERSIONS(op, type)}},
    KERNELS(ROW)};

mep_vectors_t mep_vectors_best(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2"))
        return MEP_VECTORS_AVX2;
#endif
    return MEP_VECTORS_BASIC;
}

mep_kernel_fn *mep_kernel_find(mep_vectors_t vectors, mep_op_t op, mep_number_kind_t kind,
                               size_t size)
{
    if (kind == MEP_SIGNED && op != MEP_OP_MIN && op != MEP_OP_MAX)
        kind = MEP_UNSIGNED;
    for (size_t i = 0; i < MEP_COUNT_OF(kernels); i++)
        if (kernels[i].op == op && kernels[i].kind == kind && kernels[i].size == size)
            return kernels[i].versions[vectors];
    return NULL;
}
