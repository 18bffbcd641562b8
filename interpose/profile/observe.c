#include "interpose/profile/observe.h"

#include "interpose/process/thread_id.h"
#include "interpose/profile/callers.h"
#include "interpose/profile/collectives.h"
#include "interpose/profile/comms.h"
#include "interpose/profile/python.h"
#include "interpose/profile/waits.h"
#include "interpose/request/request.h"
#include "lib/report/clock.h"

/* A call under way counts in a partial report if it has taken this long. */
#define NOTABLE (100 * MEP_US)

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
        mep_profile.began_ticks = mep_ticks_now();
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

MEP_NOINLINE static mep_site_t *add_site(mep_counters_t *counters, mep_site_key_t key)
{
    if (counters->site_count >= MEP_SITES_WITH_STACKS)
        return mep_counters_site(counters, key.call, key.caller);

    bool is_in_interpreter = mep_caller_is_mpi4py(key.caller);
    mep_stack_t stack =
        is_in_interpreter ? (mep_stack_t){1, .frames = {key.caller}} : mep_caller_stack(key.caller);
    mep_site_t *site = mep_counters_add_site(counters, key, &stack);
    site->is_in_interpreter = is_in_interpreter;
    return site;
}

/* The site for the script's present line, with the waits that `site` has been charged with. */
MEP_NOINLINE static mep_site_t *move_to_script(mep_counters_t *counters, mep_site_t *site)
{
    mep_stack_t stack = mep_python_stack();
    mep_site_key_t key = {site->key.call, stack.frames[0], 0};

    for (int i = 0; i < stack.count; i++)
        key.depth = mep_hash_mix(key.depth, (uintptr_t)stack.frames[i]);

    mep_site_t *line = stack.count ? mep_counters_find_site(counters, key) : NULL;
    if (!line && (!stack.count || counters->site_count >= MEP_SITES_WITH_STACKS))
        return site;
    line = line ? line : mep_counters_add_site(counters, key, &stack);
    mep_site_move_waits(line, site);
    return line;
}

/* Whether the call either moves little, or tells us when it waits. */
MEP_INLINE bool may_go_untimed(const mep_call_t *call)
{
    if (call->id == MEP_CALL_Wait)
        return call->requests && mep_handle_is_request(*call->requests) &&
               mep_request_is_complete(mep_request_of(*call->requests));
    if (call->effect == MEP_STARTS)
        return true;
    if (call->topic)
        return call->has_data && call->count <= SMALL_COUNT;
    return call->peers.sends != call->peers.receives && call->has_data &&
           call->count <= SMALL_COUNT &&
           (call->effect != MEP_BLOCKS ||
            mep_comm_path(mep_comm_find(call->peers.comm)) == MEP_COMM_CARRIED);
}

/* The time since the thread's last such call is what makes it late for this one. */
MEP_INLINE bool ends_stretch(const mep_call_t *call)
{
    return call->effect == MEP_TESTS || (call->effect == MEP_BLOCKS && !call->is_local);
}

MEP_INLINE void start_timing(mep_call_record_t *record)
{
    record->is_timed = true;
    if (!record->started)
        record->started = mep_ticks_now();
    mep_waits_begin(&record->waits);
    if (MEP_LIKELY(!record->nested)) {
        MEP_STORE_RELAXED(&mep_activity_current->started, record->started);
        MEP_RELEASE(&mep_activity_current->site, record->site);
    }
}

MEP_NOINLINE static bool is_nested(const void *caller)
{
    if (mep_caller_is_inside(caller, outermost))
        return true;
    MEP_STORE_RELAXED(&mep_activity_current->call, MEP_CALL_NONE);
    MEP_STORE_RELAXED(&mep_activity_current->site, NULL);
    return false;
}

MEP_INLINE void enter(mep_call_record_t *record, const void *caller)
{
    record->nested = MEP_UNLIKELY(outermost) && is_nested(caller);
    if (MEP_UNLIKELY(record->nested)) {
        record->outer = waiting;
        waiting = NULL;
    } else {
        outermost = caller;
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

    mep_site_key_t key = {(int)call->id, mep_observed_caller,
                          (uintptr_t)__builtin_frame_address(0)};
    record->call = call;
    record->counters = own_counters();
    record->is_timed = false;
    record->site = NULL;
    enter(record, key.caller);
    self->passed = false;
    if (call->peers.comm)
        mep_traffic_prepare(&record->traffic, call);
    if (MEP_LIKELY(!record->nested) &&
        MEP_UNLIKELY(!(record->site = mep_counters_find_site(record->counters, key))))
        record->site = add_site(record->counters, key);
    record->started = ends_stretch(call) ? mep_ticks_now() : 0;
    if (record->site && record->site->untimed_left && may_go_untimed(call))
        return;
    start_timing(record);
    if (MEP_UNLIKELY(call->pattern))
        record->entry = mep_ticks_to_clock(&record->counters->anchor, record->started);
    if (call->effect == MEP_BLOCKS && !call->is_local && call->requests && record->site)
        mep_waits_look_at_requests(record);
    if (MEP_UNLIKELY(call->freed_comm))
        mep_collectives_forget(*call->freed_comm);
}

MEP_INLINE void count_stretch(mep_counters_t *counters, mep_site_t *site, uint64_t started,
                              uint64_t ended)
{
    uint64_t time = mep_ticks_between(counters->stretch_began, started);

    mep_counter_add(&site->before, time);
    site->lead += MEP_LOAD_RELAXED(&site->mostly_after) == counters->stretch_after ? (int64_t)time
                                                                                   : -(int64_t)time;
    if (MEP_UNLIKELY(site->lead < 0)) {
        site->lead = -site->lead;
        MEP_RELEASE(&site->mostly_after, counters->stretch_after);
    }
    counters->stretch_began = ended;
    counters->stretch_after = site;
}

MEP_INLINE void count_passed(mep_counters_t *counters, mep_site_t *site, int reason, uint64_t time)
{
    if (MEP_LIKELY(reason == MEP_NOT_PASSED))
        return;
    mep_counter_add(&site->passed_calls, 1);
    mep_counter_add(&site->passed_time, time);
    MEP_STORE_RELAXED(&site->reason, reason);
    mep_counter_add(&counters->passed[reason].time, time);
    mep_counter_add(&counters->passed[reason].calls, reason >= MEP_PASSED_REQUEST);
}

MEP_INLINE void count_call(mep_site_t *site, mep_spent_t spent)
{
    mep_counter_add(&site->calls, 1);
    mep_counter_add(&site->time, (uint64_t)spent.mpi);
    mep_counter_add(&site->unsplit, (uint64_t)spent.unsplit);
}

static void count_time(mep_call_record_t *record, mep_period_t period, uint64_t ended, bool passed,
                       bool succeeded)
{
    const mep_call_waits_t *waits = &record->waits;
    uint64_t time = period.to - period.from;
    mep_site_t *site = record->site;

    mep_waits_end(record, time, passed, succeeded);
    if (MEP_UNLIKELY(site->is_in_interpreter)) {
        site = record->site = move_to_script(record->counters, site);
    } else {
        site->usual_time = (uint32_t)time;
        site->untimed_left = time < BRIEF ? UNTIMED_CALLS : 0;
    }
    period.spent = waits->spent;
    count_call(site, period.spent);
    mep_timeline_gather(&mep_profile.timeline, &record->counters->period, period);
    if (waits->reason != MEP_NOT_PASSED)
        count_passed(record->counters, site, waits->reason, passed ? time : waits->in_host);
    else
        count_passed(record->counters, site,
                     mep_traffic_reason(record->call, &record->traffic, passed), time);
    if (ends_stretch(record->call))
        count_stretch(record->counters, site, record->started, ended);
}

MEP_NOINLINE static void end_timed(mep_call_record_t *record, bool passed, int error)
{
    const mep_call_t *call = record->call;
    uint64_t ended = mep_ticks_now(), time = mep_ticks_between(record->started, ended);
    uint64_t began = mep_ticks_between(mep_profile.began_ticks, record->started);

    /* The time of a nested call is the outer one's. */
    if (MEP_LIKELY(!record->nested)) {
        MEP_STORE_RELAXED(&mep_activity_current->site, NULL);
        count_time(record, (mep_period_t){.from = began, .to = began + time}, ended, passed,
                   error == MPI_SUCCESS);
    }
    if (MEP_UNLIKELY(call->pattern))
        mep_collectives_add(call, error, record->site, record->entry, began, time);
    else if (MEP_UNLIKELY(call->made_comm && error == MPI_SUCCESS))
        mep_profile_add_comm(*call->made_comm, call->peers.comm, call->made_request != NULL);
}

MEP_INLINE void end_untimed(const mep_call_record_t *record, bool passed)
{
    mep_site_t *site = record->site;
    mep_spent_t spent = {.mpi = site->usual_time,
                         .unsplit = record->call->topic ? site->usual_time : 0};

    site->untimed_left--;
    count_call(site, spent);
    mep_spent_add(&record->counters->period.spent, spent);
    count_passed(record->counters, site, mep_traffic_reason(record->call, &record->traffic, passed),
                 site->usual_time);
    if (record->started)
        count_stretch(record->counters, site, record->started, record->started);
}

void mep_observe_end(mep_call_record_t *record, int error)
{
    const mep_call_t *call = record->call;

    if (MEP_UNLIKELY(!call))
        return;

    bool passed = mep_activity_current->passed;
    leave(record);
    if (record->is_timed)
        end_timed(record, passed, error);
    else
        end_untimed(record, passed);
    if (MEP_UNLIKELY(error != MPI_SUCCESS))
        return;
    mep_traffic_count(record->counters, call, &record->traffic, passed);
    if (MEP_UNLIKELY((passed || call->topic) && call->effect == MEP_MAKES_REQUEST))
        mep_host_waits_note(call, &record->traffic);
}

void mep_observe_poll(const mep_request_t *request, bool again)
{
    mep_call_record_t *record = MEP_LOAD_RELAXED(&state) == OBSERVING ? waiting : NULL;

    if (!record || !mep_waits_can_show(record->call))
        return;
    if (!record->is_timed)
        start_timing(record);
    mep_waits_note_poll(record, request, again);
}

void mep_observe_idle(mep_endpoint_t *endpoint, const mep_request_t *awaited, uint64_t idle_since)
{
    mep_activity_t *self = mep_activity_self();
    uint64_t now = mep_clock_now();

    if (now - idle_since > MEP_MS) {
        MEP_STORE_RELAXED(&self->team_number, mep_thread_id());
        MEP_STORE_RELAXED(&self->endpoint, endpoint);
        MEP_STORE_RELAXED(&self->awaited, awaited);
        MEP_RELEASE(&self->idle_at, now);
    }
    MEP_STORE_RELAXED(&self->idle_since, idle_since);
}

void mep_observe_interrupt(void)
{
    for (mep_activity_t *thread = mep_activity_first(); thread; thread = thread->next) {
        mep_site_t *site = MEP_ACQUIRE(&thread->site);
        uint64_t time = mep_ticks_since(MEP_LOAD_RELAXED(&thread->started)),
                 now = mep_ticks_since(mep_profile.began_ticks);
        mep_period_t period = {
            now - MEP_MIN(time, now), now, {.mpi = (int64_t)time, .unsplit = (int64_t)time}};

        if (!site || time < NOTABLE)
            continue;
        /* This races with the thread if it goes on, but then loses no more than one count. */
        count_call(site, period.spent);
        mep_timeline_add(&mep_profile.timeline, period);
    }
}
