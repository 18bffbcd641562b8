/* Matches messages with receives in MPI's order, in amortised constant time.
 *
 * Both sides start as plain queues, since most programs receive in the order that they send. An
 * entry that a search has to step over goes into a hash index, so no search meets it again.
 */
#ifndef MEP_ENDPOINT_MATCH_H
#define MEP_ENDPOINT_MATCH_H

#include "lib/endpoint/index.h"
#include "lib/endpoint/message.h"
#include "lib/endpoint/request.h"

typedef struct {
    mep_queue_t recent;
    mep_index_t index; /* all of these are older than the recent ones */
    size_t indexed[MEP_PATTERNS];
    uint64_t next_order;
} mep_posted_t;

typedef struct {
    mep_list_t arrivals;
    mep_list_t *unindexed[MEP_PATTERNS]; /* the first arrival that each pattern has not indexed */
    mep_index_t index;
} mep_unexpected_t;

MEP_INLINE bool mep_envelope_fits(mep_envelope_t pattern, mep_envelope_t envelope)
{
    return pattern.context == envelope.context &&
           (MEP_LIKELY(pattern.source == envelope.source) || pattern.source == MEP_ANY) &&
           (MEP_LIKELY(pattern.tag == envelope.tag) || pattern.tag == MEP_ANY);
}

MEP_INLINE bool mep_posted_is_empty(const mep_posted_t *posted)
{
    return !posted->recent.first && !posted->index.used;
}

MEP_INLINE void mep_posted_add(mep_posted_t *posted, mep_request_t *receive)
{
    MEP_ASSERT(mep_request_state(receive) == MEP_REQUEST_POSTED);
    mep_queue_push(&posted->recent, receive);
}

/* The common case: completes the oldest receive if the message is for it and nothing is unusual. */
MEP_INLINE bool mep_posted_try_deliver(mep_posted_t *posted, mep_envelope_t envelope,
                                       const void *data, size_t bytes)
{
    mep_request_t *receive = posted->recent.first;

    if (MEP_UNLIKELY(!receive || posted->index.used || receive->flags ||
                     bytes > receive->buffer.bytes ||
                     !mep_envelope_fits(receive->envelope, envelope)))
        return false;
    MEP_ASSERT(mep_request_state(receive) == MEP_REQUEST_POSTED);
    mep_queue_pop(&posted->recent);
    receive->envelope = envelope;
    receive->buffer.bytes = bytes;
    mep_copy(receive->buffer.base, data, bytes);
    mep_request_set_state(receive, MEP_REQUEST_DONE);
    return true;
}

/* Removes and returns the oldest receive that fits, or NULL. */
mep_request_t *mep_posted_take(mep_posted_t *posted, mep_envelope_t envelope);
void mep_posted_remove(mep_posted_t *posted, mep_request_t *receive);

/* Removes all receives of a context, and appends them to `taken` in their order. */
void mep_posted_take_all(mep_posted_t *posted, uint64_t context, mep_queue_t *taken);

MEP_INLINE bool mep_unexpected_is_empty(const mep_unexpected_t *unexpected)
{
    return unexpected->arrivals.next == &unexpected->arrivals;
}

void mep_unexpected_init(mep_unexpected_t *unexpected);
void mep_unexpected_add(mep_unexpected_t *unexpected, mep_message_t *message);

/* The oldest message that fits, or NULL. */
mep_message_t *mep_unexpected_find(mep_unexpected_t *unexpected, mep_envelope_t wanted);

/* Searches the whole queue, newest first: only a cancelled send needs this. It skips lent ones. */
mep_message_t *mep_unexpected_find_rts(mep_unexpected_t *unexpected, const struct mep_peer *peer,
                                       uint64_t send_id);

void mep_unexpected_remove(mep_unexpected_t *unexpected, mep_message_t *message);

/* Frees the messages that nobody received. */
void mep_unexpected_destroy(mep_unexpected_t *unexpected, mep_message_pool_t *pool);

#endif
