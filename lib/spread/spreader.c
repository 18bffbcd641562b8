/* The background thread's part in spreading, and its pace. */
#include "lib/spread/spreader.h"

#include "lib/report/clock.h"
#include "lib/spread/churn.h"
#include "lib/spread/policy.h"

/* A few rounds follow each other closely while a rule is in the making. If they change nothing, a
 * rest follows, which doubles each time, and is many times what they cost. */
#define BETWEEN_ROUNDS (500 * MEP_US)
#define LONGEST_DOUBLED_REST (128 * MEP_MS)
enum { MOST_ROUNDS_IN_A_ROW = 12, REST_PER_COST = 100 };

/* Threads that take longer to give a round of samples gain nothing from endpoints. */
#define SAMPLES_EXPIRE (10 * MEP_SECOND)

static void plan_next_round(mep_spreader_t *spreader, bool hurry, uint64_t cost)
{
    mep_pace_t *pace = &spreader->pace;
    uint64_t now = mep_clock_now(), changes = MEP_LOAD_RELAXED(&spreader->changes);

    if (changes != pace->changes)
        *pace = (mep_pace_t){.changes = changes};
    else
        pace->cost += cost;
    if (hurry && ++pace->rounds < MOST_ROUNDS_IN_A_ROW) {
        pace->next_round = now + BETWEEN_ROUNDS;
        return;
    }
    pace->rest = MEP_MIN(2 * pace->rest + MEP_MS, LONGEST_DOUBLED_REST);
    pace->next_round =
        now + MEP_MAX(pace->rest, MEP_MIN(REST_PER_COST * pace->cost, SAMPLES_EXPIRE));
    pace->rounds = 0;
    pace->cost = 0;
}

/* True if the next round is near. */
static bool learn(mep_spreader_t *spreader, uint64_t now)
{
    mep_pace_t *pace = &spreader->pace;

    if (now < pace->next_round)
        return pace->rounds > 0;
    if (now - pace->next_round > SAMPLES_EXPIRE) {
        mep_samples_expire();
        *pace = (mep_pace_t){.next_round = now, .changes = pace->changes};
    }

    mep_samples_t samples = mep_samples_collect();
    if (!samples.count)
        return false;

    uint64_t before = mep_clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool hurry = mep_policy_play_rounds(spreader, &samples, now);
    plan_next_round(spreader, hurry, mep_clock_read(CLOCK_THREAD_CPUTIME_ID) - before);
    free(samples.of);
    return pace->rounds > 0;
}

static bool tick(void *argument)
{
    mep_spreader_t *spreader = argument;
    uint64_t now = mep_clock_now();
    mep_proposal_t proposal;
    bool hurry = false;

    mep_board_attend(spreader, now);
    pthread_mutex_lock(&spreader->tick_mutex);
    if (!spreader->is_stopped) {
        if (mep_board_take_proposal(spreader, &proposal))
            mep_policy_hear(spreader, proposal, now);
        hurry = learn(spreader, now);
        hurry |= spreader->churn && mep_churn_in_background(spreader);
    }
    pthread_mutex_unlock(&spreader->tick_mutex);
    return hurry;
}

void mep_spreader_open(mep_spreader_t *spreader, mep_engine_t *engine, unsigned churn)
{
    *spreader = (mep_spreader_t){.engine = engine, .churn = churn};
    mep_list_init(&spreader->hosted);
    pthread_mutex_init(&spreader->registry_mutex, NULL);
    pthread_mutex_init(&spreader->board_mutex, NULL);
    pthread_mutex_init(&spreader->tick_mutex, NULL);
    spreader->pace.next_round = mep_clock_now();
    spreader->numbers.by_clock = mep_ticks_are_trusted();
    engine->tick = tick;
    engine->tick_argument = spreader;
}

void mep_spreader_stop(mep_spreader_t *spreader)
{
    pthread_mutex_lock(&spreader->tick_mutex);
    spreader->is_stopped = true;
    pthread_mutex_unlock(&spreader->tick_mutex);
}
