/* What multiep keeps for each thread.
 *
 * Records are never freed, since locks point at them: a new thread takes over that of a dead one.
 */
#ifndef MEP_BASE_THREAD_H
#define MEP_BASE_THREAD_H

#include <pthread.h>

#include "lib/base/compiler.h"
#include "lib/base/settings.h"

/* What a thread has learnt about the others on its core; see lib/endpoint/yield.h. */
typedef struct {
    uint64_t yield_time; /* that recent yields took */
    uint64_t busy_until; /* a thread that computes is taken to share the core */
    unsigned contention, skipped_yields, busy_yields;
    uint32_t other_waiters;  /* that take turns with it */
    uint32_t turn;           /* its latest */
    struct mep_cpu_log *log; /* of the CPU where that was */
} mep_core_use_t;

typedef struct mep_thread {
    _Atomic(const void *) biased_lock; /* the lock that it holds by bias, if any */
    void *request_cache;
    size_t cached_requests;
    _Atomic uint64_t host_sends;   /* passed to the MPI library */
    _Atomic int64_t host_requests; /* of the MPI library's that it made, less those that it ended */
    _Atomic unsigned polls;        /* by its waits and tests; paces the progress hooks */
    bool lingers;                  /* see lib/endpoint/linger.h */
    bool is_background;            /* it never gets a bias, or counts as an endpoint's user */
    uint64_t endpoints[MEP_MAX_ENDPOINTS / 64]; /* a bit for each that it has used recently */
    uint64_t doorbells_checked;                 /* when it last looked for ranks that block it */
    mep_core_use_t core;
    _Atomic uint64_t lock_waits;        /* for other threads of the program, to send or receive */
    unsigned turns_to_skip, vain_looks; /* see lib/endpoint/turn.h */
    unsigned until_sample;              /* see lib/spread/samples.h */
    _Atomic(struct mep_thread_samples *) samples;
    void *composite_cache; /* see interpose/request/composite.h */
    unsigned cached_composites;
    struct mep_thread *next, *next_free;
} mep_thread_t;

/* The record of every thread that has not registered. It has no bias and no cached request, so it
 * fails the checks that the fast paths make anyway. */
extern MEP_HIDDEN mep_thread_t mep_thread_unknown;
extern MEP_HIDDEN MEP_THREAD_LOCAL mep_thread_t *mep_thread_current;

mep_thread_t *mep_thread_register(void);

MEP_INLINE mep_thread_t *mep_thread_self(void)
{
    mep_thread_t *self = mep_thread_current;

    return MEP_LIKELY(self != &mep_thread_unknown) ? self : mep_thread_register();
}

/* The first of all records, which `next` links. */
mep_thread_t *mep_thread_first(void);

/* Starts a thread of multiep's own, or ends the job. It leaves signals to the program's threads. */
void mep_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* Idle threads, which show whether the limits allow that many more. */
typedef struct {
    pthread_mutex_t gate;
    pthread_t *threads;
    int count;
} mep_thread_trial_t;

/* False if some could not start. Either way the trial must be ended. */
bool mep_thread_trial_begin(mep_thread_trial_t *trial, int count);
void mep_thread_trial_end(mep_thread_trial_t *trial);

#endif
