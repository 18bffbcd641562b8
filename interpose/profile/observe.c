#include "interpose/profile/observe.h"

#include "interpose/process/thread_id.h"
#include "interpose/profile/callers.h"
#include "interpose/profile/collectives.h"
#include "interpose/profile/comms.h"
#include "interpose/request/request.h"
#include "lib/report/clock.h"

/* Only a call that takes this long is worth a walk up the stack. */
#define COSTLY (100 * MEP_US)

/* Reading the clock twice can cost more than a small message. So where one such call was brief, the
 * next few are taken to last as long, unless they come to wait. */
#define BRIEF (2 * MEP_US)
enum { UNTIMED_CALLS = 14, SMALL_COUNT = 512 };

MEP_THREAD_LOCAL mep_manner_t mep_manner;
MEP_THREAD_LOCAL const void *mep_observed_caller;
mep_profile_t mep_profile;

static _Atomic enum { UNDECIDED, OBSERVING, NOT_OBSERVING } state;

/* A callback may leave a call by an exception or a longjmp, and these then outlive it. So each call
 * sets `waiting` afresh, and only the stack tells whether the call from `outermost` is still on. */
static MEP_THREAD_LOCAL const void *outermost;
static MEP_THREAD_LOCAL mep_visit_t *waiting; /* to be charged with waits, or NULL */

void mep_observe_open(bool reporting)
{
    if (reporting) {
        mep_profile_init(&mep_profile, mep_job.size, mep_job.engine.endpoint_count, MEP_CALL_COUNT);
        mep_ticks_calibrate();
        mep_callers_open();
        mep_collectives_open();
    }
    MEP_RELEASE(&state, reporting ? OBSERVING : NOT_OBSERVING);
}

void mep_observe_close(void)
{
    MEP_RELEASE(&state, NOT_OBSERVING);
}

MEP_INLINE mep_counters_t *own_tally(void)
{
    mep_activity_t *self = mep_activity_current;

    if (MEP_UNLIKELY(!MEP_LOAD_RELAXED(&self->tally)))
        MEP_RELEASE(&self->tally, mep_counters_new(&mep_profile, MEP_LOAD_RELAXED(&self->tid)));
    return MEP_LOAD_RELAXED(&self->tally);
}

MEP_INLINE mep_site_t *site_of(mep_visit_t *visit, uint64_t cost)
{
    if (!visit->site)
        visit->site = mep_counters_site(
            own_tally(), (int)visit->call->id,
            MEP_UNLIKELY(cost > COSTLY) ? mep_caller_in_program(visit->caller) : visit->caller);
    return visit->site;
}

static bool has_host_request(const mep_call_t *call)
{
    if (mep_job.carrying && !MEP_LOAD_RELAXED(&mep_job.engine.host_is_busy))
        return false;
    for (int i = 0; call->requests && i < call->request_count; i++)
        if (call->requests[i] != MPI_REQUEST_NULL && !mep_handle_is_ours(call->requests[i]))
            return true;
    return false;
}

/* Whether the call either moves little, or tells us when it waits. */
MEP_INLINE bool may_go_untimed(const mep_call_t *call)
{
    if (call->id == MEP_CALL_Wait)
        return call->requests && mep_handle_is_request(*call->requests) &&
               mep_request_is_complete(mep_request_of(*call->requests));
    return (call->address.dest == MEP_ABSENT) != (call->address.source == MEP_ABSENT) &&
           call->has_data && call->count <= SMALL_COUNT &&
           (!call->blocks || mep_comm_find_carried(call->comm));
}

static void start_timing(mep_visit_t *visit, uint64_t ticks)
{
    visit->site = NULL;
    visit->started = ticks;
    if (MEP_LIKELY(!visit->nested)) {
        MEP_STORE_RELAXED(&mep_activity_current->started, ticks);
        MEP_STORE_RELAXED(&mep_activity_current->caller, visit->caller);
    }
}

MEP_NOINLINE static bool is_nested(const void *caller)
{
    if (mep_caller_is_inside(caller, outermost))
        return true;
    MEP_STORE_RELAXED(&mep_activity_current->call, MEP_CALL_NONE);
    MEP_STORE_RELAXED(&mep_activity_current->caller, NULL);
    return false;
}

MEP_INLINE void enter(mep_visit_t *visit)
{
    visit->nested = MEP_UNLIKELY(outermost) && is_nested(visit->caller);
    if (MEP_UNLIKELY(visit->nested)) {
        visit->outer = waiting;
        waiting = NULL;
    } else {
        outermost = visit->caller;
        waiting = visit;
    }
}

MEP_INLINE void leave(const mep_visit_t *visit)
{
    if (MEP_UNLIKELY(visit->nested)) {
        waiting = visit->outer;
    } else {
        outermost = NULL;
        waiting = NULL;
    }
}

void mep_observe_begin(mep_visit_t *visit, const mep_call_t *call)
{
    mep_activity_t *self = mep_activity_self();

    if (MEP_UNLIKELY(MEP_ACQUIRE(&state) != OBSERVING)) {
        if (MEP_ACQUIRE(&state) == NOT_OBSERVING)
            mep_manner = mep_job.engine.endpoint_count ? MEP_MANNER_USUAL : MEP_MANNER_BARE;
        visit->call = NULL;
        return;
    }

    mep_counters_t *tally = own_tally();
    visit->call = call;
    visit->caller = mep_observed_caller;
    visit->waited = visit->counted_to = visit->wait.time = 0;
    visit->next_request = 0;
    visit->awaiting = false;
    enter(visit);
    self->passed = false;
    if (call->address.comm)
        mep_traffic_foresee(&visit->traffic, call);
    if (!visit->nested && may_go_untimed(call)) {
        visit->site = mep_counters_site(tally, (int)call->id, visit->caller);
        visit->started = 0;
        visit->has_host_request = false;
        if (MEP_LIKELY(visit->site->untimed_left))
            return;
    }
    visit->has_host_request = call->request_count && has_host_request(call);
    if (MEP_UNLIKELY(mep_collective_shapes[call->id]))
        visit->entry = mep_clock_now();
    start_timing(visit, mep_ticks_now());
    if (MEP_UNLIKELY(call->freed_comm))
        mep_collectives_forget(*call->freed_comm);
}

/* A wait with MPI_ANY_SOURCE learns at its end whom it was for. */
static int sender_in_the_end(const mep_visit_t *visit, bool succeeded)
{
    const mep_request_t *receive = visit->awaited;
    const mep_call_t *call = visit->call;

    if (receive && mep_request_state(receive) != MEP_REQUEST_POSTED &&
        receive->envelope.context == visit->context)
        return mep_circle_sender(visit->context, receive->envelope.source);
    if (!receive && succeeded && call->status && call->status != MPI_STATUS_IGNORE)
        return mep_circle_sender(visit->traffic.context, call->status->MPI_SOURCE);
    return MEP_NO_RANK;
}

/* `left` is the part of the call's time that no wait has been charged with. */
static void charge(mep_visit_t *visit, uint64_t left, bool succeeded)
{
    mep_wait_t wait = visit->wait;

    wait.time = MEP_MIN(wait.time, left);
    if (wait.rank == MEP_NO_RANK)
        wait.rank = sender_in_the_end(visit, succeeded);
    mep_site_charge(&mep_profile, site_of(visit, wait.time), wait);
    visit->waited += wait.time;
    visit->wait.time = 0;
}

static void count_time(mep_visit_t *visit, uint64_t time, bool can_split, int error)
{
    if (MEP_UNLIKELY(visit->wait.time))
        charge(visit, time - MEP_MIN(visit->waited, time), error == MPI_SUCCESS);

    mep_site_t *site = site_of(visit, time);
    mep_counter_add(&site->calls, 1);
    mep_counter_add(&site->time, time);
    site->usual_time = (uint32_t)time;
    site->untimed_left = time < BRIEF ? UNTIMED_CALLS : 0;
    if (!can_split)
        mep_counter_add(&site->unsplit, time - MEP_MIN(visit->waited, time));
}

/* A call with a communicator and no peer is collective, or manages the communicator. */
static bool is_point_to_point(const mep_call_t *call)
{
    return call->address.dest != MEP_ABSENT || call->address.source != MEP_ABSENT ||
           call->request_count || (call->has_data && !call->address.comm);
}

/* Whether the time that was not seen to be waiting is known to be transfer. */
static bool can_split(const mep_visit_t *visit, bool passed)
{
    const mep_call_t *call = visit->call;

    if (!call->blocks)
        return !call->tests;
    return !passed && !visit->has_host_request && is_point_to_point(call);
}

MEP_NOINLINE static void end_timed(mep_visit_t *visit, int error)
{
    const mep_call_t *call = visit->call;
    uint64_t time = mep_ticks_since(visit->started);
    mep_activity_t *self = mep_activity_current;
    bool passed = self->passed;

    /* The time of a nested call is the outer one's. */
    if (MEP_LIKELY(!visit->nested)) {
        MEP_STORE_RELAXED(&self->caller, NULL);
        count_time(visit, time, can_split(visit, passed), error);
    }
    if (MEP_LIKELY(error == MPI_SUCCESS))
        mep_traffic_count(own_tally(), call, &visit->traffic, passed);
    if (MEP_UNLIKELY(mep_collective_shapes[call->id]))
        mep_collectives_add(call, error, visit->site, visit->entry, time);
    else if (MEP_UNLIKELY(call->made_comm && error == MPI_SUCCESS))
        mep_circle_add(*call->made_comm, call->comm, call->made_request != NULL);
}

void mep_observe_end(mep_visit_t *visit, int error)
{
    if (MEP_UNLIKELY(!visit->call))
        return;
    leave(visit);
    if (visit->started) {
        end_timed(visit, error);
        return;
    }

    mep_site_t *site = visit->site;
    site->untimed_left--;
    mep_counter_add(&site->calls, 1);
    mep_counter_add(&site->time, site->usual_time);
    if (MEP_LIKELY(error == MPI_SUCCESS))
        mep_traffic_count(own_tally(), visit->call, &visit->traffic, mep_activity_current->passed);
}

static const mep_request_t *first_pending(mep_visit_t *visit)
{
    const mep_call_t *call = visit->call;

    for (; visit->next_request < call->request_count; visit->next_request++) {
        const mep_request_t *part = mep_handle_pending_part(call->requests[visit->next_request]);

        if (part)
            return part;
    }
    return NULL;
}

/* False if nobody is late: the data is on its way, or the wait is over or is the host's. */
static bool find_cause(const mep_visit_t *visit, const mep_request_t *request, mep_wait_t *wait)
{
    if (!request) {
        int source = visit->call->address.source;
        bool probes = source != MEP_ABSENT && visit->traffic.receive_endpoint >= 0;
        int sender = probes ? mep_circle_sender(visit->traffic.context, source) : MEP_NO_RANK;

        *wait = (mep_wait_t){MEP_LATE_SENDER, sender, 0};
        return probes;
    }
    switch (mep_request_state(request)) {
    case MEP_REQUEST_POSTED:
        *wait =
            (mep_wait_t){MEP_LATE_SENDER,
                         mep_circle_sender(request->envelope.context, request->envelope.source), 0};
        return true;
    case MEP_REQUEST_QUEUED:
    case MEP_REQUEST_AWAITING_CTS:
        *wait = (mep_wait_t){MEP_LATE_RECEIVER, request->peer->rank, 0};
        return true;
    default:
        return false;
    }
}

static void count_wait(mep_visit_t *visit, const mep_request_t *request, uint64_t since,
                       uint64_t now)
{
    uint64_t time = now - MEP_MAX(since, visit->counted_to);
    mep_wait_t wait;

    if (!visit->started)
        start_timing(visit, mep_ticks_ago(time));
    visit->counted_to = now;
    /* The background thread has ended the wait, while this one slept or had no core. */
    if (visit->awaiting && mep_request_is_complete(visit->awaited)) {
        visit->wait.time += time;
        visit->awaiting = false;
        return;
    }
    request = request ? request : first_pending(visit);
    visit->awaiting = false;
    if (!find_cause(visit, request, &wait))
        return;
    if (visit->wait.time && visit->awaited != request)
        charge(visit, UINT64_MAX, false);
    wait.time = visit->wait.time + time;
    visit->wait = wait;
    visit->awaited = request;
    visit->awaiting = request != NULL;
    visit->context = request ? request->envelope.context : 0;
}

void mep_observe_idle(mep_endpoint_t *endpoint, const mep_request_t *awaited, uint64_t idle_since)
{
    mep_activity_t *self = mep_activity_self();
    mep_visit_t *visit = MEP_LOAD_RELAXED(&state) == OBSERVING ? waiting : NULL;
    uint64_t now = mep_clock_now();

    if (now - idle_since > MEP_MS) {
        MEP_STORE_RELAXED(&self->team_number, mep_thread_id());
        MEP_STORE_RELAXED(&self->endpoint, endpoint);
        MEP_STORE_RELAXED(&self->awaited, awaited);
        MEP_RELEASE(&self->rested_at, now);
    }
    MEP_STORE_RELAXED(&self->idle_since, idle_since);
    /* A collective's waits are found from the members' arrivals. */
    if (visit && is_point_to_point(visit->call))
        count_wait(visit, awaited, idle_since, now);
}

void mep_observe_interrupt(void)
{
    for (mep_activity_t *thread = mep_activity_first(); thread; thread = thread->next) {
        const void *caller = MEP_LOAD_RELAXED(&thread->caller);
        uint64_t time = mep_ticks_since(MEP_LOAD_RELAXED(&thread->started));
        int call = (int)(MEP_LOAD_RELAXED(&thread->call) % MEP_CALL_SEEN);
        mep_counters_t *tally = MEP_ACQUIRE(&thread->tally);

        if (!caller || !tally || time < COSTLY)
            continue;

        /* This races with the thread if it goes on, but then loses no more than one count. */
        mep_site_t *site = mep_counters_site(tally, call ? call : MEP_CALL_Recv, caller);
        mep_counter_add(&site->calls, 1);
        mep_counter_add(&site->time, time);
        mep_counter_add(&site->unsplit, time);
    }
}
