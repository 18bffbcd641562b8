/* Splits a call's time into waiting and transfer, and charges each wait to a rank. A collective's
 * time is left unsplit, until its members have compared their arrivals. */
#ifndef MEP_INTERPOSE_PROFILE_WAITS_H
#define MEP_INTERPOSE_PROFILE_WAITS_H

#include "interpose/profile/record.h"

MEP_INLINE bool mep_waits_can_show(const mep_call_t *call)
{
    return call->peers.sends || call->peers.receives || call->receives_matched ||
           call->takes_requests;
}

/* Once the call is being timed. */
MEP_INLINE void mep_waits_begin(mep_call_waits_t *waits)
{
    waits->spent = (mep_spent_t){0};
    waits->in_host = waits->time = 0;
    waits->reason = MEP_NOT_PASSED;
    waits->next_request = 0;
    waits->has_opaque_request = waits->has_host_requests = waits->goes_on = false;
}

/* Before a call that blocks on requests. */
void mep_waits_look_at_requests(mep_call_record_t *record);

/* As the engine's `note_poll`. */
void mep_waits_note_poll(mep_call_record_t *record, const mep_request_t *request, bool again);

/* Accounts for the rest of the call's `time`. */
void mep_waits_end(mep_call_record_t *record, uint64_t time, bool passed, bool succeeded);

#endif
