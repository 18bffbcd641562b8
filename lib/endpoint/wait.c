#include "lib/endpoint/wait.h"

#include "lib/base/futex.h"
#include "lib/endpoint/flow_control.h"
#include "lib/endpoint/poll.h"
#include "lib/endpoint/progress.h"
#include "lib/endpoint/yield.h"

enum {
    POLLS_BEFORE_RELAX = 64,
    POLLS_PER_ADVANCE = 8,     /* of operations, which mostly wait for what a poll brings */
    POLLS_PER_ROUND = 32,      /* of the thread's other endpoints, and of a busy MPI library */
    POLLS_PER_HOST_CALL = 1024 /* of an idle one */
};

enum { PULLS_IN_A_ROW = 8 };

typedef struct {
    unsigned polls_per_back_off; /* a power of two */
    uint64_t doorbell_after;
    uint64_t spin_before_sleep; /* not counting the time of its yields */
} wait_policy_t;

/* Any waiter sleeps once the wake-up is a small part of its wait. */
#define SLEEP_AFTER (10 * MEP_MS)

static const wait_policy_t dedicated = {256, 10 * MEP_US, SLEEP_AFTER};
static const wait_policy_t crowded = {POLLS_PER_ROUND, 200 * MEP_US, 500 * MEP_US};

#define LONG_SLEEP MEP_MS
#define SHORT_SLEEP (50 * MEP_US)

static const wait_policy_t *policy_of(const mep_thread_t *self)
{
    return mep_yield_is_crowded(&self->core) ? &crowded : &dedicated;
}

typedef enum { POLL_IDLE, POLL_MOVED, POLL_CONTENDED } poll_result_t;

MEP_INLINE poll_result_t poll_and_advance(mep_endpoint_t *endpoint, mep_thread_t *self, bool always)
{
    if (MEP_UNLIKELY(!mep_lock_try_biased(&endpoint->lock, self))) {
        mep_endpoint_await_turn(endpoint, self);
        if (!mep_lock_try_slow(&endpoint->lock, self))
            return POLL_CONTENDED;
    }
    MEP_STORE_RELAXED(&endpoint->polls, MEP_LOAD_RELAXED(&endpoint->polls) + 1);

    bool moved = mep_poll(endpoint);
    mep_lock_leave(&endpoint->lock, self);
    return ((moved || always) && mep_progress(endpoint)) || moved ? POLL_MOVED : POLL_IDLE;
}

MEP_INLINE poll_result_t try_poll(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    return poll_and_advance(endpoint, self, true);
}

/* A peer may be waiting for its core, for about as long as this thread does. */
uint64_t mep_wait_doorbell_delay(const mep_thread_t *self)
{
    return policy_of(self)->doorbell_after +
           (self->core.other_waiters ? 2 * self->core.yield_time : 0);
}

static bool get_unstuck(mep_endpoint_t *endpoint, mep_thread_t *self, uint64_t now)
{
    int rounds = 0;

    for (bool moved = true; moved && rounds < PULLS_IN_A_ROW && mep_lock_try(&endpoint->lock, self);
         rounds += moved) {
        moved = mep_poll_get_unstuck(endpoint, now, mep_wait_doorbell_delay(self));
        mep_lock_leave(&endpoint->lock, self);
    }
    return rounds > 0;
}

/* Makes progress on the other endpoints that this thread was the last to use. With `now` set, also
 * rings the doorbells of peers that block them. Other threads' endpoints are left to the background
 * thread, to keep their cache lines where they are. */
static bool poll_other_endpoints(mep_engine_t *engine, const mep_endpoint_t *own,
                                 mep_thread_t *self, uint64_t now)
{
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
                moved |= get_unstuck(endpoint, self, now);
        }
    }
    return moved;
}

static bool has_proxies(const mep_engine_t *engine)
{
    return MEP_UNLIKELY(MEP_LOAD_RELAXED(&engine->has_proxies));
}

static bool progress_host(const mep_engine_t *engine)
{
    if (!has_proxies(engine))
        return engine->progress_host && engine->progress_host();
    /* A test in the MPI library makes progress there too. */
    return engine->poll_proxies();
}

static bool host_is_busy(const mep_engine_t *engine)
{
    return MEP_LOAD_RELAXED(&engine->host_is_busy);
}

/* True if anything moved. */
static bool look_around(mep_endpoint_t *endpoint, mep_thread_t *self, uint64_t now)
{
    mep_yield_take_turn(&self->core, &endpoint->fabric->segment, now);
    /* Looking for stuck peers costs a cache miss for each. */
    if (now - self->doorbells_checked < mep_wait_doorbell_delay(self) / 2)
        return poll_other_endpoints(endpoint->engine, endpoint, self, 0);
    self->doorbells_checked = now;

    bool moved = get_unstuck(endpoint, self, now);
    return poll_other_endpoints(endpoint->engine, endpoint, self, now) || moved;
}

static uint64_t yield(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    MEP_STORE_RELAXED(&endpoint->yielding, true);
    uint64_t took = mep_yield(&self->core, &endpoint->fabric->segment);
    MEP_STORE_RELAXED(&endpoint->yielding, false);
    return took;
}

/* Neither a network's messages nor the MPI library's wake anybody. */
static void sleep_on(const mep_waiter_t *waiter, mep_endpoint_t *endpoint)
{
    bool needs_polling =
        waiter->needs_polling || mep_endpoint_port(endpoint) || host_is_busy(endpoint->engine);

    mep_futex_wait(&endpoint->shm.inbox->asleep, 1, needs_polling ? SHORT_SLEEP : LONG_SLEEP);
    progress_host(endpoint->engine);
}

static void reset_idle(mep_waiter_t *waiter)
{
    waiter->idle_polls = 0;
    waiter->idle_since = 0;
    waiter->ready_to_sleep = waiter->drives_host = false;
}

/* The MPI library's traffic does not show, so the waiter that drives it may be far from idle. */
static bool host_can_wait(const mep_thread_t *self, uint64_t now)
{
    return self->core.other_waiters && mep_yield_is_affordable(&self->core, now);
}

/* A waiter sets `asleep` one round of polls before it sleeps. A sender that missed the flag has
 * published its frame by then, and a later one wakes it. */
MEP_NOINLINE static void back_off(mep_waiter_t *waiter, mep_endpoint_t *endpoint,
                                  mep_thread_t *self)
{
    uint64_t now = mep_clock_now();

    if (!waiter->idle_since) {
        waiter->idle_since = now;
        waiter->yielded = 0;
    }
    if (waiter->ready_to_sleep)
        sleep_on(waiter, endpoint);

    bool moved_elsewhere = look_around(endpoint, self, now);
    if (endpoint->engine->note_idle)
        endpoint->engine->note_idle(endpoint, waiter->request, waiter->idle_since);
    if (moved_elsewhere) {
        reset_idle(waiter);
        return;
    }

    uint64_t waited = now - waiter->idle_since, spun = waited - waiter->yielded;
    uint64_t patience = mep_yield_patience(&self->core);
    if (!waiter->drives_host &&
        (waited > SLEEP_AFTER || spun > patience + policy_of(self)->spin_before_sleep)) {
        atomic_store(&endpoint->shm.inbox->asleep, 1);
        waiter->ready_to_sleep = true;
    } else if (waited + MEP_US >= patience && (!waiter->drives_host || host_can_wait(self, now))) {
        waiter->yielded += yield(endpoint, self);
    }
}

MEP_NOINLINE static void unblock_peers(const mep_waiter_t *waiter, mep_endpoint_t *endpoint,
                                       mep_thread_t *self)
{
    if (!mep_lock_try(&endpoint->lock, self))
        return;
    if (!waiter->request || mep_request_is_at(waiter->request, endpoint))
        mep_flow_unblock(endpoint, waiter->request);
    mep_lock_leave(&endpoint->lock, self);
}

static unsigned count_poll(mep_thread_t *self)
{
    unsigned polls = MEP_LOAD_RELAXED(&self->polls) + 1;

    MEP_STORE_RELAXED(&self->polls, polls);
    return polls;
}

static void drive_host(mep_waiter_t *waiter, const mep_engine_t *engine)
{
    waiter->drives_host = host_is_busy(engine) && progress_host(engine);
    waiter->ready_to_sleep &= !waiter->drives_host;
}

/* Among many waiters the peer is seldom running, and polls only delay its turn. The thread's count
 * skips too, so that the MPI library is called as often. */
static void skip_rest_of_round(mep_waiter_t *waiter, mep_thread_t *self)
{
    waiter->idle_polls |= POLLS_PER_ROUND - 1;
    MEP_STORE_RELAXED(&self->polls, MEP_LOAD_RELAXED(&self->polls) | (POLLS_PER_ROUND - 1));
}

MEP_INLINE void idle(mep_waiter_t *waiter, mep_endpoint_t *endpoint, mep_thread_t *self)
{
    if (waiter->idle_polls % POLLS_PER_ROUND) {
        if (waiter->drives_host)
            drive_host(waiter, endpoint->engine);
        else if (mep_yield_has_many_waiters(&self->core) && !waiter->ready_to_sleep)
            skip_rest_of_round(waiter, self);
        else if (waiter->idle_polls > POLLS_BEFORE_RELAX)
            mep_cpu_relax();
        return;
    }
    drive_host(waiter, endpoint->engine);
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&endpoint->flow.held_peers)))
        unblock_peers(waiter, endpoint, self);
    if (waiter->ready_to_sleep ||
        (waiter->idle_polls & (policy_of(self)->polls_per_back_off - 1)) == 0) {
        back_off(waiter, endpoint, self);
    } else if (poll_other_endpoints(endpoint->engine, endpoint, self, 0)) {
        reset_idle(waiter);
    }
}

/* This goes by the thread's polls rather than a wait's, since traffic may keep all waits short. */
MEP_NOINLINE static void serve_the_rest(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    bool is_due = MEP_LOAD_RELAXED(&self->polls) % POLLS_PER_HOST_CALL == 0;

    if (is_due)
        poll_other_endpoints(endpoint->engine, endpoint, self, 0);
    if (is_due || host_is_busy(endpoint->engine))
        progress_host(endpoint->engine);
}

MEP_INLINE poll_result_t counted_poll(mep_endpoint_t *endpoint, mep_thread_t *self,
                                      unsigned idle_polls)
{
    if (MEP_UNLIKELY(count_poll(self) % POLLS_PER_ROUND == 0))
        serve_the_rest(endpoint, self);
    return poll_and_advance(endpoint, self, idle_polls % POLLS_PER_ADVANCE == 0);
}

/* The poll comes last, so that the caller sees its outcome before any sleep. */
MEP_INLINE void step(mep_waiter_t *waiter, mep_endpoint_t *endpoint, mep_thread_t *self)
{
    MEP_ASSERT(!self->is_background);
    if (waiter->idle_polls) {
        bool again = waiter->idle_polls > 1;

        idle(waiter, endpoint, self);
        if (MEP_UNLIKELY(endpoint->engine->note_poll))
            endpoint->engine->note_poll(waiter->request, again);
    }

    poll_result_t result =
        counted_poll(endpoint, self, waiter->ready_to_sleep ? 0 : waiter->idle_polls);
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
    mep_waiter_t waiter = {.request = request};

    do
        step(&waiter, request->endpoint, self);
    while (!mep_request_is_complete(request));
}

/* A message that is already in its ring takes one poll, and needs no waiter. */
void mep_wait_slow(mep_request_t *request)
{
    mep_thread_t *self = mep_thread_self();

    MEP_ASSERT(mep_request_state(request) != MEP_REQUEST_CLAIMED);
    counted_poll(request->endpoint, self, 0);
    if (!mep_request_is_complete(request))
        keep_waiting(request, self);
}

bool mep_wait_poll(mep_endpoint_t *endpoint)
{
    return try_poll(endpoint, mep_thread_self()) == POLL_MOVED;
}

MEP_NOINLINE static void back_off_in_test(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    uint64_t now = mep_clock_now();

    if (!look_around(endpoint, self, now) && mep_yield_is_affordable(&self->core, now))
        yield(endpoint, self);
}

MEP_INLINE void missed(mep_endpoint_t *endpoint, bool calls_host)
{
    mep_thread_t *self = mep_thread_self();
    unsigned polls = count_poll(self);

    if (has_proxies(endpoint->engine) ||
        (calls_host && (host_is_busy(endpoint->engine) || polls % POLLS_PER_HOST_CALL == 0)))
        progress_host(endpoint->engine);
    if (polls % POLLS_PER_ROUND)
        return;
    if (polls & (policy_of(self)->polls_per_back_off - 1))
        poll_other_endpoints(endpoint->engine, endpoint, self, 0);
    else
        back_off_in_test(endpoint, self);
}

void mep_wait_missed(mep_endpoint_t *endpoint)
{
    missed(endpoint, true);
}

void mep_wait_missed_in_both(mep_endpoint_t *endpoint)
{
    missed(endpoint, false);
}

bool mep_wait_in_host(mep_engine_t *engine)
{
    mep_thread_t *self = mep_thread_current;

    /* The MPI library's own threads have no endpoints. */
    if (self == &mep_thread_unknown)
        return false;

    uint64_t now = count_poll(self) % dedicated.polls_per_back_off ? 0 : mep_clock_now();
    mep_yield_take_turn(&self->core, &engine->fabric.segment, now);
    return poll_other_endpoints(engine, NULL, self, now);
}
