/* Samples of the operations of threads that share an endpoint.
 *
 * Each thread writes its own, and the background thread reads them without a lock. A torn sample
 * can only lead to a poor rule. A thread that has the endpoint's bias takes none.
 */
#ifndef MEP_SPREAD_SAMPLES_H
#define MEP_SPREAD_SAMPLES_H

#include "lib/endpoint/endpoint.h"

void mep_samples_take(mep_thread_t *self, int endpoint, mep_envelope_t envelope, int peer,
                      bool sends);

/* Needs the lock. `peer` is the rank in the communicator. */
MEP_INLINE void mep_samples_offer(const mep_endpoint_t *endpoint, mep_thread_t *self,
                                  mep_envelope_t envelope, int peer, bool sends)
{
    if (!MEP_LOAD_RELAXED(&self->biased_lock) && endpoint->shared && !self->until_sample--)
        mep_samples_take(self, endpoint->index, envelope, peer, sends);
}

typedef struct {
    uint64_t context;
    int thread; /* counted from 0 */
    int peer, tag, endpoint;
    bool sends;
    bool is_fresh; /* its thread has taken many since the last collection */
    bool is_old;   /* it is not among its thread's latest */
} mep_sample_t;

/* A thread's samples are consecutive. Free `of` afterwards. */
typedef struct {
    mep_sample_t *of;
    size_t count;
} mep_samples_t;

/* For the background thread. Empty until two threads have fresh ones. */
mep_samples_t mep_samples_collect(void);

/* Those that have any sample of the context, fresh or not. */
int mep_samples_count_threads(uint64_t context);

/* What has been taken so far no longer counts as fresh. */
void mep_samples_expire(void);

#endif
