/* An endpoint's side of the network transport. The functions need the lock. */
#ifndef MEP_ENDPOINT_REMOTE_H
#define MEP_ENDPOINT_REMOTE_H

#include "lib/endpoint/endpoint.h"

/* Its `engine` is a mep_engine_t. */
extern MEP_HIDDEN const mep_net_user_t mep_remote_user;

/* Call this after committing a whole message as one frame. Returns the request of the send, which
 * is incomplete while the frame is held back for coalescing. */
mep_request_t *mep_remote_pace(mep_endpoint_t *endpoint, mep_peer_t *peer);

/* Answers an RTS by asking for a zero-copy transfer. False if the data must come in frames. */
bool mep_remote_try_cts_direct(mep_endpoint_t *endpoint, mep_peer_t *peer, mep_request_t *receive,
                               uint64_t send_id);

/* True if anything moved. */
bool mep_remote_poll(mep_endpoint_t *endpoint, mep_net_port_t *port);

/* Whether the port has sends, transfers or handshakes under way. */
bool mep_remote_is_busy(const mep_endpoint_t *endpoint);

#endif
