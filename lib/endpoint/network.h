/* Lets an engine reach other nodes. */
#ifndef MEP_ENDPOINT_NETWORK_H
#define MEP_ENDPOINT_NETWORK_H

#include "lib/endpoint/engine.h"
#include "lib/transport/ofi/ofi.h"

/* The same on all ranks. */
bool mep_network_is_needed(const mep_engine_t *engine, const mep_settings_t *settings);

/* Collective, before any endpoint is used. It may lower the engine's number of endpoints. Once the
 * job is quiescent, leave and close `ofi` as ofi.h says, and then close the engine. */
mep_ofi_result_t mep_network_join(mep_engine_t *engine, const mep_bootstrap_t *boot,
                                  const mep_settings_t *settings);

#endif
