#include "lib/coll/schedule.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/endpoint/poll.h"
#include "lib/endpoint/wait.h"

/* Few enough for malloc's per-thread cache. */
enum { FIRST_CAPACITY = 9 };

typedef struct mep_scratch_block {
    struct mep_scratch_block *next;
    size_t bytes;
    bool taken;
    _Alignas(max_align_t) char data[];
} block_t;

static size_t bytes_for(size_t actions)
{
    return sizeof(mep_schedule_t) + actions * sizeof(mep_action_t);
}

mep_schedule_t *mep_schedule_new(void)
{
    mep_schedule_t *schedule = mep_malloc(bytes_for(FIRST_CAPACITY));

    schedule->reduces = schedule->is_long = schedule->reads_group = schedule->truncates = false;
    atomic_init(&schedule->operation.finished, true);
    schedule->scratch = NULL;
    schedule->count = 0;
    schedule->capacity = FIRST_CAPACITY;
    return schedule;
}

void mep_schedule_free(mep_schedule_t *schedule)
{
    for (block_t *block = schedule->scratch, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(schedule);
}

mep_schedule_t *mep_schedule_grow(mep_schedule_t *schedule)
{
    schedule->capacity *= 4;
    return mep_realloc(schedule, 1, bytes_for(schedule->capacity));
}

void *mep_schedule_take_scratch(mep_schedule_t *schedule, size_t bytes)
{
    block_t *block = schedule->scratch;

    while (block && (block->taken || block->bytes < bytes))
        block = block->next;
    if (!block) {
        block = mep_malloc(sizeof *block + bytes);
        block->next = schedule->scratch;
        block->bytes = bytes;
        schedule->scratch = block;
    }
    block->taken = true;
    return block->data;
}

void mep_schedule_give_scratch(void *memory)
{
    MEP_CONTAINER_OF(memory, block_t, data)->taken = false;
}

MEP_INLINE mep_step_t take(mep_schedule_t *schedule, const mep_action_t *action)
{
    mep_pipeline_t *pipeline = &schedule->pipeline;

    switch (action->kind) {
    case MEP_ACTION_SEND:
        mep_pipeline_send(pipeline, action->message.peer, &action->message.buffer);
        break;
    case MEP_ACTION_MULTICAST:
        mep_pipeline_multicast(pipeline, &action->outgoing);
        break;
    case MEP_ACTION_POST:
        mep_pipeline_post(pipeline, action->message.kind, action->message.peer,
                          &action->message.buffer);
        break;
    case MEP_ACTION_RECEIVE:
        if (!schedule->expecting)
            mep_pipeline_expect(pipeline, &action->incoming);
        schedule->expecting = true;
        return mep_pipeline_receive(pipeline, &action->incoming);
    case MEP_ACTION_FLUSH:
        return mep_pipeline_flush(pipeline);
    case MEP_ACTION_LOCAL:
        action->local.run(&action->local);
        break;
    }
    return MEP_STEP_LAST;
}

static mep_step_t take_actions(mep_schedule_t *schedule)
{
    size_t first = schedule->next;

    for (; schedule->next < schedule->count; schedule->next++) {
        mep_step_t step = take(schedule, &schedule->actions[schedule->next]);

        if (step != MEP_STEP_LAST)
            return schedule->next > first ? MEP_STEP_TAKEN : step;
        schedule->expecting = false;
    }
    return MEP_STEP_LAST;
}

/* Ranks that round differently would get different bits. */
static mep_step_t take_actions_in_mode(mep_schedule_t *schedule)
{
    femode_t own = schedule->mode;

    fegetmode(&own);
    if (MEP_LIKELY(memcmp(&own, &schedule->mode, sizeof own) == 0))
        return take_actions(schedule);
    fesetmode(&schedule->mode);

    mep_step_t step = take_actions(schedule);
    fesetmode(&own);
    return step;
}

/* A rank that computes would hold up a long transfer until its background thread next looks. Waking
 * that for a short one would cost more than it saves. */
MEP_NOINLINE static void wake_peers_if_stuck(mep_schedule_t *schedule, mep_step_t step)
{
    const mep_action_t *action = &schedule->actions[schedule->next];
    uint64_t now = step == MEP_STEP_NONE ? mep_clock_now() : 0;

    if (!now || !schedule->stuck_since) {
        schedule->stuck_since = now;
        schedule->doorbell_time = now + mep_wait_doorbell_delay(mep_thread_self());
    } else if (now >= schedule->doorbell_time) {
        mep_pipeline_ring_doorbells(&schedule->pipeline,
                                    schedule->expecting ? &action->incoming : NULL);
        schedule->doorbell_time = mep_poll_next_doorbell(now, schedule->stuck_since);
    }
}

static mep_step_t advance(mep_operation_t *operation)
{
    mep_schedule_t *schedule = MEP_CONTAINER_OF(operation, mep_schedule_t, operation);
    mep_step_t step = MEP_STEP_NONE;

    if (schedule->is_fresh) {
        step = take_actions(schedule);
        schedule->is_fresh = false;
        if (schedule->reduces)
            fegetmode(&schedule->mode);
    } else if (!mep_pipeline_awaits_message(&schedule->pipeline)) {
        step = schedule->reduces ? take_actions_in_mode(schedule) : take_actions(schedule);
    }
    if (MEP_UNLIKELY(schedule->is_long) && step != MEP_STEP_LAST)
        wake_peers_if_stuck(schedule, step);
    return step;
}

void mep_schedule_start(mep_schedule_t *schedule, mep_endpoint_t *endpoint, uint64_t context)
{
    mep_pipeline_open(&schedule->pipeline, endpoint, context);
    schedule->pipeline.truncated = schedule->truncates;
    schedule->next = 0;
    schedule->expecting = false;
    schedule->is_fresh = true;
    schedule->mode = (femode_t){0};
    schedule->stuck_since = 0;
    mep_operation_start(&schedule->operation, endpoint, advance);
}
