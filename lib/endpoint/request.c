#include "lib/endpoint/request.h"

#include <stdlib.h>

#include "lib/base/log.h"
#include "lib/endpoint/endpoint.h"

/* Free requests move between threads through a pool, in batches, as when one thread posts and
 * another waits. */
enum { BATCH = 256 };

mep_arena_t mep_request_arena;

static pthread_mutex_t pool_mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_request_t *pool;

static void create_arena(void)
{
    mep_arena_init(&mep_request_arena, sizeof(mep_request_t) << MEP_REQUEST_INDEX_BITS);
    if (!mep_arena_take(&mep_request_arena, (MEP_REQUEST_SENT_INDEX + 1) * sizeof(mep_request_t)))
        mep_fatal("out of memory for requests; raise the job's memory limit");
    mep_request_set_state(mep_request_sent(), MEP_REQUEST_DONE);
}

void mep_requests_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_arena);
}

mep_request_t *mep_request_find(uint64_t index)
{
    return index < MEP_ACQUIRE(&mep_request_arena.used) / sizeof(mep_request_t)
               ? mep_request_at(index)
               : NULL;
}

void mep_requests_cancel_all(void)
{
    mep_request_t *request;

    for (uint64_t index = 0; (request = mep_request_find(index)); index++)
        if (!mep_request_is_complete(request))
            mep_request_set_state(request, MEP_REQUEST_CANCELLED);
}

static mep_request_t *last_of_batch(mep_request_t *request)
{
    for (int i = 1; i < BATCH; i++)
        request = request->next;
    return request;
}

static mep_request_t *new_batch(void)
{
    mep_request_t *batch = mep_arena_take(&mep_request_arena, BATCH * sizeof *batch);

    if (!batch)
        mep_fatal(
            "no room for more than %zu requests at once; complete or free some, or raise ulimit -v",
            MEP_LOAD_RELAXED(&mep_request_arena.used) / sizeof *batch);
    for (int i = 0; i < BATCH - 1; i++)
        batch[i].next = &batch[i + 1];
    return batch;
}

static void refill(mep_thread_t *self)
{
    pthread_mutex_lock(&pool_mutex);
    mep_request_t *batch = pool;
    if (batch) {
        mep_request_t *last = last_of_batch(batch);

        pool = last->next;
        last->next = NULL;
    }
    pthread_mutex_unlock(&pool_mutex);
    self->request_cache = batch ? batch : new_batch();
    self->cached_requests = BATCH;
}

void mep_request_spill(mep_thread_t *self)
{
    mep_request_t *batch = self->request_cache, *last = last_of_batch(batch);

    self->request_cache = last->next;
    self->cached_requests -= BATCH;
    pthread_mutex_lock(&pool_mutex);
    last->next = pool;
    pool = batch;
    pthread_mutex_unlock(&pool_mutex);
}

mep_request_t *mep_request_new(struct mep_endpoint *endpoint, mep_envelope_t envelope,
                               mep_buffer_t buffer, mep_request_state_t state)
{
    mep_thread_t *self = mep_thread_self();

    if (!self->request_cache)
        refill(self);

    mep_request_t *request = mep_request_take_cached(self);
    mep_request_init(request, endpoint, envelope, buffer, state);
    return request;
}

void mep_request_complete(mep_request_t *request, mep_request_state_t state)
{
    unsigned flags = request->flags;

    MEP_ASSERT_LOCKED(request->endpoint);
    MEP_ASSERT(!mep_request_is_complete(request) && state >= MEP_REQUEST_DONE);
    if (flags & MEP_REQUEST_HAS_LAYOUT)
        mep_layout_release(request->buffer.layout);
    if (flags & MEP_REQUEST_OWNS_DATA)
        free(request->buffer.base);
    mep_request_set_state(request, state);
    if (flags & MEP_REQUEST_DETACHED) {
        mep_list_remove(&request->detached);
        mep_request_release(request);
    }
}
