/* Whole engines with their background threads, used by several threads of each rank. */
#include "lib/base/clock.h"
#include "tests/unit/engine.h"

enum { RANKS = 3, THREADS = 3, ENDPOINTS = 2, WINDOW = 6, ROUNDS = 150 };

static unit_rank_t ranks[RANKS];

/* Waits without a single call that could move anything. */
static void await_background(transfer_t transfer)
{
    for (uint64_t limit = mep_clock_now() + 60 * MEP_SECOND;
         !mep_request_is_complete(transfer.request); usleep(200))
        CHECK(mep_clock_now() < limit);
}

/* Bit 0 of `away` keeps the sender away from its endpoint, and bit 1 the receiver. */
static void transfer_while_away(const mep_bootstrap_t *boot)
{
    static const size_t sizes[] = {0, 50 * KIB, 1500 * KIB};

    unit_rank_open(&ranks[boot->rank], boot, 1, true);
    mep_endpoint_t *endpoint = mep_engine_endpoint(&ranks[boot->rank].engine, 0);
    for (int away = 1; away <= 3; away++) {
        for (size_t i = 0; i < MEP_COUNT_OF(sizes); i++) {
            transfer_t transfer = boot->rank == 0
                                      ? send_start(endpoint, 1, 7, sizes[i], MEP_SEND_SYNCHRONOUS)
                                      : receive_start(endpoint, 0, 7, sizes[i]);

            if (away & 1 << boot->rank)
                await_background(transfer);
            if (boot->rank == 0)
                transfer_finish(transfer);
            else
                receive_finish(transfer, 0, 7, sizes[i]);
        }
    }
    unit_rank_close(&ranks[boot->rank]);
}

static void messages_move_while_their_threads_are_away(void)
{
    unit_ranks(2, transfer_while_away);
}

/* The sends overflow the largest ring before the receiver has even opened the endpoint. */
static void send_to_unopened(const mep_bootstrap_t *boot)
{
    enum { COUNT = 40, BYTES = 30 * KIB };
    mep_engine_t *engine = &ranks[boot->rank].engine;

    unit_rank_open(&ranks[boot->rank], boot, 100, true);
    for (int tag = 0; boot->rank == 0 && tag < COUNT; tag++)
        transfer_finish(
            send_start(mep_engine_endpoint(engine, 99), 1, tag, BYTES, MEP_SEND_STANDARD));
    unit_barrier(boot);
    for (int tag = 0; boot->rank == 1 && tag < COUNT; tag++)
        receive_finish(receive_start(mep_engine_endpoint(engine, 99), 0, MEP_ANY, BYTES), 0, tag,
                       BYTES);
    CHECK(!mep_engine_peek_endpoint(engine, 0));
    unit_rank_close(&ranks[boot->rank]);
}

static void doorbell_opens_an_unused_endpoint(void)
{
    unit_ranks(2, send_to_unopened);
}

typedef struct {
    transfer_t send, receive;
    int source, tag;
    size_t bytes;
} pair_t;

static pair_t windows[RANKS][THREADS][WINDOW];
static pthread_barrier_t posted[RANKS];

static size_t random_bytes(dice_t *dice)
{
    return (size_t)dice_below(dice, dice_one_in(dice, 30)  ? 150 * KIB
                                    : dice_one_in(dice, 4) ? 3 * KIB
                                                           : 40);
}

static void post_window(int rank, int thread, int round, dice_t *dice)
{
    for (int i = 0; i < WINDOW; i++) {
        int index = dice_one_in(dice, 8) ? dice_below(dice, ENDPOINTS) : thread % ENDPOINTS;
        mep_endpoint_t *endpoint = mep_engine_endpoint(&ranks[rank].engine, index);
        int distance = dice_below(dice, RANKS);
        mep_send_mode_t mode = (mep_send_mode_t)(dice_one_in(dice, 2) ? 0 : dice_below(dice, 4));
        pair_t *pair = &windows[rank][thread][i];

        pair->source = (rank + RANKS - distance) % RANKS;
        pair->tag = (round * THREADS + thread) * WINDOW + i;
        pair->bytes = random_bytes(dice);
        pair->receive = receive_start(endpoint, dice_one_in(dice, 3) ? MEP_ANY : pair->source,
                                      pair->tag, pair->bytes);
        pair->send = send_start(endpoint, (rank + distance) % RANKS, pair->tag, pair->bytes, mode);
    }
}

static void finish_window(const pair_t *window)
{
    for (const pair_t *pair = window; pair < window + WINDOW; pair++) {
        receive_finish(pair->receive, pair->source, pair->tag, pair->bytes);
        transfer_finish(pair->send);
    }
}

static void *exchange(void *argument)
{
    int rank = *(int *)argument / THREADS, thread = *(int *)argument % THREADS;
    dice_t dice = {.seed = (uint64_t)thread}, own = {.seed = 100U + (uint64_t) * (int *)argument};

    for (int round = 0; round < ROUNDS; round++) {
        bool swaps = round % 5 == 0;

        post_window(rank, thread, round, &dice);
        /* Long enough for others to fall asleep, and for the background thread to step in. */
        if (dice_one_in(&own, 25))
            usleep(3000);
        if (swaps)
            pthread_barrier_wait(&posted[rank]);
        finish_window(windows[rank][(thread + swaps) % THREADS]);
        if (swaps)
            pthread_barrier_wait(&posted[rank]);
    }
    return NULL;
}

static void run_threads(const mep_bootstrap_t *boot)
{
    unit_rank_t *rank = &ranks[boot->rank];
    pthread_t threads[THREADS];
    int numbers[THREADS];
    uint64_t sent = 0;

    unit_rank_open(rank, boot, ENDPOINTS, true);
    pthread_barrier_init(&posted[boot->rank], NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = boot->rank * THREADS + i;
        CHECK(pthread_create(&threads[i], NULL, exchange, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int index = 0; index < ENDPOINTS; index++)
        sent += mep_endpoint_usage(mep_engine_endpoint(&rank->engine, index)).shm;
    CHECK_EQ(sent, THREADS * ROUNDS * WINDOW);
    unit_rank_close(rank);
}

static void threads_share_endpoints_and_requests(void)
{
    unit_ranks(RANKS, run_threads);
}

enum { HANDED = 3 * MEP_REQUEST_CACHE_LIMIT };

static void take_or_return(const mep_bootstrap_t *boot)
{
    static mep_request_t *handed[HANDED];
    size_t used = 0;

    for (int round = 0; round < 10; round++) {
        for (int i = 0; boot->rank == 0 && i < HANDED; i++)
            handed[i] =
                mep_request_new(NULL, envelope_of(round, i), (mep_buffer_t){0}, MEP_REQUEST_DONE);
        unit_barrier(boot);
        for (int i = 0; boot->rank == 1 && i < HANDED; i++) {
            CHECK(mep_envelope_equal(handed[i]->envelope, envelope_of(round, i)));
            CHECK(mep_request_find(mep_request_index(handed[i])) == handed[i]);
            mep_request_release(handed[i]);
        }
        if (round == 1)
            used = mep_request_arena.used;
        unit_barrier(boot);
    }
    CHECK_EQ(mep_request_arena.used, used);
}

static void requests_flow_back_to_the_posting_thread(void)
{
    mep_requests_init();
    unit_ranks(2, take_or_return);
}

UNIT_MAIN(NAMED(messages_move_while_their_threads_are_away),
          NAMED(doorbell_opens_an_unused_endpoint), NAMED(threads_share_endpoints_and_requests),
          NAMED(requests_flow_back_to_the_posting_thread))
