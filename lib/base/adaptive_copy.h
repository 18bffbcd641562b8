/* Copies large payloads into a ring, the faster of two ways.
 *
 * Between cores that share a cache, ordinary stores are fastest. Between others each line must
 * first be taken back from the reader, and stores that go past the caches are two to three times
 * faster. Virtual machines hide which case it is, and threads move, so a link now and then times
 * one frame each way.
 */
#ifndef MEP_BASE_ADAPTIVE_COPY_H
#define MEP_BASE_ADAPTIVE_COPY_H

#include "lib/base/copy.h"

/* Smaller payloads are always copied the ordinary way. */
enum { MEP_ADAPTIVE_MIN_BYTES = 2048 };

/* All zeros is a fresh one. */
typedef struct {
    int64_t until_trial;  /* bytes */
    uint32_t interval;    /* bytes between trials */
    int votes;            /* above 0, it streams */
    uint64_t cached_cost; /* per byte, from the first half of a trial under way; else 0 */
} mep_copy_tuner_t;

void mep_adaptive_copy(mep_copy_tuner_t *filler, void *to, const void *from, size_t bytes);

/* The same in steps, with other work between them. A trial must be left to mep_adaptive_copy(). */
typedef enum { MEP_COPY_CACHED, MEP_COPY_NONTEMPORAL, MEP_COPY_TRIAL } mep_copy_mode_t;

mep_copy_mode_t mep_adaptive_copy_begin(mep_copy_tuner_t *filler, size_t bytes);

MEP_INLINE void mep_adaptive_copy_step(mep_copy_mode_t way, void *to, const void *from,
                                       size_t bytes)
{
    if (way == MEP_COPY_NONTEMPORAL)
        mep_copy_nontemporal_unfenced(to, from, bytes);
    else
        mep_copy_long(to, from, bytes);
}

MEP_INLINE void mep_adaptive_copy_end(mep_copy_mode_t way)
{
    if (way == MEP_COPY_NONTEMPORAL)
        mep_copy_fence();
}

#endif
