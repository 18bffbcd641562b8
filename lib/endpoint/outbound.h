/* Turns sends and control messages into frames, and queues what finds no room. Needs the lock. */
#ifndef MEP_ENDPOINT_OUTBOUND_H
#define MEP_ENDPOINT_OUTBOUND_H

#include "lib/endpoint/endpoint.h"

/* Sends a whole message as one frame, if that can be done now. */
bool mep_outbound_try_eager(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_envelope_t envelope,
                            const mep_buffer_t *buffer, mep_send_number_t number);

/* Starts a send of any size. A `rendezvous` waits for its receive. */
void mep_outbound_start(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *send,
                        bool rendezvous, mep_send_number_t number);

/* After a CTS: sends the message from `moved` up to `bytes`. */
void mep_outbound_start_data(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *send,
                             size_t bytes);

void mep_outbound_control_with(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_frame_kind_t kind,
                               mep_envelope_t envelope, mep_control_t control);

static inline void mep_outbound_control(mep_endpoint_t *endpoint, mep_peer_t *peer,
                                        mep_frame_kind_t kind, mep_control_t control)
{
    mep_outbound_control_with(endpoint, peer, kind, (mep_envelope_t){0}, control);
}

/* Gives a network peer back that much of its window. */
void mep_outbound_credit(mep_endpoint_t *endpoint, mep_peer_t *peer, size_t bytes);

void mep_outbound_set_throttled(mep_peer_t *peer, bool throttled);

/* Retries what found no room. True if anything moved. */
bool mep_outbound_resume(mep_endpoint_t *endpoint);

#endif
