/* When a waiting thread should give its core away.
 *
 * A yield is cheap if it goes to other waiters, which soon yield back and may be the ones awaited.
 * It costs a whole time slice if it goes to a thread that computes. So a thread times its yields,
 * and counts the waiters that take turns with it. If there are none, it spins for longer than a
 * yield would take before it risks another.
 */
#ifndef MEP_ENDPOINT_YIELD_H
#define MEP_ENDPOINT_YIELD_H

#include "lib/base/thread.h"
#include "lib/transport/shm/segment.h"

/* Call this now and then while waiting, so that the waiters of one core learn of each other. `now`
 * may be 0, except for once in a hundred microseconds or so. */
void mep_yield_take_turn(mep_core_use_t *core, const mep_segment_t *segment, uint64_t now);

/* How long a wait should spin before its first yield. */
uint64_t mep_yield_patience(const mep_core_use_t *core);

/* Whether recent yields have run other threads. */
bool mep_yield_is_crowded(const mep_core_use_t *core);

enum { MEP_MANY_WAITERS = 3 };

/* The count outlives the waiters, so recent yields must bear it out. */
static inline bool mep_yield_has_many_waiters(const mep_core_use_t *core)
{
    return core->other_waiters >= MEP_MANY_WAITERS && mep_yield_is_crowded(core);
}

/* For a thread that may have work of its own, as one that tests does. Beside a thread that computes
 * it should yield for only a small share of the time. */
static inline bool mep_yield_is_affordable(const mep_core_use_t *core, uint64_t now)
{
    return now >= core->busy_until;
}

/* Follows mep_yield_take_turn(). Returns the time that it took. On a core that seems free, most
 * calls do nothing. */
uint64_t mep_yield(mep_core_use_t *core, const mep_segment_t *segment);

#endif
