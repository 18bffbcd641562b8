#include "lib/spread/churn.h"

#include "lib/base/hash.h"
#include "lib/spread/change.h"
#include "lib/spread/host_rule.h"
#include "lib/spread/registry.h"

static uint32_t random_below(mep_spreader_t *spreader, uint32_t limit)
{
    uint64_t throw = atomic_fetch_add_explicit(&spreader->churn_throws, 1, memory_order_relaxed);

    return (uint32_t)(mep_hash_mix((uint64_t)spreader->engine->fabric.rank, throw) % limit);
}

static void change_and_unlock(mep_spreader_t *spreader, mep_router_t *router)
{
    mep_rule_t rule = {.divisor = random_below(spreader, 3),
                       .modulus = (uint8_t)random_below(spreader, 5),
                       .flags = (uint8_t)random_below(spreader, MEP_RULE_BY_PEER),
                       .offset = (uint16_t)random_below(spreader, 3)};

    if (mep_rule_is_host(MEP_LOAD_RELAXED(&router->incoming)))
        mep_host_rule_try_to_leave(router);
    else if (mep_change_is_allowed(router))
        mep_change_rule(router, mep_change_complete_rule(router, rule));
    pthread_mutex_unlock(&router->mutex);
}

void mep_churn_in_operation(mep_router_t *router)
{
    mep_spreader_t *spreader = MEP_LOAD_RELAXED(&router->spreader);

    MEP_STORE_RELAXED(&spreader->churned_context, router->setup.context + 1);
    if (random_below(spreader, spreader->churn) == 0 && pthread_mutex_trylock(&router->mutex) == 0)
        change_and_unlock(spreader, router);
}

bool mep_churn_in_background(mep_spreader_t *spreader)
{
    uint64_t context = atomic_exchange(&spreader->churned_context, 0);
    mep_router_t *router = context ? mep_registry_try_lock(spreader, context - 1) : NULL;

    if (router)
        change_and_unlock(spreader, router);
    return router != NULL;
}
