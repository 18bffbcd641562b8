/* The plain way is an idup of the parent's shadow for each new one, all at once. Open MPI mixes up
 * such overlapping calls when another thread makes a communicator too. There only one duplicate,
 * the seed, comes from the parent, and a thread of ours makes the shadows from that in turn. It
 * takes a thread, as other members may wait for this one while the program blocks in Open MPI. */
#include "interpose/construct/create.h"

#include <stdlib.h>

#include "interpose/comm/shadow.h"
#include "interpose/process/host_work.h"
#include "interpose/request/composite.h"
#include "lib/base/futex.h"
#include "lib/base/memory.h"

#define PAUSE (250 * MEP_US)

typedef struct {
    mep_comm_t *comm;
    MPI_Request *requests; /* the MPI library's */
    int count, error;
    atomic_bool testing;
    _Atomic uint32_t tested; /* all requests are complete */
    bool has_maker;
    pthread_t maker;
    MPI_Comm seed;
    atomic_bool made;
} idup_t;

static int test_actively(MPI_Request *request, int *done)
{
    return HOST(Test)(request, done, MPI_STATUS_IGNORE);
}

/* If the idup advanced while the program computes, Open MPI would order its messages and those of
 * the parent's next collective differently on each rank. MPI_Testany advances nothing when it finds
 * a complete request, so it is given one. */
static int test_passively(MPI_Request *request, int *done)
{
    MPI_Request pair[2] = {*request};
    int index;

    HOST(Irecv)(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, mep_job.world, &pair[1]);
    int error = HOST(Testany)(2, pair, &index, done, MPI_STATUS_IGNORE);
    HOST(Wait)(&pair[1], MPI_STATUS_IGNORE);
    *request = pair[0];
    *done = index == 0;
    return error;
}

static bool test_requests(idup_t *idup, int (*test)(MPI_Request *request, int *done))
{
    if (atomic_exchange(&idup->testing, true))
        return false;
    for (int done = 1; idup->count; idup->count--) {
        int error = test(&idup->requests[idup->count - 1], &done);

        if (error != MPI_SUCCESS)
            idup->error = error;
        else if (!done)
            break;
    }
    atomic_store(&idup->tested, idup->count == 0);
    atomic_store(&idup->testing, false);
    return atomic_load(&idup->tested);
}

static void *make_shadows(void *argument)
{
    idup_t *idup = argument;

    while (!test_requests(idup, test_passively))
        mep_futex_wait(&idup->tested, 0, PAUSE);
    if (idup->error == MPI_SUCCESS) {
        mep_shadows_create(idup->comm, idup->seed, NULL);
        if (idup->seed != idup->comm->handle)
            HOST(Comm_free)(&idup->seed);
    }
    atomic_store(&idup->made, true);
    return NULL;
}

static mep_endpoint_t *test(void *state)
{
    idup_t *idup = state;

    if (!atomic_load(&idup->tested) && test_requests(idup, test_actively) && idup->has_maker)
        mep_futex_wake(&idup->tested);
    if (idup->has_maker ? !atomic_load(&idup->made) : !atomic_load(&idup->tested))
        return mep_engine_endpoint(&mep_job.engine, 0);
    if (idup->has_maker)
        pthread_join(idup->maker, NULL);
    if (idup->error == MPI_SUCCESS && !idup->comm->shadows)
        idup->error = mep_raise(idup->comm->handle, MPI_ERR_OTHER);
    free(idup->requests);
    mep_host_count_requests(-1);
    return NULL;
}

static mep_result_t get_status(const void *state, MPI_Status *status)
{
    mep_status_set_empty(status);
    return (mep_result_t){.error = ((const idup_t *)state)->error};
}

static void describe(const void *state, mep_description_t *description)
{
    (void)state;
    description->name = "MPI_Comm_idup";
}

static int duplicate(idup_t *idup, MPI_Comm shadow, MPI_Comm *made)
{
    int error = HOST(Comm_idup)(shadow, made, &idup->requests[idup->count]);

    if (error == MPI_SUCCESS) {
        mep_comm_forget(*made);
        idup->count++;
    }
    return error;
}

int mep_idup_make_shadows(mep_comm_t *comm, MPI_Comm source, MPI_Comm shadow, MPI_Request *request)
{
    static const mep_composite_ops_t ops = {
        .test = test, .status = get_status, .describe = describe};
    MPI_Request *requests = mep_calloc((size_t)mep_job.shadow_count + 1, sizeof(MPI_Request));
    int error = MPI_SUCCESS;

    requests[0] = *request;

    idup_t *idup = MEP_COMPOSITE_NEW(idup_t, &ops, request);
    *idup = (idup_t){comm, requests, 1, .seed = comm->handle,
                     .has_maker = MEP_HOST_ORDERS_CONSTRUCTORS && mep_job.threaded &&
                                  !mep_job.mixed_levels && mep_job.has_threads};
    if (idup->has_maker) {
        /* The duplicate of a shadow has no attributes, so it can be the seed itself. */
        if (source != shadow)
            error = idup->error = duplicate(idup, shadow, &idup->seed);
        mep_thread_start(&idup->maker, "multiep-idup", make_shadows, idup);
        return error;
    }
    mep_shadows_allocate(comm);
    for (int i = 0; error == MPI_SUCCESS && i < mep_job.shadow_count; i++)
        error = duplicate(idup, shadow, &comm->shadows[i].comm);
    return error;
}
