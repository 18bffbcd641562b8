#include "lib/base/lock.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/log.h"

/* A revocation costs microseconds, so each doubles the streak that it takes to get the bias. */
enum { MIN_BIAS_THRESHOLD = 16, MAX_BIAS_THRESHOLD = 16384, SPINS_BEFORE_YIELD = 64 };

/* About a microsecond, which is less than membarrier takes. */
enum { SPINS_FOR_OWNER = 48 };

static atomic_bool can_bias;

bool mep_lock_enable_bias(void)
{
    bool works = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
                 syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;

    MEP_STORE_RELAXED(&can_bias, works);
    return works;
}

/* The holder may be waiting for this very core. */
static void back_off(unsigned attempt)
{
    if (attempt < SPINS_BEFORE_YIELD)
        mep_cpu_relax();
    else
        sched_yield();
}

static void force_out(mep_lock_t *lock, mep_thread_t *owner)
{
    while (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        if (errno != ENOMEM)
            mep_fatal("membarrier worked at start-up, but now fails (%s); allow it in the "
                      "program's seccomp filter",
                      strerror(errno));
    /* Pairs with the release in mep_lock_leave_biased(). */
    for (unsigned attempt = 0; MEP_ACQUIRE(&owner->biased_lock) == lock; attempt++)
        back_off(attempt);
}

static void revoke_bias(mep_lock_t *lock, mep_thread_t *owner)
{
    MEP_STORE_RELAXED(&lock->bias, NULL);
    /* An owner that reads this is outside, and will see no bias again. */
    MEP_RELEASE(&lock->loser, owner);
    for (unsigned spins = 0; spins < SPINS_FOR_OWNER && MEP_LOAD_RELAXED(&lock->loser); spins++)
        mep_cpu_relax();
    if (atomic_exchange_explicit(&lock->loser, NULL, memory_order_acquire))
        force_out(lock, owner);
    lock->bias_threshold =
        MEP_MIN(MEP_MAX(2 * lock->bias_threshold, MIN_BIAS_THRESHOLD), MAX_BIAS_THRESHOLD);
}

void mep_lock_forget_revocations(mep_lock_t *lock)
{
    MEP_ASSERT(mep_lock_is_held(lock));
    lock->bias_threshold = 2 * MIN_BIAS_THRESHOLD;
}

bool mep_lock_try_slow(mep_lock_t *lock, mep_thread_t *self)
{
    mep_thread_t *nobody = NULL;

    MEP_ASSERT(self != &mep_thread_unknown);
    MEP_ASSERT(!MEP_LOAD_RELAXED(&self->biased_lock) && !mep_lock_is_held(lock));
    mep_lock_concede(lock, self);
    if (MEP_LOAD_RELAXED(&lock->holder) ||
        !atomic_compare_exchange_strong_explicit(&lock->holder, &nobody, self, memory_order_acquire,
                                                 memory_order_relaxed))
        return false;

    /* First, so that the owner knows whose turn it is when it loses the bias. */
    if (self->is_background || MEP_LOAD_RELAXED(&lock->last) != self)
        lock->streak = 0;
    if (!self->is_background)
        MEP_STORE_RELAXED(&lock->last, self);

    mep_thread_t *owner = MEP_LOAD_RELAXED(&lock->bias);
    if (owner && owner != self)
        revoke_bias(lock, owner);
    if (!self->is_background && lock->streak++ >= lock->bias_threshold &&
        MEP_LOAD_RELAXED(&can_bias))
        MEP_STORE_RELAXED(&lock->bias, self);
    return true;
}

void mep_lock_enter(mep_lock_t *lock, mep_thread_t *self)
{
    for (unsigned attempt = 0; !mep_lock_try_slow(lock, self); attempt++)
        back_off(attempt);
}
