#include "interpose/request/composite.h"

#include <sched.h>

#include "interpose/comm/comm.h"
#include "lib/base/assert.h"

enum { MOST_COMPOSITES = 1 << 23, MOST_CACHED = 32 };

_Static_assert(sizeof(mep_composite_t) <= MEP_COMPOSITE_BYTES, "a composite fits its place");
_Static_assert((int)MOST_COMPOSITES <= (int)MEP_FIRST_COMPOSITE_NUMBER,
               "a composite's number fits a handle");

mep_arena_t mep_composite_arena;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_composite_t *first_free;

void mep_composites_init(void)
{
    mep_arena_init(&mep_composite_arena, (size_t)MOST_COMPOSITES * MEP_COMPOSITE_BYTES);
}

static const mep_composite_ops_t *ops_of(const mep_composite_t *composite)
{
    return MEP_LOAD_RELAXED(&composite->ops);
}

static mep_composite_t *take_shared(void)
{
    pthread_mutex_lock(&mutex);
    mep_composite_t *composite = first_free;
    if (composite)
        first_free = composite->next_free;
    pthread_mutex_unlock(&mutex);
    if (composite)
        return composite;
    if (!(composite = mep_arena_take(&mep_composite_arena, MEP_COMPOSITE_BYTES)))
        mep_fatal("no room for more than %zu persistent or collective requests at once; free some, "
                  "or raise ulimit -v",
                  MEP_LOAD_RELAXED(&mep_composite_arena.used) / MEP_COMPOSITE_BYTES);
    mep_abi_prefix_init(&composite->prefix, mep_composite_number(composite));
    return composite;
}

static mep_composite_t *take(mep_thread_t *self)
{
    mep_composite_t *composite = self->composite_cache;

    if (!composite)
        return take_shared();
    self->composite_cache = composite->next_free;
    self->cached_composites--;
    return composite;
}

static void give_back(mep_composite_t *composite, mep_thread_t *self)
{
    if (self->cached_composites < MOST_CACHED) {
        composite->next_free = self->composite_cache;
        self->composite_cache = composite;
        self->cached_composites++;
        return;
    }
    pthread_mutex_lock(&mutex);
    composite->next_free = first_free;
    first_free = composite;
    pthread_mutex_unlock(&mutex);
}

void *mep_composite_new(const mep_composite_ops_t *ops, MPI_Request *handle)
{
    mep_composite_t *composite = take(mep_thread_self());

    MEP_STORE_RELAXED(&composite->ops, ops);
    MEP_STORE_RELAXED(&composite->phase, ops->start ? MEP_INACTIVE : MEP_RUNNING);
    *handle = mep_composite_handle(composite);
    return composite->state;
}

int mep_composite_start(mep_composite_t *composite)
{
    if (!ops_of(composite)->start || MEP_LOAD_RELAXED(&composite->phase) != MEP_INACTIVE)
        return mep_comm_raise(mep_composite_describe(composite).envelope.context, MPI_ERR_REQUEST);

    int error = ops_of(composite)->start(composite->state);
    if (error == MPI_SUCCESS)
        MEP_RELEASE(&composite->phase, MEP_RUNNING);
    return error;
}

/* Several threads may be here together, through MPI_Request_get_status. */
mep_endpoint_t *mep_composite_test(mep_composite_t *composite)
{
    const mep_composite_ops_t *ops = ops_of(composite);

    /* Pairs with the releases in mep_composite_start() and below. */
    if (MEP_ACQUIRE(&composite->phase) != MEP_RUNNING)
        return NULL;
    /* A persistent one may start again at any time, so what another thread finds is not kept. */
    MEP_ASSERT(ops->test_only_reads || !ops->start);
    if (ops->test_only_reads)
        return ops->test(composite->state);
    if (atomic_exchange(&composite->testing, true))
        return mep_engine_endpoint(&mep_job.engine, 0);

    bool is_running = MEP_LOAD_RELAXED(&composite->phase) == MEP_RUNNING;
    mep_endpoint_t *endpoint = is_running ? ops->test(composite->state) : NULL;
    if (!endpoint)
        MEP_RELEASE(&composite->phase, MEP_COMPLETE);
    MEP_RELEASE(&composite->testing, false);
    return endpoint;
}

mep_result_t mep_composite_status(const mep_composite_t *composite, MPI_Status *status)
{
    if (ops_of(composite)->status && MEP_LOAD_RELAXED(&composite->phase) != MEP_INACTIVE)
        return ops_of(composite)->status(composite->state, status);
    mep_status_set_empty(status);
    return (mep_result_t){MPI_SUCCESS, 0};
}

void mep_composite_cancel(mep_composite_t *composite)
{
    atomic_fetch_add(&composite->cancelling, 1);
    if (ops_of(composite)->cancel && MEP_LOAD_RELAXED(&composite->phase) == MEP_RUNNING)
        ops_of(composite)->cancel(composite->state);
    atomic_fetch_sub(&composite->cancelling, 1);
}

mep_description_t mep_composite_describe(const mep_composite_t *composite)
{
    const mep_composite_ops_t *ops = ops_of(composite);
    mep_description_t description = {.receiver = -1};

    /* The watchdog may come upon one that is just being made. */
    if (ops && ops->describe)
        ops->describe(composite->state, &description);
    return description;
}

static void deactivate(mep_composite_t *composite)
{
    /* Pairs with the decrement in mep_composite_cancel(). */
    while (MEP_UNLIKELY(MEP_ACQUIRE(&composite->cancelling)))
        sched_yield();
    MEP_STORE_RELAXED(&composite->phase, MEP_INACTIVE);
}

void mep_composite_free(mep_composite_t *composite)
{
    if (!ops_of(composite)->free && mep_composite_test(composite))
        return;
    deactivate(composite);
    if (ops_of(composite)->free)
        ops_of(composite)->free(composite->state);
    give_back(composite, mep_thread_self());
}

bool mep_composite_retire(mep_composite_t *composite)
{
    bool is_persistent = ops_of(composite)->start;

    MEP_ASSERT(is_persistent || !mep_composite_test(composite));
    (is_persistent ? deactivate : mep_composite_free)(composite);
    return !is_persistent;
}
