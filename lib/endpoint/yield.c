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

/* A yield in which no waiter ran for this long went to a thread that computes. That is assumed to
 * go on for a multiple of the yield's time, which grows if it does. */
#define LONG_GAP (500 * MEP_US)
enum { MAX_BUSY_YIELDS = 16 };
#define MAX_BUSY_TIME (100 * MEP_MS)

/* Only the threads on one CPU write its log, and a lost update does no harm. */
void mep_yield_take_turn(mep_core_use_t *core, const mep_segment_t *segment, uint64_t now)
{
    mep_cpu_log_t *log = mep_segment_cpu_log(segment, sched_getcpu());
    uint32_t turns = MEP_LOAD_RELAXED(&log->turns);

    if (now > MEP_LOAD_RELAXED(&log->latest) + LONG_GAP)
        MEP_STORE_RELAXED(&log->long_gaps, MEP_LOAD_RELAXED(&log->long_gaps) + 1);
    if (now)
        MEP_STORE_RELAXED(&log->latest, now);
    if (log == core->log && turns == core->turn)
        return;
    if (log == core->log)
        core->other_waiters = MEP_MAX(core->other_waiters, turns - core->turn);
    else /* What it knew was of another CPU. */
        core->yield_time = 0;
    core->log = log;
    core->turn = turns + 1;
    MEP_STORE_RELAXED(&log->turns, core->turn);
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

    const mep_cpu_log_t *log = core->log;
    uint32_t long_gaps = MEP_LOAD_RELAXED(&log->long_gaps), known_waiters = core->other_waiters;
    uint64_t before = mep_clock_now();

    core->skipped_yields = core->other_waiters = 0;
    sched_yield();

    uint64_t after = mep_clock_now(), took = after - before;
    mep_yield_take_turn(core, segment, after);
    /* The scheduler may ignore one yield and honour the next, so a quick one proves little. */
    core->yield_time = MEP_MAX(took, core->yield_time / 2);
    if (MEP_LOAD_RELAXED(&log->long_gaps) != long_gaps) {
        core->busy_yields = MEP_MIN(2 * core->busy_yields + 1, MAX_BUSY_YIELDS);
        core->busy_until = after + MEP_MIN(core->busy_yields * took, MAX_BUSY_TIME);
    } else if (core->other_waiters) {
        core->busy_yields /= 2;
    } else {
        core->other_waiters = known_waiters;
    }
    if (took > CONTEXT_SWITCH_TIME)
        core->contention = MEP_MIN(core->contention + CONTENTION_STEP, MAX_CONTENTION);
    else if (core->contention)
        core->contention--;
    return took;
}
