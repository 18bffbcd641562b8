#include "lib/transport/ofi/select/survey.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/sys/file.h"
#include "lib/sys/limits.h"

mep_survey_t *mep_survey_open(const mep_settings_t *settings)
{
    const mep_setting_t *provider = &settings->of[MEP_SET_PROVIDER];
    mep_survey_t *survey = mep_calloc(1, sizeof *survey);

    survey->settings = settings;
    survey->filter = mep_provider_filter_parse(provider->text, provider->source);
    survey->interfaces = mep_interfaces_read();
    mep_nics_read(&survey->nics, "");
    for (size_t i = 0; i < survey->nics.count; i++)
        if (survey->nics.of[i].state != MEP_NIC_DOWN)
            survey->available.nics |= (uint8_t)(1U << survey->nics.of[i].kind);
    survey->available.required = survey->filter.required;
    return survey;
}

void mep_survey_reveal_others(const mep_survey_t *survey)
{
    if (survey->filter.named && !survey->filter.required)
        unsetenv(survey->settings->of[MEP_SET_PROVIDER].source);
}

void mep_survey_close(mep_survey_t *survey)
{
    for (int i = 0; i < survey->filter.count; i++)
        mep_provider_free(&survey->providers[i]);
    free(survey->interfaces.of);
    free(survey);
}

static bool names_an_interface(const mep_survey_t *survey, const char *list)
{
    for (size_t i = 0; i < survey->interfaces.count; i++)
        if (mep_interface_is_named(list, survey->interfaces.of[i].name,
                                   &survey->interfaces.of[i].address))
            return true;
    return false;
}

const char *mep_survey_interfaces(const mep_survey_t *survey, const char *provider)
{
    const mep_setting_t *setting = &survey->settings->of[MEP_SET_IFACE];

    if (!setting->source || mep_words_contain(setting->text, "auto"))
        return NULL;
    if (strcmp(setting->source, mep_setting_info[MEP_SET_IFACE].name) == 0)
        return setting->text;
    return strcmp(provider, "tcp") == 0 && names_an_interface(survey, setting->text) ? setting->text
                                                                                     : NULL;
}

static bool is_named(const mep_survey_t *survey, const char *list, const mep_fi_entry_t *entry)
{
    const mep_interface_t *interface = mep_interfaces_find(&survey->interfaces, &entry->address);

    return mep_interface_is_named(list, entry->device, &entry->address) ||
           (interface && mep_words_contain(list, interface->name));
}

/* An IP interface says nothing about which device without IP to use. */
static bool is_ruled_out(const mep_survey_t *survey, const char *name, const mep_fi_entry_t *entry)
{
    const char *list = mep_survey_interfaces(survey, name);

    if (!survey->filter.named &&
        (!strncmp(entry->device, "rxe", 3) || !strncmp(entry->device, "siw", 3)))
        return true;
    return list && !is_named(survey, list, entry) &&
           (entry->address.family || !names_an_interface(survey, list));
}

static void filter_entries(const mep_survey_t *survey, const char *name, mep_provider_t *provider)
{
    mep_words_t dropped = {""};

    for (size_t i = provider->count; i-- > 0;) {
        mep_fi_entry_t *entry = &provider->entries[i];
        const mep_interface_t *interface =
            mep_interfaces_find(&survey->interfaces, &entry->address);

        if (interface)
            entry->address = interface->address;
        if (!is_ruled_out(survey, name, entry))
            continue;
        if (!mep_words_contain(dropped.text, entry->device))
            mep_words_add(&dropped, ", ", "%s", entry->device);
        mep_provider_drop(provider, i);
    }
    if (*dropped.text && !provider->count)
        provider->refusal =
            mep_survey_interfaces(survey, name)
                ? mep_words("MULTIEP_IFACE names none of its devices (%s)", dropped.text)
                : mep_words("its devices (%s) only emulate RDMA", dropped.text);
}

mep_words_t mep_survey_memlock(void)
{
    mep_limit_t limit = mep_limit_raise_memlock();

    return mep_words(
        "the memlock limit is %s (soft) and %s (hard); raise the hard one: ulimit -l "
        "unlimited, LimitMEMLOCK=infinity for the batch daemon, or --ulimit memlock=-1 "
        "for a container",
        mep_words_bytes(limit.soft).text, mep_words_bytes(limit.hard).text);
}

/* Local facts explain more than libfabric's "no data". */
static void explain_refusal(const mep_survey_t *survey, const char *name, mep_provider_t *provider)
{
    const mep_nic_t *nic = mep_nics_fast(&survey->nics);

    if (!nic && survey->nics.count)
        nic = survey->nics.of;
    if (provider->present || strcmp(name, "tcp") == 0)
        return;
    if (nic && nic->state != MEP_NIC_READY)
        provider->refusal = mep_words("%s; %s", mep_nic_fault(nic).text, mep_nic_cure(nic));
    else if (nic && mep_limit_pinnable() < MEP_LEAST_MEMLOCK)
        mep_words_add(&provider->refusal, ", and ", "%s", mep_survey_memlock().text);
    else if (!nic && mep_words_contain("efa,verbs", name))
        mep_words_add(&provider->refusal, ", and ", "this node shows no RDMA NIC%s",
                      mep_file_exists("/dev/infiniband") ? "" : " and no /dev/infiniband");
}

static unsigned rate_of(const mep_survey_t *survey, const char *device)
{
    for (size_t i = 0; i < survey->nics.count; i++)
        if (strcmp(survey->nics.of[i].name, device) == 0)
            return survey->nics.of[i].gigabits;
    return 0;
}

/* verbs offers only ports with an IP address. The MPI library needs none, and takes the fastest. */
static void drop_slow_ports(const mep_survey_t *survey, mep_provider_t *provider)
{
    const mep_nic_t *best = mep_nics_fast(&survey->nics);

    for (size_t i = provider->count; best && i-- > 0;) {
        const char *device = provider->entries[i].device;
        unsigned rate = rate_of(survey, device);

        if (!rate || rate >= best->gigabits)
            continue;
        provider->refusal = mep_words("it finds only %s, with %u Gb/s, since %s with %u Gb/s has "
                                      "no IP address; give it one, or name %s in MULTIEP_IFACE",
                                      device, rate, best->name, best->gigabits, device);
        mep_provider_drop(provider, i);
    }
}

static void check_verbs(const mep_survey_t *survey, mep_provider_t *provider)
{
    if (mep_provider_would_break_hooks()) {
        mep_provider_free(provider);
        provider->refusal =
            mep_words("libfabric was set up to replace UCX's memory hooks, which risks wrong data "
                      "in the MPI library's transfers; export FI_MR_CACHE_MONITOR=userfaultfd");
    } else if (!mep_survey_interfaces(survey, "verbs")) {
        drop_slow_ports(survey, provider);
    }
}

static mep_provider_t query(mep_survey_t *survey, const char *name, bool remote)
{
    mep_provider_t provider = mep_provider_query(name, remote);

    filter_entries(survey, name, &provider);
    /* A container may show less in /sys than libfabric can open. */
    if (provider.count && !survey->available.nics && mep_words_contain("efa,verbs", name))
        survey->available.nics = 1U << (*name == 'e' ? MEP_NIC_EFA : MEP_NIC_INFINIBAND);
    if (provider.count && strcmp(name, "verbs") == 0)
        check_verbs(survey, &provider);
    if (provider.count && provider.entries->pins) {
        mep_limit_raise_memlock();
        if (mep_limit_pinnable() < MEP_LEAST_MEMLOCK) {
            mep_provider_free(&provider);
            provider.refusal =
                mep_words("RDMA needs at least %s of pinned memory, and %s",
                          mep_words_bytes(MEP_LEAST_MEMLOCK).text, mep_survey_memlock().text);
        }
    }
    if (!provider.count)
        explain_refusal(survey, name, &provider);
    return provider;
}

void mep_survey_query(mep_survey_t *survey, int ranks, bool remote)
{
    const mep_provider_filter_t *filter = &survey->filter;

    if (survey->available.nics)
        mep_limit_raise_memlock();
    for (int i = 0; i < filter->count && !mep_provider_is_loaded(); i++)
        if (!mep_select_objection(filter, survey->available.nics, filter->names[i]) &&
            (filter->named || survey->available.nics || strcmp(filter->names[i], "tcp") == 0))
            mep_provider_tune(filter->names[i], ranks);
    if (!mep_provider_is_loaded() && mep_provider_would_break_hooks())
        mep_provider_spare_hooks();
    survey->no_libfabric = mep_provider_load(NULL);
    for (int i = 0; i < filter->count; i++) {
        /* Without libfabric we cannot tell what the MPI library has. */
        mep_provider_t *provider = &survey->providers[i];

        *provider = survey->no_libfabric
                        ? (mep_provider_t){.present = true,
                                           .refusal = mep_words("%s", survey->no_libfabric)}
                        : query(survey, filter->names[i], remote);
        survey->available.usable |= (uint8_t)((provider->count > 0) << i);
        survey->available.present |= (uint8_t)(provider->present << i);
    }
}

mep_words_t mep_survey_bad_interface(const mep_survey_t *survey)
{
    const char *list = mep_survey_interfaces(survey, "");
    mep_words_t known = {""};

    if (!list || names_an_interface(survey, list) || survey->available.usable)
        return known;
    for (size_t i = 0; i < survey->nics.count; i++) {
        if (mep_words_contain(list, survey->nics.of[i].name))
            return (mep_words_t){""};
        mep_words_add(&known, ", ", "%s", survey->nics.of[i].name);
    }
    for (size_t i = 0; i < survey->interfaces.count; i++)
        mep_words_add(&known, ", ", "%s (%s)", survey->interfaces.of[i].name,
                      mep_address_words(&survey->interfaces.of[i].address).text);
    return mep_words(
        "MULTIEP_IFACE=%.100s names no interface, device or subnet of this node, which "
        "has %s",
        list, known.text);
}

static mep_words_t usable_providers(const char *refused)
{
    mep_words_t names = mep_provider_names();
    mep_words_t usable = {""};
    char name[MEP_PROVIDER_NAME_BYTES];

    for (const char *rest = names.text; mep_words_next(&rest, name, sizeof name);) {
        mep_provider_t provider = mep_provider_query(name, false);

        if (provider.count && strcmp(name, refused) != 0 && !mep_words_contain("shm,sm2,mlx", name))
            mep_words_add(&usable, ", ", "%s", name);
        mep_provider_free(&provider);
    }
    return *usable.text ? usable : mep_words("none");
}

static mep_words_t explain_no_candidate(const mep_survey_t *survey, unsigned nics)
{
    const mep_setting_t *setting = &survey->settings->of[MEP_SET_PROVIDER];
    mep_nic_kind_t kind = (mep_nic_kind_t)(31 - __builtin_clz(nics | 1));

    if (nics && !setting->source)
        return mep_words("the job has %s, whose provider multiep uses only by name: try "
                         "MULTIEP_PROVIDER=%s",
                         mep_nic_kind_name(kind), mep_nic_provider(kind));
    return mep_words("%s=%.100s leaves no provider for this network; name one in MULTIEP_PROVIDER",
                     setting->source, setting->text);
}

mep_words_t mep_survey_explain(const mep_survey_t *survey, mep_selection_t selection, unsigned nics)
{
    const mep_setting_t *setting = &survey->settings->of[MEP_SET_PROVIDER];
    const mep_nic_t *nic = mep_nics_fast(&survey->nics);
    mep_words_t words = {""};

    if (selection.name < 0)
        return explain_no_candidate(survey, nics);

    const char *name = survey->filter.names[selection.name];
    const char *objection = mep_select_objection(&survey->filter, nics, name);
    if (survey->filter.named)
        words = mep_words("%s=%.100s, but", setting->source, setting->text);
    else if (nic)
        words = mep_words("this node has %s (%s), but", mep_nic_kind_name(nic->kind), nic->name);
    mep_words_add(&words, " ", "multiep cannot use the provider %s: %s", name,
                  objection ? objection : survey->providers[selection.name].refusal.text);
    if (selection.outcome == MEP_OUTCOME_ERROR && !survey->no_libfabric)
        mep_words_add(&words, ". ", "Usable providers: %s", usable_providers(name).text);
    return words;
}
