/* The thread that makes progress on endpoints whose own threads are computing, or are blocked in
 * the MPI library.
 *
 * It sleeps until a rank of this node that is waiting for us rings its doorbell, and checks every
 * few milliseconds in case neither side is polling. It never calls the MPI library.
 */
#include "lib/endpoint/engine.h"

#include <malloc.h>
#include <stdlib.h>

#include "lib/base/futex.h"
#include "lib/base/memory.h"
#include "lib/endpoint/flow_control.h"
#include "lib/endpoint/poll.h"
#include "lib/endpoint/progress.h"
#include "lib/endpoint/remote.h"
#include "lib/pin/rank.h"
#include "lib/pin/watch.h"

#define MIN_SLEEP (500 * MEP_US)
#define MAX_SLEEP (8 * MEP_MS)

/* How long to wait for the next frame. Yielding instead could cost a whole time slice. */
#define IDLE_TIMEOUT (30 * MEP_US)

/* How long to serve one endpoint before looking at the others. */
#define TIME_SLICE (500 * MEP_US)

/* Between reviews. That of held peers revokes the bias of their endpoint. */
#define REVIEW_PAUSE (10 * MEP_MS)

/* A program that has left an operation to this thread will do so again, and rings no doorbell. */
enum { BRIEF_SLEEPS_AFTER_OPERATION = 32 };

/* After a smaller peak of unexpected messages, malloc_trim() is not worth its cost. */
enum { TRIMMED_PEAK = 32 << 20 };

typedef struct {
    mep_engine_t *engine;
    mep_thread_t *self;
    uint32_t *endpoint_polls; /* of each endpoint, at the last check */
    bool moved;               /* anything, in this round */
    unsigned brief_sleeps;    /* to come, whatever moves */
    bool unfinished;          /* a time slice ended with data still moving */

    uint64_t review_time, trim_time, trim_pause;
    unsigned thread_polls; /* of all threads, at the last review */
    int64_t footprint;     /* likewise */
} background_t;

typedef enum { POLL_MOVED, POLL_WAITING, POLL_FINISHED } poll_result_t;

static bool advance_operations(background_t *background, mep_endpoint_t *endpoint)
{
    bool moved = mep_progress(endpoint);

    if (moved)
        background->brief_sleeps = BRIEF_SLEEPS_AFTER_OPERATION;
    return moved;
}

static bool has_operations(const mep_endpoint_t *endpoint)
{
    return MEP_LOAD_RELAXED(&endpoint->operations) != NULL;
}

static poll_result_t try_poll(background_t *background, mep_endpoint_t *endpoint, uint64_t now)
{
    if (!mep_lock_try_slow(&endpoint->lock, background->self))
        return POLL_FINISHED;

    poll_result_t result = mep_poll(endpoint)                ? POLL_MOVED
                           : mep_poll_is_quiescent(endpoint) ? POLL_FINISHED
                                                             : POLL_WAITING;
    if (result == POLL_WAITING && mep_poll_get_unstuck(endpoint, now, IDLE_TIMEOUT / 2))
        result = POLL_MOVED;
    if (result == POLL_MOVED)
        atomic_fetch_add_explicit(&background->engine->background_moves, 1, memory_order_relaxed);
    /* A poll may advance a socket without reporting it, so a busy port counts as movement. */
    background->moved |= mep_remote_is_busy(endpoint);
    mep_lock_leave(&endpoint->lock, background->self);
    if (advance_operations(background, endpoint))
        return POLL_MOVED;
    return result == POLL_FINISHED && has_operations(endpoint) ? POLL_WAITING : result;
}

static bool has_work(const mep_endpoint_t *endpoint)
{
    return MEP_LOAD_RELAXED(&endpoint->busy) || mep_endpoint_port(endpoint) ||
           !mep_shm_looks_idle(&endpoint->shm);
}

/* Polls until nothing moves, the time slice is over, or one of the program's threads polls. */
static void serve(background_t *background, mep_endpoint_t *endpoint)
{
    uint32_t polls = MEP_LOAD_RELAXED(&endpoint->polls);
    uint64_t start = mep_clock_now(), moved = start;

    for (uint64_t now = start;
         now - moved <= IDLE_TIMEOUT && MEP_LOAD_RELAXED(&endpoint->polls) == polls;) {
        poll_result_t result = try_poll(background, endpoint, now);

        if (result == POLL_FINISHED)
            return;
        now = mep_clock_now();
        if (result == POLL_MOVED) {
            background->moved = true;
            moved = now;
        }
        if (now - start > TIME_SLICE) {
            background->unfinished = true;
            return;
        }
    }
}

static void check_endpoint(background_t *background, int index, bool wanted)
{
    mep_engine_t *engine = background->engine;
    mep_endpoint_t *endpoint =
        wanted ? mep_engine_endpoint(engine, index) : mep_engine_peek_endpoint(engine, index);

    if (!endpoint)
        return;

    if (MEP_LOAD_RELAXED(&endpoint->net_urgent)) {
        MEP_STORE_RELAXED(&endpoint->net_urgent, false);
        background->moved = true;
    }

    /* Taking the lock revokes its bias, so leave alone an endpoint that the program is polling. */
    bool unattended = MEP_LOAD_RELAXED(&endpoint->polls) == background->endpoint_polls[index] &&
                      !MEP_LOAD_RELAXED(&endpoint->yielding);
    /* An operation can have work that no frame shows. */
    if ((wanted || unattended) && (advance_operations(background, endpoint) || has_work(endpoint)))
        serve(background, endpoint);
    background->endpoint_polls[index] = MEP_LOAD_RELAXED(&endpoint->polls);
}

static void check_endpoints(background_t *background)
{
    uint64_t wanted = 0;

    background->moved = background->unfinished = false;
    /* Cleared first, so that a doorbell rung after its bit is read prevents the next sleep. */
    atomic_store(&background->engine->doorbell->rung, 0);
    for (int index = 0; index < background->engine->endpoint_count; index++, wanted >>= 1) {
        if (index % 64 == 0)
            wanted = atomic_exchange(&background->engine->doorbell->wanted[index / 64], 0);
        check_endpoint(background, index, wanted & 1);
    }
}

static bool program_is_in_mpi(background_t *background)
{
    unsigned before = background->thread_polls;
    bool in_host = background->engine->waits_in_host && background->engine->waits_in_host();

    background->thread_polls = 0;
    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        background->thread_polls += MEP_LOAD_RELAXED(&thread->polls);
    return in_host || background->thread_polls != before;
}

static void review_flows(background_t *background, uint64_t now)
{
    int in_mpi = -1;

    for (int index = 0; index < background->engine->endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(background->engine, index);

        if (!endpoint || !(MEP_LOAD_RELAXED(&endpoint->flow.held_peers) ||
                           MEP_LOAD_RELAXED(&endpoint->flow.throttled_peers)))
            continue;
        in_mpi = in_mpi < 0 ? program_is_in_mpi(background) : in_mpi;
        mep_lock_enter(&endpoint->lock, background->self);
        mep_flow_review(endpoint, now, in_mpi);
        mep_lock_leave(&endpoint->lock, background->self);
    }
}

/* malloc keeps small freed blocks. Trimming also drops the program's free pages, so the pause
 * between trims doubles. */
static void trim_after_peak(background_t *background, uint64_t now)
{
    mep_footprint_t *footprint = &background->engine->footprint;
    int64_t before = background->footprint;

    background->footprint = MEP_LOAD_RELAXED(&footprint->bytes);
    if (MEP_LOAD_RELAXED(&footprint->peak) < TRIMMED_PEAK || background->footprint != before ||
        before > TRIMMED_PEAK / 2 || now < background->trim_time)
        return;
    MEP_STORE_RELAXED(&footprint->peak, 0);
    malloc_trim(0);
    background->trim_pause = MEP_MAX(2 * background->trim_pause, MEP_SECOND / 2);
    background->trim_time = now + background->trim_pause;
}

static void review_host(mep_engine_t *engine)
{
    bool is_busy = engine->host_has_work && engine->host_has_work();

    if (is_busy != MEP_LOAD_RELAXED(&engine->host_is_busy))
        MEP_STORE_RELAXED(&engine->host_is_busy, is_busy);
}

static void review(background_t *background)
{
    uint64_t now = mep_clock_now();

    if (now < background->review_time)
        return;
    background->review_time = now + REVIEW_PAUSE;
    review_flows(background, now);
    trim_after_peak(background, now);
    review_host(background->engine);
}

static void *run(void *argument)
{
    mep_engine_t *engine = argument;
    background_t background = {.engine = engine,
                               .self = mep_thread_self(),
                               .endpoint_polls =
                                   mep_calloc((size_t)engine->endpoint_count, sizeof(uint32_t))};

    background.self->is_background = true;
    mep_rank_place_background();
    for (uint64_t sleep_time = MIN_SLEEP;;) {
        review(&background);
        check_endpoints(&background);
        background.moved |= engine->tick && engine->tick(engine->tick_argument);
        mep_watch_tick();
        if (atomic_load(&engine->stopping))
            break;
        background.moved |= background.brief_sleeps && background.brief_sleeps--;
        sleep_time = background.moved ? MIN_SLEEP : MEP_MIN(2 * sleep_time, MAX_SLEEP);
        if (MEP_LOAD_RELAXED(&engine->sleeps_briefly) != (sleep_time <= 2 * MIN_SLEEP))
            atomic_store(&engine->sleeps_briefly, sleep_time <= 2 * MIN_SLEEP);
        if (!background.unfinished)
            mep_futex_wait(&engine->doorbell->rung, 0, sleep_time);
    }
    free(background.endpoint_polls);
    return NULL;
}

void mep_background_start(mep_engine_t *engine)
{
    mep_thread_start(&engine->background, "multiep", run, engine);
}

void mep_background_stop(mep_engine_t *engine)
{
    atomic_store(&engine->stopping, true);
    mep_doorbell_ring(engine->doorbell);
    pthread_join(engine->background, NULL);
}
