#include "lib/endpoint/background.h"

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

#define SHORTEST_NAP (500 * MEP_US)
#define LONGEST_NAP (8 * MEP_MS)

/* How long to wait for the next frame. Yielding instead could cost a whole time slice. */
#define LINGER (30 * MEP_US)

/* How long to serve one endpoint before looking at the others. */
#define TURN (500 * MEP_US)

/* How often to look at held peers, which costs their endpoint its bias. */
#define REVIEW_PAUSE (10 * MEP_MS)

/* A smaller peak of unexpected messages is not worth giving back. */
enum { TRIMMED_PEAK = 32 << 20 };

typedef struct {
    mep_engine_t *engine;
    mep_doorbell_t *doorbell;
    mep_thread_t *self;
    uint32_t *visits; /* of each endpoint, at the last look */
    bool moved;       /* anything, in this round */
    bool unfinished;  /* a turn ended with data still flowing */

    uint64_t review_time, trim_time, trim_pause;
    unsigned polls;    /* of all threads, at the last review */
    int64_t footprint; /* likewise */
} server_t;

typedef enum { FLOW_MOVED, FLOW_AWAITED, FLOW_NONE } flow_t;

static flow_t poll_as_guest(server_t *server, mep_endpoint_t *endpoint, uint64_t now)
{
    if (!mep_lock_try_shared(&endpoint->lock, server->self))
        return FLOW_NONE;

    flow_t flow = mep_poll(endpoint)              ? FLOW_MOVED
                  : mep_poll_is_settled(endpoint) ? FLOW_NONE
                                                  : FLOW_AWAITED;
    if (flow == FLOW_AWAITED)
        mep_poll_knock(endpoint, now, LINGER / 2);
    /* Sockets move in silence, but only while they are polled. */
    server->moved |= mep_remote_is_busy(endpoint);
    mep_lock_leave(&endpoint->lock, server->self);
    return mep_progress(endpoint) ? FLOW_MOVED : flow;
}

static bool has_work(const mep_endpoint_t *endpoint)
{
    return MEP_LOAD_RELAXED(&endpoint->busy) || mep_endpoint_port(endpoint) ||
           !mep_shm_looks_idle(&endpoint->shm);
}

/* Goes on until the flow dries up, the turn is over, or the endpoint's own thread is back. */
static void serve(server_t *server, mep_endpoint_t *endpoint)
{
    uint32_t visits = MEP_LOAD_RELAXED(&endpoint->visits);
    uint64_t start = mep_clock_now(), moved = start;

    for (uint64_t now = start;
         now - moved <= LINGER && MEP_LOAD_RELAXED(&endpoint->visits) == visits;) {
        flow_t flow = poll_as_guest(server, endpoint, now);

        if (flow == FLOW_NONE)
            return;
        now = mep_clock_now();
        if (flow == FLOW_MOVED) {
            server->moved = true;
            moved = now;
        }
        if (now - start > TURN) {
            server->unfinished = true;
            return;
        }
    }
}

static void visit(server_t *server, int index, bool wanted)
{
    mep_engine_t *engine = server->engine;
    mep_endpoint_t *endpoint =
        wanted ? mep_engine_endpoint(engine, index) : mep_engine_peek_endpoint(engine, index);

    if (!endpoint)
        return;

    if (MEP_LOAD_RELAXED(&endpoint->net_urgent)) {
        MEP_STORE_RELAXED(&endpoint->net_urgent, false);
        server->moved = true;
    }

    /* Stepping in costs the endpoint its bias, so leave one alone that is being polled. */
    bool deserted = MEP_LOAD_RELAXED(&endpoint->visits) == server->visits[index];
    /* A poll may have brought what an operation needs while another thread had the list. */
    server->moved |= deserted && mep_progress(endpoint);
    if ((wanted || deserted) && has_work(endpoint))
        serve(server, endpoint);
    server->visits[index] = MEP_LOAD_RELAXED(&endpoint->visits);
}

static void make_round(server_t *server)
{
    uint64_t wanted = 0;

    server->moved = server->unfinished = false;
    /* Cleared first: a knock that comes after its bit is read keeps us from sleeping. */
    atomic_store(&server->doorbell->rung, 0);
    for (int index = 0; index < server->engine->endpoint_count; index++, wanted >>= 1) {
        if (index % 64 == 0)
            wanted = atomic_exchange(&server->doorbell->wanted[index / 64], 0);
        visit(server, index, wanted & 1);
    }
}

static bool program_is_in_mpi(server_t *server)
{
    unsigned before = server->polls;
    bool in_host = server->engine->waits_in_host && server->engine->waits_in_host();

    server->polls = 0;
    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        server->polls += MEP_LOAD_RELAXED(&thread->polls);
    return in_host || server->polls != before;
}

static void review_flows(server_t *server, uint64_t now)
{
    int in_mpi = -1;

    for (int index = 0; index < server->engine->endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(server->engine, index);

        if (!endpoint || !(MEP_LOAD_RELAXED(&endpoint->flow.held_peers) ||
                           MEP_LOAD_RELAXED(&endpoint->flow.throttled_peers)))
            continue;
        in_mpi = in_mpi < 0 ? program_is_in_mpi(server) : in_mpi;
        mep_lock_enter(&endpoint->lock, server->self);
        mep_flow_review(endpoint, now, in_mpi);
        mep_lock_leave(&endpoint->lock, server->self);
    }
}

/* malloc keeps small freed blocks. The program's own free pages go too, so this gets ever rarer. */
static void trim_after_peak(server_t *server, uint64_t now)
{
    mep_footprint_t *footprint = &server->engine->footprint;
    int64_t before = server->footprint;

    server->footprint = MEP_LOAD_RELAXED(&footprint->bytes);
    if (MEP_LOAD_RELAXED(&footprint->peak) < TRIMMED_PEAK || server->footprint != before ||
        before > TRIMMED_PEAK / 2 || now < server->trim_time)
        return;
    MEP_STORE_RELAXED(&footprint->peak, 0);
    malloc_trim(0);
    server->trim_pause = MEP_MAX(2 * server->trim_pause, MEP_SECOND / 2);
    server->trim_time = now + server->trim_pause;
}

static void tend_memory(server_t *server)
{
    uint64_t now = mep_clock_now();

    if (now < server->review_time)
        return;
    server->review_time = now + REVIEW_PAUSE;
    review_flows(server, now);
    trim_after_peak(server, now);
}

static mep_doorbell_t *doorbell_of(const mep_engine_t *engine)
{
    return mep_segment_doorbell(&engine->fabric.segment, engine->fabric.rank);
}

static void *run(void *argument)
{
    mep_engine_t *engine = argument;
    server_t server = {.engine = engine,
                       .doorbell = doorbell_of(engine),
                       .self = mep_thread_self(),
                       .visits = mep_calloc((size_t)engine->endpoint_count, sizeof(uint32_t))};

    server.self->is_guest = true;
    mep_rank_place_background();
    for (uint64_t nap = SHORTEST_NAP;;) {
        tend_memory(&server);
        make_round(&server);
        mep_watch_tick();
        if (atomic_load(&engine->stopping))
            break;
        nap = server.moved ? SHORTEST_NAP : MEP_MIN(2 * nap, LONGEST_NAP);
        if (MEP_LOAD_RELAXED(&engine->alert) != (nap <= 2 * SHORTEST_NAP))
            atomic_store(&engine->alert, nap <= 2 * SHORTEST_NAP);
        if (!server.unfinished)
            mep_futex_wait(&server.doorbell->rung, 0, nap);
    }
    free(server.visits);
    return NULL;
}

void mep_background_start(mep_engine_t *engine)
{
    mep_thread_start(&engine->background, "multiep", run, engine);
}

void mep_background_stop(mep_engine_t *engine)
{
    mep_doorbell_t *doorbell = doorbell_of(engine);

    atomic_store(&engine->stopping, true);
    atomic_store(&doorbell->rung, 1);
    mep_futex_wake(&doorbell->rung);
    pthread_join(engine->background, NULL);
}
