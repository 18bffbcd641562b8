/* The protocols, step by step: one thread plays all ranks, and decides when each of them polls. */
#include "lib/base/clock.h"
#include "lib/endpoint/flow_control.h"
#include "tests/unit/engine.h"

enum { MOST_RANKS = 72, FLOOD = 12000 };

static const size_t edges[] = {
    0,     1,     8,     9,     128,      129,          1000,         1001,
    20456, 20457, 32744, 32745, 64 * KIB, 64 * KIB + 1, 700 * KIB + 3};

static unit_rank_t ranks[MOST_RANKS];
static mep_endpoint_t *at[MOST_RANKS];
static int size;
static void (*script)(void);

static void run_script(const mep_bootstrap_t *boot)
{
    unit_rank_open(&ranks[boot->rank], boot, 1, false);
    unit_barrier(boot);
    if (boot->rank == 0) {
        for (int rank = 0; rank < size; rank++)
            at[rank] = mep_engine_endpoint(&ranks[rank].engine, 0);
        script();
    }
    unit_rank_close(&ranks[boot->rank]);
}

static void play(int rank_count, void (*function)(void))
{
    size = rank_count;
    script = function;
    unit_ranks(size, run_script);
}

static void poll_until_quiet(void)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (int rank = 0; rank < size; rank++)
            moved |= mep_wait_poll(at[rank]);
    }
}

static void unblock(int rank, const mep_request_t *awaited)
{
    mep_thread_t *self = mep_endpoint_lock(at[rank]);

    mep_flow_unblock(at[rank], awaited);
    mep_endpoint_unlock(at[rank], self);
}

static void review(int rank, uint64_t now, bool in_mpi)
{
    mep_thread_t *self = mep_endpoint_lock(at[rank]);

    mep_flow_review(at[rank], now, in_mpi);
    mep_endpoint_unlock(at[rank], self);
}

static bool is_done(transfer_t transfer)
{
    return mep_request_is_complete(transfer.request);
}

static void check_transfer(int target, size_t bytes, size_t room, mep_send_mode_t mode, bool early)
{
    bool waits = mode == MEP_SEND_SYNCHRONOUS || bytes > MEP_EAGER_BYTES;
    transfer_t receive = early ? receive_start(at[target], 0, 5, room) : (transfer_t){0};
    transfer_t send = send_start(at[0], target, 5, bytes, mode);

    poll_until_quiet();
    if (!early) {
        CHECK_EQ(is_done(send), !waits);
        receive = receive_start(at[target], MEP_ANY, MEP_ANY, room);
        poll_until_quiet();
    }
    CHECK(is_done(send) && is_done(receive));
    transfer_finish(send);
    check_received(receive, 0, 5, MEP_MIN(bytes, room));
    transfer_finish_as(receive, room < bytes ? MEP_REQUEST_TRUNCATED : MEP_REQUEST_DONE);
}

static void transfer_each_way(void)
{
    for (size_t i = 0; i < MEP_COUNT_OF(edges); i++) {
        size_t rooms[] = {edges[i], edges[i] + 7, edges[i] / 2, 0};

        for (int way = 0; way < 4 * 3 * 2 * 2; way++)
            check_transfer(way / 24, edges[i], rooms[way % 4], (mep_send_mode_t)(way / 4 % 3),
                           way / 12 % 2);
    }
    CHECK_EQ(mep_endpoint_usage(at[0]).shm, MEP_COUNT_OF(edges) * 48);
    CHECK_EQ(at[1]->peers[0]->flow.footprint, 0);
}

static void every_size_mode_and_order(void)
{
    play(2, transfer_each_way);
}

/* Without the largest ring, 64 KiB needs two turns. */
static void receive_half_arrived_message(void)
{
    at[0]->shm.largest_rings = MEP_LARGEST_RINGS;
    for (int claims = 0; claims < 2; claims++) {
        transfer_t send = send_start(at[0], 1, 3, 64 * KIB, MEP_SEND_STANDARD);
        transfer_t receive = {0};
        mep_probe_t found;

        while (mep_wait_poll(at[1]))
            continue;
        CHECK(probe(at[1], envelope_of(0, 3), &found, claims ? &receive.request : NULL));
        CHECK(found.bytes == 64 * KIB && !is_done(send));
        if (claims) {
            CHECK(!probe(at[1], envelope_of(0, 3), &found, NULL));
            receive.data = mep_malloc(64 * KIB);
            mep_post_claimed(receive.request,
                             &(mep_buffer_t){(char *)receive.data, 64 * KIB, NULL});
        } else {
            receive = receive_start(at[1], 0, 3, 64 * KIB);
        }
        CHECK(!is_done(receive));
        poll_until_quiet();
        receive_finish(receive, 0, 3, 64 * KIB);
        transfer_finish(send);
    }
}

static void receive_joins_a_message_halfway(void)
{
    play(2, receive_half_arrived_message);
}

static void flood(void)
{
    static transfer_t sends[FLOOD];

    for (int tag = 0; tag < FLOOD; tag++)
        sends[tag] = send_start(at[0], 1, tag, (size_t)tag % 90, MEP_SEND_STANDARD);
    CHECK_EQ(at[0]->peers[1]->shm.size_class, MEP_RING_LARGEST);
    CHECK(is_done(sends[FLOOD / 10]) && !is_done(sends[FLOOD - 1]));

    transfer_t last = receive_start(at[1], 0, FLOOD - 1, 90);
    poll_until_quiet();
    receive_finish(last, 0, FLOOD - 1, (FLOOD - 1) % 90);
    for (int tag = 0; tag < FLOOD - 1; tag++)
        receive_finish(receive_start(at[1], MEP_ANY, MEP_ANY, 90), 0, tag, (size_t)tag % 90);
    for (int tag = 0; tag < FLOOD; tag++)
        transfer_finish(sends[tag]);
}

static void order_survives_growth_and_backlog(void)
{
    play(2, flood);
}

static void send_to_all(void)
{
    static transfer_t sends[MOST_RANKS];
    const mep_segment_t *segment = at[0]->shm.segment;

    for (int rank = 1; rank < size; rank++)
        sends[rank] = send_start(at[0], rank, rank, 60 * KIB, MEP_SEND_STANDARD);
    CHECK_EQ(at[0]->peers[1]->shm.size_class, MEP_RING_LARGEST);
    CHECK_EQ(at[0]->peers[size - 1]->shm.size_class, MEP_RING_MEDIUM);
    CHECK(at[0]->shm.free_offset <= mep_segment_region(segment, 0) + segment->region_bytes);
    poll_until_quiet();
    for (int rank = 1; rank < size; rank++) {
        receive_finish(receive_start(at[rank], 0, rank, 60 * KIB), 0, rank, 60 * KIB);
        transfer_finish(sends[rank]);
    }
}

static void rings_stay_within_their_budget(void)
{
    play(MOST_RANKS, send_to_all);
}

static void outrun_the_receiver(void)
{
    enum { COUNT = 200, BYTES = 8 * KIB, LIMIT = 40 * BYTES };
    transfer_t sends[COUNT];

    for (int target = 0; target < 2; target++) {
        ranks[target].engine.footprint.budget = ranks[target].engine.footprint.limit = LIMIT;
        for (int tag = 0; tag < COUNT; tag++) {
            sends[tag] = send_start(at[0], target, tag, BYTES, MEP_SEND_STANDARD);
            unblock(target, NULL);
            poll_until_quiet();
        }
        CHECK(at[target]->peers[0]->flow.footprint <=
              LIMIT + BYTES + COUNT * mep_message_footprint(0));
        CHECK(is_done(sends[0]) && !is_done(sends[COUNT - 1]));
        for (int tag = COUNT - 1; tag >= 0; tag--) {
            transfer_t receive = receive_start(at[target], 0, tag, BYTES);

            poll_until_quiet();
            receive_finish(receive, 0, tag, BYTES);
            transfer_finish(sends[tag]);
        }
        check_transfer(target, BYTES, BYTES, MEP_SEND_STANDARD, false);
    }
}

static void throttle_bounds_payload_and_lifts(void)
{
    play(2, outrun_the_receiver);
}

static size_t flood_until_held(transfer_t *sends, int *sent)
{
    for (int last = *sent + 200; *sent < last; ++*sent)
        sends[*sent] = send_start(at[0], 1, *sent, 8 * KIB, MEP_SEND_STANDARD);
    poll_until_quiet();
    CHECK(at[1]->peers[0]->flow.held && !is_done(sends[*sent - 1]));
    return at[1]->peers[0]->flow.footprint;
}

static void hold_and_let_through(void)
{
    enum { BUDGET = 300 * KIB };
    static transfer_t sends[800];
    uint64_t now = mep_clock_now();
    int sent = 0;

    ranks[1].engine.footprint.budget = BUDGET;
    size_t held = flood_until_held(sends, &sent);
    CHECK(held > BUDGET && held < BUDGET + 9 * KIB);

    /* Another rank gets by, and a wait for it lets nothing through. */
    transfer_t other = send_start(at[2], 1, 5, 8, MEP_SEND_STANDARD);
    transfer_t receive = receive_start(at[1], 2, 6, 8);
    poll_until_quiet();
    receive_finish(receive_start(at[1], 2, 5, 8), 2, 5, 8);
    transfer_finish(other);
    unblock(1, receive.request);
    review(1, now, true);
    review(1, now + 900 * MEP_MS, false);
    CHECK_EQ(flood_until_held(sends, &sent), held);
    mep_post_cancel(receive.request);
    transfer_finish_as(receive, MEP_REQUEST_CANCELLED);

    review(1, now + MEP_SECOND, false);
    CHECK(flood_until_held(sends, &sent) >= 2 * held);
    for (int tag = 0; tag < sent; tag++) {
        receive = receive_start(at[1], 0, tag, 8 * KIB);
        poll_until_quiet();
        receive_finish(receive, 0, tag, 8 * KIB);
        CHECK(at[1]->peers[0]->flow.footprint < 3 * held);
    }
    while (sent--)
        transfer_finish(sends[sent]);
    CHECK(!at[1]->flow.held_peers && !at[1]->peers[0]->flow.footprint);
}

static void only_the_flooder_is_held_and_not_for_ever(void)
{
    play(3, hold_and_let_through);
}

static void cancel_sends(void)
{
    mep_probe_t found;

    for (int way = 0; way < 6; way++) {
        int target = way % 2;
        bool arrives_first = way / 2 == 1, matched = way / 2 == 2;
        transfer_t receive = matched ? receive_start(at[target], 0, 1, 10) : (transfer_t){0};
        transfer_t send = send_start(at[0], target, 1, 10, MEP_SEND_SYNCHRONOUS);

        if (arrives_first)
            poll_until_quiet();
        mep_post_cancel(send.request);
        mep_post_cancel(send.request);
        poll_until_quiet();
        CHECK(is_done(send));
        transfer_finish_as(send, matched ? MEP_REQUEST_DONE : MEP_REQUEST_CANCELLED);
        if (matched)
            receive_finish(receive, 0, 1, 10);
        CHECK(!probe(at[target], envelope_of(0, 1), &found, NULL));
    }
}

static void cancel_receives(void)
{
    transfer_t first = receive_start(at[1], 0, 1, 100 * KIB);
    transfer_t second = receive_start(at[1], MEP_ANY, 1, 100 * KIB);

    mep_post_cancel(first.request);
    CHECK(is_done(first));
    transfer_finish_as(first, MEP_REQUEST_CANCELLED);

    transfer_t send = send_start(at[0], 1, 1, 100 * KIB, MEP_SEND_STANDARD);
    mep_wait_poll(at[1]);
    mep_post_cancel(second.request);
    poll_until_quiet();
    receive_finish(second, 0, 1, 100 * KIB);
    transfer_finish(send);
}

static void cancel_or_match_but_never_both(void)
{
    play(2, cancel_sends);
    play(2, cancel_receives);
}

static void detach_many(void)
{
    size_t used = 0;

    for (int round = 0; round < 3000; round++) {
        transfer_t receive = receive_start(at[1], 0, round, 16);
        transfer_t send = send_start(at[0], 1, round, 16, (mep_send_mode_t)(round % 3));

        mep_post_detach(receive.request);
        mep_post_detach(send.request);
        poll_until_quiet();
        CHECK_EQ(receive.data[15], payload_byte(round, 15));
        free(receive.data);
        free(send.data);
        if (round == 0)
            used = mep_request_arena.used;
    }
    CHECK(mep_request_arena.used <= used + 256 * sizeof(mep_request_t));
    CHECK(mep_request_is_complete(mep_request_sent()));
}

static void detached_requests_finish_and_return(void)
{
    play(2, detach_many);
}

UNIT_MAIN(NAMED(detached_requests_finish_and_return), NAMED(every_size_mode_and_order),
          NAMED(receive_joins_a_message_halfway), NAMED(order_survives_growth_and_backlog),
          NAMED(rings_stay_within_their_budget), NAMED(throttle_bounds_payload_and_lifts),
          NAMED(only_the_flooder_is_held_and_not_for_ever), NAMED(cancel_or_match_but_never_both))
