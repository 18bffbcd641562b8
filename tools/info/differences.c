/* What differs between the nodes of a job, and the problems that ranks other than 0 found. */
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "config.h"
#include "lib/base/memory.h"
#include "lib/sys/limits.h"
#include "tools/info/check.h"

enum {
    KERNEL,
    MULTIEP_VERSION,
    LIBFABRIC,
    PROVIDERS,
    NICS,
    INTERFACES,
    MEMLOCK,
    CPUS,
    SETTINGS,
    PROPERTIES
};
enum { VALUE_BYTES = 200, PROBLEM_BYTES = 512 };

static const char *const property_names[PROPERTIES] = {"kernel",    "multiep", "libfabric",
                                                       "providers", "NICs",    "interfaces",
                                                       "memlock",   "CPUs",    "settings"};

typedef struct {
    char node[64];
    char properties[PROPERTIES][VALUE_BYTES];
    char problem[PROBLEM_BYTES], cure[PROBLEM_BYTES];
    bool fatal;
} node_info_t;

static void describe_network(const mep_survey_t *survey, mep_words_t properties[PROPERTIES])
{
    const mep_interfaces_t *all = &survey->interfaces;

    properties[LIBFABRIC] = survey->no_libfabric ? mep_words("none") : mep_provider_version();
    for (int i = 0; i < survey->filter.count; i++)
        if (survey->providers[i].count)
            mep_words_add(&properties[PROVIDERS], ", ", "%s", survey->filter.names[i]);
    for (size_t i = 0; i < survey->nics.count; i++)
        mep_words_add(&properties[NICS], ", ", "%s%s", mep_nic_kind_name(survey->nics.of[i].kind),
                      survey->nics.of[i].state == MEP_NIC_READY ? "" : " (not ready)");
    for (const mep_interface_t *one = all->of; one < all->of + all->count; one++) {
        mep_address_t subnet = mep_address_subnet(one->address);

        if (!mep_interface_objection(all, one))
            mep_words_add(&properties[INTERFACES], ", ", "%s on %s with MTU %u", one->name,
                          mep_address_words(&subnet).text, one->mtu);
    }
}

static void describe(node_info_t *info, const mep_printer_t *printer, const mep_survey_t *survey)
{
    mep_words_t properties[PROPERTIES] = {{""}};
    struct utsname system = {0};
    const mep_printer_problem_t *worst = NULL;

    uname(&system);
    properties[KERNEL] = mep_words("%s", system.release);
    properties[MULTIEP_VERSION] = mep_words(PACKAGE_VERSION);
    properties[MEMLOCK] = mep_words_bytes(mep_limit_read(RLIMIT_MEMLOCK).hard);
    properties[CPUS] = mep_words("%ld", sysconf(_SC_NPROCESSORS_ONLN));
    describe_network(survey, properties);
    for (int id = 0; id < MEP_SETTING_COUNT; id++)
        if (survey->settings->of[id].source)
            mep_words_add(&properties[SETTINGS], " ", "%s=%s", survey->settings->of[id].source,
                          survey->settings->of[id].text);
    for (int property = 0; property < PROPERTIES; property++)
        snprintf(info->properties[property], VALUE_BYTES, "%.199s",
                 *properties[property].text ? properties[property].text : "none");
    gethostname(info->node, sizeof info->node - 1);

    for (size_t i = 0; i < printer->problem_count; i++)
        if (!worst || printer->problems[i].fatal > worst->fatal)
            worst = &printer->problems[i];
    if (!worst)
        return;
    info->fatal = worst->fatal;
    snprintf(info->problem, PROBLEM_BYTES, "%.511s", worst->what);
    snprintf(info->cure, PROBLEM_BYTES, "%.511s", worst->cure);
}

/* A row for each value, with the first nodes that have it. */
static void show_property(mep_printer_t *printer, const node_info_t *all, int ranks, int property)
{
    bool *shown = mep_calloc((size_t)ranks, sizeof *shown);

    for (int first = 0; first < ranks; first++) {
        mep_words_t nodes = {""};
        int alike = 0;

        for (int rank = first; rank < ranks && (alike || !shown[first]); rank++) {
            if (strcmp(all[rank].properties[property], all[first].properties[property]) != 0)
                continue;
            shown[rank] = true;
            alike++;
            if (strlen(nodes.text) < VALUE_BYTES && !mep_words_contain(nodes.text, all[rank].node))
                mep_words_add(&nodes, ", ", "%s", all[rank].node);
        }
        if (alike == 0 || alike == ranks)
            continue;
        mep_printer_row(printer, property_names[property]);
        mep_printer_text(printer, "value", "%s", all[first].properties[property]);
        mep_printer_text(printer, "hosts", "%s", nodes.text);
        mep_printer_number(printer, "ranks", alike, "ranks");
    }
    free(shown);
}

static void add_remote_problems(mep_printer_t *printer, const node_info_t *all, int ranks)
{
    for (int rank = 1; rank < ranks; rank++) {
        int earlier = 0;

        while (earlier < rank && strcmp(all[earlier].problem, all[rank].problem) != 0)
            earlier++;
        if (earlier == rank && *all[rank].problem)
            mep_printer_problem(printer, all[rank].fatal,
                                mep_words("on %s: %s", all[rank].node, all[rank].problem).text,
                                all[rank].cure);
    }
}

void mep_info_show_differences(mep_printer_t *printer, const mep_bootstrap_t *job,
                               const mep_survey_t *survey)
{
    static node_info_t mine;
    node_info_t *all = mep_calloc(job->rank == 0 ? (size_t)job->size : 0, sizeof *all);

    describe(&mine, printer, survey);
    job->gather(job, &mine, all, sizeof mine);
    if (job->rank == 0) {
        mep_printer_section(printer, "differences", "Differences between hosts");
        for (int property = 0; property < PROPERTIES; property++)
            show_property(printer, all, job->size, property);
        add_remote_problems(printer, all, job->size);
    }
    free(all);
}
