/* Finds the maxima of some numbers over a group of ranks, and never makes one wait for another.
 *
 * The MPI library's own non-blocking collectives would need the program's communicator, which then
 * could not be freed before they end. So these are plain messages, on a communicator of their own.
 * In round k each member tells the one 2^k places on all that it has heard so far. */
#ifndef MEP_INTERPOSE_PROFILE_DISSEMINATION_H
#define MEP_INTERPOSE_PROFILE_DISSEMINATION_H

#include "lib/base/compiler.h"

typedef struct {
    int rounds;
    int receivers[31]; /* the rank in the job to tell in each round */
} mep_dissemination_plan_t;

/* Called once for each exchange, by any thread. `maxima` is NULL if it was given up, because some
 * member did not take part, or has fallen too far behind. */
typedef void mep_dissemination_done_fn(void *owner, const int64_t *maxima);

/* Both are collective over the job. The second ends all exchanges, one way or the other. */
void mep_dissemination_open(mep_dissemination_done_fn *done);
void mep_dissemination_close(void);

/* All members give the same `name` and `count`, and no other exchange has that name. No number is
 * negative. The next poll sends them. */
void mep_dissemination_start(const mep_dissemination_plan_t *plan, uint64_t name,
                             const int64_t *numbers, size_t count, void *owner);

/* Moves the exchanges on, if one is new or a pause has passed. `now` is by the system's clock. */
void mep_dissemination_poll(uint64_t now);

#endif
