/* How the program's threads wait.
 *
 * A waiter polls its endpoint. Now and then it also polls the other endpoints that it has used,
 * calls the MPI library, rings the doorbells of ranks that block it, and yields (yield.h). After a
 * long time without progress it sleeps, briefly. But while the MPI library has work, one waiter of
 * the rank calls it between any two polls, and stays awake.
 *
 *     for (mep_waiter_t waiter = {0}; !finished();)
 *         mep_wait_step(&waiter, endpoint);
 */
#ifndef MEP_ENDPOINT_WAIT_H
#define MEP_ENDPOINT_WAIT_H

#include "lib/endpoint/engine.h"

typedef struct {
    unsigned idle_polls;
    uint64_t idle_since, yielded; /* the time that it has given away since then */
    bool ready_to_sleep, drives_host;
    const mep_request_t *request; /* if it waits for just one */
    bool needs_polling;           /* it also waits for something that will not wake this endpoint */
} mep_waiter_t;

void mep_wait_step(mep_waiter_t *waiter, mep_endpoint_t *endpoint);

void mep_wait_slow(mep_request_t *request);

MEP_INLINE void mep_wait(mep_request_t *request)
{
    if (!mep_request_is_complete(request))
        mep_wait_slow(request);
}

/* A test goes on polling while that moves anything, up to this often. */
enum { MEP_POLLS_PER_TEST = 64 };

/* Polls once, unless another thread is at it. True if anything moved. */
bool mep_wait_poll(mep_endpoint_t *endpoint);

/* Call this when a test or probe finds nothing. The program may be spinning on it, so this does
 * what a waiter would, except sleep. */
void mep_wait_missed(mep_endpoint_t *endpoint);

/* The same, for a caller that tests in the MPI library too. */
void mep_wait_missed_in_both(mep_endpoint_t *endpoint);

/* How long a peer may hold this thread up before its doorbell is rung. */
uint64_t mep_wait_doorbell_delay(const mep_thread_t *self);

/* For a thread that waits in the MPI library: polls its endpoints. True if anything moved. */
bool mep_wait_in_host(mep_engine_t *engine);

#endif
