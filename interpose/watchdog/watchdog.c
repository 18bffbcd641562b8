#include "interpose/watchdog/watchdog.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "interpose/process/job.h"
#include "interpose/profile/gather.h"
#include "interpose/profile/observe.h"
#include "interpose/watchdog/mailbox.h"
#include "interpose/watchdog/stall.h"
#include "lib/base/futex.h"
#include "lib/base/log.h"
#include "lib/pin/rank.h"
#include "lib/report/schema.h"

enum { ROOM_FOR_STALL = 8 << 10, ROOM_FOR_ROW = 512 << 10, MOST_DOUBLINGS = 10, ABORT_SECONDS = 3 };

#define LONGEST_TICK (2 * MEP_SECOND)

/* Launchers follow SIGTERM with SIGKILL after as little as a second. */
#define ROWS_TIMEOUT (500 * MEP_MS)
#define REPORT_TIMEOUT (5 * MEP_SECOND)

typedef enum { RUNNING, TERMINATED, ABORTED, STOPPED } job_state_t;

static _Atomic job_state_t job_state = STOPPED;
static _Atomic uint32_t finished;
static pthread_t thread;
static pid_t process; /* a child of fork has no watchdog */

static size_t write_row(void *answer, size_t room)
{
    size_t bytes;

    mep_observe_interrupt();

    mep_rank_row_t row = mep_gather_own_row();
    void *block = mep_rank_pack(&row, &bytes);
    bytes = bytes <= room ? bytes : 0;
    memcpy(answer, block, bytes);
    free(block);
    mep_rank_clear(&row);
    return bytes;
}

static size_t answer(mep_question_t question, void *text, size_t room)
{
    return question == MEP_ASK_FOR_ROW ? write_row(text, room)
                                       : mep_stall_describe(text, MEP_MIN(room, ROOM_FOR_STALL));
}

static void write_partial_report(const char *cause)
{
    mep_report_t report = {0};
    size_t bytes;

    for (int rank = 0; rank < mep_job.size; rank++) {
        const void *block = mep_mailbox_answer_of(rank, &bytes);

        if (bytes)
            mep_rank_unpack(MEP_ADD_ROW(report.ranks), block);
    }
    mep_gather_write_partial(&report, cause, mep_mailbox_has_rank_0());
}

/* One rank of the node writes it. The others stay until then, since it needs their rows. */
static void leave_partial_report(const char *cause)
{
    uint64_t deadline = mep_clock_now() + REPORT_TIMEOUT;

    while (mep_job.reporting && !mep_mailbox_times_asked(MEP_ASK_FOR_ROW) &&
           mep_clock_now() < deadline) {
        if (mep_mailbox_ask(MEP_ASK_FOR_ROW, 0, ROWS_TIMEOUT)) {
            write_partial_report(cause);
            mep_mailbox_end_question(MEP_ASK_FOR_ROW);
        } else {
            mep_mailbox_serve(10 * MEP_MS);
        }
    }
}

static void die_in(unsigned seconds)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    alarm(seconds);
}

/* It takes MPI_Abort: Hydra can miss a rank's mere exit, and leave the other ranks waiting. */
static void end_stalled_job(uint64_t tick)
{
    struct timespec pause = mep_clock_timespec(2 * tick);

    leave_partial_report("a stall");
    /* Other nodes are about to explain their side. */
    nanosleep(&pause, NULL);
    /* A stalled thread may hold a lock that MPI_Abort needs. */
    die_in(ABORT_SECONDS);
    mep_fatal("ending the stalled job, since MULTIEP_STALL_ABORT=1");
}

/* A program that waits long by design is not nagged: each further stall must last twice as long. */
static void look_for_stall(uint64_t limit, uint64_t passed, uint64_t tick)
{
    unsigned times = mep_mailbox_times_asked(MEP_ASK_ABOUT_STALL);
    uint64_t still_for = mep_stall_look(passed);

    if (still_for < limit << MEP_MIN(times, MOST_DOUBLINGS) ||
        !mep_mailbox_ask(MEP_ASK_ABOUT_STALL, times, LONGEST_TICK))
        return;
    mep_stall_explain(still_for);
    mep_mailbox_end_question(MEP_ASK_ABOUT_STALL);
    if (mep_job.settings.of[MEP_SET_STALL_ABORT].number)
        end_stalled_job(tick);
}

static void die_of_sigterm(void)
{
    signal(SIGTERM, SIG_DFL);
    kill(getpid(), SIGTERM);
}

static void *watch(void *unused)
{
    uint64_t limit = (uint64_t)mep_job.settings.of[MEP_SET_STALL].number * MEP_SECOND;
    uint64_t tick = limit ? MEP_MIN(limit / 4, LONGEST_TICK) : LONGEST_TICK;

    mep_rank_place_background();
    for (uint64_t looked = mep_clock_now(); atomic_load(&job_state) == RUNNING;) {
        mep_mailbox_serve(tick);

        uint64_t passed = mep_clock_now() - looked;
        if (limit && passed >= tick) {
            /* The time that a job spends suspended is no stall. */
            look_for_stall(limit, MEP_MIN(passed, 2 * tick), tick);
            looked += passed;
        }
    }
    if (atomic_load(&job_state) != STOPPED)
        leave_partial_report(atomic_load(&job_state) == ABORTED ? "MPI_Abort" : "SIGTERM");
    if (atomic_load(&job_state) == TERMINATED)
        die_of_sigterm();
    atomic_store(&finished, 1);
    mep_futex_wake(&finished);
    return unused;
}

/* False if the watchdog is not there to take it on. */
static bool stop_running(job_state_t end)
{
    job_state_t running = RUNNING;

    if (getpid() != process || !atomic_compare_exchange_strong(&job_state, &running, end))
        return false;
    mep_mailbox_ring();
    return true;
}

/* It returns at once, as the thread that it interrupts may hold a lock that the watchdog needs. */
static void on_sigterm(int number)
{
    int saved_errno = errno;
    struct sigaction current;

    /* A handler that the program set later may chain to this one. The signal is then its own. */
    if (sigaction(number, NULL, &current) == 0 && current.sa_handler != on_sigterm)
        return;
    if (!stop_running(TERMINATED) &&
        (getpid() != process || atomic_load(&job_state) == STOPPED || atomic_load(&finished)))
        die_of_sigterm();
    errno = saved_errno;
}

/* A program that handles or ignores the signal keeps it. */
static void replace_sigterm_handler(void (*expected)(int), void (*handler)(int))
{
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_RESTART};

    if (sigaction(SIGTERM, NULL, &old) == 0 && old.sa_handler == expected)
        sigaction(SIGTERM, &action, NULL);
}

void mep_watchdog_start(void)
{
    mep_mailbox_open(&mep_job.bootstrap, mep_job.reporting ? ROOM_FOR_ROW : ROOM_FOR_STALL, answer);
    if (!mep_job.has_threads || (!mep_job.reporting && !mep_job.settings.of[MEP_SET_STALL].number))
        return;
    atomic_store(&job_state, RUNNING);
    mep_thread_start(&thread, "multiep-watch", watch, NULL);
    process = getpid();
    if (mep_job.reporting)
        replace_sigterm_handler(SIG_DFL, on_sigterm);
}

void mep_watchdog_stop(void)
{
    if (process) {
        stop_running(STOPPED);
        pthread_join(thread, NULL);
        replace_sigterm_handler(on_sigterm, SIG_DFL);
    }
    mep_mailbox_close();
}

int mep_abort(MPI_Comm comm, int code)
{
    uint64_t deadline = mep_clock_now() + REPORT_TIMEOUT;

    if (mep_job.reporting && getpid() == process) {
        stop_running(ABORTED);
        while (!atomic_load(&finished) && mep_clock_now() < deadline)
            mep_futex_wait(&finished, 0, 100 * MEP_MS);
    }
    return HOST(Abort)(comm, code);
}
