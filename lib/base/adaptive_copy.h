/* Copies large payloads into a ring with ordinary or non-temporal stores, whichever is faster.
 *
 * Between cores that share a cache, ordinary stores are fastest. Between others each line must
 * first be fetched back from the reader's cache, and non-temporal stores are two to three times
 * faster. Virtual machines hide which case it is, and threads migrate, so each link now and then
 * runs a trial: it times one frame in each mode.
 */
#ifndef MEP_BASE_ADAPTIVE_COPY_H
#define MEP_BASE_ADAPTIVE_COPY_H

#include "lib/base/copy.h"

/* Smaller payloads always use ordinary stores. */
enum { MEP_ADAPTIVE_MIN_BYTES = 2048 };

/* All zeros is a valid initial state. */
typedef struct {
    int64_t until_trial;  /* bytes */
    uint32_t interval;    /* bytes between trials */
    int votes;            /* above 0, non-temporal stores are used */
    uint64_t cached_cost; /* per byte, from the first half of a trial under way; else 0 */
} mep_copy_tuner_t;

void mep_adaptive_copy(mep_copy_tuner_t *tuner, void *to, const void *from, size_t bytes);

/* The same in steps, with other work between them. A trial must be left to mep_adaptive_copy(). */
typedef enum { MEP_COPY_CACHED, MEP_COPY_NONTEMPORAL, MEP_COPY_TRIAL } mep_copy_mode_t;

mep_copy_mode_t mep_adaptive_copy_begin(mep_copy_tuner_t *tuner, size_t bytes);

MEP_INLINE void mep_adaptive_copy_step(mep_copy_mode_t mode, void *to, const void *from,
                                       size_t bytes)
{
    if (mode == MEP_COPY_NONTEMPORAL)
        mep_copy_nontemporal_unfenced(to, from, bytes);
    else
        mep_copy_long(to, from, bytes);
}

MEP_INLINE void mep_adaptive_copy_end(mep_copy_mode_t mode)
{
    if (mode == MEP_COPY_NONTEMPORAL)
        mep_copy_fence();
}

#endif
