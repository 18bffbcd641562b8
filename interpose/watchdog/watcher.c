#include "interpose/watchdog/watcher.h"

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

enum { ROOM_FOR_STALL = 8 << 10, ROOM_FOR_ROW = 512 << 10, MOST_DOUBLINGS = 10 };

#define LONGEST_TICK (2 * MEP_SECOND)

/* Launchers follow SIGTERM with SIGKILL after as little as a second. */
#define PATIENCE_FOR_ROWS (500 * MEP_MS)
#define PATIENCE_FOR_REPORT (5 * MEP_SECOND)

typedef enum { RUNNING, TERMINATED, ABORTED, STOPPED } fate_t;

static _Atomic fate_t fate = STOPPED;
static _Atomic uint32_t finished;
static pthread_t thread;
static pid_t process; /* a child of fork has no watcher */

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
        const void *block = mep_board_answer_of(rank, &bytes);

        if (bytes)
            mep_rank_unpack(MEP_ADD_ROW(report.ranks), block);
    }
    mep_gather_write_partial(&report, cause);
}

/* One rank of the node writes it. The others stay until then, since it needs their rows. */
static void leave_partial_report(const char *cause)
{
    uint64_t deadline = mep_clock_now() + PATIENCE_FOR_REPORT;

    while (mep_job.reporting && !mep_board_times_asked(MEP_ASK_FOR_ROW) &&
           mep_clock_now() < deadline) {
        if (mep_board_ask(MEP_ASK_FOR_ROW, 0, PATIENCE_FOR_ROWS)) {
            write_partial_report(cause);
            mep_board_end_question(MEP_ASK_FOR_ROW);
        } else {
            mep_board_attend(10 * MEP_MS);
        }
    }
}

static void end_stalled_job(uint64_t tick)
{
    struct timespec pause = mep_clock_timespec(2 * tick);

    leave_partial_report("a stall");
    /* Other nodes are about to explain their side. */
    nanosleep(&pause, NULL);
    mep_log_error("ending the stalled job, since MULTIEP_STALL_ABORT=1");
    _exit(EXIT_FAILURE);
}

/* A program that waits long by design is not nagged: each further stall must last twice as long. */
static void look_for_stall(uint64_t limit, uint64_t passed, uint64_t tick)
{
    unsigned times = mep_board_times_asked(MEP_ASK_ABOUT_STALL);
    uint64_t still_for = mep_stall_look(passed);

    if (still_for < limit << MEP_MIN(times, MOST_DOUBLINGS) ||
        !mep_board_ask(MEP_ASK_ABOUT_STALL, times, LONGEST_TICK))
        return;
    mep_stall_explain(still_for);
    mep_board_end_question(MEP_ASK_ABOUT_STALL);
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
    for (uint64_t looked = mep_clock_now(); atomic_load(&fate) == RUNNING;) {
        mep_board_attend(tick);

        uint64_t passed = mep_clock_now() - looked;
        if (limit && passed >= tick) {
            /* The time that a job spends suspended is no stall. */
            look_for_stall(limit, MEP_MIN(passed, 2 * tick), tick);
            looked += passed;
        }
    }
    if (atomic_load(&fate) != STOPPED)
        leave_partial_report(atomic_load(&fate) == ABORTED ? "MPI_Abort" : "SIGTERM");
    if (atomic_load(&fate) == TERMINATED)
        die_of_sigterm();
    atomic_store(&finished, 1);
    mep_futex_wake(&finished);
    return unused;
}

/* False if the watcher is not there to take it on. */
static bool seal_fate(fate_t end)
{
    fate_t running = RUNNING;

    if (getpid() != process || !atomic_compare_exchange_strong(&fate, &running, end))
        return false;
    mep_board_ring();
    return true;
}

/* It returns at once, as the thread that it interrupts may hold a lock that the watcher needs. */
static void on_sigterm(int number)
{
    int saved_errno = errno;
    struct sigaction current;

    /* A handler that the program set later may chain to this one. The signal is then its own. */
    if (sigaction(number, NULL, &current) == 0 && current.sa_handler != on_sigterm)
        return;
    if (!seal_fate(TERMINATED) &&
        (getpid() != process || atomic_load(&fate) == STOPPED || atomic_load(&finished)))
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

void mep_watcher_start(void)
{
    mep_board_open(&mep_job.bootstrap, mep_job.reporting ? ROOM_FOR_ROW : ROOM_FOR_STALL, answer);
    if (!mep_job.has_threads || (!mep_job.reporting && !mep_job.settings.of[MEP_SET_STALL].number))
        return;
    atomic_store(&fate, RUNNING);
    mep_thread_start(&thread, "multiep-watch", watch, NULL);
    process = getpid();
    if (mep_job.reporting)
        replace_sigterm_handler(SIG_DFL, on_sigterm);
}

void mep_watcher_stop(void)
{
    if (process) {
        seal_fate(STOPPED);
        pthread_join(thread, NULL);
        replace_sigterm_handler(on_sigterm, SIG_DFL);
    }
    mep_board_close();
}

int mep_abort(MPI_Comm comm, int code)
{
    uint64_t deadline = mep_clock_now() + PATIENCE_FOR_REPORT;

    if (mep_job.reporting && getpid() == process) {
        seal_fate(ABORTED);
        while (!atomic_load(&finished) && mep_clock_now() < deadline)
            mep_futex_wait(&finished, 0, 100 * MEP_MS);
    }
    return HOST(Abort)(comm, code);
}
