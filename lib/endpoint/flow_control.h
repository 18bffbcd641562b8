/* Bounds the memory that a rank's unexpected messages take. Needs the endpoint's lock.
 *
 * Past the rank's budget, a peer with many such messages is *held*: its ring is not read, its
 * network credit is not returned, or, if it is this rank, its sends do not complete. It is released
 * as its messages are received.
 *
 * What a rank waits for may lie behind those messages, or depend on their sender. So a held peer is
 * given an *allowance* beyond the budget if a waiter may need it, and if none of its messages has
 * been received for a while. Past the rank's limit it is also *throttled*, and must use rendezvous.
 */
#ifndef MEP_ENDPOINT_FLOW_CONTROL_H
#define MEP_ENDPOINT_FLOW_CONTROL_H

#include "lib/endpoint/engine.h"

/* A peer with no more than this is never held, so a flood holds up only its own sender. It is also
 * how far an endpoint's part of the rank's footprint may be out of date. */
enum { MEP_FLOW_FLOOR = 128 << 10 };

void mep_flow_charge_slow(mep_endpoint_t *endpoint, const mep_message_t *message);
void mep_flow_refund_slow(mep_endpoint_t *endpoint, mep_peer_t *peer);

/* For a message that has arrived before its receive. Its peer may be held afterwards. */
MEP_INLINE void mep_flow_charge(mep_endpoint_t *endpoint, const mep_message_t *message)
{
    size_t bytes = mep_message_footprint(message->size_class);

    MEP_ASSERT_LOCKED(endpoint);
    message->peer->flow.footprint += bytes;
    endpoint->flow.unreported += (int64_t)bytes;
    if (MEP_UNLIKELY(message->peer->flow.footprint > MEP_FLOW_FLOOR ||
                     endpoint->flow.unreported > MEP_FLOW_FLOOR))
        mep_flow_charge_slow(endpoint, message);
}

/* For one that is about to be freed. */
MEP_INLINE void mep_flow_refund(mep_endpoint_t *endpoint, const mep_message_t *message)
{
    size_t bytes = mep_message_footprint(message->size_class);
    mep_peer_t *peer = message->peer;

    MEP_ASSERT_LOCKED(endpoint);
    MEP_ASSERT(peer->flow.footprint >= bytes);
    peer->flow.footprint -= bytes;
    peer->flow.held_since = 0;
    endpoint->flow.unreported -= (int64_t)bytes;
    if (MEP_UNLIKELY(peer->flow.held || peer->flow.throttled ||
                     endpoint->flow.unreported < -MEP_FLOW_FLOOR))
        mep_flow_refund_slow(endpoint, peer);
}

/* The request of a send to this rank that has been delivered while the rank is held. */
mep_request_t *mep_flow_hold_self_send(mep_endpoint_t *endpoint, mep_envelope_t envelope);

void mep_flow_return_credit(mep_endpoint_t *endpoint, mep_peer_t *peer);

/* For each frame from the network, once it has been acted on. */
MEP_INLINE void mep_flow_count_frame(mep_endpoint_t *endpoint, mep_peer_t *peer,
                                     const mep_frame_t *frame)
{
    MEP_ASSERT_LOCKED(endpoint);
    peer->flow.credit_due += mep_frame_credit(mep_frame_kind(frame), mep_frame_bytes(frame));
    if (MEP_UNLIKELY(peer->flow.credit_due >= MEP_NET_WINDOW / 4) && !peer->flow.held)
        mep_flow_return_credit(endpoint, peer);
}

/* Gives an allowance to the held peers that an idle waiter may depend on. `awaited` is its request,
 * or NULL if it has none or several. */
void mep_flow_unblock(mep_endpoint_t *endpoint, const mep_request_t *awaited);

/* Call this periodically while a peer is held or throttled. `in_mpi` tells whether a thread of the
 * program has waited or tested since the last call. */
void mep_flow_review(mep_endpoint_t *endpoint, uint64_t now, bool in_mpi);

#endif
