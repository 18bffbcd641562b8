/* Imbalances whose place and size are known. With BALANCED set, all ranks work as the late one
 * does.
 */
#include "tests/report/late.h"

enum { STEPS = 10, LONG_MS = 50, SHORT_MS = 1 };

static void work(int late_rank)
{
    sleep_ms(rank == late_rank || getenv("BALANCED") ? LONG_MS : SHORT_MS);
}

/* Nothing in its name says that it is a wrapper. */
static void total(int *value)
{
    MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INT, MPI_MAX, WORLD);
}

static void even_phase(int *value)
{
    sleep_ms(5);
    total(value);
}

static void uneven_phase(int *value)
{
    work(1);
    total(value); /* the late line */
}

static void behind_a_wrapper(void)
{
    for (int step = 0, value = 0; step < STEPS; step++) {
        even_phase(&value);
        uneven_phase(&value);
    }
}

static void wait_for_halos(MPI_Request requests[2])
{
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void uneven_sweep(void)
{
    int in, out = 0;
    MPI_Request requests[2];

    work(1);
    MPI_Irecv(&in, 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_INT, rank ^ 1, 0, WORLD, &requests[1]);
    wait_for_halos(requests);
}

static void in_an_exchange(void)
{
    for (int step = 0; step < STEPS; step++)
        uneven_sweep();
}

static void first_stage(void)
{
    work(ranks - 1);
    if (rank < ranks - 1)
        MPI_Recv(NULL, 0, MPI_INT, rank + 1, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank > 0)
        MPI_Send(NULL, 0, MPI_INT, rank - 1, 0, WORLD);
}

/* Each rank waits for the next, and only the last is to blame. */
static void passed_along(void)
{
    for (int step = 0; step < STEPS; step++)
        first_stage();
}

static void other_phase(int *value)
{
    work(0);
    total(value);
}

/* Both ranks wait as long as they cause waiting. */
static void by_turns(void)
{
    for (int step = 0, value = 0; step < STEPS; step++) {
        uneven_phase(&value);
        other_phase(&value);
    }
}

/* The late message comes first in the array, and after the time for which requests are watched. */
static void long_wait_among_others(void)
{
    MPI_Request requests[2];

    hold_back(1, 400);
    for (int i = 0; rank == 0 && i < 2; i++)
        MPI_Irecv(NULL, 0, MPI_INT, i + 1, 0, WORLD, &requests[i]);
    if (rank == 0)
        wait_for_halos(requests);
    else if (rank <= 2)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
}

static double step_began, stalled_s;

/* Counts a step that took far longer than it should. */
static void watch_for_stalls(void)
{
    double now = MPI_Wtime();

    if (step_began > 0 && now - step_began > 2e-3)
        stalled_s += now - step_began;
    step_began = now;
}

static void print_stalls(void)
{
    watch_for_stalls();
    if (rank == 0)
        dprintf(STDOUT_FILENO, "%f\n", stalled_s);
}

static void brief_synchronous_sends(void)
{
    for (int step = 0; step < 300; step++) {
        watch_for_stalls();
        if (rank == 0) {
            MPI_Ssend(NULL, 0, MPI_INT, 1, 0, WORLD);
        } else {
            nanosleep(&(struct timespec){0, 300000}, NULL);
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        }
    }
    print_stalls();
}

static void lopsided_exchange(void)
{
    static char out[32 << 20], in[sizeof out];

    for (int step = 0; step < 3; step++)
        MPI_Sendrecv(out, rank ? LENGTH(out) : 1, MPI_CHAR, rank ^ 1, 0, in, rank ? 1 : LENGTH(in),
                     MPI_CHAR, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void only_at_first(void)
{
    hold_back(1, 200);
    MPI_Barrier(WORLD);
    sleep_ms(200);
}

static void spin_us(int microseconds)
{
    for (double until = MPI_Wtime() + microseconds * 1e-6; MPI_Wtime() < until;)
        continue;
}

static void brief_waits(void)
{
    for (int step = 0, in; step < 30000; step++) {
        watch_for_stalls();
        spin_us(rank == 1 ? 4 : 1);
        MPI_Sendrecv(&step, 1, MPI_INT, rank ^ 1, 0, &in, 1, MPI_INT, rank ^ 1, 0, WORLD,
                     MPI_STATUS_IGNORE);
    }
    print_stalls();
}

/* Prints the share of the run that it spends moving data, which no waiting is part of. */
static void copying(void)
{
    static char out[4 << 20], in[sizeof out];
    double began = MPI_Wtime(), moving = 0;

    for (int step = 0; step < STEPS; step++) {
        sleep_ms(5);
        moving -= MPI_Wtime();
        for (int i = 0; i < 10; i++)
            MPI_Sendrecv(out, sizeof out, MPI_CHAR, 0, 0, in, sizeof in, MPI_CHAR, 0, 0, WORLD,
                         MPI_STATUS_IGNORE);
        moving += MPI_Wtime();
    }
    dprintf(STDOUT_FILENO, "%f\n", moving / (MPI_Wtime() - began));
}

static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    MPI_Barrier(WORLD);
}

/* More stacks than are kept. */
static void recursion(void)
{
    descend(2999);
}

/* These run until each rank has spent so long in their calls that they matter, on any machine. */
static bool all_go_on(double spent)
{
    int more = spent < 0.15;

    total(&more);
    return more;
}

static void one_sided(void)
{
    static int cells[64];
    MPI_Win window;
    int rounds = 0;

    MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    for (double spent = 0; all_go_on(spent); rounds++) {
        spent -= MPI_Wtime();
        for (int i = 0; i < LENGTH(cells); i++)
            MPI_Put(&rounds, 1, MPI_INT, rank ^ 1, i, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
        spent += MPI_Wtime();
        CHECK_EQ(cells[LENGTH(cells) - 1], rounds);
    }
    MPI_Win_free(&window);
    if (rank == 0)
        dprintf(STDOUT_FILENO, "%d\n", rounds * LENGTH(cells));
}

static void independent_writes(void)
{
    static char block[1 << 20];
    MPI_File file;

    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    for (double spent = 0; all_go_on(spent); spent += MPI_Wtime()) {
        spent -= MPI_Wtime();
        MPI_File_write_at(file, rank * LENGTH(block), block, LENGTH(block), MPI_CHAR,
                          MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

CHECK_MAIN(MPI_THREAD_SINGLE, ONLY_BY_NAME(behind_a_wrapper), ONLY_BY_NAME(in_an_exchange),
           ONLY_BY_NAME(passed_along), ONLY_BY_NAME(by_turns), ONLY_BY_NAME(long_wait_among_others),
           ONLY_BY_NAME(brief_synchronous_sends), ONLY_BY_NAME(lopsided_exchange),
           ONLY_BY_NAME(only_at_first), ONLY_BY_NAME(brief_waits), ONLY_BY_NAME(copying),
           ONLY_BY_NAME(recursion), ONLY_BY_NAME(one_sided), ONLY_BY_NAME(independent_writes))
