/* The plain way is an idup of the parent's lane for each new one, all at once. Open MPI mixes up
 * such overlapping calls when another thread makes a communicator too. There only one duplicate,
 * the seed, comes from the parent, and a thread of ours makes the lanes from that in turn. It takes
 * a thread, because other members may wait for this one while the program blocks in the host. */
#include "interpose/construct/idup.h"

#include <stdlib.h>

#include "interpose/comm/shadow.h"
#include "interpose/request/composite.h"
#include "lib/base/futex.h"
#include "lib/base/memory.h"

#define NAP (250 * MEP_US)

typedef struct {
    mep_task_t task;
    mep_comm_t *comm;
    MPI_Comm seed;
    pthread_t maker;
    atomic_bool testing;
    _Atomic uint32_t tested; /* all requests are complete */
    atomic_bool made;
    int error, count;
    MPI_Request requests[];
} late_lanes_t;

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

static bool test_requests(late_lanes_t *late, int (*test)(MPI_Request *request, int *done))
{
    if (atomic_exchange(&late->testing, true))
        return false;
    for (int done = 1; late->count; late->count--) {
        int error = test(&late->requests[late->count - 1], &done);

        if (error != MPI_SUCCESS)
            late->error = error;
        else if (!done)
            break;
    }
    atomic_store(&late->tested, late->count == 0);
    atomic_store(&late->testing, false);
    return atomic_load(&late->tested);
}

static void *make_lanes(void *argument)
{
    late_lanes_t *late = argument;

    while (!test_requests(late, test_passively))
        mep_futex_wait(&late->tested, 0, NAP);
    if (late->error == MPI_SUCCESS) {
        mep_lanes_create(late->comm, late->seed, NULL);
        if (late->seed != late->comm->handle)
            HOST(Comm_free)(&late->seed);
    }
    atomic_store(&late->made, true);
    return NULL;
}

static bool finish(late_lanes_t *late, int *error)
{
    *error = late->error;
    free(late);
    return true;
}

static bool test_overlapping(mep_task_t *task, int *error)
{
    late_lanes_t *late = MEP_CONTAINER_OF(task, late_lanes_t, task);

    return test_requests(late, test_actively) && finish(late, error);
}

static bool test_maker(mep_task_t *task, int *error)
{
    late_lanes_t *late = MEP_CONTAINER_OF(task, late_lanes_t, task);

    if (!atomic_load(&late->tested) && test_requests(late, test_actively))
        mep_futex_wake(&late->tested);
    if (!atomic_load(&late->made))
        return false;
    pthread_join(late->maker, NULL);
    if (late->error == MPI_SUCCESS && !late->comm->lanes)
        late->error = mep_raise(late->comm->handle, MPI_ERR_OTHER);
    return finish(late, error);
}

static int duplicate(late_lanes_t *late, MPI_Comm lane, MPI_Comm *made)
{
    int error = HOST(Comm_idup)(lane, made, &late->requests[late->count]);

    if (error == MPI_SUCCESS) {
        mep_comm_forget(*made);
        late->count++;
    }
    return error;
}

static int begin_overlapping(late_lanes_t *late, MPI_Comm lane)
{
    int error = MPI_SUCCESS;

    late->task.test = test_overlapping;
    mep_lanes_allocate(late->comm);
    for (int i = 0; error == MPI_SUCCESS && i < mep_job.lanes; i++)
        error = duplicate(late, lane, &late->comm->lanes[i].comm);
    return error;
}

/* The duplicate of a lane has no attributes, so it can be the seed itself. */
static int begin_with_maker(late_lanes_t *late, MPI_Comm source, MPI_Comm lane)
{
    late->task.test = test_maker;
    late->seed = late->comm->handle;

    int error = late->error = source == lane ? MPI_SUCCESS : duplicate(late, lane, &late->seed);
    mep_thread_start(&late->maker, "multiep-idup", make_lanes, late);
    return error;
}

int mep_late_lanes_begin(mep_comm_t *comm, MPI_Comm source, MPI_Comm lane, MPI_Request *request)
{
    late_lanes_t *late =
        mep_calloc(1, sizeof *late + (size_t)(1 + mep_job.lanes) * sizeof(MPI_Request));

    late->comm = comm;
    late->requests[late->count++] = *request;
    *request = mep_compound_handle(mep_compound_of_task(&late->task));
    if (MEP_ABI_MINDS_RIVAL_CONSTRUCTORS && mep_job.threaded && !mep_job.mixed_levels &&
        mep_job.has_threads)
        return begin_with_maker(late, source, lane);
    return begin_overlapping(late, lane);
}
