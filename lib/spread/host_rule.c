#include "lib/spread/host_rule.h"

#include "lib/spread/change.h"
#include "lib/spread/tally.h"

/* The pause is counted in collectives. A set-up may have several phases with wildcards. After that
 * it doubles with each setback, so that a program cannot make the rule flap. */
enum { COLLECTIVES_PER_REVIEW = 8, SHORTEST_PAUSE = 24, FREE_SETBACKS = 8, MOST_DOUBLINGS = 12 };

static void begin_pause(mep_router_t *router)
{
    const mep_spreader_t *spreader = MEP_LOAD_RELAXED(&router->spreader);

    MEP_STORE_RELAXED(&router->tally->last_wildcard, MEP_LOAD_RELAXED(&spreader->collectives));
}

void mep_host_rule_require(mep_router_t *router)
{
    mep_spreader_t *spreader = MEP_LOAD_RELAXED(&router->spreader);

    begin_pause(router);
    if (mep_rule_is_host(MEP_ACQUIRE(&router->incoming)))
        return;
    pthread_mutex_lock(&router->mutex);
    if (!mep_rule_is_host(MEP_LOAD_RELAXED(&router->incoming))) {
        mep_change_to_host(router);
        router->tally->setbacks++;
        pthread_mutex_lock(&spreader->registry_mutex);
        mep_list_insert_before(&spreader->hosted, &router->tally->link);
        spreader->hosted_count++;
        pthread_mutex_unlock(&spreader->registry_mutex);
    }
    pthread_mutex_unlock(&router->mutex);
}

void mep_host_rule_forget(mep_router_t *router)
{
    if (!router->tally || !router->tally->link.next)
        return;
    mep_list_remove(&router->tally->link);
    router->tally->link = (mep_list_t){0};
    MEP_LOAD_RELAXED(&router->spreader)->hosted_count--;
}

void mep_host_rule_try_to_leave(mep_router_t *router)
{
    mep_spreader_t *spreader = MEP_LOAD_RELAXED(&router->spreader);

    if (!mep_change_from_host(router)) {
        router->tally->setbacks++;
        begin_pause(router);
        return;
    }
    pthread_mutex_lock(&spreader->registry_mutex);
    mep_host_rule_forget(router);
    pthread_mutex_unlock(&spreader->registry_mutex);
}

/* With the router's mutex. */
static bool is_due(const mep_tally_t *tally, uint64_t now)
{
    unsigned doublings =
        MEP_MIN(MEP_MAX(tally->setbacks, FREE_SETBACKS) - FREE_SETBACKS, MOST_DOUBLINGS);

    return !atomic_load(&tally->holds) &&
           now >= MEP_LOAD_RELAXED(&tally->last_wildcard) + ((uint64_t)SHORTEST_PAUSE << doublings);
}

/* Returns it with its mutex locked, or NULL. */
static mep_router_t *find_due(mep_spreader_t *spreader, uint64_t now)
{
    mep_router_t *found = NULL;

    pthread_mutex_lock(&spreader->registry_mutex);
    for (mep_list_t *link = spreader->hosted.next; !found && link != &spreader->hosted;
         link = link->next) {
        const mep_tally_t *tally = MEP_CONTAINER_OF(link, mep_tally_t, link);

        if (pthread_mutex_trylock(&tally->router->mutex) != 0)
            continue;
        if (is_due(tally, now))
            found = tally->router;
        else
            pthread_mutex_unlock(&tally->router->mutex);
    }
    pthread_mutex_unlock(&spreader->registry_mutex);
    return found;
}

void mep_host_rule_review(mep_spreader_t *spreader)
{
    uint64_t now = atomic_fetch_add(&spreader->collectives, 1) + 1;

    for (mep_router_t *router;
         now % COLLECTIVES_PER_REVIEW == 0 && (router = find_due(spreader, now));) {
        mep_host_rule_try_to_leave(router);
        pthread_mutex_unlock(&router->mutex);
    }
}
