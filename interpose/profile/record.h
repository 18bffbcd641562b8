/* A call under way while a report is being made. It lives in the wrapper's frame. */
#ifndef MEP_INTERPOSE_PROFILE_RECORD_H
#define MEP_INTERPOSE_PROFILE_RECORD_H

#include "interpose/profile/host_waits.h"

extern MEP_HIDDEN mep_profile_t mep_profile;

/* What the call has been found to wait for. Times are in nanoseconds. */
typedef struct {
    mep_spent_t spent; /* the part of its time that is accounted for */
    uint64_t in_host;  /* likewise, and was the MPI library's for `reason` */
    int reason;
    bool has_opaque_request; /* such as a collective's, whose waiting does not show */

    /* The latest wait, which is yet to be charged. */
    bool goes_on, is_by_proxy;
    mep_cause_t cause;
    uint64_t time, counted_to;
    const mep_request_t *awaited; /* or NULL */
    mep_request_state_t awaited_state;
    uint64_t context;
    int next_request; /* the first that may be pending */

    bool has_host_requests;
    mep_host_wait_t host;
} mep_call_waits_t;

typedef struct mep_call_record {
    const mep_call_t *call; /* NULL if no report is being made */
    bool nested;            /* in another call, by MPI-IO or a callback */
    bool is_timed;
    struct mep_call_record *outer; /* of a nested one; only handed back, since it may be dead */
    mep_counters_t *counters;
    mep_site_t *site; /* unless it is nested */
    uint64_t started; /* in ticks, or 0 */
    uint64_t entry;   /* of a collective, by the system's clock */
    mep_traffic_t traffic;
    mep_call_waits_t waits;
} mep_call_record_t;

#endif
