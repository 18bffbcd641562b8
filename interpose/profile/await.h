#ifndef MEP_INTERPOSE_PROFILE_AWAIT_H
#define MEP_INTERPOSE_PROFILE_AWAIT_H

#include <sched.h>

#include "interpose/abi/host.h"

/* Waits for a request of our own. It yields the core, as the host's wait may not. */
static inline void mep_await_host(MPI_Request *request)
{
    for (int done = 0; HOST(Test)(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        sched_yield();
}

#endif
