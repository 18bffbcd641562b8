#include "lib/spread/router.h"

#include <sched.h>

#include "lib/spread/change.h"
#include "lib/spread/churn.h"
#include "lib/spread/host_rule.h"
#include "lib/spread/samples.h"
#include "lib/spread/tally.h"

static mep_spreader_t *begin_operation(mep_router_t *router)
{
    mep_spreader_t *spreader = MEP_LOAD_RELAXED(&router->spreader);

    if (MEP_UNLIKELY(spreader->churn))
        mep_churn_in_operation(router);
    return spreader;
}

int mep_router_peek(const mep_router_t *router, int peer, int tag, bool sends)
{
    const mep_engine_t *engine = MEP_LOAD_RELAXED(&router->spreader)->engine;
    int index =
        sends ? mep_router_index(router, engine, mep_router_rule_to(router, peer),
                                 router->setup.rank, peer, tag)
              : mep_router_index_from(router, engine, MEP_ACQUIRE(&router->incoming), peer, tag);

    return index < 0 ? router->setup.home : index;
}

static bool is_hosts_own(const mep_router_t *router, int peer)
{
    return MEP_UNLIKELY(router->setup.is_mixed) && peer != MEP_ANY &&
           mep_router_is_far(router, MEP_LOAD_RELAXED(&router->spreader)->engine, peer);
}

mep_request_t *mep_router_send(mep_router_t *router, int dest, int tag, const mep_buffer_t *buffer,
                               mep_send_mode_t mode)
{
    mep_spreader_t *spreader = begin_operation(router);
    mep_engine_t *engine = spreader->engine;
    mep_envelope_t envelope = mep_router_envelope(router, router->setup.rank, tag);

    if (is_hosts_own(router, dest))
        return spreader->host.send(router, dest, tag, buffer, mode);
    for (;;) {
        mep_rule_t rule = mep_router_rule_to(router, dest);

        if (MEP_UNLIKELY(mep_rule_is_host(rule))) {
            if (mep_tally_count_send(router, dest))
                return spreader->host.send(router, dest, tag, buffer, mode);
            sched_yield();
            continue;
        }

        int index = mep_rule_is_home(rule)
                        ? router->setup.home
                        : mep_router_index(router, engine, rule, envelope.source, dest, tag);
        mep_endpoint_t *endpoint = mep_engine_endpoint(engine, index);
        mep_thread_t *self = mep_endpoint_lock(endpoint);
        mep_request_t *send = NULL;

        if (MEP_LIKELY(mep_rule_equal(rule, mep_router_rule_to(router, dest)))) {
            mep_samples_offer(endpoint, self, envelope, dest, true);
            send = mep_post_send_locked(
                endpoint, router->setup.world_ranks[dest], envelope, buffer, mode,
                rule.flags & MEP_RULE_NUMBERED ? mep_send_number_next(&spreader->numbers) : 0);
        }
        mep_endpoint_unlock(endpoint, self);
        if (MEP_LIKELY(send))
            return send;
    }
}

/* Under the host rule it sets `*holds`, and takes a hold. */
MEP_INLINE mep_endpoint_t *lock_for_receive(mep_router_t *router, mep_envelope_t pattern,
                                            bool needs_host, bool *holds)
{
    mep_engine_t *engine = begin_operation(router)->engine;

    for (;;) {
        if (needs_host)
            mep_host_rule_require(router);

        mep_rule_t rule = MEP_ACQUIRE(&router->incoming);
        int index = mep_rule_is_home(rule) || mep_rule_is_host(rule)
                        ? router->setup.home
                        : mep_router_index_from(router, engine, rule, pattern.source, pattern.tag);

        *holds = mep_rule_is_host(rule);
        if (MEP_UNLIKELY(index < 0 || (needs_host && !*holds))) {
            mep_change_for_wildcards(router, mep_wildcards(pattern.source, pattern.tag));
            continue;
        }

        mep_endpoint_t *endpoint = mep_engine_endpoint(engine, index);
        mep_thread_t *self = mep_endpoint_lock(endpoint);
        if (MEP_LIKELY(mep_rule_equal(rule, MEP_ACQUIRE(&router->incoming)))) {
            if (MEP_UNLIKELY(*holds))
                mep_tally_hold(router);
            else
                mep_samples_offer(endpoint, self, pattern, pattern.source, false);
            return endpoint;
        }
        mep_endpoint_unlock(endpoint, self);
    }
}

static mep_request_t *receive_from_far(mep_router_t *router, mep_envelope_t pattern,
                                       const mep_buffer_t *buffer)
{
    mep_spreader_t *spreader = MEP_LOAD_RELAXED(&router->spreader);
    mep_request_t *receive =
        mep_request_new(mep_engine_endpoint(spreader->engine, router->setup.home), pattern, *buffer,
                        MEP_REQUEST_IN_HOST);

    spreader->host.post(router, receive, false);
    return receive;
}

mep_request_t *mep_router_receive(mep_router_t *router, int source, int tag,
                                  const mep_buffer_t *buffer)
{
    mep_envelope_t pattern = mep_router_envelope(router, source, tag);
    bool holds;

    if (is_hosts_own(router, source))
        return receive_from_far(router, pattern, buffer);

    mep_endpoint_t *endpoint =
        lock_for_receive(router, pattern, router->setup.is_mixed && source == MEP_ANY, &holds);
    mep_request_t *receive = mep_request_new(endpoint, pattern, *buffer, MEP_REQUEST_MOVING);
    if (MEP_UNLIKELY(holds))
        mep_change_receive_by_host(router, endpoint, receive);
    else
        mep_post_receive_and_unlock(endpoint, receive, mep_thread_current);
    return receive;
}

mep_endpoint_t *mep_router_probe(mep_router_t *router, int source, int tag, mep_probe_t *found,
                                 mep_request_t **claim, bool *holds)
{
    mep_envelope_t pattern = mep_router_envelope(router, source, tag);
    mep_endpoint_t *endpoint = lock_for_receive(router, pattern, false, holds);
    bool has_found = mep_post_probe_locked(endpoint, pattern, found, claim);

    mep_endpoint_unlock(endpoint, mep_thread_current);
    if (has_found && MEP_UNLIKELY(*holds)) {
        mep_tally_release(router, -1);
        *holds = false;
    }
    return has_found ? NULL : endpoint;
}
