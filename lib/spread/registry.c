#include "lib/spread/registry.h"

#include "lib/base/memory.h"
#include "lib/spread/host_rule.h"
#include "lib/spread/tally.h"

/* As the tag of a key. */
enum { ROUTER, EARLY_RULE };

typedef struct {
    mep_list_t link;
    int member;
    mep_rule_t rule;
    bool is_too_late; /* the router was there, and is gone */
} early_rule_t;

static mep_envelope_t key_of(uint64_t context, int kind)
{
    return (mep_envelope_t){context, 0, kind};
}

static mep_router_t *find(mep_spreader_t *spreader, uint64_t context)
{
    mep_list_t *link = mep_index_first(&spreader->registry, key_of(context, ROUTER));

    return link ? MEP_CONTAINER_OF(link, mep_router_t, link) : NULL;
}

bool mep_registry_has(mep_spreader_t *spreader, uint64_t context)
{
    pthread_mutex_lock(&spreader->registry_mutex);
    bool has = find(spreader, context);
    pthread_mutex_unlock(&spreader->registry_mutex);
    return has;
}

mep_router_t *mep_registry_try_lock(mep_spreader_t *spreader, uint64_t context)
{
    pthread_mutex_lock(&spreader->registry_mutex);
    mep_router_t *router = find(spreader, context);
    if (router && pthread_mutex_trylock(&router->mutex) != 0)
        router = NULL;
    pthread_mutex_unlock(&spreader->registry_mutex);
    return router;
}

static void restore_direct(mep_router_t *router, mep_engine_t *engine)
{
    int rules = MEP_LOAD_RELAXED(&router->outgoing) ? router->setup.size : 1;

    for (int member = 0; member < rules; member++)
        if (!mep_rule_is_home(mep_router_rule_to(router, member)))
            return;
    if (mep_rule_is_home(MEP_LOAD_RELAXED(&router->incoming)))
        MEP_RELEASE(&router->direct, mep_engine_endpoint(engine, router->setup.home));
}

/* `direct` is cleared before and set after, so that no send takes the old way once an earlier one
 * has taken the new. */
static void store_rule(mep_router_t *router, _Atomic mep_rule_t *slot, mep_rule_t rule)
{
    MEP_STORE_RELAXED(&router->direct, NULL);
    MEP_RELEASE(slot, rule);
    if (!mep_rule_is_home(rule) && !(rule.flags & (MEP_RULE_FROZEN | MEP_RULE_VIA_HOST))) {
        MEP_STORE_RELAXED(&router->latest, rule);
        MEP_STORE_RELAXED(&router->obstacle, MEP_OBSTACLE_NONE);
    }
}

static void store_outgoing(mep_router_t *router, int member, mep_rule_t rule)
{
    _Atomic mep_rule_t *outgoing = MEP_LOAD_RELAXED(&router->outgoing);

    if (!outgoing) {
        outgoing = mep_calloc_isolated((size_t)router->setup.size * sizeof *outgoing);
        for (int i = 0; i < router->setup.size; i++)
            atomic_init(&outgoing[i], MEP_LOAD_RELAXED(&router->initial));
        MEP_RELEASE(&router->outgoing, outgoing);
    }
    store_rule(router, &outgoing[member], rule);
}

static void finish_store(mep_spreader_t *spreader, mep_router_t *router)
{
    if (router)
        restore_direct(router, spreader->engine);
    pthread_mutex_unlock(&spreader->registry_mutex);
    /* Whoever opens an endpoint after this has the rule, and any other is seen to be open. */
    pthread_mutex_lock(&spreader->engine->opening);
    pthread_mutex_unlock(&spreader->engine->opening);
}

static void set_own(mep_router_t *router, _Atomic mep_rule_t *slot, mep_rule_t rule)
{
    mep_spreader_t *spreader = MEP_LOAD_RELAXED(&router->spreader);

    pthread_mutex_lock(&spreader->registry_mutex);
    store_rule(router, slot, rule);
    finish_store(spreader, router);
}

void mep_registry_set_incoming(mep_router_t *router, mep_rule_t rule)
{
    set_own(router, &router->incoming, rule);
}

void mep_registry_reset_initial(mep_router_t *router)
{
    MEP_ASSERT(!MEP_LOAD_RELAXED(&router->outgoing));
    set_own(router, &router->initial, MEP_RULE_HOME);
}

static early_rule_t *find_early_rule(mep_spreader_t *spreader, uint64_t context, int member)
{
    mep_list_t *first = mep_index_first(&spreader->registry, key_of(context, EARLY_RULE)),
               *link = first;

    while (link && MEP_CONTAINER_OF(link, early_rule_t, link)->member != member)
        link = link->next == first ? NULL : link->next;
    return link ? MEP_CONTAINER_OF(link, early_rule_t, link) : NULL;
}

/* NULL for a communicator that is known to be freed. */
static early_rule_t *keep_early_rule(mep_spreader_t *spreader, uint64_t context, int member,
                                     mep_rule_t rule)
{
    for (size_t i = 0; i < MEP_MIN(spreader->freed_count, MEP_FREED_CONTEXTS_KEPT); i++)
        if (spreader->freed[i] == context)
            return NULL;

    early_rule_t *early = find_early_rule(spreader, context, member);
    if (!early) {
        early = mep_calloc(1, sizeof *early);
        mep_index_add(&spreader->registry, key_of(context, EARLY_RULE), &early->link);
    }
    early->member = member;
    early->rule = rule;
    return early;
}

/* Gives them to `router`, unless that is NULL. */
static void take_early_rules(mep_spreader_t *spreader, uint64_t context, mep_router_t *router)
{
    mep_envelope_t key = key_of(context, EARLY_RULE);

    for (mep_list_t *link; (link = mep_index_first(&spreader->registry, key));) {
        early_rule_t *early = MEP_CONTAINER_OF(link, early_rule_t, link);

        if (router)
            store_outgoing(router, early->member, early->rule);
        mep_index_remove(&spreader->registry, key, link);
        free(early);
    }
}

void mep_registry_set_outgoing(mep_spreader_t *spreader, uint64_t context, int member,
                               mep_rule_t rule)
{
    pthread_mutex_lock(&spreader->registry_mutex);
    mep_router_t *router = find(spreader, context);
    if (router)
        store_outgoing(router, member, rule);
    else
        keep_early_rule(spreader, context, member, rule);
    if (router && mep_rule_is_host(rule))
        mep_tally_open(router, member);
    finish_store(spreader, router);
}

/* A router that has yet to open has sent nothing. Of one that is gone, nothing is known. */
bool mep_registry_leave_host(mep_spreader_t *spreader, uint64_t context, int member,
                             uint64_t received)
{
    pthread_mutex_lock(&spreader->registry_mutex);
    mep_router_t *router = find(spreader, context);
    early_rule_t *early = find_early_rule(spreader, context, member);
    bool agrees = router ? mep_tally_close(router, member, received)
                         : early && !early->is_too_late && !received;

    if (!router && !early && (early = keep_early_rule(spreader, context, member, MEP_RULE_HOST)))
        early->is_too_late = true;
    if (agrees && router)
        store_outgoing(router, member, MEP_RULE_HOME);
    else if (agrees)
        early->rule = MEP_RULE_HOME;
    finish_store(spreader, router);
    return agrees;
}

static void set_up(mep_router_t *router, mep_spreader_t *spreader, mep_router_setup_t setup)
{
    const mep_engine_t *engine = spreader->engine;

    router->setup = setup;
    pthread_mutex_init(&router->mutex, NULL);
    if (setup.is_mixed) {
        size_t ranks = (size_t)engine->fabric.segment.share.local_size;

        router->tally =
            mep_calloc_isolated(sizeof *router->tally + ranks * sizeof *router->tally->with);
        router->tally->router = router;
    }
    for (int member = 0;
         engine->fabric.net && !setup.is_mixed && member < setup.size && !router->has_far_members;
         member++)
        router->has_far_members = mep_router_is_far(router, engine, member);
    if (setup.by_tag) {
        mep_rule_t whole_tag = {.divisor = 1, .flags = setup.never_any_tag ? 0 : MEP_RULE_NUMBERED};

        store_rule(router, &router->initial, whole_tag);
        store_rule(router, &router->incoming, whole_tag);
    }
}

void mep_router_open(mep_router_t *router, mep_spreader_t *spreader, mep_router_setup_t setup)
{
    pthread_mutex_lock(&spreader->registry_mutex);
    if (!mep_router_is_open(router)) {
        set_up(router, spreader, setup);
        take_early_rules(spreader, setup.context, router);
        mep_index_add(&spreader->registry, key_of(setup.context, ROUTER), &router->link);
        MEP_RELEASE(&router->spreader, spreader);
        restore_direct(router, spreader->engine);
    }
    pthread_mutex_unlock(&spreader->registry_mutex);
}

void mep_router_retire(mep_router_t *router)
{
    mep_spreader_t *spreader = MEP_ACQUIRE(&router->spreader);

    if (!spreader)
        return;
    pthread_mutex_lock(&spreader->registry_mutex);
    if (router->link.next)
        mep_index_remove(&spreader->registry, key_of(router->setup.context, ROUTER), &router->link);
    router->link = (mep_list_t){0};
    mep_host_rule_forget(router);
    pthread_mutex_unlock(&spreader->registry_mutex);
    /* The background thread may have found it just before. */
    pthread_mutex_lock(&router->mutex);
    pthread_mutex_unlock(&router->mutex);
}

void mep_router_close(mep_router_t *router)
{
    mep_router_retire(router);
    if (mep_router_is_open(router))
        pthread_mutex_destroy(&router->mutex);
    free((void *)MEP_LOAD_RELAXED(&router->outgoing));
    free(router->tally);
}

void mep_spreader_forget(mep_spreader_t *spreader, uint64_t context)
{
    pthread_mutex_lock(&spreader->registry_mutex);
    take_early_rules(spreader, context, NULL);
    spreader->freed[spreader->freed_count++ % MEP_FREED_CONTEXTS_KEPT] = context;
    pthread_mutex_unlock(&spreader->registry_mutex);
}
