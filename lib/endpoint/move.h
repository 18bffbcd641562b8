/* Moves the posted receives and unexpected messages of one context between endpoints. These take
 * the lock. The caller must keep new receives and probes of that context away meanwhile.
 *
 * A moved message only waits in its new queue. Its flow control, and the rest of its rendezvous,
 * stay with the endpoint where it arrived, so its sender never knows.
 */
#ifndef MEP_ENDPOINT_MOVE_H
#define MEP_ENDPOINT_MOVE_H

#include "lib/endpoint/endpoint.h"

/* Appends the receives to `taken`, in their order. Each is MEP_REQUEST_MOVING until it is posted
 * again. */
void mep_move_receives_out(mep_endpoint_t *endpoint, uint64_t context, mep_queue_t *taken);

/* All zeros is empty. Free `of` afterwards. */
typedef struct {
    mep_message_t **of;
    size_t count, capacity;
} mep_moved_messages_t;

/* Appends the messages to `taken`, in their order. */
void mep_move_messages_out(mep_endpoint_t *endpoint, uint64_t context, mep_moved_messages_t *taken);

/* Puts messages of one context before those of it that the endpoint has. */
void mep_move_messages_in(mep_endpoint_t *endpoint, mep_message_t *const *messages, size_t count);

#endif
