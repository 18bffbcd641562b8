/* Times and counts the calls while a report is being made. */
#ifndef MEP_INTERPOSE_PROFILE_OBSERVE_H
#define MEP_INTERPOSE_PROFILE_OBSERVE_H

#include "interpose/process/job.h"
#include "interpose/profile/activity.h"
#include "interpose/profile/record.h"

/* Which function of each wrapper a thread's calls go to. */
typedef enum {
    MEP_MODE_OBSERVED, /* for its first call, and for all while a report is being made */
    MEP_MODE_NORMAL,
    MEP_MODE_PASS_THROUGH /* nothing is carried, so only the watchdog needs to know of the call */
} mep_wrapper_mode_t;

extern MEP_HIDDEN MEP_THREAD_LOCAL mep_wrapper_mode_t mep_wrapper_mode;

/* Where the program made the call that is about to be observed. */
extern MEP_HIDDEN MEP_THREAD_LOCAL const void *mep_observed_caller;

/* The end of start-up, and of observing. */
void mep_observe_open(bool reporting);
void mep_observe_close(void);

/* Before start-up: keeps all threads in MEP_MODE_OBSERVED, which alone looks for a PMPI tool. */
void mep_observe_keep_slow_path(void);

void mep_observe_begin(mep_call_record_t *record, const mep_call_t *call);
void mep_observe_end(mep_call_record_t *record, int error);

/* For the engine: the calling thread has been idle on this endpoint since `idle_since`. */
void mep_observe_idle(mep_endpoint_t *endpoint, const mep_request_t *awaited, uint64_t idle_since);

/* The engine's `note_poll`, while a report is being made. */
void mep_observe_poll(const mep_request_t *request, bool again);

/* For a job that is cut short: counts the time of the calls that are under way. */
void mep_observe_interrupt(void);

#endif
