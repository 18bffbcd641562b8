#include "lib/transport/ofi/select/library.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "config.h"
#include "lib/sys/environment.h"
#include "lib/transport/ofi/select/provider.h"

#define SONAME "libfabric.so.1"
#define UCX_HOOKS_SONAME "libucm.so.0"
#define MONITOR_VARIABLE "FI_MR_CACHE_MONITOR"

/* Later versions grow structures that the caller allocates. */
#define NEWEST_API FI_VERSION(1, 18)
#define OLDEST_API FI_VERSION(1, 9)

mep_libfabric_t mep_libfabric;

static bool kernel_is_fork_safe(void)
{
    struct utsname system;

    return uname(&system) == 0 && strverscmp(system.release, "5.13") >= 0;
}

static bool is_loaded(const char *soname)
{
    return dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

void mep_provider_tune(const char *name, int ranks)
{
    bool tcp = strcmp(name, "tcp") == 0;

    if (tcp)
        mep_environment_default("FI_TCP_MAX_RX_SIZE", "256");
    if (strcmp(name, "efa") == 0 && !kernel_is_fork_safe())
        mep_environment_default("FI_EFA_FORK_SAFE", "1");
    if (strcmp(name, "verbs") == 0 && ranks > MEP_RXM_DEFAULT_PEERS)
        mep_environment_default("FI_UNIVERSE_SIZE", mep_words("%d", ranks).text);
}

void mep_provider_spare_hooks(void)
{
    mep_environment_default(MONITOR_VARIABLE, "userfaultfd");
}

bool mep_provider_would_break_hooks(void)
{
    const char *monitor = getenv(MONITOR_VARIABLE);

    return is_loaded(UCX_HOOKS_SONAME) &&
           !mep_words_contain("userfaultfd,kdreg2,disabled", monitor ? monitor : "");
}

bool mep_provider_is_loaded(void)
{
    return is_loaded(SONAME);
}

/* The MPI library's own copy comes first, so that there is never a second one in the process. */
static void *open_library(const char *mpi_libdir)
{
    static const char *const beside_mpi[] = {".", "../libfabric/lib", "../../libfabric/lib",
                                             "../opt/mpi/libfabric/lib"};
    void *library = dlopen(SONAME, RTLD_LAZY | RTLD_NOLOAD);

    for (size_t i = 0; !library && mpi_libdir && i < MEP_COUNT_OF(beside_mpi); i++)
        library = dlopen(mep_words("%s/%s/" SONAME, mpi_libdir, beside_mpi[i]).text, RTLD_LAZY);
    if (!library)
        library = dlopen(MEP_LIBFABRIC_LIBDIR SONAME, RTLD_LAZY);
    return library;
}

static bool find(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);

    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol != NULL;
}

static mep_words_t load(const char *mpi_libdir)
{
    mep_libfabric_t *fi = &mep_libfabric;
    void *library = open_library(mpi_libdir);
    struct fi_info *providers = NULL;

    if (!library || !find(library, "fi_getinfo", (void *)&fi->getinfo) ||
        !find(library, "fi_dupinfo", (void *)&fi->dupinfo) ||
        !find(library, "fi_freeinfo", (void *)&fi->freeinfo) ||
        !find(library, "fi_fabric", (void *)&fi->fabric) ||
        !find(library, "fi_version", (void *)&fi->version) ||
        !find(library, "fi_strerror", (void *)&fi->strerror))
        return mep_words("libfabric cannot be loaded (%s)", dlerror());
    if (fi->version() < OLDEST_API)
        return mep_words("libfabric %s is older than 1.9", mep_provider_version().text);
    fi->api = MEP_MIN(fi->version(), (uint32_t)NEWEST_API);

    /* The first call loads the providers. */
    if (fi->getinfo(fi->api, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &providers) == 0)
        fi->freeinfo(providers);
    return (mep_words_t){""};
}

const char *mep_provider_load(const char *mpi_libdir)
{
    static struct sigaction handlers[NSIG];
    static mep_words_t failure;
    static bool tried;

    if (!tried) {
        tried = true;
        for (int number = 1; number < NSIG; number++)
            sigaction(number, NULL, &handlers[number]);
        failure = load(mpi_libdir);
        for (int number = 1; number < NSIG; number++) {
            struct sigaction now;

            if (sigaction(number, NULL, &now) == 0 && now.sa_handler != handlers[number].sa_handler)
                sigaction(number, &handlers[number], NULL);
        }
    }
    return *failure.text ? failure.text : NULL;
}

mep_words_t mep_provider_version(void)
{
    uint32_t version = mep_libfabric.version();

    return mep_words("%u.%u", FI_MAJOR(version), FI_MINOR(version));
}
