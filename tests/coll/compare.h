/* Each trial runs a random collective twice: in a random form, which multiep carries, and by the
 * host's own non-blocking call. */
#ifndef TESTS_COLL_COMPARE_H
#define TESTS_COLL_COMPARE_H

#include <mpi.h>
#include <stddef.h>

#include "tests/random/dice.h"
#include "tools/bench/worker/turns.h"

enum { MOST_RANKS = 32 };

typedef enum { BLOCKING, IMMEDIATE, PERSISTENT, ON_HOST } form_t;

typedef struct {
    uint64_t seed;
    MPI_Comm comm, reference; /* the same ranks; no other thread uses the second */
    bool is_shared;           /* but others use the first */
    bool is_native;           /* else it keeps clear of the hosts' own faults */
    form_t form;
    int rank, size, root;
    size_t bytes; /* about how many each rank gives */
    bool in_place;
    dice_t shared, own;
    char label[96];
    uint64_t digest; /* of floating-point results */
} trial_t;

void wait_for_host(MPI_Request *request);

#if MPI_VERSION >= 4
#define MAKE_PERSISTENT(name, ...) MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request)
#else
#define MAKE_PERSISTENT(name, ...) abort()
#endif

/* Makes the call in the caller's `form` on its `trial`, to the end. */
#define CALL(blocking, immediate, ...)                                \
    do {                                                              \
        MPI_Request request = MPI_REQUEST_NULL;                       \
                                                                      \
        if (form == BLOCKING)                                         \
            MPI_##blocking(__VA_ARGS__, trial->comm);                 \
        else if (form == IMMEDIATE)                                   \
            MPI_##immediate(__VA_ARGS__, trial->comm, &request);      \
        else if (form == PERSISTENT)                                  \
            MAKE_PERSISTENT(blocking, __VA_ARGS__, trial->comm);      \
        else                                                          \
            HOST(immediate)(__VA_ARGS__, trial->reference, &request); \
        trial_complete(trial, form, &request);                        \
    } while (0)

void trial_complete(const trial_t *trial, form_t form, MPI_Request *request);

_Noreturn void trial_fail(const trial_t *trial, const char *what, size_t offset);
void trial_expect_same(const trial_t *trial, const char *what, const void *got, const void *wanted,
                       size_t bytes);

void *random_bytes(dice_t *dice, size_t bytes);
void *copy_of(const void *data, size_t bytes);

void sides_open(void);
void try_move(trial_t *trial);
void try_neighbours(trial_t *trial);

void reductions_open(void);
void try_reduction(trial_t *trial);

#endif
