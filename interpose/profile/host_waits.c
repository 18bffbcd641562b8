#include "interpose/profile/host_waits.h"

#include "interpose/process/host_work.h"
#include "interpose/profile/activity.h"
#include "interpose/profile/comms.h"
#include "lib/endpoint/wait.h"
#include "lib/report/clock.h"

/* As on gigabit Ethernet. Up to that much of a large message's time is left unsplit. */
enum { LONGEST_CALL = 1000, LONGEST_PER_BYTE = 10, SMALL_BYTES = 4 << 10 };

/* A handle may since have become that of a request which moves only while it is waited for. */
#define LONGEST_PEEKING (100 * MEP_MS)

enum { REMEMBERED_BITS = 10 };

typedef struct mep_host_note {
    MPI_Request handle;
    bool is_persistent;
    mep_cause_t cause;
} note_t;

/* A thread remembers its own requests, and of those that share a place the latest. */
static note_t *place_of(MPI_Request handle)
{
    mep_activity_t *self = mep_activity_current;

    if (MEP_UNLIKELY(!self->host_notes))
        self->host_notes = mep_calloc(1 << REMEMBERED_BITS, sizeof(note_t));
    return &self->host_notes[mep_handle_key(handle) * MEP_HASH_FACTOR >> (64 - REMEMBERED_BITS)];
}

mep_cause_t mep_host_cause_of(const mep_call_t *call, const mep_traffic_t *traffic)
{
    if (!call->peers.comm)
        return (mep_cause_t){.reason = mep_traffic_reason(call, traffic, true)};

    mep_cause_t cause = {.is_known = true,
                         .reason = traffic->send.reason,
                         .room = traffic->room,
                         .sent = mep_call_sends(call) ? traffic->send.bytes : 0,
                         .is_synchronous = call->synchronises};
    if (mep_call_receives(call)) {
        cause.kind = MEP_LATE_SENDER;
        cause.rank = traffic->sender;
        cause.any_source_on = call->peers.source == MPI_ANY_SOURCE ? call->peers.comm : 0;
    } else if (mep_call_sends(call)) {
        cause.kind = MEP_LATE_RECEIVER;
        cause.rank = traffic->send.receiver;
    } else {
        cause.is_known = false;
    }
    return cause;
}

void mep_host_cause_complete(mep_cause_t *cause, const MPI_Status *status)
{
    MPI_Count bytes = 0;

    if (!cause->is_known || cause->kind != MEP_LATE_SENDER)
        return;
    if (cause->room > SMALL_BYTES && HOST(Get_elements_x)(status, MPI_BYTE, &bytes) == MPI_SUCCESS)
        cause->room = MEP_MIN(cause->room, (uint64_t)bytes);
    if (cause->any_source_on)
        cause->rank = mep_profile_sender_on(cause->any_source_on, status->MPI_SOURCE);
}

mep_split_t mep_host_split(const mep_cause_t *cause, uint64_t time)
{
    uint64_t bytes = cause->sent + cause->room,
             moving = MEP_MIN(time, LONGEST_CALL + bytes * LONGEST_PER_BYTE);

    if (!cause->is_known)
        return (mep_split_t){.unsplit = time};
    /* The MPI library sends a small one without waiting, and may take long to write it. */
    if (cause->kind == MEP_LATE_RECEIVER && !cause->is_synchronous && bytes <= SMALL_BYTES &&
        time < MEP_MS)
        return (mep_split_t){0};
    return (mep_split_t){{{cause->kind, cause->rank, time - moving}},
                         bytes > SMALL_BYTES ? moving : 0};
}

void mep_host_waits_note(const mep_call_t *call, const mep_traffic_t *traffic)
{
    note_t *note = place_of(*call->made_request);

    *note = (note_t){*call->made_request, call->is_persistent, mep_host_cause_of(call, traffic)};
    note->cause.is_known &= call->has_data;
}

/* MPICH would raise the request's error twice, and MPICH 5 loses a persistent one's status. A note
 * cannot tell that, since another thread may have made a new request with its handle. */
static bool may_peek(void)
{
    return !MEP_LOAD_RELAXED(&mep_host_objects.files) &&
           (MEP_HOST_PEEKS_ARE_HARMLESS ||
            (!MEP_LOAD_RELAXED(&mep_host_objects.any_persistent_request) &&
             !MEP_LOAD_RELAXED(&mep_host_objects.any_error_handler)));
}

/* False if the request is still not complete. */
static bool peek_until_complete(MPI_Request handle, mep_cause_t *cause, uint64_t began)
{
    MPI_Status status;
    int done = 0, turns = 0;

    for (; HOST(Request_get_status)(handle, &done, &status) == MPI_SUCCESS && !done; turns++) {
        if (mep_ticks_since(began) > LONGEST_PEEKING)
            return false;
        if (mep_job.tracking && !mep_job.engine.host_polls_us)
            mep_wait_in_host(&mep_job.engine);
    }
    if (done && turns)
        mep_host_cause_complete(cause, &status);
    return done;
}

/* The call itself waits for these. That is charged to a rank only if they all have one peer. */
static void leave_to_call(mep_host_wait_t *wait, mep_cause_t cause)
{
    const mep_cause_t *rest = &wait->rest;

    wait->is_opaque |= !cause.is_known;
    if (rest->is_known) {
        cause.rank = rest->rank == cause.rank ? cause.rank : MEP_NO_RANK;
        cause.kind = MEP_MIN(rest->kind, cause.kind);
        cause.is_synchronous |= rest->is_synchronous;
        cause.sent += rest->sent;
        cause.room += rest->room;
    }
    wait->rest = cause;
}

void mep_host_wait_begin(mep_host_wait_t *wait, const mep_call_t *call,
                         void (*charge)(void *owner, const mep_cause_t *cause, uint64_t time),
                         void *owner)
{
    bool ends_all = call->id == MEP_CALL_Waitall || call->id == MEP_CALL_Wait;
    bool peeks = call->id == MEP_CALL_Waitall && may_peek();
    uint64_t began = 0, last = 0;

    wait->is_opaque = false;
    wait->rest = (mep_cause_t){.reason = MEP_PASSED_REQUEST};
    wait->count = 0;
    for (int i = 0; call->requests && i < call->request_count; i++) {
        MPI_Request handle = call->requests[i];

        if (mep_handle_is_ours(handle) || handle == MPI_REQUEST_NULL)
            continue;

        note_t *note = place_of(handle);
        mep_cause_t cause =
            note->handle == handle ? note->cause : (mep_cause_t){.reason = MEP_PASSED_REQUEST};
        if (ends_all && note->handle == handle && !note->is_persistent)
            note->handle = 0;
        if (!ends_all && wait->count < MEP_HOST_CANDIDATES) {
            wait->candidates[wait->count].index = i;
            wait->candidates[wait->count++].cause = cause;
        }
        if (!peeks || !cause.is_known) {
            leave_to_call(wait, cause);
            continue;
        }
        if (!began)
            began = last = mep_ticks_now();

        bool is_complete = peek_until_complete(handle, &cause, began);
        uint64_t now = mep_ticks_now();
        charge(owner, &cause, mep_ticks_between(last, now));
        last = now;
        if (!is_complete)
            leave_to_call(wait, cause);
    }
}

bool mep_host_wait_end(const mep_host_wait_t *wait, const mep_call_t *call, mep_cause_t *cause)
{
    *cause = wait->is_opaque ? (mep_cause_t){.reason = wait->rest.reason} : wait->rest;
    for (int i = wait->count; i-- > 0;)
        if (call->requests[wait->candidates[i].index] == MPI_REQUEST_NULL)
            *cause = wait->candidates[i].cause;
    return wait->is_opaque || cause->is_known;
}
