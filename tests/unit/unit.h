/* What the unit tests of lib/ share. A program is a list of checks:
 *
 *     UNIT_MAIN(NAMED(first), NAMED(second))
 *
 * Its arguments choose checks by name. `unit_test NAME` in a case builds and runs it.
 */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include "lib/base/bootstrap.h"
#include "lib/base/compiler.h"
#include "lib/base/memory.h"
#include "tests/random/dice.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef UNIT_THREAD_SANITIZER
#define UNIT_THREAD_SANITIZER 0
#endif

#define CHECK(condition) ((condition) ? (void)0 : unit_fail(__FILE__, __LINE__, "not " #condition))
#define CHECK_EQ(got, wanted) \
    unit_check_equal((long long)(got), (long long)(wanted), #got, __FILE__, __LINE__)
#define CHECK_TEXT(got, wanted) unit_check_text(got, wanted, true, __FILE__, __LINE__)
#define CHECK_CONTAINS(got, part) unit_check_text(got, part, false, __FILE__, __LINE__)

#define NAMED(function)     \
    {                       \
#function, function \
    }
#define UNIT_MAIN(...)                                              \
    int main(int argc, char **argv)                                 \
    {                                                               \
        static const unit_check_t checks[] = {__VA_ARGS__};         \
                                                                    \
        unit_run(checks, MEP_COUNT_OF(checks), argv + 1, argc - 1); \
        return 0;                                                   \
    }

typedef struct {
    const char *name;
    void (*run)(void);
} unit_check_t;

static inline _Noreturn void unit_fail(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    _Exit(EXIT_FAILURE);
}

static inline void unit_check_equal(long long got, long long wanted, const char *text,
                                    const char *file, int line)
{
    if (got == wanted)
        return;
    fprintf(stderr, "got %lld, wanted %lld\n", got, wanted);
    unit_fail(file, line, text);
}

static inline void unit_check_text(const char *got, const char *wanted, bool whole,
                                   const char *file, int line)
{
    if (got && (whole ? strcmp(got, wanted) == 0 : strstr(got, wanted) != NULL))
        return;
    fprintf(stderr, "got \"%s\", wanted \"%s\"\n", got ? got : "(null)", wanted);
    unit_fail(file, line, whole ? "the text differs" : "the text lacks that part");
}

static inline void unit_run(const unit_check_t *checks, size_t count, char **names, int name_count)
{
    int ran = 0;

    for (size_t i = 0; i < count; i++) {
        bool chosen = name_count == 0;

        for (int n = 0; n < name_count; n++)
            chosen |= strcmp(names[n], checks[i].name) == 0;
        if (!chosen)
            continue;
        dprintf(STDOUT_FILENO, "%s\n", checks[i].name);
        checks[i].run();
        ran++;
    }
    CHECK(ran > 0 && ran >= name_count);
}

/* Makes the folders on its path too. */
static inline void unit_write_file(const char *path, const char *text)
{
    char folder[256];

    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, S_IRWXU);
    }

    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

typedef struct {
    char text[4096];
} unit_output_t;

/* Runs `function` in a child process, which must be killed by `fatal_signal`, or succeed if that is
 * 0. Returns its stderr. */
static inline unit_output_t unit_capture_until(void (*function)(void), int fatal_signal)
{
    unit_output_t output = {0};
    FILE *file = tmpfile();
    int status;

    CHECK(file);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(file), STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        function();
        _Exit(0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(fatal_signal ? WIFSIGNALED(status) && WTERMSIG(status) == fatal_signal : status == 0);
    CHECK(pread(fileno(file), output.text, sizeof output.text - 1, 0) >= 0);
    fclose(file);
    return output;
}

/* For code that logs. */
static inline unit_output_t unit_capture(void (*function)(void))
{
    return unit_capture_until(function, 0);
}

/* Ranks as threads of this process. */

typedef void unit_rank_main_t(const mep_bootstrap_t *bootstrap);

typedef struct {
    pthread_barrier_t barrier;
    const void **offers;
    unit_rank_main_t *rank_main;
} unit_job_t;

static inline void unit_barrier(const mep_bootstrap_t *self)
{
    pthread_barrier_wait(&((unit_job_t *)self->context)->barrier);
}

static inline void unit_allgather(const mep_bootstrap_t *self, const void *mine, void *all,
                                  size_t bytes)
{
    const void **offers = ((unit_job_t *)self->context)->offers;

    offers[self->rank] = mine;
    unit_barrier(self);
    for (int rank = 0; all && rank < self->size; rank++)
        if ((char *)all + (size_t)rank * bytes != offers[rank])
            memcpy((char *)all + (size_t)rank * bytes, offers[rank], bytes);
    unit_barrier(self);
}

static inline void unit_gather(const mep_bootstrap_t *self, const void *mine, void *all,
                               size_t bytes)
{
    unit_allgather(self, mine, self->rank == 0 ? all : NULL, bytes);
}

static inline void *unit_start_rank(void *argument)
{
    const mep_bootstrap_t *bootstrap = argument;

    ((unit_job_t *)bootstrap->context)->rank_main(bootstrap);
    return NULL;
}

/* Runs `rank_main` on `size` threads at once, and waits for them all. */
static inline void unit_ranks(int size, unit_rank_main_t *rank_main)
{
    unit_job_t job = {.offers = mep_calloc((size_t)size, sizeof(void *)), .rank_main = rank_main};
    mep_bootstrap_t *bootstraps = mep_calloc((size_t)size, sizeof *bootstraps);
    pthread_t *threads = mep_calloc((size_t)size, sizeof *threads);

    pthread_barrier_init(&job.barrier, NULL, (unsigned)size);
    for (int rank = 0; rank < size; rank++) {
        bootstraps[rank] = (mep_bootstrap_t){.rank = rank,
                                             .size = size,
                                             .allgather = unit_allgather,
                                             .gather = unit_gather,
                                             .context = &job};
        CHECK(pthread_create(&threads[rank], NULL, unit_start_rank, &bootstraps[rank]) == 0);
    }
    for (int rank = 0; rank < size; rank++)
        pthread_join(threads[rank], NULL);
    pthread_barrier_destroy(&job.barrier);
    free(threads);
    free(bootstraps);
    free((void *)job.offers);
}

#endif
