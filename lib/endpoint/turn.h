/* Threads that must share an endpoint use it by turns.
 *
 * If they took the lock as they came, each operation would fetch the lock and the queues from
 * another core, and two threads would do a tenth of what one does. So a thread lets another one
 * that is busy sending or receiving go on for some microseconds, and keeps off its cache lines.
 */
#ifndef MEP_ENDPOINT_TURN_H
#define MEP_ENDPOINT_TURN_H

#include "lib/base/thread.h"

/* Only threads that wait for their turn use this. */
typedef struct {
    _Alignas(MEP_CACHE_PAIR) _Atomic uint32_t waiting;
    _Atomic uint32_t posts_seen; /* by the latest of them to look */
    _Atomic uint64_t began;
} mep_turn_t;

/* Returns once `posts`, which counts the endpoint's sends and receives, has all but stopped, or the
 * other thread's turn is over. True in the second case, in which the caller's begins. */
bool mep_turn_wait(mep_turn_t *turn, const _Atomic uint32_t *posts, mep_thread_t *self);

#endif
