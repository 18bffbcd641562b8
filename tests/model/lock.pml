/* The biased lock of lib/base/lock.h: one thread is inside at a time, and it sees what the last
 * one wrote. Any thread may earn the bias whenever it takes the spin lock, or not, as the
 * background thread never does.
 *
 * Faults that spin must find: NO_MEMBARRIER, NO_WAIT_FOR_OWNER, PLAIN_LEAVE, PLAIN_LOSER.
 */
#ifndef THREADS
#define THREADS 2
#endif
#ifndef TURNS
#define TURNS 3
#endif

#define BIAS 0 /* 0, or a thread's number plus 1 */
#define HOLDER 1
#define DATA 2
#define LOSER 3
#define INSIDE(thread) (4 + (thread))
#define WORDS (4 + THREADS)

#include "memory.pml"

byte holders, entries;

inline critical_section() {
    d_step { holders++; assert(holders == 1) }
    load(SELF, DATA, seen);
    d_step { assert(seen == entries); entries++; seen = 0 }
    store(SELF, DATA, entries);
    holders--
}

inline leave_biased() {
#ifdef PLAIN_LEAVE
    store(SELF, INSIDE(SELF), 0)
#else
    store_release(SELF, INSIDE(SELF), 0)
#endif
}

/* Each thread runs a full fence, at some moment of its own between the call and its return. */
inline membarrier() {
    DRAINED(SELF);
    for (other : 0 .. THREADS - 1) {
        DRAINED(other)
    }
    other = 0
}

inline force_out() {
#ifndef NO_MEMBARRIER
    membarrier();
#endif
#ifndef NO_WAIT_FOR_OWNER
    memory[INSIDE(owner - 1)] == 0
#else
    skip
#endif
}

inline revoke_bias() {
    store(SELF, BIAS, 0);
#ifdef PLAIN_LOSER
    store(SELF, LOSER, owner);
#else
    store_release(SELF, LOSER, owner);
#endif
    load(SELF, LOSER, seen);
    if
    :: seen -> exchange(SELF, LOSER, 0, seen)
    :: else
    fi;
    if
    :: seen -> seen = 0; force_out()
    :: else
    fi
}

/* A test or a poll may concede, and go away without the lock. */
inline concede() {
    d_step {
        DRAINED(SELF);
        memory[LOSER] = (memory[LOSER] == SELF + 1 -> 0 : memory[LOSER])
    }
}

inline pass_slow() {
    d_step { DRAINED(SELF) && !memory[HOLDER]; memory[HOLDER] = true }
    load(SELF, BIAS, owner);
    if
    :: owner != 0 && owner != SELF + 1 -> revoke_bias()
    :: else
    fi;
    owner = 0;
    if
    :: store(SELF, BIAS, SELF + 1)
    :: true
    fi;
    critical_section();
    store_release(SELF, HOLDER, false)
}

active [THREADS] proctype thread() {
    byte turn, owner, seen, other;

    for (turn : 1 .. TURNS) {
        if
        :: memory[LOSER] == SELF + 1 -> concede()
        :: true
        fi;
        store_release(SELF, INSIDE(SELF), 1);
        load(SELF, BIAS, owner);
        if
        :: owner == SELF + 1 -> owner = 0; critical_section(); leave_biased()
        :: else -> owner = 0; leave_biased(); pass_slow()
        fi
    }
}
