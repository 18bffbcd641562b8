#include "interpose/profile/waits.h"

#include "interpose/profile/comms.h"
#include "interpose/request/request.h"
#include "lib/report/clock.h"

/* So much of a wait may be a message on its way, which a faster transport would shorten. */
#define LATENCY_IN_NODE (2 * MEP_US)
#define LATENCY_ACROSS_NODES (50 * MEP_US)

static void charge(mep_call_record_t *record, mep_split_t split, uint64_t time)
{
    mep_wait_t wait = split.waits[0];

    mep_spent_add(&record->waits.spent,
                  (mep_spent_t){(int64_t)time, (int64_t)wait.time, (int64_t)split.unsplit});
    if (!wait.time)
        return;
    mep_site_charge(&mep_profile, record->site, wait);
    mep_counter_add(&record->counters->brief_wait,
                    MEP_MIN(wait.time, mep_job.engine.fabric.segment.share.nodes == 1
                                           ? LATENCY_IN_NODE
                                           : LATENCY_ACROSS_NODES));
}

static void charge_in_host(void *owner, const mep_cause_t *cause, uint64_t time)
{
    mep_call_record_t *record = owner;

    charge(record, mep_host_split(cause, time), time);
    record->waits.in_host += time;
    record->waits.reason = cause->reason;
}

void mep_waits_look_at_requests(mep_call_record_t *record)
{
    const mep_call_t *call = record->call;
    mep_call_waits_t *waits = &record->waits;

    for (int i = 0; i < call->request_count; i++)
        waits->has_host_requests |=
            !mep_handle_is_ours(call->requests[i]) && call->requests[i] != MPI_REQUEST_NULL;
    if (waits->has_host_requests)
        mep_host_wait_begin(&waits->host, call, charge_in_host, record);
}

/* A wait with MPI_ANY_SOURCE learns at its end whom it was for. */
static int sender_in_the_end(const mep_call_record_t *record, bool succeeded)
{
    const mep_request_t *receive = record->waits.awaited;
    const mep_call_t *call = record->call;

    if (receive && mep_request_state(receive) != record->waits.awaited_state &&
        receive->envelope.context == record->waits.context)
        return mep_profile_sender(record->waits.context, receive->envelope.source);
    if (!receive && succeeded && call->status && call->status != MPI_STATUS_IGNORE)
        return mep_profile_sender(record->traffic.context, call->status->MPI_SOURCE);
    return MEP_NO_RANK;
}

static void charge_latest(mep_call_record_t *record, bool succeeded)
{
    mep_call_waits_t *waits = &record->waits;
    mep_cause_t *cause = &waits->cause;

    if (cause->rank == MEP_NO_RANK)
        cause->rank = sender_in_the_end(record, succeeded);
    if (waits->is_by_proxy)
        charge_in_host(record, cause, waits->time);
    else
        charge(record, (mep_split_t){.waits = {{cause->kind, cause->rank, waits->time}}},
               waits->time);
    waits->time = 0;
}

static const mep_request_t *first_pending(const mep_call_t *call, mep_call_waits_t *waits)
{
    for (; waits->next_request < call->request_count; waits->next_request++) {
        mep_description_t request = mep_handle_describe(call->requests[waits->next_request]);

        waits->has_opaque_request |= request.name != NULL;
        for (size_t i = 0; i < MEP_COUNT_OF(request.parts); i++)
            if (request.parts[i] && !mep_request_is_complete(request.parts[i]))
                return request.parts[i];
    }
    return NULL;
}

/* Unknown if nobody is late: the data is on its way, or the wait is over or is the MPI library's.
 */
static mep_cause_t cause_of(const mep_call_record_t *record, const mep_request_t *request,
                            mep_request_state_t state)
{
    mep_cause_t cause = {.is_known = true, .kind = MEP_LATE_SENDER, .reason = MEP_COMM_MIXED};

    if (!request) {
        cause.is_known = mep_call_receives(record->call) && record->traffic.receive_endpoint >= 0;
        cause.rank = cause.is_known ? record->traffic.sender : MEP_NO_RANK;
    } else if (state == MEP_REQUEST_QUEUED || state == MEP_REQUEST_AWAITING_CTS) {
        cause.kind = MEP_LATE_RECEIVER;
        cause.rank = request->peer->rank;
    } else if (state == MEP_REQUEST_POSTED || state == MEP_REQUEST_IN_HOST) {
        cause.kind = request->flags & MEP_REQUEST_SENDS ? MEP_LATE_RECEIVER : MEP_LATE_SENDER;
        cause.rank = mep_profile_sender(request->envelope.context, request->envelope.source);
        cause.room = request->buffer.bytes;
    } else {
        cause.is_known = false;
    }
    return cause;
}

void mep_waits_note_poll(mep_call_record_t *record, const mep_request_t *request, bool again)
{
    mep_call_waits_t *waits = &record->waits;
    uint64_t now = mep_ticks_now();

    if (waits->goes_on && again)
        waits->time += mep_ticks_between(waits->counted_to, now);
    waits->counted_to = now;
    if (waits->goes_on && (request ? request == waits->awaited : again) &&
        (!waits->awaited || mep_request_state(waits->awaited) == waits->awaited_state))
        return;

    request = request ? request : first_pending(record->call, waits);

    mep_request_state_t state = request ? mep_request_state(request) : MEP_REQUEST_DONE;
    mep_cause_t cause = cause_of(record, request, state);
    waits->goes_on = cause.is_known;
    if (!cause.is_known)
        return;
    if (waits->time && (waits->awaited != request || waits->awaited_state != state))
        charge_latest(record, false);
    waits->cause = cause;
    waits->is_by_proxy = state == MEP_REQUEST_IN_HOST;
    waits->awaited = request;
    waits->awaited_state = state;
    waits->context = request ? request->envelope.context : 0;
}

/* Whether the time that was not seen to be waiting is known to be transfer. */
static bool rest_is_transfer(const mep_call_record_t *record, bool passed)
{
    const mep_call_t *call = record->call;

    if (call->effect != MEP_BLOCKS)
        return call->effect != MEP_TESTS && !call->topic;
    return mep_waits_can_show(call) && !record->waits.has_opaque_request &&
           !(call->receives_matched && passed);
}

/* False if the call did not block in the MPI library. */
static bool find_cause_in_host(const mep_call_record_t *record, bool passed, mep_cause_t *cause)
{
    const mep_call_t *call = record->call;

    if (record->waits.has_host_requests)
        return mep_host_wait_end(&record->waits.host, call, cause);
    if (!passed || call->effect != MEP_BLOCKS || !call->peers.comm || !mep_call_communicates(call))
        return false;
    *cause = mep_host_cause_of(call, &record->traffic);
    return true;
}

void mep_waits_end(mep_call_record_t *record, uint64_t time, bool passed, bool succeeded)
{
    const mep_call_t *call = record->call;
    mep_call_waits_t *waits = &record->waits;

    if (waits->time)
        charge_latest(record, succeeded);

    uint64_t rest = time - MEP_MIN((uint64_t)waits->spent.mpi, time);
    mep_cause_t cause;
    if (!rest_is_transfer(record, passed)) {
        charge(record, (mep_split_t){.unsplit = rest}, rest);
    } else if (find_cause_in_host(record, passed, &cause)) {
        if (succeeded && call->status && call->status != MPI_STATUS_IGNORE)
            mep_host_cause_complete(&cause, call->status);
        charge_in_host(record, &cause, rest);
    } else {
        waits->spent.mpi += (int64_t)rest;
    }
}
