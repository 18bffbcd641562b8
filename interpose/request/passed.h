/* Counts the sends that are passed to the MPI library. A persistent one counts at each start. */
#ifndef MEP_INTERPOSE_REQUEST_PASSED_H
#define MEP_INTERPOSE_REQUEST_PASSED_H

#include "interpose/process/host_work.h"

MEP_INLINE void mep_passed_count_send(void)
{
    _Atomic uint64_t *sends = &mep_thread_self()->host_sends;

    MEP_STORE_RELAXED(sends, MEP_LOAD_RELAXED(sends) + 1);
    mep_host_note_work();
}

/* The report fills this in. */
typedef struct {
    int reason, receiver;
    uint64_t bytes;
} mep_passed_send_t;

void mep_passed_send_init(MPI_Request request);
void mep_passed_free(MPI_Request request);

/* NULL unless the request is a persistent send of the MPI library's. */
mep_passed_send_t *mep_passed_find_send(MPI_Request request);

#endif
