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

MEP_THREAD_LOCAL mep_wrapper_mode_t mep_wrapper_mode;
MEP_THREAD_LOCAL const void *mep_observed_caller;
mep_profile_t mep_profile;

static _Atomic enum { UNDECIDED, OBSERVING, NOT_OBSERVING } state;
static bool keeps_slow_path;

/* A callback may leave a call by an exception or a longjmp, and these then outlive it. So each call
 * sets `waiting` afresh, and only the stack tells whether the call from `outermost` is still on. */
static MEP_THREAD_LOCAL const void *outermost;
static MEP_THREAD_LOCAL mep_call_record_t *waiting; /* to be charged with waits, or NULL */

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

void mep_observe_keep_slow_path(void)
{
    keeps_slow_path = true;
}

MEP_INLINE mep_counters_t *own_counters(void)
{
    mep_activity_t *self = mep_activity_current;

    if (MEP_UNLIKELY(!MEP_LOAD_RELAXED(&self->counters)))
        MEP_RELEASE(&self->counters, mep_counters_new(&mep_profile, MEP_LOAD_RELAXED(&self->tid)));
    return MEP_LOAD_RELAXED(&self->counters);
}

MEP_INLINE mep_site_t *site_of(mep_call_record_t *record, uint64_t cost)
{
    if (!record->site)
        record->site = mep_counters_site(
            own_counters(), (int)record->call->id,
            MEP_UNLIKELY(cost > COSTLY) ? mep_caller_in_program(record->caller) : record->caller);
    return record->site;
}

/* Whether it waits for more than plain sends and receives of ours, whose lateness we can see. */
static bool has_opaque_request(const mep_call_t *call)
{
    for (int i = 0; call->requests && i < call->request_count; i++) {
        MPI_Request handle = call->requests[i];

        if (mep_handle_is_request(handle) || handle == MPI_REQUEST_NULL)
            continue;
        if (!mep_handle_is_composite(handle) || mep_handle_describe(handle).name)
            return true;
    }
    return false;
}

/* Whether the call either moves little, or tells us when it waits. */
MEP_INLINE bool may_go_untimed(const mep_call_t *call)
{
    if (call->id == MEP_CALL_Wait)
        return call->requests && mep_handle_is_request(*call->requests) &&
               mep_request_is_complete(mep_request_of(*call->requests));
    return call->peers.sends != call->peers.receives && call->has_data &&
           call->count <= SMALL_COUNT &&
           (call->effect != MEP_BLOCKS ||
            mep_comm_path(mep_comm_find(call->peers.comm)) == MEP_COMM_CARRIED);
}

static void start_timing(mep_call_record_t *record, uint64_t ticks)
{
    record->site = NULL;
    record->started = ticks;
    if (MEP_LIKELY(!record->nested)) {
        MEP_STORE_RELAXED(&mep_activity_current->started, ticks);
        MEP_STORE_RELAXED(&mep_activity_current->caller, record->caller);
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

MEP_INLINE void enter(mep_call_record_t *record)
{
    record->nested = MEP_UNLIKELY(outermost) && is_nested(record->caller);
    if (MEP_UNLIKELY(record->nested)) {
        record->outer = waiting;
        waiting = NULL;
    } else {
        outermost = record->caller;
        waiting = record;
    }
}

MEP_INLINE void leave(const mep_call_record_t *record)
{
    if (MEP_UNLIKELY(record->nested)) {
        waiting = record->outer;
    } else {
        outermost = NULL;
        waiting = NULL;
    }
}

void mep_observe_begin(mep_call_record_t *record, const mep_call_t *call)
{
    mep_activity_t *self = mep_activity_self();

    if (MEP_UNLIKELY(MEP_ACQUIRE(&state) != OBSERVING)) {
        if (MEP_ACQUIRE(&state) == NOT_OBSERVING && !keeps_slow_path)
            mep_wrapper_mode =
                mep_job.engine.endpoint_count ? MEP_MODE_NORMAL : MEP_MODE_PASS_THROUGH;
        record->call = NULL;
        return;
    }

    mep_counters_t *counters = own_counters();
    record->call = call;
    record->caller = mep_observed_caller;
    record->waited = record->counted_to = record->wait.time = 0;
    record->next_request = 0;
    record->awaiting = false;
    enter(record);
    self->passed = false;
    if (call->peers.comm)
        mep_traffic_prepare(&record->traffic, call);
    if (!record->nested && may_go_untimed(call)) {
        record->site = mep_counters_site(counters, (int)call->id, record->caller);
        record->started = 0;
        record->has_opaque_request = false;
        if (MEP_LIKELY(record->site->untimed_left))
            return;
    }
    record->has_opaque_request = call->effect == MEP_BLOCKS && has_opaque_request(call);
    start_timing(record, mep_ticks_now());
    /* In this order, entry plus duration covers the call even if the thread is preempted here. */
    if (MEP_UNLIKELY(call->pattern))
        record->entry = mep_clock_now();
    if (MEP_UNLIKELY(call->freed_comm))
        mep_collectives_forget(*call->freed_comm);
}

/* A wait with MPI_ANY_SOURCE learns at its end whom it was for. */
static int sender_in_the_end(const mep_call_record_t *record, bool succeeded)
{
    const mep_request_t *receive = record->awaited;
    const mep_call_t *call = record->call;

    if (receive && mep_request_state(receive) != MEP_REQUEST_POSTED &&
        receive->envelope.context == record->context)
        return mep_profile_sender(record->context, receive->envelope.source);
    if (!receive && succeeded && call->status && call->status != MPI_STATUS_IGNORE)
        return mep_profile_sender(record->traffic.context, call->status->MPI_SOURCE);
    return MEP_NO_RANK;
}

/* `left` is the part of the call's time that no wait has been charged with. */
static void charge(mep_call_record_t *record, uint64_t left, bool succeeded)
{
    mep_wait_t wait = record->wait;

    wait.time = MEP_MIN(wait.time, left);
    if (wait.rank == MEP_NO_RANK)
        wait.rank = sender_in_the_end(record, succeeded);
    mep_site_charge(&mep_profile, site_of(record, wait.time), wait);
    record->waited += wait.time;
    record->wait.time = 0;
}

static void count_time(mep_call_record_t *record, uint64_t time, bool can_split, int error)
{
    if (MEP_UNLIKELY(record->wait.time))
        charge(record, time - MEP_MIN(record->waited, time), error == MPI_SUCCESS);

    mep_site_t *site = site_of(record, time);
    mep_counter_add(&site->calls, 1);
    mep_counter_add(&site->time, time);
    site->usual_time = (uint32_t)time;
    site->untimed_left = time < BRIEF ? UNTIMED_CALLS : 0;
    if (!can_split)
        mep_counter_add(&site->unsplit, time - MEP_MIN(record->waited, time));
}

static bool is_point_to_point(const mep_call_t *call)
{
    return call->peers.sends || call->peers.receives || call->receives_matched ||
           call->request_count;
}

/* Whether the time that was not seen to be waiting is known to be transfer. */
static bool can_split(const mep_call_record_t *record, bool passed)
{
    const mep_call_t *call = record->call;

    if (call->effect != MEP_BLOCKS)
        return call->effect != MEP_TESTS;
    return !passed && !record->has_opaque_request && is_point_to_point(call);
}

MEP_NOINLINE static void end_timed(mep_call_record_t *record, int error)
{
    const mep_call_t *call = record->call;
    uint64_t time = mep_ticks_since(record->started);
    mep_activity_t *self = mep_activity_current;
    bool passed = self->passed;

    /* The time of a nested call is the outer one's. */
    if (MEP_LIKELY(!record->nested)) {
        MEP_STORE_RELAXED(&self->caller, NULL);
        count_time(record, time, can_split(record, passed), error);
    }
    if (MEP_LIKELY(error == MPI_SUCCESS))
        mep_traffic_count(own_counters(), call, &record->traffic, passed);
    if (MEP_UNLIKELY(call->pattern))
        mep_collectives_add(call, error, record->site, record->entry, time);
    else if (MEP_UNLIKELY(call->made_comm && error == MPI_SUCCESS))
        mep_profile_add_comm(*call->made_comm, call->peers.comm, call->made_request != NULL);
}

void mep_observe_end(mep_call_record_t *record, int error)
{
    if (MEP_UNLIKELY(!record->call))
        return;
    leave(record);
    if (record->started) {
        end_timed(record, error);
        return;
    }

    mep_site_t *site = record->site;
    site->untimed_left--;
    mep_counter_add(&site->calls, 1);
    mep_counter_add(&site->time, site->usual_time);
    if (MEP_LIKELY(error == MPI_SUCCESS))
        mep_traffic_count(own_counters(), record->call, &record->traffic,
                          mep_activity_current->passed);
}

static const mep_request_t *first_pending(mep_call_record_t *record)
{
    const mep_call_t *call = record->call;

    for (; record->next_request < call->request_count; record->next_request++) {
        mep_description_t request = mep_handle_describe(call->requests[record->next_request]);

        for (size_t i = 0; i < MEP_COUNT_OF(request.parts); i++)
            if (request.parts[i] && !mep_request_is_complete(request.parts[i]))
                return request.parts[i];
    }
    return NULL;
}

/* False if nobody is late: the data is on its way, or the wait is over or is the MPI library's. */
static bool find_cause(const mep_call_record_t *record, const mep_request_t *request,
                       mep_wait_t *wait)
{
    if (!request) {
        int source = record->call->peers.source;
        bool probes = record->call->peers.receives && record->traffic.receive_endpoint >= 0;
        int sender = probes ? mep_profile_sender(record->traffic.context, source) : MEP_NO_RANK;

        *wait = (mep_wait_t){MEP_LATE_SENDER, sender, 0};
        return probes;
    }
    switch (mep_request_state(request)) {
    case MEP_REQUEST_POSTED:
        *wait = (mep_wait_t){
            MEP_LATE_SENDER,
            mep_profile_sender(request->envelope.context, request->envelope.source), 0};
        return true;
    case MEP_REQUEST_QUEUED:
    case MEP_REQUEST_AWAITING_CTS:
        *wait = (mep_wait_t){MEP_LATE_RECEIVER, request->peer->rank, 0};
        return true;
    default:
        return false;
    }
}

static void count_wait(mep_call_record_t *record, const mep_request_t *request, uint64_t since,
                       uint64_t now)
{
    uint64_t time = now - MEP_MAX(since, record->counted_to);
    mep_wait_t wait;

    if (!record->started)
        start_timing(record, mep_ticks_ago(time));
    record->counted_to = now;
    /* The background thread has ended the wait, while this one slept or had no core. */
    if (record->awaiting && mep_request_is_complete(record->awaited)) {
        record->wait.time += time;
        record->awaiting = false;
        return;
    }
    request = request ? request : first_pending(record);
    record->awaiting = false;
    record->has_opaque_request |= request && mep_request_is_in_host(request);
    if (!find_cause(record, request, &wait))
        return;
    if (record->wait.time && record->awaited != request)
        charge(record, UINT64_MAX, false);
    wait.time = record->wait.time + time;
    record->wait = wait;
    record->awaited = request;
    record->awaiting = request != NULL;
    record->context = request ? request->envelope.context : 0;
}

void mep_observe_idle(mep_endpoint_t *endpoint, const mep_request_t *awaited, uint64_t idle_since)
{
    mep_activity_t *self = mep_activity_self();
    mep_call_record_t *record = MEP_LOAD_RELAXED(&state) == OBSERVING ? waiting : NULL;
    uint64_t now = mep_clock_now();

    if (now - idle_since > MEP_MS) {
        MEP_STORE_RELAXED(&self->team_number, mep_thread_id());
        MEP_STORE_RELAXED(&self->endpoint, endpoint);
        MEP_STORE_RELAXED(&self->awaited, awaited);
        MEP_RELEASE(&self->idle_at, now);
    }
    MEP_STORE_RELAXED(&self->idle_since, idle_since);
    /* A collective's waits are found from the members' arrivals. */
    if (record && is_point_to_point(record->call))
        count_wait(record, awaited, idle_since, now);
}

void mep_observe_interrupt(void)
{
    for (mep_activity_t *thread = mep_activity_first(); thread; thread = thread->next) {
        const void *caller = MEP_LOAD_RELAXED(&thread->caller);
        uint64_t time = mep_ticks_since(MEP_LOAD_RELAXED(&thread->started));
        int call = (int)(MEP_LOAD_RELAXED(&thread->call) % MEP_CALL_SEEN);
        mep_counters_t *counters = MEP_ACQUIRE(&thread->counters);

        if (!caller || !counters || time < COSTLY)
            continue;

        /* This races with the thread if it goes on, but then loses no more than one count. */
        mep_site_t *site = mep_counters_site(counters, call ? call : MEP_CALL_Recv, caller);
        mep_counter_add(&site->calls, 1);
        mep_counter_add(&site->time, time);
        mep_counter_add(&site->unsplit, time);
    }
}
