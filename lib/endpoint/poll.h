/* Makes progress on the transports of one endpoint. Needs the lock. */
#ifndef MEP_ENDPOINT_POLL_H
#define MEP_ENDPOINT_POLL_H

#include "lib/endpoint/endpoint.h"

/* True if anything moved. */
bool mep_poll(mep_endpoint_t *endpoint);

/* For each local rank that has blocked this endpoint for longer than `delay`: takes its data by a
 * single copy, or else rings its doorbell. True if anything moved. */
bool mep_poll_get_unstuck(mep_endpoint_t *endpoint, uint64_t now, uint64_t delay);

/* When to ring again, if that has not helped. Needs no lock. */
uint64_t mep_poll_next_doorbell(uint64_t now, uint64_t stuck_since);

/* True unless frames wait for room, or a matched message is still on its way. */
bool mep_poll_is_quiescent(const mep_endpoint_t *endpoint);

/* Whether any operation here, even a receive without a match, waits for another rank. */
bool mep_poll_awaits_peers(const mep_endpoint_t *endpoint);

#endif
