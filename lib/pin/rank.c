#include "lib/pin/rank.h"

#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/pin/apply.h"
#include "lib/pin/decide.h"
#include "lib/sys/file.h"
#include "lib/sys/loaded.h"

static mep_cpus_t rank_cpus;
/* Read at load, since a thread's getenv would race with setenv. */
static mep_cpus_t background_cpus, main_thread_cpus;
static bool openmp_binds;
static atomic_bool widening_enabled;

static void read_first_mask(void)
{
    if (!mep_cpus_count(&rank_cpus))
        rank_cpus = mep_cpus_of_thread(0);
}

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
/* libgomp binds the main thread in its constructor, which runs before that of a preloaded library.
 * The resolver of an indirect function runs earlier still, as the library is relocated. */
__attribute__((used)) static void (*resolve_first_mask(void))(void)
{
    syscall(SYS_sched_getaffinity, 0, sizeof rank_cpus, &rank_cpus);
    return read_first_mask;
}
static void learn_first_mask(void) __attribute__((ifunc("resolve_first_mask")));
#else
#define learn_first_mask read_first_mask
#endif

const mep_cpus_t *mep_rank_cpus(void)
{
    return &rank_cpus;
}

static bool is_openmp(const mep_loaded_t *library, void *unused)
{
    static const char *const runtimes[] = {"/libgomp", "/libomp", "/libiomp", "/libnvomp",
                                           "/libcraymp"};

    (void)unused;
    for (size_t i = 0; i < MEP_COUNT_OF(runtimes); i++)
        if (strstr(library->path, runtimes[i]))
            return true;
    return false;
}

bool mep_rank_has_openmp(void)
{
    return mep_loaded_visit(is_openmp, NULL);
}

void mep_rank_note_new_thread(const void *routine)
{
    if (!mep_cpus_count(&main_thread_cpus) || syscall(SYS_gettid) != getpid())
        return;

    mep_cpus_t mask = mep_cpus_of_thread(0);
    mep_loaded_t library;
    if (mep_cpus_equal(&mask, &rank_cpus) && mep_cpus_within(&main_thread_cpus, &mask) &&
        mep_loaded_at(&library, routine) && is_openmp(&library, NULL))
        mep_cpus_bind_thread(0, &main_thread_cpus);
}

void mep_rank_enable_widening(bool enabled)
{
    MEP_STORE_RELAXED(&widening_enabled, enabled && openmp_binds);
}

/* Without OpenMP, a narrower mask is the program's own choice, for its children too. */
static bool is_narrowed_by_openmp(mep_cpus_t *mask)
{
    if (!MEP_LOAD_RELAXED(&widening_enabled))
        return false;
    *mask = mep_cpus_of_thread(0);
    return !mep_cpus_equal(mask, &rank_cpus) && mep_cpus_within(mask, &rank_cpus) &&
           mep_rank_has_openmp();
}

bool mep_rank_widen(mep_cpus_t *narrow)
{
    return is_narrowed_by_openmp(narrow) && mep_cpus_bind_thread(0, &rank_cpus);
}

static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static bool forks_narrowed;

/* Decided in the parent, because the child may find the dynamic linker's lock taken. */
static void before_fork(void)
{
    mep_cpus_t mask;

    pthread_mutex_lock(&fork_lock);
    forks_narrowed = is_narrowed_by_openmp(&mask);
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&fork_lock);
}

static void after_fork_in_child(void)
{
    if (forks_narrowed)
        mep_cpus_bind_thread(0, &rank_cpus);
    MEP_STORE_RELAXED(&widening_enabled, false);
    main_thread_cpus = (mep_cpus_t){{0}};
    pthread_mutex_unlock(&fork_lock);
}

__attribute__((constructor)) static void start(void)
{
    const char *summary = getenv(MEP_PIN_SUMMARY);

    learn_first_mask();
    background_cpus = mep_cpus_parse(getenv(MEP_PIN_BACKGROUND));
    main_thread_cpus = mep_cpus_parse(getenv(MEP_PIN_MAIN_THREAD));
    openmp_binds = mep_decision_openmp_places() || mep_decision_openmp_binds();
    mep_rank_enable_widening(summary && strncmp(summary, "off", strlen("off")) != 0);
    if (openmp_binds)
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void mep_rank_place_background(void)
{
    mep_cpus_t spare = background_cpus;

    mep_cpus_intersect(&spare, &rank_cpus);
    mep_cpus_bind_thread(0, mep_cpus_count(&spare) ? &spare : &rank_cpus);
}

void mep_rank_each_thread(void (*visit)(pid_t thread, void *context), void *context)
{
    DIR *threads = opendir("/proc/self/task");

    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (*entry->d_name != '.')
            visit((pid_t)strtol(entry->d_name, NULL, 10), context);
    closedir(threads);
}

static void move_thread(pid_t thread, void *cpus)
{
    mep_cpus_t mask = mep_cpus_of_thread(thread);

    if (mep_cpus_equal(&mask, &rank_cpus))
        mep_cpus_bind_thread(thread, cpus);
}

void mep_rank_move(const mep_cpus_t *cpus)
{
    mep_cpus_t target = *cpus;

    mep_rank_each_thread(move_thread, &target);
    rank_cpus = target;
}

int mep_rank_nic_distance(const char *pci_address)
{
    const char *planned = getenv(MEP_PIN_NIC);
    char list[4096];

    if (planned && strcmp(planned, pci_address) == 0)
        return MEP_NIC_PLANNED;
    mep_file_read(list, sizeof list, "/sys/bus/pci/devices/%s/local_cpulist", pci_address);

    mep_cpus_t local = mep_cpus_parse(list), own = mep_cpus_of_thread(0);
    return 2 * mep_cpus_count_common(&local, &own) >= mep_cpus_count(&own) ? MEP_NIC_LOCAL
                                                                           : MEP_NIC_FAR;
}
