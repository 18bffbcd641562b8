#include "lib/spread/change.h"

#include <inttypes.h>
#include <sched.h>

#include "lib/base/log.h"
#include "lib/endpoint/move.h"
#include "lib/spread/board.h"
#include "lib/spread/registry.h"
#include "lib/spread/tally.h"

enum { TURNS_PER_YIELD = 16 };

typedef struct {
    mep_router_t *router;
    mep_engine_t *engine;
    uint64_t context;
    mep_rule_t rule; /* that the senders follow, and by which the messages are queued */
    mep_queue_t receives;
} change_t;

/* NULL unless the rule may use that endpoint, and something may have reached it. */
static mep_endpoint_t *endpoint_in_use(const change_t *change, int index)
{
    const mep_segment_t *segment = &change->engine->fabric.segment;

    if ((mep_rule_is_home(change->rule) || mep_rule_is_host(change->rule)) &&
        index != change->router->setup.home)
        return NULL;
    if (MEP_LOAD_RELAXED(&mep_segment_inbox(segment, segment->rank, index)->count))
        return mep_engine_endpoint(change->engine, index);
    return mep_engine_peek_endpoint(change->engine, index);
}

static change_t freeze(mep_router_t *router)
{
    change_t change = {.router = router,
                       .engine = MEP_LOAD_RELAXED(&router->spreader)->engine,
                       .context = router->setup.context,
                       .rule = MEP_LOAD_RELAXED(&router->incoming)};

    mep_registry_set_incoming(router, (mep_rule_t){.flags = MEP_RULE_FROZEN});
    /* No message fits receives of two endpoints, so their order does not matter. */
    for (int index = 0; index < change.engine->endpoint_count; index++) {
        mep_endpoint_t *endpoint = endpoint_in_use(&change, index);

        if (endpoint)
            mep_move_receives_out(endpoint, change.context, &change.receives);
    }
    return change;
}

static mep_endpoint_t *endpoint_for(const change_t *change, mep_envelope_t envelope)
{
    return mep_engine_endpoint(change->engine,
                               mep_router_index_from(change->router, change->engine, change->rule,
                                                     envelope.source, envelope.tag));
}

static void thaw(change_t *change)
{
    mep_thread_t *self = mep_thread_self();

    while (change->receives.first) {
        mep_request_t *receive = mep_queue_pop(&change->receives);
        mep_endpoint_t *old = receive->endpoint,
                       *endpoint = endpoint_for(change, receive->envelope);

        mep_lock_enter(&endpoint->lock, self);
        mep_post_receive_and_unlock(endpoint, receive, self);
        mep_inbox_wake(old->shm.inbox);
    }
    mep_registry_set_incoming(change->router, change->rule);
}

static bool take_fence(mep_endpoint_t *endpoint, uint64_t context)
{
    mep_thread_t *self = mep_thread_self();
    mep_request_t *claim;

    mep_lock_enter(&endpoint->lock, self);
    bool found = mep_post_probe_locked(endpoint, (mep_envelope_t){context, MEP_ANY, MEP_FENCE_TAG},
                                       &(mep_probe_t){0}, &claim);
    mep_lock_leave(&endpoint->lock, self);
    if (found) {
        mep_post_claimed(claim, &(mep_buffer_t){0});
        mep_request_release(claim);
    }
    return found;
}

/* The caller may be the background thread, and a sender may be in a change that waits for this rank
 * likewise. So this also answers notices, and writes the backlogs of all endpoints. */
static void await_fences(const change_t *change, uint64_t fences)
{
    for (unsigned turn = 1; fences; turn++) {
        bool moved = false;

        mep_board_answer(MEP_LOAD_RELAXED(&change->router->spreader));
        for (int index = 0; fences && index < change->engine->endpoint_count; index++) {
            mep_endpoint_t *endpoint = endpoint_in_use(change, index);
            mep_endpoint_t *other = mep_engine_peek_endpoint(change->engine, index);

            if (endpoint || (other && MEP_LOAD_RELAXED(&other->busy)))
                moved |= mep_engine_flush(other).busy;
            while (endpoint && take_fence(endpoint, change->context))
                fences--;
        }
        /* A sender with a backlog may need this core to write it. */
        if (fences && (!moved || turn % TURNS_PER_YIELD == 0))
            sched_yield();
    }
}

/* A message, and where it belongs. */
typedef struct {
    mep_endpoint_t *endpoint;
    mep_send_number_t number;
    size_t place;
    mep_message_t *message;
} placed_t;

static int compare_places(const void *left, const void *right)
{
    const placed_t *a = left, *b = right;

    if (a->endpoint != b->endpoint)
        return a->endpoint->index - b->endpoint->index;
    /* Less one, so that a message without a number comes last. */
    if (a->number != b->number)
        return a->number - 1 < b->number - 1 ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

/* Sorts the messages by the new rule and their numbers, and queues them. At home the queue is their
 * order, so they lose their numbers there. */
static void requeue(const change_t *change, mep_moved_messages_t *messages)
{
    placed_t *placed = mep_calloc(messages->count, sizeof *placed);

    for (size_t i = 0; i < messages->count; i++) {
        mep_message_t *message = messages->of[i];

        placed[i] =
            (placed_t){endpoint_for(change, message->envelope), message->number, i, message};
        if (mep_rule_is_home(change->rule))
            message->number = 0;
    }
    qsort(placed, messages->count, sizeof *placed, compare_places);
    for (size_t i = 0, first = 0; i < messages->count; i++) {
        messages->of[i] = placed[i].message;
        if (i + 1 == messages->count || placed[i + 1].endpoint != placed[i].endpoint) {
            mep_move_messages_in(placed[i].endpoint, messages->of + first, i + 1 - first);
            first = i + 1;
        }
    }
    free(placed);
    free((void *)messages->of);
}

/* Home comes last: it alone has messages that were sent under the new rule. */
static void gather_at_home(change_t *change, uint64_t fences)
{
    int count = change->engine->endpoint_count;
    mep_moved_messages_t messages = {0};

    await_fences(change, fences);
    for (int i = 1; i <= count; i++) {
        mep_endpoint_t *endpoint =
            endpoint_in_use(change, (change->router->setup.home + i) % count);

        if (endpoint)
            mep_move_messages_out(endpoint, change->context, &messages);
    }
    change->rule = MEP_RULE_HOME;
    requeue(change, &messages);
}

/* The messages without a number get low ones, which keep their order for the way back. */
static void scatter_from_home(change_t *change, uint64_t fences, mep_rule_t rule)
{
    mep_endpoint_t *home = mep_engine_endpoint(change->engine, change->router->setup.home);
    mep_moved_messages_t messages = {0};

    await_fences(change, fences);
    mep_move_messages_out(home, change->context, &messages);
    for (size_t i = 0; i < messages.count; i++)
        if (!messages.of[i]->number)
            messages.of[i]->number = i + 1;
    change->rule = rule;
    requeue(change, &messages);
}

static void count_change(mep_router_t *router, mep_rule_t rule)
{
    if (mep_rule_is_host(rule))
        mep_log_debug("context %#" PRIx64 " has a new rule: through the host",
                      router->setup.context);
    else
        mep_log_debug("context %#" PRIx64 " has a new rule: tag / %" PRIu32
                      " %% %d, peer %d, offset %d",
                      router->setup.context, rule.divisor, rule.modulus,
                      rule.flags & MEP_RULE_BY_PEER, rule.offset);
    atomic_fetch_add(&router->changes, 1);
    atomic_fetch_add(&MEP_LOAD_RELAXED(&router->spreader)->changes, 1);
}

unsigned mep_change_rule(mep_router_t *router, mep_rule_t rule)
{
    if (mep_rule_equal(rule, MEP_LOAD_RELAXED(&router->incoming)))
        return 0;

    change_t change = freeze(router);
    unsigned objections = 0;

    MEP_ASSERT(mep_change_is_allowed(router));
    for (const mep_request_t *receive = change.receives.first; receive; receive = receive->next)
        objections |= mep_wildcards(receive->envelope.source, receive->envelope.tag);
    objections &= mep_rule_excludes(rule);
    if (!objections) {
        if (!mep_rule_is_home(change.rule))
            gather_at_home(&change, mep_board_announce(router, change.rule, MEP_RULE_HOME));
        if (!mep_rule_is_home(rule))
            scatter_from_home(&change, mep_board_announce(router, MEP_RULE_HOME, rule), rule);
        count_change(router, rule);
    }
    thaw(&change);
    return objections;
}

void mep_change_for_wildcards(mep_router_t *router, unsigned wildcards)
{
    pthread_mutex_lock(&router->mutex);
    wildcards &= mep_rule_excludes(MEP_LOAD_RELAXED(&router->incoming));
    if (wildcards) {
        router->learning.wildcards |= router->learning.undone_by = wildcards;
        mep_change_rule(router, MEP_RULE_HOME);
    }
    pthread_mutex_unlock(&router->mutex);
}

void mep_change_receive_by_host(mep_router_t *router, mep_endpoint_t *home, mep_request_t *receive)
{
    if (mep_post_take_leftover_and_unlock(home, receive, mep_thread_self()))
        mep_tally_release(router, -1);
    else
        MEP_LOAD_RELAXED(&router->spreader)->host.post(router, receive, true);
}

void mep_change_to_host(mep_router_t *router)
{
    change_t change = freeze(router);
    mep_endpoint_t *home = mep_engine_endpoint(change.engine, router->setup.home);

    if (!mep_rule_is_home(change.rule))
        gather_at_home(&change, mep_board_announce(router, change.rule, MEP_RULE_HOME));
    await_fences(&change, mep_board_announce(router, MEP_RULE_HOME, MEP_RULE_HOST));
    while (change.receives.first) {
        mep_request_t *receive = mep_queue_pop(&change.receives);
        mep_endpoint_t *old = receive->endpoint;

        mep_tally_hold(router);
        mep_lock_enter(&home->lock, mep_thread_self());
        mep_change_receive_by_host(router, home, receive);
        mep_inbox_wake(old->shm.inbox);
    }
    count_change(router, MEP_RULE_HOST);
    mep_registry_set_incoming(router, MEP_RULE_HOST);
}

/* The senders that agree go home at once. If another refuses, they come back as at first. */
bool mep_change_from_host(mep_router_t *router)
{
    change_t change = freeze(router);

    if (!atomic_load(&router->tally->holds)) {
        if (mep_board_announce(router, MEP_RULE_HOST, MEP_RULE_HOME) == 0)
            count_change(router, change.rule = MEP_RULE_HOME);
        else
            await_fences(&change, mep_board_announce(router, MEP_RULE_HOME, MEP_RULE_HOST));
    }
    thaw(&change);
    return mep_rule_is_home(change.rule);
}

void mep_change_all_home(mep_router_t *router, void (*sum)(int *numbers, int count, void *argument),
                         void *argument)
{
    const mep_router_setup_t *setup = &router->setup;

    if (!router->has_far_members || mep_rule_is_home(MEP_LOAD_RELAXED(&router->initial)))
        return;

    int *fences = mep_calloc((size_t)setup->size, sizeof *fences);
    pthread_mutex_lock(&router->mutex);
    change_t change = freeze(router);
    /* No receive of any member may take a fence. */
    sum(fences, 1, argument);
    mep_registry_reset_initial(router);
    for (int index = 0; index < change.engine->endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(change.engine, index);

        for (int member = 0; endpoint && member < setup->size; member++)
            fences[member] +=
                mep_board_send_fence(endpoint, setup->context, setup->world_ranks[member]);
    }
    sum(fences, setup->size, argument);
    gather_at_home(&change, (uint64_t)fences[setup->rank]);
    count_change(router, MEP_RULE_HOME);
    thaw(&change);
    pthread_mutex_unlock(&router->mutex);
    free(fences);
}

mep_rule_t mep_change_complete_rule(const mep_router_t *router, mep_rule_t rule)
{
    rule.flags &= MEP_RULE_BY_PEER;
    if (!rule.divisor && !rule.flags)
        return MEP_RULE_HOME;
    if (rule.divisor && !router->setup.never_any_tag)
        rule.flags |= MEP_RULE_NUMBERED;
    if (router->has_far_members)
        rule.flags |= MEP_RULE_NEAR_ONLY;
    return rule;
}
