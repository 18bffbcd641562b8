/* Makes progress on the transports of one endpoint. Needs the lock. */
#ifndef MEP_ENDPOINT_POLL_H
#define MEP_ENDPOINT_POLL_H

#include "lib/endpoint/endpoint.h"

/* True if anything moved. */
bool mep_poll(mep_endpoint_t *endpoint);

/* Rings the doorbell of each local rank that has blocked this endpoint for longer than `delay`. */
void mep_poll_ring_doorbells(mep_endpoint_t *endpoint, uint64_t now, uint64_t delay);

/* True unless frames wait for room, or a matched message is still on its way. */
bool mep_poll_is_quiescent(const mep_endpoint_t *endpoint);

/* Whether any operation here, even a receive without a match, waits for another rank. */
bool mep_poll_awaits_peers(const mep_endpoint_t *endpoint);

#endif
