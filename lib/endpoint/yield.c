#include "lib/endpoint/yield.h"

#include <sched.h>

#include "lib/base/clock.h"

/* Contention rises by a step when a yield ran another thread, and else falls by one. */
enum { CONTENTION_STEP = 4, MAX_CONTENTION = 16 };
#define CONTEXT_SWITCH_TIME (3 * MEP_US)

/* In a row, on a free core: each takes a microsecond. */
enum { YIELDS_SKIPPED = 3 };

/* Among waiters, a thread spins for this fraction of the turn that each of the others takes. */
enum { SHARE_OF_TURN = 32 };

#define MAX_PATIENCE (8 * MEP_MS)

/* A longer turn is that of a thread that computes. Tests then yield for only a small share of the
 * time, since their caller may have work too. */
#define LONG_TURN (500 * MEP_US)
enum { TEST_PAUSE_IN_YIELDS = 16 };
#define MAX_TEST_PAUSE (100 * MEP_MS)

/* Only the threads on one CPU write its counter, so it needs no atomic increment. */
void mep_yield_take_turn(mep_core_use_t *core, const mep_segment_t *segment)
{
    _Atomic uint32_t *turns = mep_segment_turns(segment, sched_getcpu());
    uint32_t latest = MEP_LOAD_RELAXED(turns);

    if (turns == core->turns && latest == core->turn)
        return;
    if (turns == core->turns)
        core->other_waiters = MEP_MAX(core->other_waiters, latest - core->turn);
    else /* What it knew was of another CPU. */
        core->yield_time = 0;
    core->turns = turns;
    core->turn = latest + 1;
    MEP_STORE_RELAXED(turns, core->turn);
}

uint64_t mep_yield_patience(const mep_core_use_t *core)
{
    return core->other_waiters ? core->yield_time / core->other_waiters / SHARE_OF_TURN
                               : MEP_MIN(2 * core->yield_time, MAX_PATIENCE);
}

bool mep_yield_is_crowded(const mep_core_use_t *core)
{
    return core->contention > CONTENTION_STEP;
}

uint64_t mep_yield(mep_core_use_t *core, const mep_segment_t *segment)
{
    if (!core->contention && core->skipped_yields++ < YIELDS_SKIPPED)
        return 0;
    core->skipped_yields = core->other_waiters = 0;

    uint64_t before = mep_clock_now();
    sched_yield();
    uint64_t after = mep_clock_now(), took = after - before;

    /* The scheduler may ignore one yield, and honour the next. */
    core->yield_time = MEP_MAX(took, core->yield_time / 2);
    mep_yield_take_turn(core, segment);
    if (took > CONTEXT_SWITCH_TIME)
        core->contention = MEP_MIN(core->contention + CONTENTION_STEP, MAX_CONTENTION);
    else if (core->contention)
        core->contention--;
    if (took / (core->other_waiters + UINT64_C(1)) > LONG_TURN)
        core->next_test_yield = after + MEP_MIN(TEST_PAUSE_IN_YIELDS * took, MAX_TEST_PAUSE);
    return took;
}
