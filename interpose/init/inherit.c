/* Threads and processes that a pinned OpenMP thread starts get the rank's whole mask. The caller
 * is widened for the length of the call, which leaves every attribute that it gives in force. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

#include "lib/pin/rank.h"

/* Type, name, parameters, arguments, and what to do first.
 * fork has handlers. The exec calls are here for vfork, as in Python's subprocess. */
#define STARTING_CALLS(X)                                                                       \
    X(int, pthread_create,                                                                      \
      (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *data), \
      (thread, attributes, run, data), mep_rank_note_new_thread((void *)run))                   \
    X(int, thrd_create, (thrd_t * thread, thrd_start_t run, void *data), (thread, run, data), ) \
    X(int, posix_spawn, SPAWN_PARAMETERS, (pid, path, actions, attributes, argv, envp), )       \
    X(int, posix_spawnp, SPAWN_PARAMETERS, (pid, path, actions, attributes, argv, envp), )      \
    X(int, system, (const char *command), (command), )                                          \
    X(FILE *, popen, (const char *command, const char *mode), (command, mode), )                \
    X(int, execv, (const char *path, char *const argv[]), (path, argv), )                       \
    X(int, execvp, (const char *path, char *const argv[]), (path, argv), )                      \
    X(int, execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp), )

#define SPAWN_PARAMETERS                                                       \
    (pid_t * pid, const char *path, const posix_spawn_file_actions_t *actions, \
     const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])

/* Where only a library of the program links us, libc comes before us, and nothing is next. */
static void *find_next(void *_Atomic *known, const char *name)
{
    if (!MEP_LOAD_RELAXED(known)) {
        void *next = dlsym(RTLD_NEXT, name);

        MEP_STORE_RELAXED(known, next ? next : dlsym(RTLD_DEFAULT, name));
    }
    return MEP_LOAD_RELAXED(known);
}

static void narrow_again(const mep_cpus_t *narrow)
{
    int cause = errno;

    mep_cpus_bind_thread(0, narrow);
    errno = cause;
}

#define DEFINE_WRAPPER(type, name, parameters, arguments, first) \
    static void *_Atomic next_##name;                            \
    MEP_EXPORT type name parameters                              \
    {                                                            \
        __typeof__(&name) next = find_next(&next_##name, #name); \
        mep_cpus_t narrow;                                       \
        first;                                                   \
        bool widened = mep_rank_widen(&narrow);                  \
        type result = next arguments;                            \
                                                                 \
        if (widened)                                             \
            narrow_again(&narrow);                               \
        return result;                                           \
    }
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
STARTING_CALLS(DEFINE_WRAPPER)

/* dlsym is not safe in the child of a fork, or in a signal handler, where exec is. */
__attribute__((constructor)) static void find_all(void)
{
#define FIND(type, name, ...) find_next(&next_##name, #name);
    STARTING_CALLS(FIND)
}
