#include "interpose/profile/activity.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/memory.h"

const char *const mep_call_names[MEP_CALL_COUNT] = {
    [MEP_CALL_NONE] = "",
#define MEP_USE(name, parameters)
#define MEP_ROW(name, ...) [MEP_CALL_##name] = "MPI_" #name,
#include "interpose/abi/calls.def"
};

MEP_THREAD_LOCAL mep_activity_t *mep_activity_current;

static _Atomic(mep_activity_t *) first;

mep_activity_t *mep_activity_first(void)
{
    return atomic_load(&first);
}

bool mep_activity_any_communicated(void)
{
    const mep_activity_t *thread = mep_activity_first();

    while (thread && !thread->communicated)
        thread = thread->next;
    return thread;
}

bool mep_activity_waits_in_host(void)
{
    static unsigned tests;
    unsigned before = tests;
    bool blocked = false;

    tests = 0;
    for (const mep_activity_t *thread = mep_activity_first(); thread; thread = thread->next) {
        tests += MEP_LOAD_RELAXED(&thread->host_tests);
        blocked |= MEP_LOAD_RELAXED(&thread->call) != MEP_CALL_NONE;
    }
    return blocked || tests != before;
}

mep_activity_t *mep_activity_register(void)
{
    const mep_thread_t *thread = mep_thread_self();
    mep_activity_t *self = mep_activity_first();

    /* It passes from a dead thread to a new one along with the thread's record. */
    while (self && self->thread != thread)
        self = self->next;
    if (!self) {
        self = mep_calloc_isolated(sizeof *self);
        self->thread = thread;
        self->next = mep_activity_first();
        while (!atomic_compare_exchange_weak(&first, &self->next, self))
            continue;
    }
    MEP_STORE_RELAXED(&self->tid, (int)syscall(SYS_gettid));
    return mep_activity_current = self;
}
