#include "lib/spread/board.h"

#include "lib/base/futex.h"
#include "lib/spread/registry.h"
#include "lib/spread/tally.h"

typedef struct {
    uint64_t context;
    mep_rule_t rule;
    int32_t rank, member; /* of its author */
    int32_t endpoint;     /* the only one of the old rule, or -1 */
    bool leaves_host;
} notice_t;

typedef struct {
    notice_t notice;
    _Atomic uint64_t fences;     /* sent in answer to it */
    _Atomic uint32_t unanswered; /* members that have yet to */
    _Atomic uint32_t events;     /* counts notices for this rank, and its last answers */
    _Atomic uint64_t attended_at;
    _Atomic uint64_t proposed_context;
    _Atomic mep_rule_t proposed_rule;
    _Atomic int64_t proposer; /* plus one */

    /* For each rank of the node: 0, unless its board has a notice for this rank. Then it is one
     * more than the messages that it has had from this rank through the MPI library. */
    _Atomic uint64_t notices[];
} board_t;

_Static_assert(sizeof(board_t) == MEP_SEGMENT_BOARD_BYTES, "the board is a wire format");

static board_t *board_of(const mep_engine_t *engine, int rank)
{
    const mep_segment_t *segment = &engine->fabric.segment;

    return mep_segment_board(segment, segment->share.local_rank[rank]);
}

static void wake_background(const mep_engine_t *engine, int rank)
{
    mep_doorbell_ring(mep_segment_doorbell(&engine->fabric.segment, rank));
}

static void signal_event(board_t *board)
{
    atomic_fetch_add(&board->events, 1);
    mep_futex_wake(&board->events);
}

bool mep_board_send_fence(mep_endpoint_t *endpoint, uint64_t context, int rank)
{
    mep_thread_t *self = mep_thread_self();

    mep_lock_enter(&endpoint->lock, self);
    mep_peer_t *peer = endpoint->peers[rank];
    bool is_needed = peer && peer->sent;
    if (is_needed) {
        mep_request_t *fence =
            mep_post_send_locked(endpoint, rank, (mep_envelope_t){context, 0, MEP_FENCE_TAG},
                                 &(mep_buffer_t){0}, MEP_SEND_STANDARD, 0);

        peer->sent--; /* it is no message of the program's */
        if (mep_request_is_complete(fence))
            mep_request_release(fence);
        else
            mep_endpoint_detach(endpoint, fence);
    }
    mep_lock_leave(&endpoint->lock, self);
    return is_needed;
}

/* Returns the number of fences, or 1 for a refusal. */
static uint64_t follow(mep_spreader_t *spreader, notice_t notice, uint64_t received)
{
    uint64_t fences = 0;

    if (notice.leaves_host)
        return !mep_registry_leave_host(spreader, notice.context, notice.member, received);
    mep_registry_set_outgoing(spreader, notice.context, notice.member, notice.rule);
    for (int index = 0; index < spreader->engine->endpoint_count; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(spreader->engine, index);

        if (endpoint && (notice.endpoint < 0 || notice.endpoint == index))
            fences += mep_board_send_fence(endpoint, notice.context, notice.rank);
    }
    return fences;
}

void mep_board_answer(mep_spreader_t *spreader)
{
    const mep_segment_t *segment = &spreader->engine->fabric.segment;
    board_t *own = board_of(spreader->engine, segment->rank);

    for (int local = 0; local < segment->share.local_size; local++) {
        board_t *author = mep_segment_board(segment, local);
        uint64_t word =
            atomic_load(&own->notices[local]) ? atomic_exchange(&own->notices[local], 0) : 0;

        if (!word)
            continue;
        atomic_fetch_add(&author->fences, follow(spreader, author->notice, word - 1));
        if (atomic_fetch_sub(&author->unanswered, 1) == 1)
            signal_event(author);
    }
}

/* The member's rank in the job, or -1 if it is this one or on another node. */
static int neighbour(const mep_router_t *router, const mep_engine_t *engine, int member)
{
    int rank = router->setup.world_ranks[member];

    return mep_fabric_path(&engine->fabric, rank) == MEP_PATH_SHM ? rank : -1;
}

static uint64_t received_from(const mep_router_t *router, int member)
{
    return router->tally
               ? atomic_load(&router->tally->with[mep_tally_index(router, member)].received)
               : 0;
}

static void post_notice(const mep_router_t *router, const mep_engine_t *engine, board_t *own)
{
    int local = engine->fabric.segment.share.local_rank[engine->fabric.rank];

    for (int member = 0; member < router->setup.size; member++) {
        int rank = neighbour(router, engine, member);

        if (rank < 0)
            continue;
        atomic_fetch_add(&own->unanswered, 1);
        atomic_store(&board_of(engine, rank)->notices[local], received_from(router, member) + 1);
        signal_event(board_of(engine, rank));
        wake_background(engine, rank);
    }
}

uint64_t mep_board_announce(mep_router_t *router, mep_rule_t from, mep_rule_t to)
{
    mep_spreader_t *spreader = MEP_LOAD_RELAXED(&router->spreader);
    board_t *own = board_of(spreader->engine, spreader->engine->fabric.rank);

    pthread_mutex_lock(&spreader->board_mutex);
    own->notice = (notice_t){router->setup.context,
                             to,
                             spreader->engine->fabric.rank,
                             router->setup.rank,
                             mep_rule_is_home(from) ? router->setup.home : -1,
                             mep_rule_is_host(from)};
    post_notice(router, spreader->engine, own);
    atomic_fetch_add(&own->fences,
                     follow(spreader, own->notice, received_from(router, router->setup.rank)));
    /* Our background thread may be the caller, or wait for the mutex. So the caller answers. */
    for (uint32_t events; events = atomic_load(&own->events), atomic_load(&own->unanswered);) {
        mep_board_answer(spreader);
        mep_futex_wait(&own->events, events, MEP_SECOND);
    }

    uint64_t fences = atomic_exchange(&own->fences, 0);
    pthread_mutex_unlock(&spreader->board_mutex);
    return fences;
}

void mep_board_attend(mep_spreader_t *spreader, uint64_t now)
{
    board_t *own = board_of(spreader->engine, spreader->engine->fabric.rank);
    uint32_t events = atomic_load(&own->events);

    MEP_STORE_RELAXED(&own->attended_at, now);
    if (events != spreader->board_events)
        mep_board_answer(spreader);
    spreader->board_events = events;
}

bool mep_board_all_awake(const mep_router_t *router, uint64_t since)
{
    const mep_engine_t *engine = MEP_LOAD_RELAXED(&router->spreader)->engine;
    bool all = true;

    for (int member = 0; member < router->setup.size; member++) {
        int rank = neighbour(router, engine, member);

        if (rank >= 0 && MEP_LOAD_RELAXED(&board_of(engine, rank)->attended_at) < since) {
            wake_background(engine, rank);
            all = false;
        }
    }
    return all;
}

void mep_board_propose(const mep_router_t *router, int dest, mep_rule_t rule)
{
    const mep_engine_t *engine = MEP_LOAD_RELAXED(&router->spreader)->engine;
    int rank = router->setup.world_ranks[dest];
    board_t *board = board_of(engine, rank);

    /* The receiver will ask whether we are awake, and the round may have been long. */
    MEP_STORE_RELAXED(&board_of(engine, engine->fabric.rank)->attended_at, mep_clock_now());
    MEP_STORE_RELAXED(&board->proposed_context, router->setup.context);
    MEP_STORE_RELAXED(&board->proposed_rule, rule);
    MEP_RELEASE(&board->proposer, router->setup.rank + 1);
    wake_background(engine, rank);
}

bool mep_board_take_proposal(mep_spreader_t *spreader, mep_proposal_t *proposal)
{
    board_t *own = board_of(spreader->engine, spreader->engine->fabric.rank);

    proposal->member = (int)atomic_exchange(&own->proposer, 0) - 1;
    proposal->context = MEP_LOAD_RELAXED(&own->proposed_context);
    proposal->rule = MEP_LOAD_RELAXED(&own->proposed_rule);
    return proposal->member >= 0;
}
