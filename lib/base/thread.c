#include "lib/base/thread.h"

#include <signal.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"

mep_thread_t mep_thread_unknown;
MEP_THREAD_LOCAL mep_thread_t *mep_thread_current = &mep_thread_unknown;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_thread_t *all, *vacant;
static pthread_key_t exit_key;
static bool has_exit_key;

static void vacate(void *record)
{
    mep_thread_t *thread = record;

    mep_thread_current = &mep_thread_unknown;
    pthread_mutex_lock(&mutex);
    thread->next_vacant = vacant;
    vacant = thread;
    pthread_mutex_unlock(&mutex);
}

mep_thread_t *mep_thread_enrol(void)
{
    pthread_mutex_lock(&mutex);
    mep_thread_t *thread = vacant;
    if (thread) {
        vacant = thread->next_vacant;
    } else {
        thread = mep_calloc_isolated(sizeof *thread);
        thread->next = all;
        all = thread;
    }
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, vacate) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    pthread_mutex_unlock(&mutex);
    mep_thread_current = thread;
    return thread;
}

mep_thread_t *mep_thread_first(void)
{
    pthread_mutex_lock(&mutex);
    mep_thread_t *first = all;
    pthread_mutex_unlock(&mutex);
    return first;
}

void mep_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t blocked, saved;

    /* Faults must still reach their handlers: some runtimes watch their buffers that way. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (error)
        mep_fatal("cannot start the thread %s (%s); raise the limit on processes (ulimit -u)", name,
                  strerror(error));
    pthread_setname_np(*thread, name);
}
