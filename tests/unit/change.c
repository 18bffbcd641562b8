/* Changes of rule under traffic. Rank 0 sends, to itself and to rank 1. */
#include <sched.h>

#include "lib/spread/board.h"
#include "lib/spread/change.h"
#include "tests/unit/engine.h"

enum { RANKS = 2, ENDPOINTS = 4, HOME = 1, CONTEXT = 9, THREADS = 3 };

typedef struct {
    unit_rank_t unit;
    mep_spreader_t spreader;
    mep_router_t router;
} rank_t;

static rank_t ranks[RANKS];
static unsigned churn;
static void (*scenario)(int target);

static void open_router(int rank)
{
    static const int world_ranks[RANKS] = {0, 1};

    mep_router_open(&ranks[rank].router, &ranks[rank].spreader,
                    (mep_router_setup_t){CONTEXT, rank, RANKS, world_ranks, HOME, .adapts = true});
}

/* One thread drives both ranks, so only their background threads answer each other. */
static void rank_main(const mep_bootstrap_t *boot)
{
    rank_t *own = memset(&ranks[boot->rank], 0, sizeof *own);

    unit_rank_open(&own->unit, boot, ENDPOINTS, false);
    mep_spreader_open(&own->spreader, &own->unit.engine, churn);
    mep_background_start(&own->unit.engine);
    own->unit.background = true;
    unit_barrier(boot);
    for (int target = RANKS - 1; boot->rank == 0 && target >= 0; target--)
        scenario(target);
    unit_barrier(boot);
    mep_spreader_stop(&own->spreader);
    unit_rank_close(&own->unit);
    mep_router_close(&own->router);
    mep_spreader_forget(&own->spreader, CONTEXT);
    CHECK_EQ(own->spreader.registry.used, 0);
    mep_index_destroy(&own->spreader.registry);
}

static void play(void (*chosen)(int target), unsigned one_in)
{
    scenario = chosen;
    churn = one_in;
    unit_ranks(RANKS, rank_main);
}

static unsigned change(int rank, mep_rule_t rule)
{
    mep_router_t *router = &ranks[rank].router;

    pthread_mutex_lock(&router->mutex);
    unsigned objections = mep_change_rule(router, mep_change_complete_rule(router, rule));
    pthread_mutex_unlock(&router->mutex);
    return objections;
}

#define BY_TAG ((mep_rule_t){.divisor = 1})
#define BY_PAIRS_OF_TAGS ((mep_rule_t){.divisor = 2, .offset = 1})

static transfer_t send(int target, int tag, size_t bytes, mep_send_mode_t mode)
{
    transfer_t send = {mep_request_sent(), mep_malloc(bytes)};

    for (size_t i = 0; i < bytes; i++)
        send.data[i] = payload_byte(tag, i);
    if (mode != MEP_SEND_STANDARD ||
        !mep_router_send_fast(&ranks[0].router, target, tag, send.data, bytes))
        send.request = mep_router_send(&ranks[0].router, target, tag,
                                       &(mep_buffer_t){(char *)send.data, bytes, NULL}, mode);
    return send;
}

static transfer_t receive(int target, int tag, size_t room)
{
    mep_router_t *router = &ranks[target].router;
    transfer_t receive = {NULL, mep_malloc(room)};

    receive.request = mep_router_receive_fast(router, 0, tag, receive.data, room);
    if (!receive.request)
        receive.request =
            mep_router_receive(router, 0, tag, &(mep_buffer_t){(char *)receive.data, room, NULL});
    return receive;
}

static bool is_there(int target, int tag, mep_request_t **claim)
{
    return !mep_router_probe(&ranks[target].router, 0, tag, &(mep_probe_t){0}, claim,
                             &(bool){false});
}

static size_t size_of(int i)
{
    static const size_t sizes[] = {0, 8, 8, 900, 1000, 3000, 20 * KIB, 64 * KIB, 70 * KIB};

    return sizes[(size_t)i % MEP_COUNT_OF(sizes)];
}

static void open_both(void)
{
    open_router(0);
    open_router(1);
}

/* More than the rings hold, so that fences wait in backlogs. */
static void send_under_each_rule(int target)
{
    enum { EACH = 90, RULES = 5, MESSAGES = EACH * RULES };
    const mep_rule_t rules[RULES] = {
        BY_TAG, BY_PAIRS_OF_TAGS, MEP_RULE_HOME, {.flags = MEP_RULE_BY_PAIR, .offset = 1}, BY_TAG};
    static transfer_t sends[MESSAGES];

    open_both();
    for (int i = 0; i < MESSAGES; i++) {
        sends[i] = send(target, i, size_of(i), i % 7 ? MEP_SEND_STANDARD : MEP_SEND_SYNCHRONOUS);
        if (i % EACH == EACH / 2)
            CHECK_EQ(change(target, rules[i / EACH]), 0);
    }
    receive_finish(receive(target, 200, 70 * KIB), 0, 200, size_of(200));
    for (int i = 0; i < MESSAGES; i++) {
        if (i != 200)
            receive_finish(receive(target, MEP_ANY, 70 * KIB), 0, i, size_of(i));
        transfer_finish(sends[i]);
    }
    CHECK(mep_rule_is_home(ranks[target].router.incoming) && ranks[0].router.direct);
}

static void old_messages_keep_their_order(void)
{
    play(send_under_each_rule, 0);
}

static void move_receives(int target)
{
    transfer_t posted[6];

    open_both();
    for (int i = 0; i < 6; i++)
        posted[i] = receive(target, 2 + i % 2, 8);
    /* This one steps over the rest, which puts them into the index. */
    transfer_t last = receive(target, 1, 8);
    transfer_finish(send(target, 1, 8, MEP_SEND_STANDARD));
    receive_finish(last, 0, 1, 8);
    mep_post_detach(posted[1].request);

    CHECK_EQ(change(target, BY_TAG), 0);
    CHECK_EQ(posted[0].request->endpoint->index, (HOME + 2) % ENDPOINTS);
    CHECK(mep_post_has_detached(posted[3].request->endpoint, CONTEXT, 1));
    mep_post_cancel(posted[0].request);
    transfer_finish_as(posted[0], MEP_REQUEST_CANCELLED);
    for (int i = 1; i < 6; i++)
        transfer_finish(send(target, 2 + i % 2, (size_t)i, MEP_SEND_STANDARD));
    for (int i = 2; i < 6; i++)
        receive_finish(posted[i], 0, 2 + i % 2, (size_t)i);
    free(posted[1].data);

    transfer_t wild = receive(target, MEP_ANY, 8);
    CHECK_EQ(change(target, BY_TAG), MEP_WILD_TAG);
    transfer_finish(send(target, 3, 8, MEP_SEND_STANDARD));
    receive_finish(wild, 0, 3, 8);
}

static void posted_receives_move_or_object(void)
{
    play(move_receives, 0);
}

static void cancel_moved(int target)
{
    mep_request_t *claim;
    unsigned char room[8];

    open_both();
    transfer_t dropped = send(target, 2, 8, MEP_SEND_SYNCHRONOUS);
    transfer_t claimed = send(target, 3, 8, MEP_SEND_SYNCHRONOUS);
    CHECK_EQ(change(target, BY_TAG), 0);
    CHECK(is_there(target, 2, NULL) && is_there(target, 3, &claim));
    mep_post_cancel(claimed.request);
    mep_post_cancel(dropped.request);
    transfer_finish_as(dropped, MEP_REQUEST_CANCELLED);

    /* It has the id of the first, whose remains are still in a queue. */
    transfer_t again = send(target, 2, 8, MEP_SEND_SYNCHRONOUS);
    CHECK_EQ(change(target, MEP_RULE_HOME), 0);
    mep_post_cancel(again.request);
    transfer_finish_as(again, MEP_REQUEST_CANCELLED);
    CHECK(!is_there(target, MEP_ANY, NULL));

    mep_post_claimed(claim, &(mep_buffer_t){(char *)room, sizeof room, NULL});
    transfer_finish(claimed);
    transfer_finish((transfer_t){claim, NULL});
    CHECK_EQ(room[7], payload_byte(3, 7));
}

static void a_moved_send_is_cancelled_or_received(void)
{
    play(cancel_moved, 0);
}

static size_t entries_of(mep_spreader_t *spreader)
{
    pthread_mutex_lock(&spreader->registry_mutex);
    size_t entries = spreader->registry.used;
    pthread_mutex_unlock(&spreader->registry_mutex);
    return entries;
}

static void tell_early_and_late(int target)
{
    if (target == 0)
        return;
    open_router(1);
    CHECK_EQ(change(1, BY_PAIRS_OF_TAGS), 0);
    CHECK_EQ(change(1, BY_TAG), 0);
    CHECK_EQ(entries_of(&ranks[0].spreader), 1);

    open_router(0);
    transfer_t late = send(1, 2, 8, MEP_SEND_SYNCHRONOUS);
    CHECK_EQ(late.request->endpoint->index, (HOME + 2) % ENDPOINTS);
    mep_router_retire(&ranks[0].router);
    mep_spreader_forget(&ranks[0].spreader, CONTEXT);
    receive_finish(receive(1, MEP_ANY, 8), 0, 2, 8);
    transfer_finish(late);
    CHECK_EQ(entries_of(&ranks[0].spreader), 0);
}

static void a_rule_may_come_before_or_after_its_communicator(void)
{
    play(tell_early_and_late, 0);
}

static _Atomic int changes_done;

/* No background thread runs, as if it were the one that makes the change. Each rank receives on a
 * communicator of its own, and has a backlog on the other's. */
static void change_at_once(const mep_bootstrap_t *boot)
{
    enum { ROUNDS = 10, BACKLOG = 40, BYTES = 60 * KIB };
    static const int world_ranks[RANKS] = {0, 1};
    static char data[RANKS][BYTES];
    int rank = boot->rank, other = 1 - rank;
    rank_t *own = memset(&ranks[rank], 0, sizeof *own);
    mep_router_t routers[RANKS] = {0};
    mep_buffer_t buffer = {data[rank], BYTES, NULL};

    unit_rank_open(&own->unit, boot, ENDPOINTS, false);
    mep_spreader_open(&own->spreader, &own->unit.engine, 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < RANKS; i++)
            mep_router_open(&routers[i], &own->spreader,
                            (mep_router_setup_t){(uint64_t)(RANKS * round + i), rank, RANKS,
                                                 world_ranks, i, .adapts = true});
        for (int i = 0; i < BACKLOG; i++)
            mep_post_detach(mep_router_send(&routers[other], other, 0, &buffer, MEP_SEND_STANDARD));
        unit_barrier(boot);
        CHECK_EQ(mep_change_rule(&routers[rank], BY_TAG), 0);
        for (changes_done++; changes_done < RANKS * (round + 1); sched_yield()) {
            mep_board_answer(&own->spreader);
            mep_engine_quiesce(&own->unit.engine);
        }
        for (int i = 0; i < BACKLOG; i++)
            transfer_finish((transfer_t){mep_router_receive(&routers[rank], other, 0, &buffer), 0});
        for (int i = 0; i < RANKS; i++)
            mep_router_close(&routers[i]);
        memset(routers, 0, sizeof routers);
    }
    unit_rank_close(&own->unit);
    mep_index_destroy(&own->spreader.registry);
}

static void two_changes_do_not_wait_for_each_other(void)
{
    unit_ranks(RANKS, change_at_once);
}

enum { LEGS = UNIT_THREAD_SANITIZER ? 600 : 3000 };

static struct {
    int target;
    _Atomic int joined, baton;
    atomic_bool cancelled[LEGS];
} race;

/* Leg i has tag i. Some are cancelled, in a race with the receiver. */
static void *send_legs(void *unused)
{
    for (int i = atomic_fetch_add(&race.joined, 1); i < LEGS; i += THREADS) {
        bool cancels = i % 10 == 5;

        while (MEP_ACQUIRE(&race.baton) != i)
            sched_yield();

        transfer_t leg = send(race.target, i, size_of(i) % (4 * KIB),
                              cancels ? MEP_SEND_SYNCHRONOUS : MEP_SEND_STANDARD);
        MEP_RELEASE(&race.baton, i + 1);
        if (cancels)
            mep_post_cancel(leg.request);
        mep_wait(leg.request);
        race.cancelled[i] = mep_request_state(leg.request) == MEP_REQUEST_CANCELLED;
        transfer_finish_as(leg, mep_request_state(leg.request));
    }
    return unused;
}

static void receive_legs(bool received[LEGS])
{
    dice_t dice = {.seed = 1};

    for (int next = 0; next < LEGS;) {
        int tag = next % 10 == 5 || dice_one_in(&dice, 8) ? MEP_ANY : next;
        transfer_t leg = receive(race.target, tag, 4 * KIB);

        if (dice_one_in(&dice, 4))
            mep_post_cancel(leg.request);
        mep_wait(leg.request);
        if (mep_request_state(leg.request) == MEP_REQUEST_CANCELLED) {
            transfer_finish_as(leg, MEP_REQUEST_CANCELLED);
            continue;
        }
        next += next % 10 == 5 && leg.request->envelope.tag != next;
        receive_finish(leg, 0, next, size_of(next) % (4 * KIB));
        received[next++] = true;
    }
}

static void run_race(int target)
{
    bool received[LEGS] = {0};
    pthread_t senders[THREADS];

    open_both();
    memset(&race, 0, sizeof race);
    race.target = target;
    ranks[0].spreader.numbers.by_clock &= target == 1;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&senders[i], NULL, send_legs, NULL) == 0);
    receive_legs(received);
    for (int i = 0; i < THREADS; i++)
        pthread_join(senders[i], NULL);
    for (int i = 0; i < LEGS; i++)
        CHECK(received[i] != race.cancelled[i]);
    CHECK(ranks[target].router.changes > 20);
}

static void threads_race_with_changes(void)
{
    play(run_race, 6);
}

UNIT_MAIN(NAMED(old_messages_keep_their_order), NAMED(posted_receives_move_or_object),
          NAMED(a_moved_send_is_cancelled_or_received),
          NAMED(a_rule_may_come_before_or_after_its_communicator),
          NAMED(two_changes_do_not_wait_for_each_other), NAMED(threads_race_with_changes))
