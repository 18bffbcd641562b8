#include "lib/hostmpi/steer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/hostmpi/identify.h"
#include "lib/hostmpi/probe.h"
#include "lib/sys/environment.h"
#include "lib/sys/launch.h"
#include "lib/sys/limits.h"

/* Whether neither the user nor the site has set any of a list of MCA parameters. */
static bool openmpi_leaves_unset(const mep_mpi_library_t *mpi, const char *parameters)
{
    for (char name[64]; mep_words_next(&parameters, name, sizeof name);)
        if (*mep_environment_openmpi_source(mpi->libdir, name).text)
            return false;
    return true;
}

static void steer_provider(const mep_mpi_library_t *mpi, const char *name)
{
    if (!mpi->has_libfabric || getenv("FI_PROVIDER"))
        return;
    if (mpi->is_intel) {
        mep_environment_default("I_MPI_OFI_PROVIDER", name);
    } else if (!mpi->is_openmpi) {
        mep_environment_default("MPIR_CVAR_CH4_NETMOD", "ofi");
        mep_environment_default("FI_PROVIDER", name);
    } else if (strcmp(name, "tcp") != 0 && /* Open MPI has a tcp of its own */
               openmpi_leaves_unset(mpi,
                                    "pml,mtl,btl,mtl_ofi_provider_include,"
                                    "mtl_ofi_provider_exclude,opal_common_ofi_provider_include")) {
        mep_environment_default("OMPI_MCA_pml", "cm");
        mep_environment_default("OMPI_MCA_mtl", "ofi");
        mep_environment_default("OMPI_MCA_mtl_ofi_provider_include", name);
    }
}

/* The interfaces for the MPI library, the route to the launcher first. Empty if all will do. */
static mep_words_t choose_interfaces(const mep_survey_t *survey, const char *named)
{
    const mep_interfaces_t *all = &survey->interfaces;
    mep_words_t kept = {""};
    bool any_rejected = false;

    for (size_t i = 0; i < 2 * all->count; i++) {
        const mep_interface_t *one = &all->of[i < all->count ? i : i - all->count];
        bool keep = named ? mep_interface_is_named(named, one->name, &one->address)
                          : !mep_interface_objection(all, one);

        any_rejected |= !keep && one->kind != MEP_INTERFACE_LOOPBACK;
        if (keep && (one->to_launcher || i >= all->count) &&
            !mep_words_contain(kept.text, one->name))
            mep_words_add(&kept, ",", "%s", one->name);
    }
    return named || any_rejected ? kept : (mep_words_t){""};
}

/* To UCX the name of an interface means tcp. RDMA needs the device and its port. */
static mep_words_t rdma_ports_among(const mep_survey_t *survey, const char *names)
{
    mep_words_t ports = {""};

    for (char name[64]; mep_words_next(&names, name, sizeof name);) {
        mep_words_t port = mep_nics_port_of(&survey->nics, name);

        if (*port.text && !mep_words_contain(ports.text, port.text))
            mep_words_add(&ports, ",", "%s", port.text);
    }
    return ports;
}

static void steer_interfaces(const mep_survey_t *survey, const mep_mpi_library_t *mpi,
                             const char *named, bool keeps_rdma)
{
    mep_words_t interfaces = choose_interfaces(survey, named);
    mep_words_t devices =
        keeps_rdma ? rdma_ports_among(survey, mep_words("%s,%s", interfaces.text, named).text)
                   : interfaces;

    if (*devices.text && !mpi->is_intel &&
        !*mep_environment_ucx_source(mpi->libdir, "UCX_NET_DEVICES").text &&
        (!mpi->is_openmpi || openmpi_leaves_unset(mpi, "btl_tcp_if_include,btl_tcp_if_exclude")))
        mep_environment_default("UCX_NET_DEVICES", devices.text);
    if (!*interfaces.text)
        return;
    if (mpi->is_openmpi && openmpi_leaves_unset(mpi, "btl_tcp_if_include,btl_tcp_if_exclude"))
        mep_environment_default("OMPI_MCA_btl_tcp_if_include", interfaces.text);

    /* libfabric takes only one. */
    interfaces.text[strcspn(interfaces.text, ",")] = '\0';
    if (!mpi->is_openmpi && mpi->has_libfabric)
        mep_environment_default("FI_TCP_IFACE", interfaces.text);
}

static bool may_use_verbs(const mep_survey_t *survey)
{
    int transport = survey->settings->of[MEP_SET_TRANSPORT].number;

    return survey->available.nics & (1U << MEP_NIC_INFINIBAND | 1U << MEP_NIC_ROCE) &&
           (transport == MEP_TRANSPORT_AUTO || transport == MEP_TRANSPORT_OFI);
}

static void steer_across_nodes(const mep_survey_t *survey, const mep_mpi_library_t *mpi,
                               const char *provider)
{
    bool fast = survey->available.nics != 0;
    bool tcp_asked = survey->filter.required && mep_provider_filter_is_only(&survey->filter, "tcp");
    const char *named = mep_survey_interfaces(survey, fast ? "" : "tcp");

    if (fast)
        mep_limit_raise_memlock();
    if (!fast || named || tcp_asked)
        steer_interfaces(survey, mpi, named, fast && !tcp_asked);
    if (survey->filter.required && *provider)
        steer_provider(mpi, provider);

    /* libfabric reads its variables once, when the MPI library first uses it. */
    if (may_use_verbs(survey) && (mpi->links_libfabric || !mep_provider_is_loaded()))
        mep_provider_spare_hooks();
    if (mpi->has_libfabric && (!fast || survey->filter.required))
        mep_provider_tune(*provider ? provider : "tcp", 0);
}

static bool needs_probe(const mep_survey_t *survey, const mep_mpi_library_t *mpi, bool one_node)
{
    const mep_setting_t *setting = &survey->settings->of[MEP_SET_PROVIDER];

    /* Every libfabric has tcp. In one node, a site's FI_PROVIDER may never be used. */
    return survey->filter.named && !mep_provider_filter_is_only(&survey->filter, "tcp") &&
           (!one_node || (mpi->has_libfabric && !mpi->is_openmpi) ||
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
    mep_provider_probe_t probe = {{""}, ""};

    if (one_node && !settings->of[MEP_SET_PROVIDER].source)
        return probe.error;
    mep_survey_t *survey = mep_survey_open(settings);
    mep_mpi_library_t mpi = mep_mpi_library_identify(mpi_symbol);
    if (mpi.is_intel)
        lower_intel_provider();
    if (needs_probe(survey, &mpi, one_node))
        probe = mep_provider_probe(survey, mpi.is_intel ? mpi.libdir : NULL);
    else if (mep_provider_filter_is_only(&survey->filter, "tcp"))
        strcpy(probe.usable, "tcp"); /* NOLINT: it fits */
    if (!one_node && !*probe.error.text)
        steer_across_nodes(survey, &mpi, probe.usable);
    mep_survey_close(survey);
    return probe.error;
}
