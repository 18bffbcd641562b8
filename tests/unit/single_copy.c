/* Pulls and pushes, with the other rank coming back at any moment. */
#include "lib/transport/shm/cross_memory.h"
#include "tests/unit/engine.h"

enum { ROUNDS = 300, MOST_AT_ONCE = 3, BYTES = 1500 * KIB + 1 };

static mep_endpoint_t *open_rank(unit_rank_t *rank, const mep_bootstrap_t *boot, bool background,
                                 bool offers)
{
    unit_rank_open(rank, boot, 1, background);
    if (offers)
        mep_cross_memory_offer(&rank->engine.fabric.segment);
    unit_barrier(boot);
    return mep_engine_endpoint(&rank->engine, 0);
}

/* There is no background thread, and the sender does not poll until the receiver has all. */
static void pull_everything(const mep_bootstrap_t *boot)
{
    unit_rank_t rank;
    mep_endpoint_t *endpoint = open_rank(&rank, boot, false, true);
    transfer_t sends[MOST_AT_ONCE];

    for (int tag = 0; boot->rank == 0 && tag < MOST_AT_ONCE; tag++)
        sends[tag] = send_start(endpoint, 1, tag, BYTES, MEP_SEND_STANDARD);
    for (int tag = MOST_AT_ONCE - 1; boot->rank == 1 && tag >= 0; tag--)
        receive_finish(receive_start(endpoint, 0, tag, BYTES + 9), 0, tag, BYTES);
    unit_barrier(boot);
    for (int tag = 0; boot->rank == 0 && tag < MOST_AT_ONCE; tag++)
        transfer_finish(sends[tag]);
    CHECK_EQ(mep_endpoint_usage(endpoint).single_copy_bytes, boot->rank * MOST_AT_ONCE * BYTES);
    unit_rank_close(&rank);
}

static void a_receiver_finishes_alone(void)
{
    unit_ranks(2, pull_everything);
}

static void push(const mep_bootstrap_t *boot, bool offers)
{
    unit_rank_t rank;
    mep_endpoint_t *endpoint = open_rank(&rank, boot, true, offers || boot->rank == 0);
    transfer_t receive = boot->rank ? receive_start(endpoint, 0, 1, BYTES) : (transfer_t){0};

    unit_barrier(boot);
    if (boot->rank == 0)
        transfer_finish(send_start(endpoint, 1, 1, BYTES, MEP_SEND_STANDARD));
    unit_barrier(boot);
    if (boot->rank == 1)
        receive_finish(receive, 0, 1, BYTES);
    CHECK(offers || !mep_endpoint_usage(endpoint).single_copy_bytes);
    unit_rank_close(&rank);
}

static void push_if_offered(const mep_bootstrap_t *boot)
{
    push(boot, true);
    push(boot, false);
}

static void memory_that_is_not_offered_is_left_alone(void)
{
    unit_ranks(2, push_if_offered);
}

/* A sender spoils its buffer as soon as it may, so a late pull would show. */
static void come_and_go(const mep_bootstrap_t *boot)
{
    unit_rank_t rank;
    mep_endpoint_t *endpoint = open_rank(&rank, boot, true, true);

    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        dice_t shared = {.seed = seed}, own = dice_for(&shared, boot->rank);
        int count = dice_between(&shared, 1, MOST_AT_ONCE);
        size_t bytes =
            (size_t)dice_between(&shared, 8 * KIB, dice_one_in(&shared, 4) ? BYTES : 99999);
        mep_send_mode_t mode = (mep_send_mode_t)dice_below(&shared, MEP_SEND_COPIED + 1);
        transfer_t transfers[MOST_AT_ONCE];

        for (int tag = 0; tag < count; tag++)
            transfers[tag] = boot->rank ? receive_start(endpoint, 0, tag, bytes)
                                        : send_start(endpoint, 1, tag, bytes, mode);
        unit_barrier(boot);
        if (dice_one_in(&own, 2))
            usleep((unsigned)dice_below(&own, 600));
        for (int tag = 0; tag < count; tag++) {
            mep_wait(transfers[tag].request);
            if (boot->rank)
                check_received(transfers[tag], 0, tag, bytes);
            else if (transfers[tag].data)
                memset(transfers[tag].data, 0, bytes);
            transfer_finish(transfers[tag]);
        }
    }
    CHECK(boot->rank == 0 || mep_endpoint_usage(endpoint).single_copy_bytes > 0);
    unit_rank_close(&rank);
}

static void either_side_comes_back_at_any_moment(void)
{
    unit_ranks(2, come_and_go);
}

UNIT_MAIN(NAMED(a_receiver_finishes_alone), NAMED(memory_that_is_not_offered_is_left_alone),
          NAMED(either_side_comes_back_at_any_moment))
