/* Handles incoming frames, and gives messages to their receives. Needs the lock, and drops it while
 * it copies a long message from this rank to itself. */
#ifndef MEP_ENDPOINT_INBOUND_H
#define MEP_ENDPOINT_INBOUND_H

#include "lib/endpoint/endpoint.h"

void mep_inbound_frame(mep_endpoint_t *endpoint, mep_peer_t *peer, const mep_frame_t *frame);

/* A send to this very endpoint. Returns the request, or mep_request_sent(). */
mep_request_t *mep_inbound_from_self(mep_endpoint_t *endpoint, mep_envelope_t envelope,
                                     const mep_buffer_t *buffer, bool synchronous,
                                     mep_send_number_t number);

/* Gives a message, already taken from an unexpected queue, to a receive, and frees it. The endpoint
 * is the one where it arrived. */
void mep_inbound_consume(mep_endpoint_t *endpoint, mep_message_t *message, mep_request_t *receive);

/* Answers the RTS that `receive` has matched, asking for the data in frames. */
void mep_inbound_send_cts(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *receive,
                          uint64_t send_id);

/* Takes a part of the oldest rendezvous out of a peer that is away. False if it cannot. */
bool mep_inbound_pull(mep_endpoint_t *endpoint, mep_peer_t *peer);

/* Completes a receive that has all its data. */
void mep_inbound_end_receive(mep_request_t *receive);

/* Drops an RTS that no receive has matched. False if there is none. */
bool mep_inbound_cancel_rts(mep_endpoint_t *endpoint, mep_peer_t *peer, uint64_t send_id);

#endif
