#include "lib/endpoint/turn.h"

#include "lib/base/clock.h"

#define TURN (48 * MEP_US)

/* Each look costs the busy thread a cache miss. */
#define FIRST_LOOK (MEP_US / 2)
#define BETWEEN_LOOKS (2 * MEP_US)

/* With longer gaps between its operations, a thread leaves enough room for others. */
#define BUSY_GAP (MEP_US / 8)

enum { MOST_VAIN_LOOKS = 8 };

static uint64_t spin_until(uint64_t time)
{
    uint64_t now;

    while ((now = mep_clock_now()) < time)
        mep_cpu_relax();
    return now;
}

typedef enum { SOON_IDLE, LATER_IDLE, TURN_ENDED } outcome_t;

static outcome_t wait_while_busy(mep_turn_t *turn, const _Atomic uint32_t *posts)
{
    uint64_t now = mep_clock_now();

    for (uint64_t pause = FIRST_LOOK;; pause = MEP_MIN(2 * pause, BETWEEN_LOOKS)) {
        now = spin_until(now + pause * MEP_LOAD_RELAXED(&turn->waiting));

        uint64_t began = MEP_LOAD_RELAXED(&turn->began);
        uint32_t count = MEP_LOAD_RELAXED(posts);

        /* Taking over from an idle thread begins no turn, so that one may come back at once. */
        if (count - atomic_exchange(&turn->posts_seen, count) < pause / BUSY_GAP)
            return pause < BETWEEN_LOOKS ? SOON_IDLE : LATER_IDLE;
        if (now > began + TURN && atomic_compare_exchange_strong(&turn->began, &began, now))
            return TURN_ENDED;
    }
}

/* Where looking proves vain, as in a ping-pong, it is done less and less often. */
bool mep_turn_wait(mep_turn_t *turn, const _Atomic uint32_t *posts, mep_thread_t *self)
{
    if (self->turns_to_skip) {
        self->turns_to_skip--;
        return false;
    }
    if (atomic_fetch_add(&turn->waiting, 1) == 0)
        MEP_STORE_RELAXED(&turn->posts_seen, MEP_LOAD_RELAXED(posts));

    outcome_t outcome = wait_while_busy(turn, posts);
    bool was_busy = outcome != SOON_IDLE;
    atomic_fetch_sub(&turn->waiting, 1);
    self->vain_looks = was_busy ? 0 : MEP_MIN(self->vain_looks + 1, MOST_VAIN_LOOKS);
    self->turns_to_skip = (1U << self->vain_looks) / 4;
    if (was_busy)
        MEP_STORE_RELAXED(&self->lock_waits, MEP_LOAD_RELAXED(&self->lock_waits) + 1);
    return outcome == TURN_ENDED;
}
