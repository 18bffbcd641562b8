#include "lib/pin/places.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/pin/apply.h"
#include "lib/pin/cores.h"
#include "lib/sys/words.h"

#define PLACES "OMP_PLACES"
#define PROC_BIND "OMP_PROC_BIND"
#define EXACT_PLACES "MULTIEP_INTERNAL_PIN_PLACES"

/* Lists those of OpenMP's variables that we have set. */
#define EXPORTED "MULTIEP_INTERNAL_PIN_EXPORTED"

/* `first` stands in for the first place. The spare cores come last, for a program that raises its
 * thread count later. */
static void list_places(const char *variable, const mep_decision_t *decision,
                        const mep_cpus_t *first)
{
    const mep_placement_t *placement = decision->placement;
    int count = decision->nested ? placement->threads : placement->place_count;
    char *text;
    size_t size;
    FILE *places = open_memstream(&text, &size);

    if (!places)
        mep_fatal("out of memory");
    for (int i = 0; i < count; i++) {
        const char *before = i ? ",{" : "{";

        MEP_FOR_EACH_CPU (cpu, i ? &placement->places[i] : first) {
            fprintf(places, "%s%d", before, cpu);
            before = ",";
        }
        fputc('}', places);
    }
    fclose(places);
    setenv(variable, text, 1);
    free(text);
}

/* GNU's runtime binds the main thread to the first place as it loads, before any pool has counted
 * its CPUs. So that place is the whole share, and mep_rank_note_new_thread narrows it. */
static void defer_main_thread(const mep_decision_t *decision)
{
    const mep_placement_t *placement = decision->placement;

    list_places(PLACES, decision, &placement->share);
    list_places(EXACT_PLACES, decision, placement->places);
    setenv(MEP_PIN_MAIN_THREAD, mep_cpus_format(placement->places).text, 1);
}

void mep_places_export(const mep_decision_t *decision)
{
    const char *preloaded = getenv("LD_PRELOAD");
    bool has_library = preloaded && strstr(preloaded, "libmultiep-");
    const mep_cpus_t *share = &decision->placement->share;

    /* A list is exact, but needs the library to keep LLVM's runtime from crashing at a fork. */
    if (has_library && decision->defers_main_thread)
        defer_main_thread(decision);
    else if (has_library)
        list_places(PLACES, decision, decision->placement->places);
    else
        setenv(PLACES,
               decision->placement->threads > mep_cores_count(&decision->topology, share)
                   ? "threads"
                   : "cores",
               1);
    setenv(EXPORTED, mep_decision_openmp_binds() ? PLACES : PLACES "," PROC_BIND, 1);
    /* Spreading the outer team leaves each inner one places of its own. */
    if (!mep_decision_openmp_binds())
        setenv(PROC_BIND, decision->nested ? "spread,close" : "close", 1);
    unsetenv("KMP_AFFINITY");
    unsetenv("GOMP_CPU_AFFINITY");
}

void mep_places_withdraw(void)
{
    const char *exported = getenv(EXPORTED);
    int (*start_runtime)(void) = dlsym(RTLD_DEFAULT, "omp_get_level");
    char variable[32];

    if (!exported)
        return;
    /* LLVM's runtime reads its variables only at the first call. */
    if (start_runtime)
        start_runtime();
    while (mep_words_next(&exported, variable, sizeof variable))
        unsetenv(variable);
    unsetenv(EXPORTED);
    unsetenv(EXACT_PLACES);
    unsetenv(MEP_PIN_MAIN_THREAD);
}

/* The launcher's list in the environment. LLVM's runtime (14, at least) reads it again in the child
 * of a fork, and crashes. Its handler may run before ours, so the entry is renamed in the parent
 * for the length of the fork, and stays so in the child. A process without that runtime leaves the
 * entry alone: it may be a wrapper, whose child becomes the program. */
static char *entry;
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;

/* Intel's is the same code. The kernel is asked, because it knows files by their real names, and
 * because the dynamic linker's lock may be taken for good in the child of an earlier fork. */
static bool may_have_llvm_runtime(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[PATH_MAX];

    if (!maps)
        return true;
    /* Linked statically, it has no file, and announces itself in this variable. */
    snprintf(line, sizeof line, "__KMP_REGISTERED_LIB_%d", getpid());

    bool found = getenv(line);
    while (!found && fgets(line, sizeof line, maps))
        found = strstr(line, "/libomp") || strstr(line, "/libiomp");
    fclose(maps);
    return found;
}

static void before_fork(void)
{
    pthread_mutex_lock(&fork_lock);
    if (entry && may_have_llvm_runtime())
        *entry = '_';
}

static void after_fork_in_parent(void)
{
    if (entry)
        *entry = *PLACES;
    pthread_mutex_unlock(&fork_lock);
}

static void after_fork_in_child(void)
{
    if (entry && *entry != *PLACES)
        entry = NULL;
    pthread_mutex_unlock(&fork_lock);
}

__attribute__((constructor)) static void adopt_list(void)
{
    const char *exact = getenv(EXACT_PLACES);

    if (!getenv(PLACES) || !getenv(EXPORTED))
        return;
    /* LLVM's runtime binds the main thread only at its first call, and would undo our narrowing. */
    if (exact && may_have_llvm_runtime())
        setenv(PLACES, exact, 1);
    entry = getenv(PLACES) - strlen(PLACES "=");
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
