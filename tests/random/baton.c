/* Messages that several threads send, or receive, in an order that the program fixes. */
#include "tests/random/programs.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_RUNNERS = 3, MOST_LEGS = 40 };

typedef struct {
    int runner, tag;
    bool synchronous;
    buffer_t buffer;
} leg_t;

/* Each leg is one MPI_Isend or MPI_Irecv. Only a flag orders it behind the one before. */
typedef struct {
    MPI_Comm comm;
    int peer, count, runners;
    bool sends;
    leg_t legs[MOST_LEGS];
    MPI_Request requests[MOST_LEGS];
    _Atomic int baton, joined;
} race_t;

static void run_leg(race_t *race, int i)
{
    const leg_t *leg = &race->legs[i];
    const buffer_t *buffer = &leg->buffer;

    if (race->sends)
        (leg->synchronous ? MPI_Issend : MPI_Isend)(buffer->address, buffer->count, buffer->type,
                                                    race->peer, leg->tag, race->comm,
                                                    &race->requests[i]);
    else
        MPI_Irecv(buffer->address, buffer->count, buffer->type, race->peer, leg->tag, race->comm,
                  &race->requests[i]);
}

static void *run_legs(void *argument)
{
    race_t *race = argument;
    int runner = atomic_fetch_add(&race->joined, 1);

    for (int i = 0; i < race->count; i++) {
        if (race->legs[i].runner % race->runners != runner)
            continue;
        while (atomic_load_explicit(&race->baton, memory_order_acquire) != i)
            sched_yield();
        run_leg(race, i);
        atomic_store_explicit(&race->baton, i + 1, memory_order_release);
    }
    return NULL;
}

static void run_race(race_t *race)
{
    pthread_t others[MOST_RUNNERS];
    int runners = race->runners;

    for (int i = 1; i < runners; i++)
        if (pthread_create(&others[i], NULL, run_legs, race) != 0)
            abort();
    run_legs(race);
    for (int i = 1; i < runners; i++)
        pthread_join(others[i], NULL);
}

static void assert_no_any_tag(MPI_Comm comm, const char *value)
{
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", value);
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
}

/* Receive i is for message i, which is the oldest that is left: so any of them may be wild. */
static void draw_races(race_t *out, race_t *in, const scope_t *scope, dice_t *dice)
{
    int first_wild = scope->any_tag ? dice_below(dice, out->count) : out->count;

    for (int i = 0; i < out->count; i++) {
        signature_t signature =
            random_signature(dice, dice_one_in(dice, 6) ? random_size(dice) : dice_below(dice, 64));
        int runner = dice_below(dice, MOST_RUNNERS);
        int tag = scope->first_tag + (dice_one_in(dice, 4) ? MOST_RUNNERS : runner);

        out->legs[i] = (leg_t){runner, tag, dice_one_in(dice, 6), buffer_to_send(&signature)};
        if (i >= first_wild && !dice_one_in(dice, 4))
            tag = MPI_ANY_TAG;
        in->legs[i] =
            (leg_t){dice_below(dice, MOST_RUNNERS), tag, false, buffer_to_receive(&signature)};
    }
}

/* The messages may also be sent under mpi_assert_no_any_tag, which is then withdrawn. */
void step_baton(scope_t *scope, dice_t *dice)
{
    int distance = dice_below(dice, scope->size), level;
    bool withdraws = dice_one_in(dice, 4) && scope->any_tag, sends_first = !dice_one_in(dice, 3);
    race_t out = {.comm = scope->comm, .count = dice_between(dice, 2, MOST_LEGS)}, in;
    MPI_Status statuses[MOST_LEGS];

    MPI_Query_thread(&level);
    out.runners =
        level == MPI_THREAD_MULTIPLE && scope->lane->promise != PROMISE_THREAD ? MOST_RUNNERS : 1;
    if (withdraws) {
        MPI_Comm_dup(scope->own, &out.comm);
        assert_no_any_tag(out.comm, "true");
    }
    in = out;
    out.sends = true;
    out.peer = (scope->rank + distance) % scope->size;
    in.peer = (scope->rank + scope->size - distance) % scope->size;
    draw_races(&out, &in, scope, dice);

    run_race(sends_first || withdraws ? &out : &in);
    if (withdraws)
        assert_no_any_tag(out.comm, "false");
    run_race(sends_first || withdraws ? &in : &out);

    complete_all(dice, out.count, out.requests, statuses);
    complete_all(dice, in.count, in.requests, statuses);
    for (int i = 0; i < in.count; i++) {
        if (statuses[i].MPI_TAG != out.legs[i].tag)
            lane_fail(scope->lane, "a message has overtaken one that another thread sent before");
        scope->lane->digest =
            digest_received(scope->lane->digest, &in.legs[i].buffer, &statuses[i]);
        buffer_free(&in.legs[i].buffer);
        buffer_free(&out.legs[i].buffer);
    }
    if (withdraws)
        MPI_Comm_free(&out.comm);
}
