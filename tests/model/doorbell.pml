/* How ranks ring a doorbell (mep_shm_ring_doorbell) and the background thread answers
 * (lib/endpoint/background.c). Even with no time limit on its sleep, it serves every request, and
 * it stops when told to.
 *
 * Faults that spin must find: LATE_CLEAR, RING_FIRST.
 */
#define SENDERS 2
#define FRAMES 2
#define THREADS (SENDERS + 1)

#define PUBLISHED(endpoint) (endpoint)
#define WANTED SENDERS
#define RUNG (SENDERS + 1)
#define STOPPING (SENDERS + 2)
#define WORDS (SENDERS + 3)

#include "memory.pml"
#include "futex.pml"

byte served[SENDERS], finished;

inline set_wanted() {
    d_step { DRAINED(SELF); memory[WANTED] = memory[WANTED] | 1 << SELF }
}

inline ring() {
    exchange(SELF, RUNG, true, was_rung);
    if
    :: !was_rung -> futex_wake()
    :: else -> was_rung = false
    fi
}

/* Each is held up until its frame is read. The last to finish stops the background thread. */
active [SENDERS] proctype sender() {
    byte frame, was_rung;

    for (frame : 1 .. FRAMES) {
        store_release(SELF, PUBLISHED(SELF), frame);
#ifdef RING_FIRST
        ring();
        set_wanted();
#else
        set_wanted();
        ring();
#endif
        served[SELF] == frame
    }
    if
    :: d_step { finished < SENDERS - 1; finished++ }
    :: finished == SENDERS - 1 ->
        exchange(SELF, STOPPING, true, was_rung);
        ring()
    fi
}

active proctype background() {
    byte wanted, endpoint, unused;

    do
    ::
#ifndef LATE_CLEAR
        exchange(SELF, RUNG, false, unused);
#endif
        exchange(SELF, WANTED, 0, wanted);
#ifdef LATE_CLEAR
        exchange(SELF, RUNG, false, unused);
#endif
        for (endpoint : 0 .. SENDERS - 1) {
            if
            :: wanted & 1 << endpoint -> served[endpoint] = memory[PUBLISHED(endpoint)]
            :: else
            fi
        }
        if
        :: memory[STOPPING] -> break
        :: else -> futex_wait(RUNG, false, false)
        fi
    od
}
