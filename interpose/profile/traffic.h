/* Counts what a call sent, where to, and why it went to the MPI library if it did. */
#ifndef MEP_INTERPOSE_PROFILE_TRAFFIC_H
#define MEP_INTERPOSE_PROFILE_TRAFFIC_H

#include "interpose/profile/call.h"
#include "interpose/request/passed.h"
#include "lib/report/counters.h"

/* What a call's communicator and datatype have to tell. Once the call is under way, another thread
 * may free them. */
typedef struct {
    mep_passed_send_t send;              /* its reason is why the MPI library would get the call */
    int send_endpoint, receive_endpoint; /* indexes, or -1 */
    uint64_t context;                    /* of a carried receive or probe */
} mep_traffic_t;

/* Before a call that has a communicator. Its arguments may be bad. */
void mep_traffic_prepare(mep_traffic_t *traffic, const mep_call_t *call);

/* After any call that has succeeded. */
void mep_traffic_count(mep_counters_t *counters, const mep_call_t *call,
                       const mep_traffic_t *traffic, bool passed);

mep_profile_names_t mep_traffic_names(void);

#endif
