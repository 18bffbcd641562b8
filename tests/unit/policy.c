/* What the policy leaves for the summary, in orders of events that a job meets only rarely. */
#include "lib/spread/policy.h"

#include "lib/base/clock.h"
#include "lib/spread/change.h"
#include "tests/unit/engine.h"

enum { ENDPOINTS = 4, HOME = 1, CONTEXT = 9, SAMPLES_FOR_A_ROUND = 64, ROUNDS_FOR_ADVICE = 8 };

static unit_rank_t unit;
static mep_spreader_t spreader;
static mep_router_t router;
static void (*scenario)(void);

/* With no background thread, the scenario decides when a proposal comes and a round is played. */
static void rank_main(const mep_bootstrap_t *boot)
{
    static const int world_rank = 0;

    unit_rank_open(&unit, boot, ENDPOINTS, false);
    mep_spreader_open(&spreader, &unit.engine, 0);
    router = (mep_router_t){0};
    mep_router_open(&router, &spreader,
                    (mep_router_setup_t){CONTEXT, 0, 1, &world_rank, HOME, .adapts = true});
    scenario();
    unit_rank_close(&unit);
    mep_router_close(&router);
    mep_spreader_forget(&spreader, CONTEXT);
    mep_index_destroy(&spreader.registry);
}

static void play(void (*chosen)(void))
{
    scenario = chosen;
    unit_ranks(1, rank_main);
}

typedef struct {
    mep_envelope_t envelope;
    int count;
} sends_t;

static void *take_samples(void *argument)
{
    const sends_t *sends = argument;

    for (int i = 0; i < sends->count; i++)
        mep_samples_take(mep_thread_self(), HOME, sends->envelope, 0, true);
    return NULL;
}

/* This thread sends on the router, and another on `context`, with a tag of its own. */
static void let_two_threads_send(uint64_t context, int samples)
{
    pthread_t other;

    take_samples(&(sends_t){{CONTEXT, 0, 0}, samples});
    CHECK_EQ(pthread_create(&other, NULL, take_samples, &(sends_t){{context, 0, 1}, samples}), 0);
    pthread_join(other, NULL);
}

static void hear_proposal(void)
{
    uint64_t now = mep_clock_now();

    mep_board_attend(&spreader, now);
    mep_policy_hear(&spreader, (mep_proposal_t){CONTEXT, {.divisor = 1}, 0}, now);
    CHECK_EQ(MEP_LOAD_RELAXED(&router.incoming).divisor, 1);
}

/* Its time is that of the latest change, so the pause before the next one never ends. */
static void play_round(void)
{
    mep_samples_t samples = mep_samples_collect();

    CHECK(samples.count > 0);
    mep_policy_play_rounds(&spreader, &samples, router.learning.tried_at);
    free(samples.of);
}

static void follow_before_a_round(void)
{
    let_two_threads_send(CONTEXT + 1, 1);
    hear_proposal();
    CHECK_EQ(router.threads, 0);
    let_two_threads_send(CONTEXT, 1);
    hear_proposal();
    CHECK_EQ(router.threads, 2);
}

static void a_follower_counts_its_threads(void)
{
    play(follow_before_a_round);
}

static void undo_between_samples_and_round(void)
{
    let_two_threads_send(CONTEXT, SAMPLES_FOR_A_ROUND);
    hear_proposal();
    mep_change_for_wildcards(&router, MEP_WILD_SOURCE | MEP_WILD_TAG);
    play_round();
    CHECK_EQ(router.obstacle, MEP_OBSTACLE_NONE);
    for (int round = 0; round < ROUNDS_FOR_ADVICE; round++) {
        let_two_threads_send(CONTEXT, SAMPLES_FOR_A_ROUND);
        play_round();
    }
    CHECK_EQ(router.obstacle, MEP_OBSTACLE_ANY_TAG);
}

static void a_wildcard_is_blamed_only_if_threads_meet_after_it(void)
{
    play(undo_between_samples_and_round);
}

UNIT_MAIN(NAMED(a_follower_counts_its_threads),
          NAMED(a_wildcard_is_blamed_only_if_threads_meet_after_it))
