#include "interpose/request/composite.h"

#include <sched.h>

#include "lib/base/log.h"

enum { MOST_COMPOUNDS = 1 << 23 };

_Static_assert(sizeof(mep_compound_t) <= MEP_COMPOUND_BYTES, "a compound fits its place");
_Static_assert((int)MOST_COMPOUNDS <= (int)MEP_FIRST_COMPOUND_NUMBER,
               "a compound's number fits a handle");

mep_arena_t mep_compound_arena;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_compound_t *first_free;

void mep_compounds_init(void)
{
    mep_arena_init(&mep_compound_arena, (size_t)MOST_COMPOUNDS * MEP_COMPOUND_BYTES);
}

mep_compound_t *mep_compound_new(mep_compound_kind_t kind)
{
    pthread_mutex_lock(&mutex);
    mep_compound_t *compound = first_free;
    if (compound)
        first_free = compound->next_free;
    pthread_mutex_unlock(&mutex);

    if (!compound && !(compound = mep_arena_take(&mep_compound_arena, MEP_COMPOUND_BYTES)))
        mep_fatal(
            "no room for more than %zu persistent requests at once; free some, or raise ulimit -v",
            MEP_LOAD_RELAXED(&mep_compound_arena.used) / MEP_COMPOUND_BYTES);
    *compound = (mep_compound_t){.kind = kind};
    mep_abi_prefix_init(&compound->prefix, mep_compound_number(compound));
    return compound;
}

mep_compound_t *mep_compound_of_task(mep_task_t *task)
{
    mep_compound_t *compound = mep_compound_new(MEP_COMPOUND_TASK);

    compound->active = true;
    compound->task = task;
    return compound;
}

mep_endpoint_t *mep_compound_pending(mep_compound_t *compound)
{
    if (compound->main && !mep_request_is_complete(compound->main))
        return compound->main->endpoint;
    if (compound->other && !mep_request_is_complete(compound->other))
        return compound->other->endpoint;
    if (compound->task && !compound->task->test(compound->task, &compound->task_error))
        return mep_engine_endpoint(&mep_job.engine, 0);
    compound->task = NULL;
    return NULL;
}

void mep_compound_cancel(mep_compound_t *compound)
{
    atomic_fetch_add(&compound->cancelling, 1);
    if (compound->main)
        mep_transfer_cancel(compound->main);
    if (compound->other)
        mep_transfer_cancel(compound->other);
    atomic_fetch_sub(&compound->cancelling, 1);
}

void mep_compound_deactivate(mep_compound_t *compound)
{
    /* Pairs with the decrement in mep_compound_cancel(). */
    while (MEP_UNLIKELY(MEP_ACQUIRE(&compound->cancelling)))
        sched_yield();
    if (compound->main)
        mep_post_detach(compound->main);
    if (compound->other)
        mep_post_detach(compound->other);
    compound->main = compound->other = NULL;
    compound->active = false;
}

void mep_compound_free(mep_compound_t *compound)
{
    mep_compound_deactivate(compound);
    mep_layout_release(compound->transfer.buffer.layout);
    pthread_mutex_lock(&mutex);
    compound->next_free = first_free;
    first_free = compound;
    pthread_mutex_unlock(&mutex);
}
