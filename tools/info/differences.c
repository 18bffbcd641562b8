/* What differs between the hosts of a job, and the problems of those that do not print. */
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "config.h"
#include "lib/base/memory.h"
#include "lib/sys/limits.h"
#include "tools/info/preflight.h"

enum {
    KERNEL,
    VERSION_FACT,
    LIBFABRIC,
    PROVIDERS,
    NICS,
    INTERFACES,
    MEMLOCK,
    CPUS,
    SETTINGS,
    FACTS
};
enum { FACT_BYTES = 200, PROBLEM_BYTES = 512 };

static const char *const fact_names[FACTS] = {"kernel",    "multiep", "libfabric",
                                              "providers", "NICs",    "interfaces",
                                              "memlock",   "CPUs",    "settings"};

typedef struct {
    char host[64];
    char facts[FACTS][FACT_BYTES];
    char problem[PROBLEM_BYTES], cure[PROBLEM_BYTES];
    bool fatal;
} profile_t;

static void describe_network(const mep_survey_t *survey, mep_words_t facts[FACTS])
{
    const mep_interfaces_t *all = &survey->interfaces;

    facts[LIBFABRIC] = survey->no_libfabric ? mep_words("none") : mep_provider_version();
    for (int i = 0; i < survey->filter.count; i++)
        if (survey->providers[i].count)
            mep_words_add(&facts[PROVIDERS], ", ", "%s", survey->filter.names[i]);
    for (size_t i = 0; i < survey->nics.count; i++)
        mep_words_add(&facts[NICS], ", ", "%s%s", mep_nic_kind_name(survey->nics.of[i].kind),
                      survey->nics.of[i].state == MEP_NIC_READY ? "" : " (not ready)");
    for (const mep_interface_t *one = all->of; one < all->of + all->count; one++) {
        mep_address_t subnet = mep_address_subnet(one->address);

        if (!mep_interface_objection(all, one))
            mep_words_add(&facts[INTERFACES], ", ", "%s on %s with MTU %u", one->name,
                          mep_address_words(&subnet).text, one->mtu);
    }
}

static void describe(profile_t *profile, const mep_sheet_t *sheet, const mep_survey_t *survey)
{
    mep_words_t facts[FACTS] = {{""}};
    struct utsname system = {0};
    const mep_sheet_problem_t *worst = NULL;

    uname(&system);
    facts[KERNEL] = mep_words("%s", system.release);
    facts[VERSION_FACT] = mep_words(PACKAGE_VERSION);
    facts[MEMLOCK] = mep_words_bytes(mep_limit_memlock().hard);
    facts[CPUS] = mep_words("%ld", sysconf(_SC_NPROCESSORS_ONLN));
    describe_network(survey, facts);
    for (int id = 0; id < MEP_SETTING_COUNT; id++)
        if (survey->settings->of[id].source)
            mep_words_add(&facts[SETTINGS], " ", "%s=%s", survey->settings->of[id].source,
                          survey->settings->of[id].text);
    for (int fact = 0; fact < FACTS; fact++)
        snprintf(profile->facts[fact], FACT_BYTES, "%.199s",
                 *facts[fact].text ? facts[fact].text : "none");
    gethostname(profile->host, sizeof profile->host - 1);

    for (size_t i = 0; i < sheet->problem_count; i++)
        if (!worst || sheet->problems[i].fatal > worst->fatal)
            worst = &sheet->problems[i];
    if (!worst)
        return;
    profile->fatal = worst->fatal;
    snprintf(profile->problem, PROBLEM_BYTES, "%.511s", worst->what);
    snprintf(profile->cure, PROBLEM_BYTES, "%.511s", worst->cure);
}

/* A row for each value, with the first hosts that have it. */
static void show_fact(mep_sheet_t *sheet, const profile_t *all, int ranks, int fact)
{
    bool *shown = mep_calloc((size_t)ranks, sizeof *shown);

    for (int first = 0; first < ranks; first++) {
        mep_words_t hosts = {""};
        int alike = 0;

        for (int rank = first; rank < ranks && (alike || !shown[first]); rank++) {
            if (strcmp(all[rank].facts[fact], all[first].facts[fact]) != 0)
                continue;
            shown[rank] = true;
            alike++;
            if (strlen(hosts.text) < FACT_BYTES && !mep_words_contain(hosts.text, all[rank].host))
                mep_words_add(&hosts, ", ", "%s", all[rank].host);
        }
        if (alike == 0 || alike == ranks)
            continue;
        mep_sheet_row(sheet, fact_names[fact]);
        mep_sheet_text(sheet, "value", "%s", all[first].facts[fact]);
        mep_sheet_text(sheet, "hosts", "%s", hosts.text);
        mep_sheet_number(sheet, "ranks", alike, "ranks");
    }
    free(shown);
}

static void adopt_problems(mep_sheet_t *sheet, const profile_t *all, int ranks)
{
    for (int rank = 1; rank < ranks; rank++) {
        int earlier = 0;

        while (earlier < rank && strcmp(all[earlier].problem, all[rank].problem) != 0)
            earlier++;
        if (earlier == rank && *all[rank].problem)
            mep_sheet_problem(sheet, all[rank].fatal,
                              mep_words("on %s: %s", all[rank].host, all[rank].problem).text,
                              all[rank].cure);
    }
}

void mep_info_show_differences(mep_sheet_t *sheet, const mep_bootstrap_t *job,
                               const mep_survey_t *survey)
{
    static profile_t mine;
    profile_t *all = mep_calloc(job->rank == 0 ? (size_t)job->size : 0, sizeof *all);

    describe(&mine, sheet, survey);
    job->gather(job, &mine, all, sizeof mine);
    if (job->rank == 0) {
        mep_sheet_section(sheet, "differences", "Differences between hosts");
        for (int fact = 0; fact < FACTS; fact++)
            show_fact(sheet, all, job->size, fact);
        adopt_problems(sheet, all, job->size);
    }
    free(all);
}
