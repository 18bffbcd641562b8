/* Whether the MPI library has work under way, which advances only while it is called.
 *
 * It has if one of its requests is alive, or a window or file is open: other ranks may be waiting
 * for this one to answer. A mistake here costs speed or idle CPU time, but never a hang, since
 * waiters call the MPI library now and then in any case.
 */
#ifndef MEP_INTERPOSE_PROCESS_HOST_WORK_H
#define MEP_INTERPOSE_PROCESS_HOST_WORK_H

#include "interpose/process/job.h"

typedef struct {
    _Atomic int windows, files;
    _Atomic int persistent_requests;    /* at least; see mep_passed_free() */
    atomic_bool any_persistent_request; /* has ever been made */
    atomic_bool any_error_handler;      /* that is not fatal has been set */
} mep_host_objects_t;

extern MEP_HIDDEN mep_host_objects_t mep_host_objects;

/* It counts as busy until the background thread next asks mep_host_has_work(). */
MEP_INLINE void mep_host_note_work(void)
{
    if (MEP_UNLIKELY(!MEP_LOAD_RELAXED(&mep_job.engine.host_is_busy)))
        MEP_STORE_RELAXED(&mep_job.engine.host_is_busy, true);
}

/* The calling thread has made that many of the MPI library's requests, or ended them if negative.
 */
MEP_INLINE void mep_host_count_requests(int change)
{
    _Atomic int64_t *requests = &mep_thread_self()->host_requests;

    MEP_STORE_RELAXED(requests, MEP_LOAD_RELAXED(requests) + change);
    if (change > 0)
        mep_host_note_work();
}

MEP_INLINE void mep_host_count_objects(_Atomic int *objects, int change)
{
    atomic_fetch_add(objects, change);
    mep_host_note_work();
}

/* For work whose end cannot be seen: a buffered send, or a request that is freed while active. */
MEP_INLINE void mep_host_note_endless_work(void)
{
    mep_host_count_requests(1);
}

/* For the engine. Only the background thread calls it. */
bool mep_host_has_work(void);

#endif
