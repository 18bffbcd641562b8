#include "lib/base/thread.h"

#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"

enum { STACK_BYTES = 2 << 20 };

mep_thread_t mep_thread_unknown;
MEP_THREAD_LOCAL mep_thread_t *mep_thread_current = &mep_thread_unknown;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mep_thread_t *all, *free_records;
static pthread_key_t exit_key;
static bool has_exit_key;

static void release_record(void *record)
{
    mep_thread_t *thread = record;

    mep_thread_current = &mep_thread_unknown;
    thread->is_background = false;
    pthread_mutex_lock(&mutex);
    thread->next_free = free_records;
    free_records = thread;
    pthread_mutex_unlock(&mutex);
}

mep_thread_t *mep_thread_register(void)
{
    pthread_mutex_lock(&mutex);
    mep_thread_t *thread = free_records;
    if (thread) {
        free_records = thread->next_free;
    } else {
        thread = mep_calloc_isolated(sizeof *thread);
        thread->next = all;
        all = thread;
    }
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, release_record) == 0;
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

static int add_thread_locals(struct dl_phdr_info *object, size_t size, void *bytes)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)bytes += object->dlpi_phdr[i].p_memsz;
    return 0;
}

static int create(pthread_t *thread, void *(*run)(void *), void *argument)
{
    size_t stack_bytes = STACK_BYTES;
    pthread_attr_t attributes;
    sigset_t blocked, saved;

    /* The default is ulimit -s, which may be gigabytes. Thread-local data comes out of it. */
    dl_iterate_phdr(add_thread_locals, &stack_bytes);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);

    /* Faults must still reach their handlers: some runtimes watch their buffers that way. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);

    int error = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

void mep_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    int error;

    /* The kernel goes on counting a thread for a moment after it has been joined. */
    for (int tries = 0; (error = create(thread, run, argument)) == EAGAIN && tries < 1000; tries++)
        usleep(1000);
    if (error)
        mep_fatal("cannot start the thread %s (%s); raise the limit on processes (ulimit -u)", name,
                  strerror(error));
    pthread_setname_np(*thread, name);
}

static void *wait_at_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

bool mep_thread_trial_begin(mep_thread_trial_t *trial, int count)
{
    *trial = (mep_thread_trial_t){.threads = mep_calloc((size_t)count, sizeof(pthread_t))};
    pthread_mutex_init(&trial->gate, NULL);
    pthread_mutex_lock(&trial->gate);
    while (trial->count < count &&
           create(&trial->threads[trial->count], wait_at_gate, &trial->gate) == 0)
        trial->count++;
    return trial->count == count;
}

void mep_thread_trial_end(mep_thread_trial_t *trial)
{
    pthread_mutex_unlock(&trial->gate);
    while (trial->count)
        pthread_join(trial->threads[--trial->count], NULL);
    pthread_mutex_destroy(&trial->gate);
    free(trial->threads);
}
