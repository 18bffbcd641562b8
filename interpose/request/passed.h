/* Takes note of point-to-point calls that are passed to the MPI library. */
#ifndef MEP_INTERPOSE_REQUEST_PASSED_H
#define MEP_INTERPOSE_REQUEST_PASSED_H

#include "interpose/process/job.h"

MEP_INLINE void mep_passed_count_send(void)
{
    _Atomic uint64_t *sends = &mep_thread_self()->host_sends;

    MEP_STORE_RELAXED(sends, MEP_LOAD_RELAXED(sends) + 1);
    mep_job_note_host_busy();
}

/* A persistent send counts each time that it is started. */
void mep_passed_send_init(MPI_Request request);
bool mep_passed_is_persistent_send(MPI_Request request);
void mep_passed_start(MPI_Request request);
void mep_passed_free(MPI_Request request);

#endif
