#include "interpose/init/room.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "interpose/process/exchange.h"
#include "interpose/process/job.h"
#include "interpose/process/thread_id.h"
#include "lib/base/log.h"
#include "lib/sys/limits.h"

/* For progress, the watchdog and the network; and for handing over shared memory. */
enum { OWN_THREADS = 3, OWN_FILES = 4 };

static void step_aside(const char *reason)
{
    if (mep_job.strict)
        mep_job_fall_back(0, "%s", reason);
    if (mep_job.rank == 0)
        mep_log_note("the MPI library carries everything, since %s", reason);
    mep_job.why_not_carrying = reason;
    mep_job.carrying = false;
    mep_job.has_stepped_aside = true;
}

static bool can_open_files(int count)
{
    int file = count ? open("/", O_PATH | O_CLOEXEC) : -1;
    bool can = !count || (file >= 0 && can_open_files(count - 1));

    if (file >= 0)
        close(file);
    return can;
}

/* Near the limit, our threads must not take the places of the program's. */
static int threads_to_try(void)
{
    int team = getenv("OMP_NUM_THREADS") ? mep_thread_id_limit() : 1;
    uint64_t node = (uint64_t)MEP_MIN(mep_job.size, 1024) * (uint64_t)(team + OWN_THREADS);
    struct sysinfo system;

    sysinfo(&system);
    return OWN_THREADS + (mep_limit_read(RLIMIT_NPROC).soft < system.procs + node ? team - 1 : 0);
}

void mep_room_check_threads_and_files(void)
{
    mep_thread_trial_t trial;
    int lacks[] = {!mep_thread_trial_begin(&trial, threads_to_try()), !can_open_files(OWN_FILES)};

    /* The ranks of a node share the limit on threads, so all hold theirs until here. */
    mep_exchange_reduce(lacks, MEP_COUNT_OF(lacks), MPI_INT, MPI_MAX, mep_job.world);
    mep_thread_trial_end(&trial);
    mep_job.has_threads = !lacks[0];
    if (lacks[0] && mep_job.carrying)
        step_aside("a rank has no room for multiep's threads; raise ulimit -u");
    else if (lacks[1] && mep_job.carrying)
        step_aside("a rank has no room for multiep's files; raise ulimit -n");
}

void mep_room_check_addresses(int wanted)
{
    int count = mep_job.engine.endpoint_count;
    int asked = mep_job.settings.of[MEP_SET_ENDPOINTS].number;
    bool is_felt = (asked != MEP_AUTO ? asked : mep_thread_id_limit()) > count;

    if (!mep_job.carrying)
        return;
    if (mep_job.engine.fabric.segment.is_over_limit)
        step_aside("a node's shared memory would take too much of the address space; raise "
                   "ulimit -v");
    else if (count < wanted && mep_job.rank == 0)
        (is_felt ? mep_log_note : mep_log_info)(
            "threads share %d endpoint%s per rank, not %d, since more would take too much of the "
            "address space; raise ulimit -v",
            count, count == 1 ? "" : "s", wanted);
}
