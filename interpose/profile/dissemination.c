#include "interpose/profile/dissemination.h"

#include <stdlib.h>

#include "interpose/process/exchange.h"
#include "interpose/process/job.h"
#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/table.h"
#include "lib/report/report.h"

/* The unfinished exchanges may hold so many numbers, and each counts for a few more than it has. */
enum { MOST_NUMBERS = 1 << 19, OVERHEAD = 32 };

#define PAUSE (5 * MEP_MS)

typedef struct {
    uintptr_t key;
    int64_t round;
    int64_t numbers[];
} message_t;

typedef struct exchange {
    uintptr_t key;
    void *owner; /* NULL while only others have started it */
    mep_dissemination_plan_t plan;
    int rounds_sent;
    uint32_t rounds_received; /* a bit for each */
    struct exchange *next_started;
    mep_list_t link;
    size_t count;
    int64_t maxima[];
} exchange_t;

static MPI_Comm channel;
static mep_dissemination_done_fn *on_done;
static _Atomic(exchange_t *) started;
static _Atomic uint64_t due = UINT64_MAX;

/* The thread that has the turn works for all, and owns what follows. Nobody waits for it. */
static atomic_flag turn = ATOMIC_FLAG_INIT;
static mep_table_t table;
static mep_list_t exchanges = {&exchanges, &exchanges}; /* the oldest first */
static size_t numbers_held;
static int64_t sent_less_received;

static MEP_ROWS(MPI_Request) sends;
static MEP_ROWS(message_t *) sent; /* one for each of those */

static struct {
    message_t *message; /* or NULL */
    size_t count;
    MPI_Request request;
} incoming;

static exchange_t *new_exchange(uintptr_t key, size_t count)
{
    exchange_t *exchange = mep_calloc(1, sizeof *exchange + count * sizeof *exchange->maxima);

    exchange->key = key;
    exchange->count = count;
    return exchange;
}

static void add(exchange_t *exchange)
{
    mep_table_set(&table, exchange->key, exchange);
    mep_list_insert_before(&exchanges, &exchange->link);
    numbers_held += exchange->count + OVERHEAD;
}

static void finish(exchange_t *exchange, const int64_t *maxima)
{
    if (exchange->owner)
        on_done(exchange->owner, maxima);
    mep_table_set(&table, exchange->key, NULL);
    mep_list_remove(&exchange->link);
    numbers_held -= exchange->count + OVERHEAD;
    free(exchange);
}

static void give_up_oldest(size_t most_numbers)
{
    while (numbers_held > most_numbers)
        finish(MEP_CONTAINER_OF(exchanges.next, exchange_t, link), NULL);
}

/* A maximum is none the worse for what comes early, or twice. */
static void merge(exchange_t *exchange, const int64_t *numbers, size_t count, uint32_t rounds)
{
    for (size_t i = 0; i < MEP_MIN(count, exchange->count); i++)
        exchange->maxima[i] = MEP_MAX(exchange->maxima[i], numbers[i]);
    exchange->rounds_received |= rounds;
}

static void send_round(const exchange_t *exchange, int round)
{
    size_t bytes = sizeof(message_t) + exchange->count * sizeof *exchange->maxima;
    message_t *message = mep_malloc(bytes);
    int receiver = exchange->plan.receivers[round];

    *message = (message_t){exchange->key, round};
    memcpy(message->numbers, exchange->maxima, bytes - sizeof *message);
    *MEP_ADD_ROW(sent) = message;
    HOST(Isend)(message, (int)bytes, MPI_BYTE, receiver, 0, channel, MEP_ADD_ROW(sends));
    sent_less_received++;
}

static void advance(exchange_t *exchange)
{
    int complete_rounds = __builtin_ctz(~exchange->rounds_received);

    while (exchange->rounds_sent < MEP_MIN(complete_rounds + 1, exchange->plan.rounds))
        send_round(exchange, exchange->rounds_sent++);
    if (exchange->owner && complete_rounds >= exchange->plan.rounds)
        finish(exchange, exchange->maxima);
}

static void take_started(void)
{
    for (exchange_t *own = atomic_exchange(&started, NULL), *next; own; own = next) {
        exchange_t *early = mep_table_get(&table, own->key);

        next = own->next_started;
        if (early) {
            merge(own, early->maxima, early->count, early->rounds_received);
            finish(early, NULL);
        }
        add(own);
        advance(own);
    }
}

static void deliver(const message_t *message, size_t count)
{
    exchange_t *exchange = mep_table_get(&table, message->key);

    if (!exchange)
        add(exchange = new_exchange(message->key, count));
    merge(exchange, message->numbers, count, UINT32_C(1) << message->round);
    advance(exchange);
}

static bool begin_receive(void)
{
    MPI_Status status;
    MPI_Count bytes;
    int found;

    HOST(Iprobe)(MPI_ANY_SOURCE, 0, channel, &found, &status);
    if (!found)
        return false;
    HOST(Get_elements_x)(&status, MPI_BYTE, &bytes);

    message_t *message = incoming.message = mep_malloc((size_t)bytes);
    incoming.count = ((size_t)bytes - sizeof *message) / sizeof *message->numbers;
    HOST(Irecv)(message, (int)bytes, MPI_BYTE, status.MPI_SOURCE, 0, channel, &incoming.request);
    return true;
}

/* A message may need its sender to call the MPI library again, so a receive may outlast the
 * turn. */
static void receive_all(void)
{
    while (incoming.message || begin_receive()) {
        int done;

        HOST(Test)(&incoming.request, &done, MPI_STATUS_IGNORE);
        if (!done)
            return;
        sent_less_received--;
        deliver(incoming.message, incoming.count);
        free(incoming.message);
        incoming.message = NULL;
    }
}

static void free_sent(void)
{
    int done, *indices = mep_calloc(sends.count, sizeof *indices);
    size_t kept = 0;

    HOST(Testsome)((int)sends.count, sends.of, &done, indices, MPI_STATUSES_IGNORE);
    free(indices);
    for (size_t i = 0; i < sends.count; i++) {
        if (sends.of[i] == MPI_REQUEST_NULL) {
            free(sent.of[i]);
        } else {
            sends.of[kept] = sends.of[i];
            sent.of[kept++] = sent.of[i];
        }
    }
    sends.count = sent.count = kept;
}

static void work(void)
{
    take_started();
    receive_all();
    if (sends.count)
        free_sent();
}

/* What a thread starts while another has the turn waits for a later one. */
void mep_dissemination_poll(uint64_t now)
{
    if (now < MEP_LOAD_RELAXED(&due) || atomic_flag_test_and_set(&turn))
        return;
    work();
    give_up_oldest(MOST_NUMBERS);
    MEP_STORE_RELAXED(&due, numbers_held || sends.count ? mep_clock_now() + PAUSE : UINT64_MAX);
    atomic_flag_clear(&turn);
}

void mep_dissemination_start(const mep_dissemination_plan_t *plan, uint64_t name,
                             const int64_t *numbers, size_t count, void *owner)
{
    /* The table takes no key of 0. */
    exchange_t *exchange = new_exchange(mep_hash_mix(name, count) | 1, count);

    exchange->owner = owner;
    exchange->plan = *plan;
    merge(exchange, numbers, count, 0);
    exchange->next_started = atomic_load(&started);
    while (!atomic_compare_exchange_weak(&started, &exchange->next_started, exchange))
        continue;
    MEP_STORE_RELAXED(&due, 0);
}

void mep_dissemination_open(mep_dissemination_done_fn *done)
{
    on_done = done;
    HOST(Comm_dup)(mep_job.world, &channel);
}

/* No rank works while they count, so a sum of 0 means that nothing more will come. */
void mep_dissemination_close(void)
{
    for (int64_t under_way = 1; under_way;) {
        MPI_Request request;

        work();
        under_way = sent_less_received;
        HOST(Iallreduce)(MPI_IN_PLACE, &under_way, 1, MPI_INT64_T, MPI_SUM, channel, &request);
        mep_exchange_wait(&request);
    }
    for (size_t i = 0; i < sends.count; i++) {
        mep_exchange_wait(&sends.of[i]);
        free(sent.of[i]);
    }
    free(sends.of);
    free(sent.of);
    give_up_oldest(0);
    HOST(Comm_free)(&channel);
}
