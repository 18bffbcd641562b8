/* What multiep-bench and its worker both know: the tests, the styles, and how they talk.
 *
 *     worker STYLE single|multiple RANKS GROUPS SECONDS turns|alone TEST:BYTES...
 *
 * The job's RANKS x GROUPS processes form GROUPS independent groups, which stand in for threads.
 * Rank 0 prints these lines, each after MEP_BENCH_PREFIX:
 *
 *     job NODES MPI_LIBRARY_VERSION
 *     result FIGURE TRANSPORT FIGURE     for each TEST:BYTES in turn
 *     lacks                              in its place, if the MPI library is too old for the test
 *
 * TRANSPORT is "plain" without multiep. The second figure is the MPI library's in its turns, or 0.
 */
#ifndef MEP_BENCH_SUITE_H
#define MEP_BENCH_SUITE_H

#include <stdbool.h>

#define MEP_BENCH_PREFIX "[multiep-bench] "

/* X(NAME, name, size unit, default sizes...). Sizes must be multiples of the unit. */
#define MEP_TESTS(X)                                       \
    X(RATE, rate, 1, 8, 64, 512)                           \
    X(LATENCY, latency, 1, 8, 512, 32 << 10)               \
    X(BANDWIDTH, bandwidth, 1, 4 << 10, 64 << 10, 1 << 20) \
    X(ALLREDUCE, allreduce, 8, 8, 4 << 10, 1 << 20)        \
    X(ALLTOALL, alltoall, 1, 8, 4 << 10, 64 << 10)         \
    X(BCAST, bcast, 1, 8, 4 << 10, 1 << 20)                \
    X(IALLREDUCE, iallreduce, 8, 8, 1 << 20)               \
    X(OVERLAP, overlap, 8, 1 << 20)                        \
    X(SPARSE, sparse, 8, 64)                               \
    X(NEIGHBOURS, neighbours, 8, 1 << 10)                  \
    X(USER_OP, user_op, 8, 64)                             \
    X(MAXLOC, maxloc, 16, 16)                              \
    X(TRANSPOSE, transpose, 512, 64 << 10)                 \
    X(EXCHANGE, exchange, 8, 1 << 20)                      \
    X(BUSY_SENDER, busy_sender, 8, 4 << 20)                \
    X(PARTITIONED, partitioned, 8, 4 << 10)                \
    X(NEW_TYPE, new_type, 8, 512)                          \
    X(NEW_COMM, new_comm, 8, 8)

#define MEP_TEST_ID(id, ...) MEP_TEST_##id,
typedef enum { MEP_TESTS(MEP_TEST_ID) MEP_TEST_COUNT } mep_test_t;

typedef enum {
    MEP_STYLE_COMM,
    MEP_STYLE_TAG,
    MEP_STYLE_SHARED,
    MEP_STYLE_WILD,
    MEP_STYLE_COLD,
    MEP_STYLE_SINGLE,
    MEP_STYLE_ONE_TAG,
    MEP_STYLE_WILDCARDS,
    MEP_STYLE_COUNT
} mep_style_t;

static inline const char *mep_test_name(int test)
{
#define MEP_TEST_NAME(id, name, ...) #name,
    return (const char *[]){MEP_TESTS(MEP_TEST_NAME)}[test];
}

static inline const char *mep_style_name(int style)
{
    return (const char *[]){"comm", "tag",    "shared",  "wild",
                            "cold", "single", "one_tag", "wildcards"}[style];
}

/* Any thread may get any message. */
static inline bool mep_style_is_pool(mep_style_t style)
{
    return style == MEP_STYLE_ONE_TAG || style == MEP_STYLE_WILDCARDS;
}

/* The figure of these grows with speed; that of the others is a time. */
static inline bool mep_test_is_stream(mep_test_t test)
{
    return test == MEP_TEST_RATE || test == MEP_TEST_BANDWIDTH;
}

/* The steps of real programs, in worker/shapes.c. */
static inline bool mep_test_is_shape(mep_test_t test)
{
    return test >= MEP_TEST_IALLREDUCE;
}

static inline const char *mep_test_unit(mep_test_t test)
{
    return test == MEP_TEST_RATE ? "Mmsg/s" : test == MEP_TEST_BANDWIDTH ? "GB/s" : "us";
}

#endif
