/* Running operations: who advances them, and that each finishes exactly once. */
#include "lib/base/clock.h"
#include "lib/endpoint/progress.h"
#include "tests/unit/engine.h"

#include <sched.h>

static unit_rank_t ranks[3];
static mep_endpoint_t *endpoint; /* of a job with one rank */
static void (*script)(void);

static void run_script(const mep_bootstrap_t *boot)
{
    unit_rank_open(&ranks[0], boot, 1, false);
    endpoint = mep_engine_endpoint(&ranks[0].engine, 0);
    script();
    CHECK(!endpoint->operations);
    unit_rank_close(&ranks[0]);
}

static void on_one_rank(void (*function)(void))
{
    script = function;
    unit_ranks(1, run_script);
}

static void wait_for(const mep_operation_t *operation, mep_endpoint_t *at)
{
    for (mep_waiter_t waiter = {0}; !mep_operation_is_finished(operation);)
        mep_wait_step(&waiter, at);
}

/* Takes one step a call. Its fields are plain, so ThreadSanitizer sees calls that overlap. */
typedef struct countdown {
    mep_operation_t operation;
    int left;
    bool blocked;
    struct countdown *child; /* started by the last step */
} countdown_t;

static mep_step_t count_down(mep_operation_t *operation)
{
    countdown_t *countdown = MEP_CONTAINER_OF(operation, countdown_t, operation);

    CHECK(countdown->left > 0 && !mep_lock_is_held(&endpoint->lock));
    if (countdown->blocked)
        return MEP_STEP_NONE;
    if (--countdown->left)
        return MEP_STEP_TAKEN;
    if (countdown->child)
        mep_operation_start(&countdown->child->operation, endpoint, count_down);
    return MEP_STEP_LAST;
}

/* The orders in which three operations can finish remove each place in the list. */
static void finish_in_every_order(void)
{
    for (int order = 0; order < 4 * 4 * 4; order++) {
        countdown_t countdowns[3];
        int steps[] = {1 + order % 4, 1 + order / 4 % 4, 1 + order / 16};

        for (int i = 0; i < 3; i++) {
            countdowns[i] = (countdown_t){.left = steps[i]};
            mep_operation_start(&countdowns[i].operation, endpoint, count_down);
        }
        for (int taken = 1; taken <= 4; taken++) {
            bool running = false;

            for (int i = 0; i < 3; i++) {
                CHECK_EQ(mep_operation_is_finished(&countdowns[i].operation), taken >= steps[i]);
                running |= taken < steps[i];
            }
            CHECK_EQ(mep_wait_poll(endpoint), running);
        }
    }
}

static void each_poll_advances_each_operation_once(void)
{
    on_one_rank(finish_in_every_order);
}

static void block_then_quiesce(void)
{
    countdown_t countdown = {.left = 2, .blocked = true};

    mep_operation_start(&countdown.operation, endpoint, count_down);
    CHECK(!mep_wait_poll(endpoint) && !mep_engine_quiesce(endpoint->engine).busy);
    countdown.blocked = false;
    while (mep_engine_quiesce(endpoint->engine).busy)
        continue;
    CHECK(mep_operation_is_finished(&countdown.operation));
}

static void only_a_step_counts_as_progress(void)
{
    on_one_rank(block_then_quiesce);
}

static void start_from_a_step(void)
{
    countdown_t child = {.left = 3}, parent = {.left = 2, .child = &child}, other = {.left = 9};

    mep_operation_start(&other.operation, endpoint, count_down);
    mep_operation_start(&parent.operation, endpoint, count_down);
    wait_for(&parent.operation, endpoint);
    wait_for(&child.operation, endpoint);
    wait_for(&other.operation, endpoint);
}

static void a_step_may_start_an_operation(void)
{
    on_one_rank(start_from_a_step);
}

static void finish_beside_sleeper(void)
{
    countdown_t countdown = {.left = 2};

    mep_operation_start(&countdown.operation, endpoint, count_down);
    endpoint->shm.inbox->asleep = 1;
    CHECK(mep_progress(endpoint));
    CHECK(!endpoint->shm.inbox->asleep);
}

static void finishing_wakes_sleeping_waiters(void)
{
    on_one_rank(finish_beside_sleeper);
}

/* Each is freed as soon as it has finished, so AddressSanitizer sees any later access. */
static void start_and_free(const mep_bootstrap_t *thread)
{
    enum { ROUNDS = 2000, WINDOW = 4 };
    dice_t dice = {.seed = (uint64_t)thread->rank};

    for (int round = 0; round < ROUNDS; round++) {
        countdown_t *window[WINDOW];

        for (int i = 0; i < WINDOW; i++) {
            window[i] = mep_calloc(1, sizeof *window[i]);
            window[i]->left = dice_between(&dice, 1, 8);
            mep_operation_start(&window[i]->operation, endpoint, count_down);
        }
        if (dice_one_in(&dice, 20))
            sched_yield();
        for (int i = 0; i < WINDOW; i++) {
            wait_for(&window[i]->operation, endpoint);
            CHECK_EQ(window[i]->left, 0);
            free(window[i]);
        }
    }
}

static void share_the_list(void)
{
    mep_background_start(endpoint->engine);
    unit_ranks(4, start_and_free);
    mep_background_stop(endpoint->engine);
}

static void threads_lose_and_repeat_nothing(void)
{
    on_one_rank(share_the_list);
}

/* Passes a token around the ranks, so every lap needs a step on each of them. */
enum { LAPS = 20, TOKEN_TAG = 1, DONE_TAG = 2 };

typedef struct {
    mep_operation_t operation;
    mep_endpoint_t *endpoint;
    mep_request_t *receive;
    int laps;
} token_ring_t;

static void pass_token(mep_endpoint_t *from)
{
    mep_post_detach(mep_post_send(from, (from->rank + 1) % from->fabric->size,
                                  envelope_of(from->rank, TOKEN_TAG), &(mep_buffer_t){0},
                                  MEP_SEND_SYNCHRONOUS));
}

static mep_step_t forward_token(mep_operation_t *operation)
{
    token_ring_t *ring = MEP_CONTAINER_OF(operation, token_ring_t, operation);

    if (ring->receive) {
        if (!mep_request_is_complete(ring->receive))
            return MEP_STEP_NONE;
        mep_request_release(ring->receive);
        if (++ring->laps < LAPS || ring->endpoint->rank != 0)
            pass_token(ring->endpoint);
        if (ring->laps == LAPS)
            return MEP_STEP_LAST;
    }
    ring->receive =
        mep_post_receive(ring->endpoint, envelope_of(MEP_ANY, TOKEN_TAG), &(mep_buffer_t){0});
    return MEP_STEP_TAKEN;
}

/* Rank 0 waits for the operation. Rank 1 waits for a message that only comes afterwards, on the
 * same endpoint and then on another. Rank 2 makes no call, which leaves its background thread. */
static void circulate(const mep_bootstrap_t *boot)
{
    mep_engine_t *engine = &ranks[boot->rank].engine;

    unit_rank_open(&ranks[boot->rank], boot, 2, boot->rank == 2);
    for (int index = 0; index < 2; index++) {
        mep_endpoint_t *other = mep_engine_endpoint(engine, index);
        token_ring_t ring = {.endpoint = mep_engine_endpoint(engine, 0)};

        mep_operation_start(&ring.operation, ring.endpoint, forward_token);
        if (boot->rank == 0) {
            pass_token(ring.endpoint);
            wait_for(&ring.operation, ring.endpoint);
            transfer_finish(send_start(other, 1, DONE_TAG, 0, MEP_SEND_STANDARD));
        } else if (boot->rank == 1) {
            receive_finish(receive_start(other, 0, DONE_TAG, 0), 0, DONE_TAG, 0);
            CHECK(mep_operation_is_finished(&ring.operation));
        }
        for (uint64_t limit = mep_clock_now() + 60 * MEP_SECOND;
             !mep_operation_is_finished(&ring.operation); usleep(200))
            CHECK(mep_clock_now() < limit);
        CHECK_EQ(ring.laps, LAPS);
        unit_barrier(boot);
    }
    unit_rank_close(&ranks[boot->rank]);
}

static void any_wait_or_the_background_thread_advances(void)
{
    unit_ranks(3, circulate);
}

UNIT_MAIN(NAMED(each_poll_advances_each_operation_once), NAMED(only_a_step_counts_as_progress),
          NAMED(a_step_may_start_an_operation), NAMED(finishing_wakes_sleeping_waiters),
          NAMED(threads_lose_and_repeat_nothing), NAMED(any_wait_or_the_background_thread_advances))
