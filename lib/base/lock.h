/* A biased lock, which costs the thread that usually takes it two plain stores and a load.
 *
 * An atomic instruction would wait for the store buffer, and so for the ring line that the last
 * send wrote. Instead the lock is biased to one thread, which announces that it is entering and
 * then checks the bias. Any other thread takes a spin lock, clears the bias, and has the kernel run
 * a barrier on every thread: after that the owner either sees no bias, or is seen to be inside. An
 * owner that comes by soon enough saves that call, by saying that it has seen the bias gone.
 *
 * A thread holds one lock at a time, and never blocks or calls the MPI library while it does.
 */
#ifndef MEP_BASE_LOCK_H
#define MEP_BASE_LOCK_H

#include "lib/base/assert.h"
#include "lib/base/thread.h"

/* All zeros is unlocked. */
typedef struct {
    _Atomic(mep_thread_t *) bias;
    _Atomic(mep_thread_t *) last;   /* the latest to take the spin lock */
    _Atomic(mep_thread_t *) holder; /* of the spin lock, or NULL */
    _Atomic(mep_thread_t *) loser;  /* the owner, while its bias is being revoked */
    unsigned streak;                /* how often in a row `last` took it */
    unsigned bias_threshold;        /* the streak that earns the bias; grows with each revocation */
} mep_lock_t;

/* Without this, or where the kernel lacks membarrier, locks are never biased. */
bool mep_lock_enable_bias(void);

/* The slow path: these take the spin lock, and revoke the bias of another thread. */
bool mep_lock_try_slow(mep_lock_t *lock, mep_thread_t *self);
void mep_lock_enter(mep_lock_t *lock, mep_thread_t *self);

/* With the lock: the next streak earns the bias soon, however often it has been revoked. */
void mep_lock_forget_revocations(mep_lock_t *lock);

/* For a thread that does not hold the lock. */
MEP_INLINE void mep_lock_concede(mep_lock_t *lock, mep_thread_t *self)
{
    /* Pairs with both the store and the exchange in revoke_bias(). */
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&lock->loser) == self))
        atomic_compare_exchange_strong(&lock->loser, &self, NULL);
}

/* Whether the calling thread holds it, by bias or not. */
static inline bool mep_lock_is_held(const mep_lock_t *lock)
{
    return MEP_LOAD_RELAXED(&mep_thread_current->biased_lock) == lock ||
           MEP_LOAD_RELAXED(&lock->holder) == mep_thread_current;
}

MEP_INLINE void mep_lock_leave_biased(mep_thread_t *self)
{
    /* Pairs with the acquire in force_out(). */
    MEP_RELEASE(&self->biased_lock, NULL);
}

MEP_INLINE bool mep_lock_try_biased(mep_lock_t *lock, mep_thread_t *self)
{
    /* All unregistered threads write the one record, so it tells nothing about them. */
    MEP_ASSERT(self == &mep_thread_unknown ||
               (!MEP_LOAD_RELAXED(&self->biased_lock) && !mep_lock_is_held(lock)));
    /* A release too: a revoker of the last lock held may miss the NULL in between. */
    MEP_RELEASE(&self->biased_lock, lock);
    /* Becomes a full fence through the membarrier in force_out(). */
    atomic_signal_fence(memory_order_seq_cst);
    /* Only `self` sets the bias to itself, so nobody has been inside since it last was. */
    if (MEP_LIKELY(MEP_LOAD_RELAXED(&lock->bias) == self))
        return true;
    mep_lock_leave_biased(self);
    return false;
}

MEP_INLINE bool mep_lock_try(mep_lock_t *lock, mep_thread_t *self)
{
    return mep_lock_try_biased(lock, self) || mep_lock_try_slow(lock, self);
}

MEP_INLINE void mep_lock_leave(mep_lock_t *lock, mep_thread_t *self)
{
    MEP_ASSERT(self == mep_thread_current && mep_lock_is_held(lock));
    if (MEP_LIKELY(MEP_LOAD_RELAXED(&self->biased_lock) != NULL))
        mep_lock_leave_biased(self);
    else /* Pairs with the compare-and-swap in mep_lock_try_slow(). */
        MEP_RELEASE(&lock->holder, NULL);
}

#endif
