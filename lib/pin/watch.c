#include "lib/pin/watch.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/pin/rank.h"
#include "lib/sys/file.h"

/* Any shorter, and a thread that only starts up would look busy. */
#define MIN_INTERVAL (100 * MEP_MS)
#define MAX_INTERVAL (5 * MEP_SECOND)

/* Past this, ended threads make room for new ones. */
enum { MAX_THREADS = 1024 };

static struct {
    pthread_mutex_t lock;
    _Atomic uint64_t next_sample; /* 0 unless started */
    uint64_t last_sample, interval;
    mep_watched_t *threads;
    int count, peak;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint64_t demand_of(pid_t thread)
{
    unsigned long long running = 0, waiting = 0, user = 0, system = 0;
    char text[512];

    mep_file_read(text, sizeof text, "/proc/self/task/%d/schedstat", thread);
    if (sscanf(text, "%llu %llu", &running, &waiting) == 2 && running)
        return running + waiting;
    /* Without the scheduler's statistics, only the time spent running is known. */
    mep_file_read(text, sizeof text, "/proc/self/task/%d/stat", thread);
    if (strrchr(text, ')'))
        sscanf(strrchr(text, ')'), ") %*c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %llu %llu", &user,
               &system);
    return (user + system) * MEP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

static mep_watched_t *record_of(pid_t id)
{
    mep_watched_t *ended = NULL;

    for (mep_watched_t *thread = watch.threads; thread && thread < watch.threads + watch.count;
         thread++) {
        if (thread->id == id)
            return thread;
        if (watch.count == MAX_THREADS && !ended && !thread->alive && !thread->busy_at_peak)
            ended = thread;
    }
    if (watch.count < MAX_THREADS) {
        watch.threads = mep_realloc(watch.threads, (size_t)++watch.count, sizeof *watch.threads);
        ended = &watch.threads[watch.count - 1];
    }
    if (ended)
        *ended = (mep_watched_t){.id = id};
    return ended;
}

/* A thread has the program's name unless it is given one, and the program may be multiep-bench. */
static bool is_helper(const mep_watched_t *thread)
{
    return strncmp(thread->name, "multiep", strlen("multiep")) == 0 &&
           strncmp(thread->name, program_invocation_short_name, sizeof thread->name - 1) != 0;
}

static void sample_thread(pid_t id, void *interval)
{
    mep_cpus_t cpus = mep_cpus_of_thread(id);
    mep_watched_t *thread = mep_cpus_count(&cpus) ? record_of(id) : NULL;
    uint64_t demand = demand_of(id), elapsed = *(uint64_t *)interval;

    if (!thread || !mep_file_read(thread->name, sizeof thread->name, "/proc/self/task/%d/comm", id))
        return;
    thread->name[strcspn(thread->name, "\n")] = '\0';
    thread->cpus = cpus;
    thread->alive = true;
    thread->busy =
        !is_helper(thread) && elapsed >= MIN_INTERVAL && demand >= thread->demand + elapsed / 2;
    thread->demand = demand;
}

static void sample(uint64_t now)
{
    uint64_t elapsed = watch.last_sample ? now - watch.last_sample : 0;
    int busy = 0;

    for (int i = 0; i < watch.count; i++)
        watch.threads[i].alive = watch.threads[i].busy = false;
    mep_rank_each_thread(sample_thread, &elapsed);
    watch.last_sample = now;
    for (int i = 0; i < watch.count; i++)
        busy += watch.threads[i].busy;
    if (busy < watch.peak)
        return;
    watch.peak = busy;
    for (int i = 0; i < watch.count; i++)
        watch.threads[i].busy_at_peak = watch.threads[i].busy;
}

void mep_watch_start(void)
{
    sample(mep_clock_now());
    watch.interval = MIN_INTERVAL;
    MEP_RELEASE(&watch.next_sample, watch.last_sample + watch.interval); /* to mep_watch_tick */
}

void mep_watch_tick(void)
{
    uint64_t due = MEP_ACQUIRE(&watch.next_sample), now = mep_clock_now();

    if (!due || now < due)
        return;
    pthread_mutex_lock(&watch.lock);
    if (MEP_LOAD_RELAXED(&watch.next_sample)) {
        sample(now);
        watch.interval = MEP_MIN(watch.interval * 3 / 2, MAX_INTERVAL);
        MEP_STORE_RELAXED(&watch.next_sample, now + watch.interval);
    }
    pthread_mutex_unlock(&watch.lock);
}

mep_watched_list_t mep_watch_finish(void)
{
    pthread_mutex_lock(&watch.lock);
    if (MEP_LOAD_RELAXED(&watch.next_sample))
        sample(mep_clock_now());
    MEP_STORE_RELAXED(&watch.next_sample, 0);
    pthread_mutex_unlock(&watch.lock);
    return (mep_watched_list_t){watch.threads, watch.count};
}
