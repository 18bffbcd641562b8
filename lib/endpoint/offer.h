/* A rendezvous over a provider that has one of its own, which makes it one round trip shorter.
 *
 * The sender starts the transfer along with the RTS, which bears its ticket. The provider holds the
 * data back until the receiver takes it. The answer to the RTS asks for nothing, and the send ends
 * once it has both that and the end of the transfer. These need the lock.
 */
#ifndef MEP_ENDPOINT_OFFER_H
#define MEP_ENDPOINT_OFFER_H

#include "lib/endpoint/endpoint.h"

/* Returns the ticket for a send's RTS, or 0 if it must wait for a CTS. */
uint64_t mep_offer_make(mep_peer_t *peer, mep_request_t *send);

/* For a send that is still MEP_REQUEST_OFFERED. */
void mep_offer_answered(mep_request_t *send, bool cancelled);

/* For a receive that has matched the RTS. */
void mep_offer_take(mep_peer_t *peer, mep_request_t *receive, uint64_t ticket);

/* For a cancelled RTS, whose transfer cannot be. */
void mep_offer_discard(mep_peer_t *peer, uint64_t ticket, size_t bytes);

/* The transfer of such a send or receive has ended. */
void mep_offer_transferred(mep_request_t *request, bool sending);

#endif
