/* Finds the waiting in point-to-point calls that the MPI library performs.
 *
 * It does not tell when a message came. But moving one takes no more than a certain time for its
 * size, and the rest must have been waiting for the peer.
 */
#ifndef MEP_INTERPOSE_PROFILE_HOST_WAITS_H
#define MEP_INTERPOSE_PROFILE_HOST_WAITS_H

#include "interpose/profile/traffic.h"

/* What a call waits for. All zeros is unknown. */
typedef struct {
    bool is_known;
    mep_wait_kind_t kind;
    int rank; /* in the job, or MEP_NO_RANK */

    /* For a message of the MPI library's. */
    int reason;
    bool is_synchronous;
    uint64_t sent, room;    /* bytes */
    MPI_Comm any_source_on; /* or 0 */
} mep_cause_t;

/* Of a passed call's own send or receive. */
mep_cause_t mep_host_cause_of(const mep_call_t *call, const mep_traffic_t *traffic);

/* Adds what the status of a receive tells. */
void mep_host_cause_complete(mep_cause_t *cause, const MPI_Status *status);

mep_split_t mep_host_split(const mep_cause_t *cause, uint64_t time);

/* After any passed call that makes a request. */
void mep_host_waits_note(const mep_call_t *call, const mep_traffic_t *traffic);

/* For the length of a wait on requests. */
enum { MEP_HOST_CANDIDATES = 16 };

typedef struct {
    bool is_opaque; /* it also waits for something of the MPI library's that we know nothing of */
    mep_cause_t rest;
    int count;
    struct {
        int index;
        mep_cause_t cause;
    } candidates[MEP_HOST_CANDIDATES];
} mep_host_wait_t;

/* Before the call. If that is MPI_Waitall, this does most of the waiting for it, and
 * gives `charge` the time for each. */
void mep_host_wait_begin(mep_host_wait_t *wait, const mep_call_t *call,
                         void (*charge)(void *owner, const mep_cause_t *cause, uint64_t time),
                         void *owner);

/* After it: what the call's own time was spent on. False if that was only tidying up. */
bool mep_host_wait_end(const mep_host_wait_t *wait, const mep_call_t *call, mep_cause_t *cause);

#endif
