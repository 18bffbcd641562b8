/* What a wrapper does around a call that it passes to the MPI library. The call's description is a
 * constant, so most of this compiles to nothing. */
#ifndef MEP_INTERPOSE_CALLS_PASSING_H
#define MEP_INTERPOSE_CALLS_PASSING_H

#include "interpose/comm/shadow.h"
#include "interpose/profile/activity.h"
#include "interpose/request/passed.h"
#include "lib/endpoint/linger.h"
#include "lib/endpoint/wait.h"

typedef struct {
    uint64_t *counter; /* found beforehand, as another thread may free the communicator */
    int live_requests;
    unsigned background_moves;
} mep_passing_t;

MEP_INLINE int mep_passing_live_requests(const mep_call_t *call)
{
    int live = 0;

    for (int i = 0; call->effect != MEP_STARTS && call->requests && i < call->request_count; i++)
        live += call->requests[i] != MPI_REQUEST_NULL;
    return live;
}

MEP_INLINE bool mep_passing_may_wait(const mep_call_t *call)
{
    return call->effect == MEP_BLOCKS && !call->is_local && mep_job.tracking;
}

MEP_INLINE mep_passing_t mep_passing_begin(const mep_call_t *call)
{
    mep_passing_t passing = {mep_activity_pass_counter(mep_activity_current, call),
                             mep_passing_live_requests(call), 0};

    if (mep_call_sends(call) && !call->is_persistent)
        mep_passed_count_send();
    if (call->comm_argument)
        *call->comm_argument = mep_shadow_of(call->peers.comm);
    if (mep_passing_may_wait(call))
        passing.background_moves = mep_linger_before_call(&mep_job.engine, mep_thread_self());
    if (call->effect == MEP_TESTS && mep_job.tracking && !mep_job.engine.host_polls_us)
        mep_wait_in_host(&mep_job.engine);
    return passing;
}

MEP_INLINE void mep_passing_count_work(const mep_call_t *call)
{
    if (call->effect == MEP_MAKES_REQUEST)
        mep_host_count_requests(1);
    if (call->is_persistent) {
        mep_host_count_objects(&mep_host_objects.persistent_requests, 1);
        MEP_STORE_RELAXED(&mep_host_objects.any_persistent_request, true);
    }
    if (call->is_persistent && mep_call_sends(call))
        mep_passed_send_init(*call->made_request);
    if (call->is_buffered)
        mep_host_note_endless_work();
    if (call->windows)
        mep_host_count_objects(&mep_host_objects.windows, call->windows);
    if (call->files)
        mep_host_count_objects(&mep_host_objects.files, call->files);
}

MEP_INLINE void mep_passing_end(const mep_call_t *call, mep_passing_t passing, int error)
{
    if (mep_passing_may_wait(call))
        mep_linger_after_call(&mep_job.engine, mep_thread_self(), passing.background_moves);
    if (passing.live_requests)
        mep_host_count_requests(mep_passing_live_requests(call) - passing.live_requests);
    if (error == MPI_SUCCESS)
        mep_passing_count_work(call);
    mep_activity_note_passed(mep_activity_current, call, passing.counter, error);
}

#endif
