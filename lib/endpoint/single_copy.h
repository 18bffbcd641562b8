/* A rendezvous in one copy, by the rank that is there while the other is away. Needs the lock.
 *
 * Two cores are faster through the ring, so every rendezvous starts out that way.
 *
 * Pull: while its CTS lies unread, a receiver copies from the address in the RTS, and then raises
 * `start` in the CTS itself. The sender takes that word as it reads the frame, and sends the rest.
 * So what is pulled counts only if the send was still under way, and its buffer valid.
 *
 * Push: a CTS from the background thread gives the receive's address. The sender copies there, and
 * says so in PLACED frames. A pull first withdraws that offer, or it could land on pushed data.
 *
 * Whatever cannot be copied so goes through the ring.
 */
#ifndef MEP_ENDPOINT_SINGLE_COPY_H
#define MEP_ENDPOINT_SINGLE_COPY_H

#include "lib/endpoint/endpoint.h"

/* For the RTS of a send, and the CTS of a receive. 0 is none. */
uint64_t mep_single_copy_source(const mep_request_t *send);
uint64_t mep_single_copy_target(const mep_peer_t *peer, const mep_request_t *receive);

/* For the reader of a CTS: sets the send's `moved` and `address`. */
void mep_single_copy_take_cts(mep_request_t *send, const mep_frame_t *cts);

/* Copies a part of the peer's oldest rendezvous to us. False if it cannot. */
bool mep_single_copy_pull(mep_endpoint_t *endpoint, mep_peer_t *peer);

/* Copies the next part of a send, and returns its size. After a 0 the send has no address. */
size_t mep_single_copy_push(mep_peer_t *peer, mep_request_t *send);

#endif
