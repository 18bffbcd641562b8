#include "interpose/process/thread_id.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/process/job.h"

/* omp_get_thread_num would give 0 to every thread inside a serialized nested region. */
static int (*ancestor_thread_num)(int level);
static int (*max_threads)(void);
static MEP_THREAD_LOCAL int given_id = -1;

static void *find_in_runtime(const char *name)
{
    /* An interpreter loads the runtime in a scope of its own. */
    static const char *const runtimes[] = {"libgomp.so.1", "libomp.so", "libomp.so.5",
                                           "libiomp5.so"};
    void *symbol = dlsym(RTLD_DEFAULT, name);

    for (size_t i = 0; !symbol && i < MEP_COUNT_OF(runtimes); i++) {
        void *runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_NOLOAD);

        symbol = runtime ? dlsym(runtime, name) : NULL;
    }
    return symbol;
}

void mep_thread_id_init(void)
{
    void *ancestor = find_in_runtime("omp_get_ancestor_thread_num");
    void *most = find_in_runtime("omp_get_max_threads");

    memcpy(&ancestor_thread_num, &ancestor, sizeof ancestor);
    memcpy(&max_threads, &most, sizeof most);
}

void mep_thread_id_set(int id)
{
    given_id = id;
}

int mep_thread_id(void)
{
    int id = given_id < 0 && ancestor_thread_num ? ancestor_thread_num(1) : given_id;

    return MEP_MAX(id, 0);
}

int mep_thread_id_limit(void)
{
    const char *text = getenv("OMP_NUM_THREADS");
    /* The question makes LLVM's runtime bind the main thread, and one mapping alone needs it. */
    bool asks = max_threads && (!text || mep_job.settings.of[MEP_SET_MAP].number == MEP_MAP_THREAD);
    long threads = asks ? max_threads() : text ? strtol(text, NULL, 10) : 1;

    return (int)MEP_MIN(MEP_MAX(threads, 1), MEP_MAX_ENDPOINTS);
}
