/* Plays one rank's part in an exchange. */
#include "tests/random/plan.h"

#include <sched.h>
#include <stdlib.h>

/* One side of a message. */
typedef struct {
    buffer_t buffer;
    MPI_Request persistent;
    MPI_Status status;
} side_t;

typedef struct {
    const scope_t *scope;
    plan_t plan;
    side_t *sends, *receives; /* by message */
    int pending;
    MPI_Request *requests;
    side_t **requesters;
} exchange_t;

static MPI_Request *new_request(exchange_t *exchange, side_t *side)
{
    exchange->requesters[exchange->pending] = side;
    return &exchange->requests[exchange->pending++];
}

static void start_persistent(exchange_t *exchange, side_t *side)
{
    if (exchange->pending % 2)
        MPI_Start(&side->persistent);
    else
        MPI_Startall(1, &side->persistent);
    *new_request(exchange, side) = side->persistent;
}

static void send_message(exchange_t *exchange, const message_t *message, side_t *side)
{
    typedef int blocking_t(const void *, int, MPI_Datatype, int, int, MPI_Comm);
    typedef int with_request_t(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
    static blocking_t *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    static with_request_t *const immediate[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
    static with_request_t *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                                 MPI_Rsend_init};
    buffer_t *buffer = &side->buffer;
    MPI_Comm comm = exchange->scope->comm;
    MPI_Request freed;

    switch (message->send_call) {
    case SEND_BLOCKING:
        blocking[message->mode](buffer->address, buffer->count, buffer->type, message->target,
                                message->tag, comm);
        buffer_fill(buffer, 0);
        break;
    case SEND_IMMEDIATE:
        immediate[message->mode](buffer->address, buffer->count, buffer->type, message->target,
                                 message->tag, comm, new_request(exchange, side));
        break;
    case SEND_FREED:
        immediate[message->mode](buffer->address, buffer->count, buffer->type, message->target,
                                 message->tag, comm, &freed);
        MPI_Request_free(&freed);
        break;
    case SEND_PERSISTENT:
        if (side->persistent == MPI_REQUEST_NULL)
            persistent[message->mode](buffer->address, buffer->count, buffer->type, message->target,
                                      message->tag, comm, &side->persistent);
        start_persistent(exchange, side);
    }
    if (message->renew_type)
        buffer_renew_type(buffer);
}

static void expect_envelope(const exchange_t *exchange, const message_t *message,
                            const MPI_Status *status)
{
    if (status->MPI_SOURCE != message->source || status->MPI_TAG != message->tag)
        lane_fail(exchange->scope->lane, "a status has the wrong source or tag");
}

static void probe_then_receive(exchange_t *exchange, const message_t *message, side_t *side)
{
    int source = message->asked_source, tag = message->asked_tag, found, elements;
    receive_call_t call = message->receive_call;
    const buffer_t *buffer = &side->buffer;
    MPI_Comm comm = exchange->scope->comm;
    MPI_Message matched;
    MPI_Status status;

    if (call == RECEIVE_PROBE)
        MPI_Probe(source, tag, comm, &status);
    else if (call == RECEIVE_MPROBE)
        MPI_Mprobe(source, tag, comm, &matched, &status);
    else if (call == RECEIVE_IPROBE)
        while (MPI_Iprobe(source, tag, comm, &found, &status), !found)
            sched_yield();
    else
        while (MPI_Improbe(source, tag, comm, &found, &matched, &status), !found)
            sched_yield();

    expect_envelope(exchange, message, &status);
    MPI_Get_elements(&status, buffer->type, &elements);
    exchange->scope->lane->digest = mep_hash_mix(exchange->scope->lane->digest, (uint64_t)elements);

    if (call == RECEIVE_MPROBE)
        MPI_Mrecv(buffer->address, buffer->count, buffer->type, &matched, &side->status);
    else if (call == RECEIVE_IMPROBE)
        MPI_Imrecv(buffer->address, buffer->count, buffer->type, &matched,
                   new_request(exchange, side));
    else
        MPI_Recv(buffer->address, buffer->count, buffer->type, status.MPI_SOURCE, status.MPI_TAG,
                 comm, &side->status);
}

/* Open MPI loses the message, or crashes, if one thread cancels a receive as another matches it. */
static bool cancel_may_race(void)
{
    int level = MPI_THREAD_SINGLE;

#ifdef OPEN_MPI
    MPI_Query_thread(&level);
#endif
    return level != MPI_THREAD_MULTIPLE || !getenv("CHECK_MIXED");
}

/* The cancellation races with the message; exactly one of them must win. */
static bool received_despite_cancel(const message_t *message, side_t *side, MPI_Comm comm)
{
    MPI_Request request;
    int cancelled;

    if (!cancel_may_race())
        MPI_Probe(message->asked_source, message->asked_tag, comm, MPI_STATUS_IGNORE);
    MPI_Irecv(side->buffer.address, side->buffer.count, side->buffer.type, message->asked_source,
              message->asked_tag, comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &side->status);
    MPI_Test_cancelled(&side->status, &cancelled);
    return !cancelled;
}

static void receive_message(exchange_t *exchange, const message_t *message, side_t *side)
{
    int source = message->asked_source, tag = message->asked_tag;
    buffer_t *buffer = &side->buffer;
    MPI_Comm comm = exchange->scope->comm;

    switch (message->receive_call) {
    case RECEIVE_IMMEDIATE:
        MPI_Irecv(buffer->address, buffer->count, buffer->type, source, tag, comm,
                  new_request(exchange, side));
        break;
    case RECEIVE_PERSISTENT:
        if (side->persistent == MPI_REQUEST_NULL)
            MPI_Recv_init(buffer->address, buffer->count, buffer->type, source, tag, comm,
                          &side->persistent);
        start_persistent(exchange, side);
        break;
    case RECEIVE_CANCEL_FIRST:
    case RECEIVE_BLOCKING:
        if (message->receive_call == RECEIVE_BLOCKING ||
            !received_despite_cancel(message, side, comm))
            MPI_Recv(buffer->address, buffer->count, buffer->type, source, tag, comm,
                     &side->status);
        break;
    default:
        probe_then_receive(exchange, message, side);
    }
    if (message->renew_type)
        buffer_renew_type(buffer);
}

static void make_receives(exchange_t *exchange, bool early)
{
    for (int i = 0; i < exchange->plan.count; i++) {
        int index = exchange->plan.receive_order[i];
        const message_t *message = &exchange->plan.messages[index];

        if (message->target == exchange->scope->rank && message->early == early)
            receive_message(exchange, message, &exchange->receives[index]);
    }
}

static void make_sends(exchange_t *exchange, int round)
{
    for (int i = 0; i < exchange->plan.count; i++) {
        const message_t *message = &exchange->plan.messages[i];

        if (message->source != exchange->scope->rank)
            continue;
        if (round > 0)
            buffer_fill(&exchange->sends[i].buffer, message->signature.dice.seed + (uint64_t)round);
        send_message(exchange, message, &exchange->sends[i]);
    }
}

/* The barrier is a composite request of multiep's, and the reduction one of the MPI library's. */
static void complete_requests(exchange_t *exchange, dice_t *dice)
{
    MPI_Status *statuses = allocate((size_t)exchange->pending + 3, sizeof *statuses);
    side_t unused;
    unsigned sum = 0;
    MPI_Op op = own_operation();

    if (dice_one_in(dice, 5))
        MPI_Ibarrier(exchange->scope->own, new_request(exchange, &unused));
    if (dice_one_in(dice, 5))
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_UNSIGNED, op, exchange->scope->own,
                       new_request(exchange, &unused));
    if (dice_one_in(dice, 5))
        *new_request(exchange, &unused) = MPI_REQUEST_NULL;

    dice_t mine = dice_split(dice);
    mine = dice_for(&mine, exchange->scope->rank);
    complete_all(&mine, exchange->pending, exchange->requests, statuses);
    for (int i = 0; i < exchange->pending; i++)
        exchange->requesters[i]->status = statuses[i];
    exchange->pending = 0;
    MPI_Op_free(&op);
    free(statuses);
}

static void play_round(exchange_t *exchange, dice_t *dice, int round)
{
    const plan_t *plan = &exchange->plan;
    const scope_t *scope = exchange->scope;

    make_receives(exchange, true);
    if (plan->barrier_before_sends)
        MPI_Barrier(scope->own);
    make_sends(exchange, round);
    if (plan->barrier_after_sends)
        MPI_Barrier(scope->own);
    make_receives(exchange, false);
    complete_requests(exchange, dice);
    if (plan->barrier_at_end)
        MPI_Barrier(scope->own);

    for (int i = 0; i < plan->count; i++) {
        const side_t *side = &exchange->receives[i];

        if (plan->messages[i].target != scope->rank)
            continue;
        expect_envelope(exchange, &plan->messages[i], &side->status);
        scope->lane->digest = digest_received(scope->lane->digest, &side->buffer, &side->status);
    }
}

static void free_sides(side_t *sides, int count)
{
    for (int i = 0; i < count; i++) {
        if (sides[i].persistent != MPI_REQUEST_NULL)
            MPI_Request_free(&sides[i].persistent);
        buffer_free(&sides[i].buffer);
    }
    free(sides);
}

static void play_exchange(const scope_t *scope, dice_t *dice, bool flood)
{
    exchange_t exchange = {.scope = scope, .plan = plan_draw(scope, dice, flood)};
    size_t count = (size_t)exchange.plan.count;

    exchange.sends = allocate(count, sizeof(side_t));
    exchange.receives = allocate(count, sizeof(side_t));
    exchange.requests = allocate(2 * count + 3, sizeof(MPI_Request));
    exchange.requesters = allocate(2 * count + 3, sizeof(side_t *));
    for (size_t i = 0; i < count; i++) {
        const message_t *message = &exchange.plan.messages[i];

        exchange.sends[i].persistent = exchange.receives[i].persistent = MPI_REQUEST_NULL;
        if (message->source == scope->rank)
            exchange.sends[i].buffer = buffer_to_send(&message->signature);
        if (message->target == scope->rank)
            exchange.receives[i].buffer = buffer_to_receive(&message->signature);
    }

    for (int round = 0; round < exchange.plan.rounds; round++)
        play_round(&exchange, dice, round);

    free(exchange.requesters);
    free(exchange.requests);
    free_sides(exchange.receives, exchange.plan.count);
    free_sides(exchange.sends, exchange.plan.count);
    plan_free(&exchange.plan);
}

void step_exchange(scope_t *scope, dice_t *dice)
{
    play_exchange(scope, dice, false);
}

void step_flood(scope_t *scope, dice_t *dice)
{
    play_exchange(scope, dice, true);
}
