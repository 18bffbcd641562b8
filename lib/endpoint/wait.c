#include "lib/endpoint/wait.h"

#include <sched.h>

#include "lib/base/futex.h"
#include "lib/endpoint/flow_control.h"
#include "lib/endpoint/poll.h"
#include "lib/endpoint/progress.h"

enum {
    POLLS_BEFORE_RELAX = 64,
    POLLS_PER_OTHERS = 32, /* of the thread's other endpoints */
    POLLS_PER_YIELD = 256,
    OVERSUBSCRIBED_POLLS_PER_YIELD = 32,
    YIELDS_SKIPPED = 3,        /* in a row, on an uncontended core: each takes a microsecond */
    POLLS_PER_HOST_CALL = 1024 /* while traffic keeps the waiter from being idle */
};

/* Core contention rises by a step when a yield ran another thread, and else falls by one. */
enum { CONTENTION_STEP = 4, MAX_CONTENTION = 16 };
#define CONTEXT_SWITCH_TIME (3 * MEP_US)

typedef struct {
    unsigned polls_per_yield;
    uint64_t doorbell_after;
    uint64_t sleep_after;
} wait_policy_t;

/* With a core to itself, a waiter sleeps only when the wake-up is a small part of its wait. */
static const wait_policy_t dedicated = {POLLS_PER_YIELD, 10 * MEP_US, 10 * MEP_MS};
static const wait_policy_t oversubscribed = {OVERSUBSCRIBED_POLLS_PER_YIELD, 200 * MEP_US,
                                             500 * MEP_US};

#define LONG_SLEEP MEP_MS
#define SHORT_SLEEP (50 * MEP_US)

static const wait_policy_t *policy_of(const mep_thread_t *self)
{
    return self->core_contention > CONTENTION_STEP ? &oversubscribed : &dedicated;
}

typedef enum { POLL_IDLE, POLL_MOVED, POLL_CONTENDED } poll_result_t;

MEP_INLINE poll_result_t try_poll(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    if (!mep_lock_try(&endpoint->lock, self))
        return POLL_CONTENDED;
    MEP_STORE_RELAXED(&endpoint->polls, MEP_LOAD_RELAXED(&endpoint->polls) + 1);

    bool moved = mep_poll(endpoint);
    mep_lock_leave(&endpoint->lock, self);
    return mep_progress(endpoint) || moved ? POLL_MOVED : POLL_IDLE;
}

static void ring_doorbells(mep_endpoint_t *endpoint, mep_thread_t *self, uint64_t now)
{
    if (!mep_lock_try(&endpoint->lock, self))
        return;
    mep_poll_ring_doorbells(endpoint, now, policy_of(self)->doorbell_after);
    mep_lock_leave(&endpoint->lock, self);
}

/* Makes progress on the other endpoints that this thread was the last to use. With `now` set, also
 * rings the doorbells of peers that block them. Other threads' endpoints are left to the background
 * thread, to keep their cache lines where they are. */
static bool poll_other_endpoints(const mep_endpoint_t *own, mep_thread_t *self, uint64_t now)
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
                ring_doorbells(endpoint, self, now);
        }
    }
    return moved;
}

static void progress_host(const mep_engine_t *engine)
{
    if (engine->progress_host)
        engine->progress_host();
}

static void yield_core(mep_thread_t *self)
{
    if (!self->core_contention && self->skipped_yields++ < YIELDS_SKIPPED)
        return;
    self->skipped_yields = 0;

    uint64_t before = mep_clock_now();
    sched_yield();
    if (mep_clock_now() - before > CONTEXT_SWITCH_TIME)
        self->core_contention = MEP_MIN(self->core_contention + CONTENTION_STEP, MAX_CONTENTION);
    else if (self->core_contention)
        self->core_contention--;
}

/* True if another endpoint moved. */
static bool run_progress_hooks(mep_endpoint_t *endpoint, mep_thread_t *self, uint64_t now)
{
    ring_doorbells(endpoint, self, now);
    progress_host(endpoint->engine);
    if (poll_other_endpoints(endpoint, self, now))
        return true;
    yield_core(self);
    return false;
}

/* The MPI library's operations advance only while we call it, and its messages wake nobody. */
static void sleep_on(const mep_waiter_t *waiter, mep_endpoint_t *endpoint)
{
    bool needs_polling = waiter->needs_polling || mep_endpoint_port(endpoint) ||
                         MEP_LOAD_RELAXED(&endpoint->engine->host_is_busy);

    mep_futex_wait(&endpoint->shm.inbox->asleep, 1, needs_polling ? SHORT_SLEEP : LONG_SLEEP);
}

static void reset_idle(mep_waiter_t *waiter)
{
    waiter->idle_polls = 0;
    waiter->idle_since = 0;
    waiter->ready_to_sleep = false;
}

/* A waiter sets `asleep` one round of polls before it sleeps. A sender that missed the flag has
 * published its frame by then, and a later one wakes it. */
MEP_NOINLINE static void back_off(mep_waiter_t *waiter, mep_endpoint_t *endpoint,
                                  mep_thread_t *self)
{
    uint64_t now = mep_clock_now();

    if (!waiter->idle_since)
        waiter->idle_since = now;
    if (waiter->ready_to_sleep)
        sleep_on(waiter, endpoint);

    bool moved_elsewhere = run_progress_hooks(endpoint, self, now);
    if (endpoint->engine->note_idle)
        endpoint->engine->note_idle(endpoint, waiter->request, waiter->idle_since);
    if (moved_elsewhere) {
        reset_idle(waiter);
    } else if (now - waiter->idle_since > policy_of(self)->sleep_after) {
        atomic_store(&endpoint->shm.inbox->asleep, 1);
        waiter->ready_to_sleep = true;
    }
}

MEP_NOINLINE static void unblock_peers(const mep_waiter_t *waiter, mep_endpoint_t *endpoint,
                                       mep_thread_t *self)
{
    if (!mep_lock_try(&endpoint->lock, self))
        return;
    mep_flow_unblock(endpoint, waiter->request);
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
    if (waiter->idle_polls % POLLS_PER_OTHERS) {
        if (waiter->idle_polls > POLLS_BEFORE_RELAX)
            mep_cpu_relax();
        return;
    }
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&endpoint->flow.held_peers)))
        unblock_peers(waiter, endpoint, self);
    if (waiter->ready_to_sleep ||
        (waiter->idle_polls & (policy_of(self)->polls_per_yield - 1)) == 0) {
        back_off(waiter, endpoint, self);
    } else if (poll_other_endpoints(endpoint, self, 0)) {
        reset_idle(waiter);
    }
}

/* An idle waiter runs the progress hooks by itself. One that traffic keeps busy does so here. */
MEP_INLINE poll_result_t counted_poll(mep_endpoint_t *endpoint, mep_thread_t *self, bool is_idle)
{
    if (MEP_UNLIKELY(count_poll(self) % POLLS_PER_HOST_CALL == 0) && !is_idle) {
        poll_other_endpoints(endpoint, self, 0);
        progress_host(endpoint->engine);
    }
    return try_poll(endpoint, self);
}

/* The poll comes last, so that the caller sees its outcome before any sleep. */
MEP_INLINE void step(mep_waiter_t *waiter, mep_endpoint_t *endpoint, mep_thread_t *self)
{
    MEP_ASSERT(!self->is_background);
    if (waiter->idle_polls)
        idle(waiter, endpoint, self);

    poll_result_t result = counted_poll(endpoint, self, waiter->idle_polls);
    if (result == POLL_MOVED) {
        reset_idle(waiter);
        return;
    }
    waiter->idle_polls++;
    /* The lock's holder may be completing our request, and will not wake us. */
    if (result == POLL_CONTENDED)
        waiter->ready_to_sleep = false;
}

void mep_wait_step(mep_waiter_t *waiter, mep_endpoint_t *endpoint)
{
    step(waiter, endpoint, mep_thread_self());
}

MEP_NOINLINE static void keep_waiting(mep_request_t *request, mep_thread_t *self)
{
    mep_endpoint_t *endpoint = request->endpoint;
    mep_waiter_t waiter = {.request = request};

    do
        step(&waiter, endpoint, self);
    while (!mep_request_is_complete(request));
}

/* A message that is already in its ring takes one poll, and needs no waiter. */
void mep_wait_slow(mep_request_t *request)
{
    mep_thread_t *self = mep_thread_self();

    MEP_ASSERT(mep_request_state(request) != MEP_REQUEST_CLAIMED);
    counted_poll(request->endpoint, self, false);
    if (!mep_request_is_complete(request))
        keep_waiting(request, self);
}

bool mep_wait_poll(mep_endpoint_t *endpoint)
{
    return try_poll(endpoint, mep_thread_self()) == POLL_MOVED;
}

void mep_wait_missed(mep_endpoint_t *endpoint)
{
    mep_thread_t *self = mep_thread_self();
    unsigned polls = count_poll(self);

    if ((polls & (policy_of(self)->polls_per_yield - 1)) == 0) {
        run_progress_hooks(endpoint, self, mep_clock_now());
        return;
    }
    if (polls % POLLS_PER_OTHERS == 0)
        poll_other_endpoints(endpoint, self, 0);
    if (MEP_LOAD_RELAXED(&endpoint->engine->host_is_busy))
        progress_host(endpoint->engine);
}
