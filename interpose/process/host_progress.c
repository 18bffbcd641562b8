#include "interpose/process/host_progress.h"

#include "interpose/process/host_work.h"
#include "lib/endpoint/wait.h"

/* MPICH's values, which an older mpi.h lacks. */
enum { ASYNC_GOES_ON = 0, ASYNC_DONE = 1, NULL_STREAM = 0x3c000000 };

static struct {
    void (*opal_progress)(void);
    int (*opal_progress_register)(int (*hook)(void));
    int (*opal_progress_unregister)(int (*hook)(void));
    int (*MPIX_Async_start)(int (*hook)(void *thing), void *state, int stream);
} extensions;

#define FIND(name) (*(void **)&extensions.name = mep_host_symbol(#name))

static atomic_bool is_hooked;
static MEP_THREAD_LOCAL bool called_by_waiter;

static void call_host(void)
{
    int found;

    called_by_waiter = true;
    if (extensions.opal_progress)
        extensions.opal_progress();
    else /* A probe that finds a message returns without progress, and nobody sends on this one. */
        HOST(Iprobe)(MPI_ANY_SOURCE, MPI_ANY_TAG, mep_job.world, &found, MPI_STATUS_IGNORE);
    called_by_waiter = false;
}

/* One thread is enough, and more would only queue at the MPI library's lock. */
static bool call_host_in_turn(void)
{
    static struct {
        _Alignas(MEP_CACHE_PAIR) atomic_bool taken;
    } turn;

    if (mep_job.threaded && (MEP_LOAD_RELAXED(&turn.taken) || atomic_exchange(&turn.taken, true)))
        return false;
    call_host();
    MEP_RELEASE(&turn.taken, false);
    return true;
}

/* Returns the number of events, as Open MPI's hooks do. */
static int poll_endpoints(void)
{
    return !called_by_waiter && mep_wait_in_host(&mep_job.engine);
}

static int poll_endpoints_for_mpich(void *thing)
{
    (void)thing;
    if (!MEP_LOAD_RELAXED(&is_hooked))
        return ASYNC_DONE;
    poll_endpoints();
    return ASYNC_GOES_ON;
}

void mep_host_progress_open(void)
{
    FIND(opal_progress);
    mep_job.engine.progress_host = call_host_in_turn;
    mep_job.engine.host_has_work = mep_host_has_work;
}

void mep_host_progress_add_hook(void)
{
    atomic_store(&is_hooked, true);
    if (FIND(opal_progress_register) && FIND(opal_progress_unregister))
        extensions.opal_progress_register(poll_endpoints);
    else if (sizeof(MPI_Comm) == sizeof(int) && FIND(MPIX_Async_start)) /* in MPICH's own ABI */
        extensions.MPIX_Async_start(poll_endpoints_for_mpich, NULL, NULL_STREAM);
    mep_job.engine.host_polls_us =
        extensions.opal_progress_unregister || extensions.MPIX_Async_start;
}

void mep_host_progress_remove_hook(void)
{
    if (atomic_exchange(&is_hooked, false) && extensions.opal_progress_unregister)
        extensions.opal_progress_unregister(poll_endpoints);
}
