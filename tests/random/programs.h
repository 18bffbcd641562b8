/* Random legal MPI programs whose results do not depend on timing or on the MPI.
 *
 * A program has one to four lanes, each played by one thread of every rank. A lane is a series of
 * steps. All ranks draw a step's whole plan from the same dice, and each plays its own part.
 * Whatever a rank observes goes into a digest, which any correct MPI reproduces.
 */
#ifndef TESTS_RANDOM_PROGRAMS_H
#define TESTS_RANDOM_PROGRAMS_H

#include "tests/random/dice.h"

#include <mpi.h>

enum { MAX_LANES = 4, MAX_RANKS = 16, TAGS_PER_STEP = 8, KIB = 1024 };

/* What a program promises, for the mapping of the same name. */
typedef enum { PROMISE_NOTHING, PROMISE_TAG, PROMISE_THREAD } promise_t;

typedef struct {
    long seed;
    int index;
    promise_t promise;
    bool trace;
    bool is_reference; /* played on a plain host, whose MPI_Comm_disconnect may not wait */
    int steps;
    uint64_t digest;
} lane_t;

/* A lane's view of a communicator. */
typedef struct {
    lane_t *lane;
    MPI_Comm comm; /* for messages; other lanes may use it too, with their own tags */
    MPI_Comm own;  /* the same ranks, for collectives */
    int rank, size;
    int depth;     /* how many constructors lie between it and the lane's first */
    bool any_tag;  /* MPI_ANY_TAG is allowed, and cannot meet another lane's message */
    int first_tag; /* of the TAGS_PER_STEP that the current step has to itself */
} scope_t;

/* programs.c */
_Noreturn void lane_fail(const lane_t *lane, const char *what);
void *allocate(size_t count, size_t size);

/* steps.c */
scope_t scope_of(lane_t *lane, MPI_Comm comm, MPI_Comm own, bool any_tag);
void play_steps(scope_t *scope, dice_t *dice, int count);

/* The steps: exchange.c, baton.c, patterns.c, collectives.c and communicators.c. */
void step_exchange(scope_t *scope, dice_t *dice);
void step_flood(scope_t *scope, dice_t *dice);
void step_baton(scope_t *scope, dice_t *dice);
void step_shift(scope_t *scope, dice_t *dice);
void step_relay(scope_t *scope, dice_t *dice);
void step_funnel(scope_t *scope, dice_t *dice);
void step_cancel(scope_t *scope, dice_t *dice);
void step_cancel_from_afar(scope_t *scope, dice_t *dice);
void step_slow_consumer(scope_t *scope, dice_t *dice);
void step_collective(scope_t *scope, dice_t *dice);
void step_new_comm(scope_t *scope, dice_t *dice);
void step_free_in_flight(scope_t *scope, dice_t *dice);
void step_disconnect(scope_t *scope, dice_t *dice);

/* collectives.c: an operation on unsigned ints that does not commute. The caller frees it. */
MPI_Op own_operation(void);

/* communicators.c: gives `comm` hints drawn from the dice; false if they forbid MPI_ANY_TAG. */
bool set_random_hints(MPI_Comm comm, int lane, dice_t *dice);

/* completion.c: completes them all through one of the Wait and Test calls. */
void complete_all(dice_t *dice, int count, MPI_Request *requests, MPI_Status *statuses);

/* buffers.c */

/* A message as MPI sees it: so many of one basic type. The seed gives both sides' layouts. */
typedef struct {
    dice_t dice;
    int basic;
    int bytes; /* roughly: the sender's type rounds it down */
} signature_t;

typedef struct {
    void *address;
    int count;
    MPI_Datatype type;
    bool derived;
    unsigned char *memory; /* with a margin on both sides */
    size_t memory_bytes;
} buffer_t;

int random_size(dice_t *dice);
signature_t random_signature(dice_t *dice, int bytes);
buffer_t buffer_to_send(const signature_t *signature);
buffer_t buffer_to_receive(const signature_t *signature);

/* Overwrites all of its memory, gaps and margins too. */
void buffer_fill(buffer_t *buffer, uint64_t seed);

/* Swaps the type for a copy and frees it, though an operation may be using it. */
void buffer_renew_type(buffer_t *buffer);
void buffer_free(buffer_t *buffer);

void fill_bytes(void *memory, size_t bytes, uint64_t seed);
uint64_t digest_bytes(uint64_t digest, const void *memory, size_t bytes);

/* Covers the status, the payload, and that nothing else was written. */
uint64_t digest_received(uint64_t digest, const buffer_t *buffer, const MPI_Status *status);

#endif
