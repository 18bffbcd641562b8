/* Two engines over tcp on loopback, and packets that are not what they should be. */
#include "lib/endpoint/network.h"
#include "lib/endpoint/remote.h"
#include "lib/transport/ofi/port.h"
#include "tests/unit/engine.h"

enum { KEY = 0x5eed, ROOM = 1024, ENDPOINTS = 3 };

static mep_settings_t settings;

static int rounds(int usual)
{
    const char *factor = getenv("FUZZ_FACTOR");

    return usual * (factor ? (int)strtol(factor, NULL, 10) : 1);
}

/* A sound packet with frames of every kind. Tickets and lengths are small, so some are real. */
static size_t make_packet(dice_t *dice, uint64_t *words, mep_packet_t header)
{
    size_t bytes = sizeof header;

    memcpy(words, &header, sizeof header);
    for (int frames = dice_between(dice, 1, 5); frames > 0; frames--) {
        mep_frame_kind_t kind = (mep_frame_kind_t)dice_below(dice, MEP_FRAME_PRIVATE);
        bool control =
            kind > MEP_FRAME_NUMBERED && kind != MEP_FRAME_EAGER_MIDDLE && kind != MEP_FRAME_DATA;
        size_t payload = control ? sizeof(mep_control_t) : (size_t)dice_between(dice, 1, 100);
        mep_frame_t *frame = (mep_frame_t *)&words[bytes / 8];

        for (size_t i = 0; i < mep_packet_span(payload) / 8; i++)
            words[bytes / 8 + i] = dice_next(dice) >> (dice_one_in(dice, 4) ? 0 : 56);
        frame->kind_and_bytes = mep_frame_kind_and_bytes(kind, payload);
        frame->envelope.context = 99;
        frame->envelope.source = frame->envelope.tag = 0;
        bytes += mep_packet_span(payload);
    }
    return bytes;
}

/* A copy of just the right size, so that AddressSanitizer sees any read beyond it. */
static char *mutate(dice_t *dice, const uint64_t *words, size_t *bytes)
{
    if (dice_one_in(dice, 3))
        *bytes = (size_t)dice_below(dice, (int)*bytes + 16);

    char *copy = memcpy(mep_malloc(*bytes), words, *bytes);
    for (int flips = dice_below(dice, 4); flips > 0 && *bytes; flips--)
        ((uint8_t *)copy)[dice_below(dice, (int)*bytes)] ^= (uint8_t)(1 << dice_below(dice, 8));
    return copy;
}

static void parser(void)
{
    dice_t dice = {.seed = 1};
    int accepted = 0;

    for (int round = 0; round < rounds(200000); round++) {
        uint64_t words[ROOM / 8] = {0};
        size_t bytes = make_packet(&dice, words, (mep_packet_t){KEY, 1, 0});

        CHECK(mep_packet_is_valid(words, bytes, KEY, 2));
        CHECK(!mep_packet_is_valid(words, bytes, KEY + 1, 2));
        CHECK(!mep_packet_is_valid(words, bytes, KEY, 1));
        CHECK(!mep_packet_is_valid(words, bytes - 8, KEY, 2));

        char *packet = mutate(&dice, words, &bytes);
        bool valid = mep_packet_is_valid(packet, bytes, KEY, 2);
        for (size_t at = sizeof(mep_packet_t); valid && at < bytes;) {
            const mep_frame_t *frame = (const void *)(packet + at);

            CHECK(mep_frame_kind(frame) < MEP_FRAME_PRIVATE);
            at += mep_packet_span(mep_frame_bytes(frame));
            CHECK(at <= bytes);
        }
        accepted += valid;
        free(packet);
    }
    CHECK(accepted > rounds(200000) / 10 && accepted < rounds(200000) * 9 / 10);
}

typedef struct {
    unit_rank_t rank;
    mep_ofi_t *ofi;
    mep_endpoint_t *endpoint;
    int other;
} side_t;

static void trade(side_t *side, mep_endpoint_t *endpoint, int tag, size_t bytes)
{
    transfer_t receive = receive_start(endpoint, side->other, tag, bytes);

    transfer_finish(send_start(endpoint, side->other, tag, bytes, MEP_SEND_STANDARD));
    receive_finish(receive, side->other, tag, bytes);
}

static void join(side_t *side, const mep_bootstrap_t *boot)
{
    unit_rank_open(&side->rank, boot, ENDPOINTS, false);
    side->ofi = mep_network_join(&side->rank.engine, boot, &settings).ofi;
    CHECK(side->ofi);
    side->endpoint = mep_engine_endpoint(&side->rank.engine, 0);
    side->other = 1 - boot->rank;
}

static void leave(side_t *side)
{
    mep_ofi_leave(side->ofi);
    unit_barrier(side->rank.boot);
    mep_ofi_close(side->ofi);
    mep_engine_close(&side->rank.engine);
}

static void run(unit_rank_main_t *rank_main)
{
    mep_setting_message_t error;

    setenv("MULTIEP_TRANSPORT", "ofi", 1);
    setenv("MULTIEP_PROVIDER", "tcp", 0);
    CHECK(mep_settings_load(&settings, &error));

    /* Ranks are threads here, and a process does this once. */
    mep_provider_tune("tcp", 2);
    CHECK(!mep_provider_load(NULL));
    unit_ranks(2, rank_main);
}

/* Rank 1 never opens these endpoints, and rank 0 leaves the tail of each burst behind. */
static void absent_threads_rank(const mep_bootstrap_t *boot)
{
    enum { BURST = 50 };
    side_t side;

    join(&side, boot);
    mep_background_start(&side.rank.engine);
    for (int index = 0; index < ENDPOINTS; index++) {
        transfer_t sends[BURST];

        if (boot->rank == 0)
            transfer_finish(send_start(mep_engine_endpoint(&side.rank.engine, index), 1, BURST, 8,
                                       MEP_SEND_STANDARD));
        unit_barrier(boot);

        mep_endpoint_t *endpoint = mep_engine_endpoint(&side.rank.engine, index);
        for (int tag = 0; tag < BURST && boot->rank == 0; tag++)
            sends[tag] = send_start(endpoint, 1, tag, 8, MEP_SEND_STANDARD);
        for (int tag = 0; tag <= BURST && boot->rank == 1; tag++)
            receive_finish(receive_start(endpoint, 0, tag, 8), 0, tag, 8);
        unit_barrier(boot);
        for (int tag = 0; tag < BURST && boot->rank == 0; tag++)
            transfer_finish(sends[tag]);
        trade(&side, endpoint, 0, 500 * KIB);
    }
    unit_barrier(boot);
    mep_background_stop(&side.rank.engine);
    leave(&side);
}

static void absent_threads(void)
{
    run(absent_threads_rank);
}

/* With no background thread, a message that was held back would never arrive. */
static void lone_messages_rank(const mep_bootstrap_t *boot)
{
    side_t side;

    join(&side, boot);
    trade(&side, side.endpoint, 0, 8);
    for (int tag = 0; tag < 10; tag++) {
        usleep(200);
        if (boot->rank == 0) {
            transfer_t send = send_start(side.endpoint, 1, tag, 8, MEP_SEND_STANDARD);

            CHECK(send.request == mep_request_sent());
            free(send.data);
        } else {
            receive_finish(receive_start(side.endpoint, 0, tag, 8), 0, tag, 8);
        }
        unit_barrier(boot);
    }

    mep_net_link_t *link = side.endpoint->peers[side.other]->net;
    uint32_t before = link->next_out;
    for (int tag = 0; tag < 1000 && boot->rank == 0; tag++)
        mep_post_detach(mep_post_send(side.endpoint, 1, envelope_of(0, tag), &(mep_buffer_t){0},
                                      MEP_SEND_STANDARD));
    /* A burst is sends within microseconds, and one takes longer under ThreadSanitizer. */
    CHECK(UNIT_THREAD_SANITIZER || link->next_out - before < 100);
    mep_wait_poll(side.endpoint);
    for (int tag = 0; tag < 1000 && boot->rank == 1; tag++)
        receive_finish(receive_start(side.endpoint, 0, tag, 0), 0, tag, 0);
    trade(&side, side.endpoint, 0, 8);
    leave(&side);
}

static void lone_messages_and_bursts(void)
{
    run(lone_messages_rank);
}

static void ignore_packet(void *owner, const void *packet, size_t bytes)
{
    (void)owner, (void)packet, (void)bytes;
}

static void ignore_failure(void *owner, int rank, const char *reason)
{
    (void)owner, (void)rank, (void)reason;
}

/* From a channel of its own: the right shape with the wrong key, or the right key cut short. */
static void send_as_stranger(side_t *side, const mep_channel_name_t *name, dice_t *dice)
{
    static const mep_channel_events_t events = {ignore_packet, NULL, ignore_failure};
    mep_net_port_t *port = mep_endpoint_port(side->endpoint);
    mep_channel_config_t config = {ROOM, 4, ROOM, 0, false, &events, NULL};
    mep_channel_peer_t peer;
    mep_words_t failure;
    mep_channel_t *stranger = mep_channel_open(port->entry, &config, &failure);

    CHECK(stranger && mep_channel_insert(stranger, name, &peer));
    for (int round = 0; round < 300; round++) {
        uint64_t words[ROOM / 8] = {0};
        bool keyed = round % 2;
        size_t bytes =
            make_packet(dice, words,
                        (mep_packet_t){port->all->addresses->key + !keyed, (uint32_t)side->other,
                                       port->links[side->other]->next_in});

        /* The wire-up drops the connection of a sender whose packet exceeds its buffers. */
        bytes = name == mep_channel_name(port->channel) ? bytes - keyed : 80U - keyed;
        for (bool sent = false; !sent || mep_channel_is_busy(stranger);) {
            sent = sent || mep_channel_try_send(stranger, words, bytes, peer, 0);
            mep_channel_poll(stranger);
            mep_wait_poll(side->endpoint);
        }
    }
    mep_channel_close(stranger);
}

static void strangers_rank(const mep_bootstrap_t *boot)
{
    dice_t dice = {.seed = 2};
    side_t side;

    join(&side, boot);
    trade(&side, side.endpoint, 0, 8);
    unit_barrier(boot);

    mep_net_port_t *port = mep_endpoint_port(side.endpoint);
    mep_channel_name_t wireup = mep_address_table_name(port->all->addresses, boot->rank);
    send_as_stranger(&side, mep_channel_name(port->channel), &dice);
    send_as_stranger(&side, &wireup, &dice);
    for (int i = 0; i < 1000; i++)
        mep_wait_poll(side.endpoint);
    CHECK(mep_unexpected_is_empty(&side.endpoint->unexpected));
    unit_barrier(boot);
    trade(&side, side.endpoint, 1, 100 * KIB);
    trade(&side, mep_engine_endpoint(&side.rank.engine, 1), 2, 8);
    leave(&side);
}

static void strangers(void)
{
    run(strangers_rank);
}

/* Even with the key, no frame may touch memory that is not its own. */
static void nonsense_rank(const mep_bootstrap_t *boot)
{
    dice_t dice = {.seed = 3};
    side_t side;

    join(&side, boot);
    trade(&side, side.endpoint, 0, 8);
    unit_barrier(boot);

    mep_net_port_t *port = mep_endpoint_port(side.endpoint);
    for (int round = 0; round < rounds(20000) && boot->rank == 0; round++) {
        uint64_t words[ROOM / 8] = {0};
        size_t bytes = make_packet(
            &dice, words, (mep_packet_t){port->all->addresses->key, 1, port->links[1]->next_in});
        char *packet = mutate(&dice, words, &bytes);
        mep_thread_t *self = mep_endpoint_lock(side.endpoint);

        mep_link_receive(port, packet, bytes);
        mep_endpoint_unlock(side.endpoint, self);
        free(packet);
    }
    CHECK(boot->rank == 1 || !mep_unexpected_is_empty(&side.endpoint->unexpected));
    leave(&side);
}

static void nonsense_with_the_key(void)
{
    run(nonsense_rank);
}

UNIT_MAIN(NAMED(parser), NAMED(absent_threads), NAMED(lone_messages_and_bursts), NAMED(strangers),
          NAMED(nonsense_with_the_key))
