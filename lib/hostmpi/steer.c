#include "lib/hostmpi/steer.h"

#include <ctype.h>
#include <dlfcn.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "lib/hostmpi/trial.h"
#include "lib/sys/environment.h"
#include "lib/sys/file.h"
#include "lib/sys/launch.h"
#include "lib/sys/limits.h"

typedef struct {
    enum { OPEN_MPI, MPICH, INTEL_MPI } kind;
    bool has_libfabric; /* it can send through libfabric */
    char libdir[PATH_MAX];
} host_t;

static void identify(host_t *host, const void *mpi_symbol)
{
    Dl_info where = {0};
    char path[PATH_MAX];

    *host = (host_t){.kind = MPICH};
    if (!dladdr(mpi_symbol, &where) || !realpath(where.dli_fname, path))
        return;
    strcpy(host->libdir, dirname(path)); /* NOLINT: both are PATH_MAX */

    void *library = dlopen(where.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    if (dlsym(library, "ompi_mpi_comm_world")) {
        host->kind = OPEN_MPI;
        host->has_libfabric = mep_file_exists("%s/openmpi/mca_mtl_ofi.so", host->libdir) ||
                              dlsym(library, "fi_getinfo");
    } else {
        host->kind = dlsym(library, "I_MPI_Check_image_status") ? INTEL_MPI : MPICH;
        host->has_libfabric = host->kind == INTEL_MPI || dlsym(library, "fi_getinfo");
    }
    dlclose(library);
}

static bool openmpi_leaves_open(const host_t *host, const char *parameters)
{
    for (char name[64]; mep_words_next(&parameters, name, sizeof name);)
        if (*mep_environment_openmpi_source(host->libdir, name).text)
            return false;
    return true;
}

static void steer_provider(const host_t *host, const char *name)
{
    if (!host->has_libfabric || getenv("FI_PROVIDER"))
        return;
    if (host->kind == INTEL_MPI) {
        mep_environment_default("I_MPI_OFI_PROVIDER", name);
    } else if (host->kind == MPICH) {
        mep_environment_default("MPIR_CVAR_CH4_NETMOD", "ofi");
        mep_environment_default("FI_PROVIDER", name);
    } else if (strcmp(name, "tcp") != 0 && /* Open MPI has a tcp of its own */
               openmpi_leaves_open(host,
                                   "pml,mtl,btl,mtl_ofi_provider_include,"
                                   "mtl_ofi_provider_exclude,opal_common_ofi_provider_include")) {
        mep_environment_default("OMPI_MCA_pml", "cm");
        mep_environment_default("OMPI_MCA_mtl", "ofi");
        mep_environment_default("OMPI_MCA_mtl_ofi_provider_include", name);
    }
}

/* The interfaces that the host should keep to, the launcher's first. Empty if it needs no help. */
static mep_words_t choose_interfaces(const mep_survey_t *survey, const char *named)
{
    const mep_interfaces_t *all = &survey->interfaces;
    mep_words_t kept = {""};
    bool any_doubted = false;

    for (size_t i = 0; i < 2 * all->count; i++) {
        const mep_interface_t *one = &all->of[i < all->count ? i : i - all->count];
        bool keep = named ? mep_interface_is_named(named, one->name, &one->address)
                          : !mep_interface_objection(all, one);

        any_doubted |= !keep && one->kind != MEP_INTERFACE_LOOPBACK;
        if (keep && (one->to_launcher || i >= all->count) &&
            !mep_words_contain(kept.text, one->name))
            mep_words_add(&kept, ",", "%s", one->name);
    }
    return named || any_doubted ? kept : (mep_words_t){""};
}

static void steer_interfaces(const mep_survey_t *survey, const host_t *host, const char *named)
{
    mep_words_t interfaces = choose_interfaces(survey, named);
    mep_words_t devices = interfaces;

    for (const mep_nic_t *nic = survey->nics.of; nic < survey->nics.of + survey->nics.count; nic++)
        if (named && nic->state == MEP_NIC_READY && mep_words_contain(named, nic->name))
            mep_words_add(&devices, ",", "%s:1", nic->name);
    if (*devices.text && host->kind != INTEL_MPI &&
        !*mep_environment_ucx_source(host->libdir, "UCX_NET_DEVICES").text &&
        (host->kind == MPICH || openmpi_leaves_open(host, "btl_tcp_if_include,btl_tcp_if_exclude")))
        mep_environment_default("UCX_NET_DEVICES", devices.text);
    if (!*interfaces.text)
        return;
    if (host->kind == OPEN_MPI &&
        openmpi_leaves_open(host, "btl_tcp_if_include,btl_tcp_if_exclude"))
        mep_environment_default("OMPI_MCA_btl_tcp_if_include", interfaces.text);

    /* libfabric takes only one. */
    interfaces.text[strcspn(interfaces.text, ",")] = '\0';
    if (host->kind != OPEN_MPI && host->has_libfabric)
        mep_environment_default("FI_TCP_IFACE", interfaces.text);
}

static void steer_across_nodes(const mep_survey_t *survey, const host_t *host, const char *provider)
{
    bool fast = survey->available.nics != 0;
    bool tcp_asked = survey->filter.required && mep_provider_filter_is_only(&survey->filter, "tcp");
    const char *named = mep_survey_interfaces(survey, fast ? "" : "tcp");

    if (fast)
        mep_limit_raise_memlock();
    if (!fast || named || tcp_asked)
        steer_interfaces(survey, host, named);
    if (survey->filter.required && *provider)
        steer_provider(host, provider);

    /* The host is about to use libfabric, after which it is too late. */
    if (host->has_libfabric && (!fast || survey->filter.required))
        mep_provider_tune(*provider ? provider : "tcp", 0);
}

static bool needs_trial(const mep_survey_t *survey, const host_t *host, bool one_node)
{
    const mep_setting_t *setting = &survey->settings->of[MEP_SET_PROVIDER];

    /* Every libfabric has tcp; and in one node, a site's FI_PROVIDER may concern nobody. */
    return survey->filter.named && !mep_provider_filter_is_only(&survey->filter, "tcp") &&
           (!one_node || (host->has_libfabric && host->kind != OPEN_MPI) ||
            strcmp(setting->source, "FI_PROVIDER") != 0);
}

/* Intel's libfabric reads this itself, and finds no provider by a name in capitals. */
static void lower_intel_provider(void)
{
    static const char variable[] = "I_MPI_OFI_PROVIDER";
    const char *given = getenv(variable);
    mep_words_t name = mep_words("%s", given ? given : "");

    for (char *letter = name.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (given && strcmp(given, name.text) != 0) {
        unsetenv(variable);
        mep_environment_default(variable, name.text);
    }
}

mep_words_t mep_steer_host(const mep_settings_t *settings, const void *mpi_symbol)
{
    bool one_node = mep_launch_is_one_node();
    mep_trial_t trial = {{""}, ""};
    host_t host;

    if (one_node && !settings->of[MEP_SET_PROVIDER].source)
        return trial.error;
    mep_survey_t *survey = mep_survey_open(settings);
    identify(&host, mpi_symbol);
    if (host.kind == INTEL_MPI)
        lower_intel_provider();
    if (needs_trial(survey, &host, one_node))
        trial = mep_trial_run(survey, host.kind == INTEL_MPI ? host.libdir : NULL);
    else if (mep_provider_filter_is_only(&survey->filter, "tcp"))
        strcpy(trial.usable, "tcp"); /* NOLINT: it fits */
    if (!one_node && !*trial.error.text)
        steer_across_nodes(survey, &host, trial.usable);
    mep_survey_close(survey);
    return trial.error;
}
