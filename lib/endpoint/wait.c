#include "lib/endpoint/wait.h"

#include <sched.h>

#include "lib/base/futex.h"
#include "lib/endpoint/flow_control.h"
#include "lib/endpoint/poll.h"
#include "lib/endpoint/progress.h"

enum {
    POLLS_BEFORE_RELAX = 64,
    POLLS_PER_HELP = 32, /* of the thread's other endpoints */
    POLLS_PER_YIELD = 256,
    CROWDED_POLLS_PER_YIELD = 32,
    LONELY_YIELDS_SPARED = 3,  /* in a row, while nobody wants the core: each takes a microsecond */
    POLLS_PER_HOST_CALL = 1024 /* while traffic keeps the waiter from being idle */
};

/* Crowding rises by a step when a yield ran another thread, and falls by one when it did not. */
enum { CROWDING_STEP = 4, MOST_CROWDING = 16 };
#define SWITCHED_AWAY (3 * MEP_US)

typedef struct {
    unsigned polls_per_yield;
    uint64_t knock_after;
    uint64_t sleep_after;
} manner_t;

/* With a core to itself, a waiter sleeps only when the wake-up is a small part of its wait. */
static const manner_t alone = {POLLS_PER_YIELD, 10 * MEP_US, 10 * MEP_MS};
static const manner_t crowded = {CROWDED_POLLS_PER_YIELD, 200 * MEP_US, 500 * MEP_US};

#define LONG_SLEEP MEP_MS
#define SHORT_SLEEP (50 * MEP_US)

static const manner_t *manner_of(const mep_thread_t *self)
{
    return self->crowding > CROWDING_STEP ? &crowded : &alone;
}

typedef enum { POLL_IDLE, POLL_MOVED, POLL_CONTENDED } poll_result_t;

MEP_INLINE poll_result_t try_poll(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    if (!mep_lock_try(&endpoint->lock, self))
        return POLL_CONTENDED;
    MEP_STORE_RELAXED(&endpoint->visits, MEP_LOAD_RELAXED(&endpoint->visits) + 1);

    bool moved = mep_poll(endpoint);
    mep_lock_leave(&endpoint->lock, self);
    return mep_progress(endpoint) || moved ? POLL_MOVED : POLL_IDLE;
}

static void knock(mep_endpoint_t *endpoint, mep_thread_t *self, uint64_t now)
{
    if (!mep_lock_try(&endpoint->lock, self))
        return;
    mep_poll_knock(endpoint, now, manner_of(self)->knock_after);
    mep_lock_leave(&endpoint->lock, self);
}

/* Polls the endpoints that this thread was the last to use, and knocks for them if given the time.
 * Those of other threads are left to the background thread, which spares their owners' caches. */
static bool help_others(const mep_endpoint_t *own, mep_thread_t *self, uint64_t now)
{
    mep_engine_t *engine = own->engine;
    bool moved = false;

    for (int word = 0; word * 64 < engine->endpoint_count; word++) {
        for (uint64_t bits = self->endpoints[word]; bits; bits &= bits - 1) {
            int index = word * 64 + __builtin_ctzll(bits);
            mep_endpoint_t *endpoint =
                index < engine->endpoint_count ? mep_engine_peek_endpoint(engine, index) : NULL;

            if (endpoint == own)
                continue;
            if (!endpoint || MEP_LOAD_RELAXED(&endpoint->lock.last) != self)
                self->endpoints[word] &= ~(bits & -bits);
            else if (try_poll(endpoint, self) == POLL_MOVED)
                moved = true;
            else if (now)
                knock(endpoint, self, now);
        }
    }
    return moved;
}

static void progress_host(const mep_engine_t *engine)
{
    if (engine->progress_host)
        engine->progress_host();
}

static void offer_core(mep_thread_t *self)
{
    if (!self->crowding && self->spared_yields++ < LONELY_YIELDS_SPARED)
        return;
    self->spared_yields = 0;

    uint64_t before = mep_clock_now();
    sched_yield();
    if (mep_clock_now() - before > SWITCHED_AWAY)
        self->crowding = MEP_MIN(self->crowding + CROWDING_STEP, MOST_CROWDING);
    else if (self->crowding)
        self->crowding--;
}

/* True if another endpoint moved. */
static bool do_chores(mep_endpoint_t *endpoint, mep_thread_t *self, uint64_t now)
{
    knock(endpoint, self, now);
    progress_host(endpoint->engine);
    if (help_others(endpoint, self, now))
        return true;
    offer_core(self);
    return false;
}

/* The host's operations move only while we call it, and its messages wake nobody. */
static void sleep_on(const mep_waiter_t *waiter, mep_endpoint_t *endpoint)
{
    bool needs_polling = waiter->needs_polling || mep_endpoint_port(endpoint) ||
                         MEP_LOAD_RELAXED(&endpoint->engine->host_is_busy);

    mep_futex_wait(&endpoint->shm.inbox->asleep, 1, needs_polling ? SHORT_SLEEP : LONG_SLEEP);
}

static void start_afresh(mep_waiter_t *waiter)
{
    waiter->idle_polls = 0;
    waiter->idle_since = 0;
    waiter->ready_to_sleep = false;
}

/* A waiter says that it will sleep one round of polls before it does. A sender that missed the
 * word has published its frame by then, and one that comes later wakes it. */
MEP_NOINLINE static void rest(mep_waiter_t *waiter, mep_endpoint_t *endpoint, mep_thread_t *self)
{
    uint64_t now = mep_clock_now();

    if (!waiter->idle_since)
        waiter->idle_since = now;
    if (waiter->ready_to_sleep)
        sleep_on(waiter, endpoint);

    bool moved_elsewhere = do_chores(endpoint, self, now);
    if (endpoint->engine->note_idle)
        endpoint->engine->note_idle(endpoint, waiter->request, waiter->idle_since);
    if (moved_elsewhere) {
        start_afresh(waiter);
    } else if (now - waiter->idle_since > manner_of(self)->sleep_after) {
        atomic_store(&endpoint->shm.inbox->asleep, 1);
        waiter->ready_to_sleep = true;
    }
}

MEP_NOINLINE static void demand(const mep_waiter_t *waiter, mep_endpoint_t *endpoint,
                                mep_thread_t *self)
{
    if (!mep_lock_try(&endpoint->lock, self))
        return;
    mep_flow_demand(endpoint, waiter->request);
    mep_lock_leave(&endpoint->lock, self);
}

static unsigned count_poll(mep_thread_t *self)
{
    unsigned polls = MEP_LOAD_RELAXED(&self->polls) + 1;

    MEP_STORE_RELAXED(&self->polls, polls);
    return polls;
}

MEP_INLINE void idle(mep_waiter_t *waiter, mep_endpoint_t *endpoint, mep_thread_t *self)
{
    if (waiter->idle_polls % POLLS_PER_HELP) {
        if (waiter->idle_polls > POLLS_BEFORE_RELAX)
            mep_cpu_relax();
        return;
    }
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&endpoint->flow.held_peers)))
        demand(waiter, endpoint, self);
    if (waiter->ready_to_sleep ||
        (waiter->idle_polls & (manner_of(self)->polls_per_yield - 1)) == 0) {
        rest(waiter, endpoint, self);
    } else if (help_others(endpoint, self, 0)) {
        start_afresh(waiter);
    }
}

/* The poll comes last, so that the caller sees its outcome before any sleep. */
MEP_INLINE void step(mep_waiter_t *waiter, mep_endpoint_t *endpoint, mep_thread_t *self)
{
    if (waiter->idle_polls)
        idle(waiter, endpoint, self);
    if (MEP_UNLIKELY(count_poll(self) % POLLS_PER_HOST_CALL == 0) && !waiter->idle_polls) {
        help_others(endpoint, self, 0);
        progress_host(endpoint->engine);
    }

    poll_result_t result = try_poll(endpoint, self);
    if (result == POLL_MOVED) {
        start_afresh(waiter);
        return;
    }
    waiter->idle_polls++;
    /* The thread inside may be completing our request, and will not wake us. */
    if (result == POLL_CONTENDED)
        waiter->ready_to_sleep = false;
}

void mep_wait_step(mep_waiter_t *waiter, mep_endpoint_t *endpoint)
{
    step(waiter, endpoint, mep_thread_self());
}

void mep_wait_slow(mep_request_t *request)
{
    mep_endpoint_t *endpoint = request->endpoint;
    mep_thread_t *self = mep_thread_self();
    mep_waiter_t waiter = {.request = request};

    do
        step(&waiter, endpoint, self);
    while (!mep_request_is_complete(request));
}

bool mep_wait_poll(mep_endpoint_t *endpoint)
{
    return try_poll(endpoint, mep_thread_self()) == POLL_MOVED;
}

void mep_wait_missed(mep_endpoint_t *endpoint)
{
    mep_thread_t *self = mep_thread_self();
    unsigned polls = count_poll(self);

    if ((polls & (manner_of(self)->polls_per_yield - 1)) == 0) {
        do_chores(endpoint, self, mep_clock_now());
        return;
    }
    if (polls % POLLS_PER_HELP == 0)
        help_others(endpoint, self, 0);
    if (MEP_LOAD_RELAXED(&endpoint->engine->host_is_busy))
        progress_host(endpoint->engine);
}
