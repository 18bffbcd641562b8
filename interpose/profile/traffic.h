/* Counts what a call sent, where to, and why it went to the MPI library if it did. */
#ifndef MEP_INTERPOSE_PROFILE_TRAFFIC_H
#define MEP_INTERPOSE_PROFILE_TRAFFIC_H

#include "interpose/comm/comm.h"
#include "interpose/profile/call.h"
#include "interpose/request/passed.h"
#include "lib/report/counters.h"

/* Why a call is passed: its communicator's path, or else one of these. */
enum {
    MEP_NOT_PASSED = -1,
    MEP_PASSED_BLOCKING = MEP_COMM_CARRIED,
    MEP_PASSED_NONBLOCKING,
    MEP_PASSED_REQUEST, /* from here on, calls count though they have no peer */
    MEP_PASSED_UPKEEP,
    MEP_PASSED_RMA, /* these three are in the order of mep_call_topic_t */
    MEP_PASSED_IO,
    MEP_PASSED_COLLECTIVE_IO,
    MEP_PASSED_REASON_COUNT
};

/* What a call's communicator and datatype have to tell. Once the call is under way, another thread
 * may free them. */
typedef struct {
    mep_passed_send_t send;              /* its reason is why the MPI library would get the call */
    int send_endpoint, receive_endpoint; /* indexes, or -1 */
    int sender;                          /* in the job, or MEP_NO_RANK */
    uint64_t room;                       /* for a receive that the MPI library may get, in bytes */
    uint64_t context;                    /* of a carried receive or probe */
} mep_traffic_t;

/* Before a call that has a communicator. Its arguments may be bad. */
void mep_traffic_prepare(mep_traffic_t *traffic, const mep_call_t *call);

/* After any call that has succeeded. */
void mep_traffic_count(mep_counters_t *counters, const mep_call_t *call,
                       const mep_traffic_t *traffic, bool passed);

/* Whether the call gave the MPI library a send, though it was multiep that took the call. */
MEP_INLINE bool mep_traffic_went_far(const mep_call_t *call, const mep_traffic_t *traffic)
{
    return mep_call_sends(call) && traffic->send_endpoint < 0 &&
           traffic->send.reason == MEP_COMM_MIXED;
}

/* Why a call went to the MPI library, or MEP_NOT_PASSED. */
MEP_INLINE int mep_traffic_reason(const mep_call_t *call, const mep_traffic_t *traffic, bool passed)
{
    if (MEP_UNLIKELY(call->topic))
        return MEP_PASSED_RMA + (int)(call->topic - MEP_TOPIC_RMA);
    if (MEP_LIKELY(!passed))
        return mep_traffic_went_far(call, traffic) ? MEP_COMM_MIXED : MEP_NOT_PASSED;
    if (call->peers.comm && (call->is_collective || call->peers.sends || call->peers.receives))
        return traffic->send.reason;
    return call->takes_requests || call->receives_matched || call->effect == MEP_TESTS
               ? MEP_PASSED_REQUEST
               : MEP_PASSED_UPKEEP;
}

mep_profile_names_t mep_traffic_names(void);

#endif
