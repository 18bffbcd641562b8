#include "lib/spread/policy.h"

#include "lib/base/clock.h"
#include "lib/spread/change.h"
#include "lib/spread/choose.h"
#include "lib/spread/registry.h"

/* Between two attempts to spread. It doubles each time, so that a program cannot make the rule
 * flap, until the changes cost next to nothing. */
#define SHORTEST_PAUSE (2 * MEP_MS)
#define LONGEST_PAUSE (2 * MEP_SECOND)

/* A background thread that runs has woken within this time. */
#define LATELY (20 * MEP_MS)

/* By then a receiver has seen a proposal twice, and followed it. */
enum { ATTEMPTS_NEEDED = 4 };

/* Less sharing than one use in this many is left alone. */
enum { TOLERATED_SHARING = 16 };

static void set_candidate(mep_router_t *router, mep_rule_t rule, uint64_t now)
{
    mep_learning_t *learning = &router->learning;

    if (mep_rule_equal(rule, learning->candidate))
        return;
    learning->candidate = rule;
    learning->candidate_since = now;
    learning->attempts = 0;
}

/* A change waits for all members on the node, so none begins while one of them is stopped. It also
 * takes in all that they have sent, so none begins during a flood. */
static void try_candidate(mep_router_t *router, uint64_t now)
{
    mep_engine_t *engine = MEP_LOAD_RELAXED(&router->spreader)->engine;
    const mep_endpoint_t *home = mep_engine_endpoint(engine, router->setup.home);
    mep_learning_t *learning = &router->learning;

    if (mep_rule_equal(learning->candidate, MEP_LOAD_RELAXED(&router->incoming)) ||
        now - learning->tried_at < learning->pause)
        return;
    if (!mep_board_all_awake(router, MEP_MAX(learning->candidate_since, now - LATELY)) ||
        MEP_LOAD_RELAXED(&home->flow.held_peers))
        return;

    unsigned objections = mep_change_rule(router, learning->candidate);
    if (objections)
        learning->wildcards |= learning->undone_by = objections;
    learning->tried_at = learning->candidate_since = mep_clock_now();
    learning->pause = MEP_MIN(MEP_MAX(2 * learning->pause, SHORTEST_PAUSE), LONGEST_PAUSE);
}

static void note_threads(mep_router_t *router, int threads)
{
    if (threads > MEP_MAX(MEP_LOAD_RELAXED(&router->threads), 1))
        MEP_STORE_RELAXED(&router->threads, threads);
}

/* Where two members propose to each other, the lower one's rule wins. */
void mep_policy_hear(mep_spreader_t *spreader, mep_proposal_t proposal, uint64_t now)
{
    mep_router_t *router = mep_registry_try_lock(spreader, proposal.context);

    if (!router)
        return;
    /* The rule may part our threads before they have the samples for a round. */
    note_threads(router, mep_samples_count_threads(proposal.context));
    if (mep_change_is_allowed(router) &&
        (proposal.member < router->setup.rank || !router->learning.chose_itself)) {
        set_candidate(router, mep_change_complete_rule(router, proposal.rule), now);
        try_candidate(router, now);
    }
    pthread_mutex_unlock(&router->mutex);
}

/* One round's view of one router. */
typedef struct {
    mep_router_t *router;
    const mep_engine_t *engine;
    uint64_t now;
    mep_use_t *storage;
    mep_uses_t uses;
    mep_sharing_t sharing; /* as it is */
    int threads;
    size_t fresh_uses;
} round_t;

static bool is_recent(const mep_sample_t *sample)
{
    return sample->is_fresh && !sample->is_old;
}

static void add_use(round_t *round, const mep_sample_t *sample, bool moves_far_peers)
{
    const mep_router_setup_t *setup = &round->router->setup;
    unsigned wildcards = mep_wildcards(sample->peer, sample->tag);
    bool is_ours = sample->context == setup->context;
    mep_use_t use = {.thread = sample->thread,
                     .endpoint = sample->endpoint % round->uses.endpoints,
                     .is_fresh = sample->is_fresh};

    if (is_ours && (sample->peer >= setup->size || (wildcards && sample->sends)))
        return; /* torn */
    if ((!is_ours && sample->is_old) || (is_ours && wildcards && !is_recent(sample)))
        return;
    if (is_ours) {
        use.address = (mep_rule_input_t){sample->sends ? setup->rank : sample->peer,
                                         sample->sends ? sample->peer : setup->rank, sample->tag,
                                         setup->size};
        use.endpoint = mep_router_peek(round->router, sample->peer, sample->tag, sample->sends);
        use.is_movable = moves_far_peers || sample->peer < 0 ||
                         !mep_router_is_far(round->router, round->engine, sample->peer);
        round->uses.wildcards |= wildcards;
        round->fresh_uses += sample->is_fresh;
    }
    round->storage[round->uses.count++] = use;
}

static void read_samples(round_t *round, const mep_samples_t *samples, bool moves_far_peers)
{
    round->uses = (mep_uses_t){.of = round->storage,
                               .endpoints = round->engine->endpoint_count,
                               .home = round->router->setup.home};
    round->fresh_uses = 0;
    round->threads = 0;
    for (size_t i = 0, thread = SIZE_MAX; i < samples->count; i++) {
        const mep_sample_t *sample = &samples->of[i];

        add_use(round, sample, moves_far_peers);
        if (sample->context == round->router->setup.context && (size_t)sample->thread != thread) {
            thread = (size_t)sample->thread;
            round->threads++;
        }
    }
    round->sharing = mep_sharing_under(&round->uses, NULL);
}

static bool helps(const round_t *round, mep_rule_t rule)
{
    return !mep_rule_is_home(rule) && !(mep_rule_excludes(rule) & round->uses.wildcards) &&
           mep_sharing_is_better(mep_sharing_under(&round->uses, &rule), round->sharing);
}

static mep_spread_obstacle_t obstacle_of(unsigned wildcards, mep_spread_obstacle_t otherwise)
{
    return wildcards & MEP_WILD_TAG ? MEP_OBSTACLE_ANY_TAG
           : wildcards              ? MEP_OBSTACLE_ANY_SOURCE
                                    : otherwise;
}

static bool has_yet_to_follow(const mep_router_t *router, int dest)
{
    return dest != router->setup.rank &&
           !mep_rule_equal(router->learning.candidate, mep_router_rule_to(router, dest));
}

/* Asks each receiver once, this rank among them. Returns why some do not follow it yet. */
static mep_spread_obstacle_t adopt_candidate(const round_t *round)
{
    mep_router_t *router = round->router;
    mep_rule_t rule = router->learning.candidate;
    bool *asked = mep_calloc((size_t)router->setup.size, sizeof *asked);
    mep_spread_obstacle_t obstacle = MEP_OBSTACLE_NONE;

    for (size_t i = 0; i < round->uses.count; i++) {
        int dest = round->uses.of[i].address.dest;

        if (!round->uses.of[i].is_movable || asked[dest])
            continue;
        asked[dest] = true;
        if (has_yet_to_follow(router, dest))
            mep_board_propose(router, dest, rule);
    }
    if (asked[router->setup.rank])
        try_candidate(router, round->now);
    /* Only now, since a change of our own also takes in those of the others. */
    for (int dest = 0; dest < router->setup.size; dest++)
        if (asked[dest] && has_yet_to_follow(router, dest))
            obstacle = MEP_OBSTACLE_RECEIVER;
    if (asked[router->setup.rank] && !mep_rule_equal(rule, MEP_LOAD_RELAXED(&router->incoming)))
        obstacle = obstacle_of(router->learning.undone_by, MEP_OBSTACLE_NONE);
    free(asked);
    return obstacle;
}

/* For threads that no rule within reach tells apart. */
static mep_spread_obstacle_t find_obstacle(round_t *round, const mep_samples_t *samples)
{
    const mep_router_t *router = round->router;
    unsigned wildcards = round->uses.wildcards;

    if (wildcards & MEP_WILD_TAG)
        return MEP_OBSTACLE_ANY_TAG;
    if (mep_rule_is_host(MEP_LOAD_RELAXED(&router->incoming)))
        return MEP_OBSTACLE_ANY_SOURCE;
    if (router->has_far_members || !mep_change_is_allowed(router)) {
        read_samples(round, samples, true);
        if (router->has_far_members)
            round->uses.wildcards |= MEP_WILD_SOURCE;
        if (helps(round, mep_choose_rule(&round->uses, MEP_RULE_HOME)))
            return !router->has_far_members                               ? MEP_OBSTACLE_FIXED
                   : mep_rule_is_home(MEP_LOAD_RELAXED(&router->initial)) ? MEP_OBSTACLE_FAR_PEERS
                                                                          : MEP_OBSTACLE_WHOLE_TAG;
    }
    if (round->sharing.endpoints == round->uses.endpoints && round->threads > round->uses.endpoints)
        return MEP_OBSTACLE_FEW_ENDPOINTS;
    return obstacle_of(wildcards, MEP_OBSTACLE_ALIKE);
}

/* Threads stay apart best if all ranks have one rule, so each prefers that of its lowest peer. */
static mep_rule_t incumbent(const round_t *round)
{
    const mep_router_t *router = round->router;
    mep_rule_t rule = MEP_LOAD_RELAXED(&router->incoming);
    int lowest = mep_rule_is_home(rule) ? router->setup.size : router->setup.rank;

    for (const mep_use_t *use = round->uses.of; use < round->uses.of + round->uses.count; use++) {
        int dest = use->address.dest;

        if (use->is_movable && dest < lowest && !mep_rule_is_home(mep_router_rule_to(router, dest)))
            rule = mep_router_rule_to(router, lowest = dest);
    }
    return rule;
}

static bool choose_candidate(round_t *round)
{
    mep_router_t *router = round->router;
    mep_rule_t rule =
        mep_change_complete_rule(router, mep_choose_rule(&round->uses, incumbent(round)));

    if (!helps(round, rule))
        return false;
    set_candidate(router, rule, round->now);
    router->learning.chose_itself = true;
    mep_board_all_awake(router, round->now);
    return true;
}

/* True if the next round should come soon. */
static bool play_round(round_t *round, const mep_samples_t *samples)
{
    mep_router_t *router = round->router;
    mep_learning_t *learning = &router->learning;

    read_samples(round, samples, false);
    note_threads(router, round->threads);
    if (round->sharing.foreign * TOLERATED_SHARING < round->fresh_uses) {
        MEP_STORE_RELAXED(&router->obstacle, MEP_OBSTACLE_NONE);
        return false;
    }
    /* One that was not sampled counts for one round, so a set-up's wildcard is soon forgotten. */
    unsigned late_wildcards = learning->wildcards;
    round->uses.wildcards |= late_wildcards;
    learning->wildcards = 0;
    if (mep_change_is_allowed(router) && helps(round, learning->candidate)) {
        mep_spread_obstacle_t obstacle = adopt_candidate(round);

        if (++learning->attempts <= ATTEMPTS_NEEDED)
            return true;
        MEP_STORE_RELAXED(&router->obstacle, obstacle);
        return choose_candidate(round) && learning->attempts == 0;
    }
    if (mep_change_is_allowed(router) && choose_candidate(round))
        return true;
    /* The samples may be older than that wildcard. If threads still meet, more rounds follow. */
    if (!late_wildcards)
        MEP_STORE_RELAXED(&router->obstacle, find_obstacle(round, samples));
    return false;
}

/* Whether sample `first` is the first recent one of its context, and another thread has one too. */
static bool begins_meeting(const mep_samples_t *samples, const mep_sample_t *first)
{
    for (const mep_sample_t *sample = samples->of; sample < samples->of + samples->count; sample++)
        if (is_recent(sample) && sample->context == first->context &&
            (sample < first || sample->thread != first->thread))
            return sample > first;
    return false;
}

static void drop_freed(mep_spreader_t *spreader, mep_samples_t *samples)
{
    size_t kept = 0;

    for (size_t i = 0; i < samples->count; i++)
        if ((kept && samples->of[kept - 1].context == samples->of[i].context) ||
            mep_registry_has(spreader, samples->of[i].context))
            samples->of[kept++] = samples->of[i];
    samples->count = kept;
}

bool mep_policy_play_rounds(mep_spreader_t *spreader, mep_samples_t *samples, uint64_t now)
{
    mep_use_t *storage = mep_calloc(samples->count, sizeof *storage);
    bool hurry = false;

    drop_freed(spreader, samples);
    for (const mep_sample_t *sample = samples->of; sample < samples->of + samples->count;
         sample++) {
        round_t round = {.engine = spreader->engine, .now = now, .storage = storage};

        if (is_recent(sample) && begins_meeting(samples, sample) &&
            (round.router = mep_registry_try_lock(spreader, sample->context))) {
            hurry |= play_round(&round, samples);
            pthread_mutex_unlock(&round.router->mutex);
        }
    }
    free(storage);
    return hurry;
}
