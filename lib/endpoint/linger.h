/* For an MPI library that takes no progress hook. While a thread blocks there, only the background
 * thread moves its messages, and waking that takes tens of microseconds. So does a receiver's
 * single copy. A thread that needed either stays with its endpoints for a moment before its next
 * such call, until that proves vain.
 */
#ifndef MEP_ENDPOINT_LINGER_H
#define MEP_ENDPOINT_LINGER_H

#include "lib/endpoint/engine.h"

void mep_linger(mep_engine_t *engine, mep_thread_t *self);

/* Call these around a blocking call of the MPI library, and give the second the first's result. */
MEP_INLINE unsigned mep_linger_before_call(mep_engine_t *engine, mep_thread_t *self)
{
    if (MEP_UNLIKELY(self->lingers))
        mep_linger(engine, self);
    return MEP_LOAD_RELAXED(&engine->background_moves);
}

MEP_INLINE void mep_linger_after_call(const mep_engine_t *engine, mep_thread_t *self,
                                      unsigned background_moves)
{
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&engine->background_moves) != background_moves))
        self->lingers = true;
}

#endif
