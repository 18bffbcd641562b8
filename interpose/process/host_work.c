#include "interpose/process/host_work.h"

mep_host_objects_t mep_host_objects;

bool mep_host_has_work(void)
{
    /* Requests of calls that we do not wrap, such as MPI_Rget, are seen to end but not to begin. */
    static int64_t fewest;
    int64_t requests = 0;

    for (const mep_thread_t *thread = mep_thread_first(); thread; thread = thread->next)
        requests += MEP_LOAD_RELAXED(&thread->host_requests);
    fewest = MEP_MIN(fewest, requests);
    return requests > fewest || MEP_LOAD_RELAXED(&mep_host_objects.windows) > 0 ||
           MEP_LOAD_RELAXED(&mep_host_objects.files) > 0;
}
