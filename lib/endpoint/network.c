#include "lib/endpoint/network.h"

#include "lib/endpoint/remote.h"

static bool is_forced(const mep_settings_t *settings)
{
    return settings->of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_OFI;
}

bool mep_network_is_needed(const mep_engine_t *engine, const mep_settings_t *settings)
{
    return engine->fabric.segment.share.nodes > 1 ||
           (is_forced(settings) && engine->fabric.size > 1);
}

mep_ofi_result_t mep_network_join(mep_engine_t *engine, const mep_bootstrap_t *boot,
                                  const mep_settings_t *settings)
{
    mep_ofi_request_t request = {.bootstrap = boot,
                                 .settings = settings,
                                 .endpoints = engine->endpoint_count,
                                 .user = &mep_remote_user,
                                 .engine = engine};
    mep_ofi_result_t result = mep_ofi_start(&request);

    engine->fabric.net = result.net;
    engine->fabric.only_net = result.net && is_forced(settings);
    engine->endpoint_count = result.endpoints;
    return result;
}
