/* The NICs, interfaces and providers of this node, and what a job with threads would choose. */
#include <string.h>

#include "tools/info/check.h"

static void show_nics(mep_printer_t *printer, const mep_survey_t *survey)
{
    const mep_nics_t *nics = &survey->nics;

    mep_printer_section(printer, "nics", nics->count ? "Fast NICs" : "No fast NIC");
    for (const mep_nic_t *nic = nics->of; nic < nics->of + nics->count; nic++) {
        mep_printer_row(printer, nic->name);
        mep_printer_text(printer, "kind", "%s", mep_nic_kind_name(nic->kind));
        mep_printer_text(printer, "pci", "%s", nic->pci);
        mep_printer_text(printer, "status", nic->state == MEP_NIC_READY ? "ready" : "refused");
        mep_printer_text(printer, "reason", "%s", mep_nic_fault(nic).text);
        if (nic->state != MEP_NIC_READY && !mep_provider_filter_is_only(&survey->filter, "tcp"))
            mep_printer_problem(printer, false, mep_nic_fault(nic).text, mep_nic_cure(nic));
    }
}

static void show_interfaces(mep_printer_t *printer, const mep_survey_t *survey)
{
    const mep_interfaces_t *all = &survey->interfaces;
    const char *named = mep_survey_interfaces(survey, "tcp");

    mep_printer_section(printer, "interfaces", "Interfaces");
    for (const mep_interface_t *one = all->of; one < all->of + all->count; one++) {
        const char *objection = mep_interface_objection(all, one);
        const char *reason = one->to_launcher     ? "it is the route to the launcher"
                             : one->default_route ? "it has the default route"
                                                  : "";

        if (named) {
            reason = "it is named";
            objection =
                mep_interface_is_named(named, one->name, &one->address) ? NULL : "another is named";
        }
        mep_printer_row(printer, one->name);
        mep_printer_text(printer, "address", "%s", mep_address_words(&one->address).text);
        mep_printer_number(printer, "mtu", one->mtu, "B MTU");
        if (one->megabits)
            mep_printer_number(printer, "megabits", one->megabits, "Mb/s");
        mep_printer_text(printer, "status", objection ? "skipped" : "candidate");
        mep_printer_text(printer, "reason", "%s", objection ? objection : reason);
    }
}

static mep_words_t devices_of(const mep_provider_t *provider)
{
    mep_words_t devices = {""};

    for (size_t i = 0; i < provider->count; i++)
        if (!mep_words_contain(devices.text, provider->entries[i].device))
            mep_words_add(&devices, ", ", "%s", provider->entries[i].device);
    return devices;
}

static void show_provider(mep_printer_t *printer, const char *name, const mep_provider_t *provider,
                          const char *status, const char *reason)
{
    mep_printer_row(printer, name);
    mep_printer_text(printer, "status", "%s", provider->count ? status : "refused");
    mep_printer_text(printer, "reason", "%s", provider->count ? reason : provider->refusal.text);
    mep_printer_text(printer, "devices", "%s", devices_of(provider).text);
}

static void show_providers(mep_printer_t *printer, const mep_survey_t *survey,
                           mep_selection_t selection)
{
    const mep_provider_filter_t *filter = &survey->filter;
    mep_words_t others = survey->no_libfabric ? (mep_words_t){""} : mep_provider_names();
    mep_words_t shown = {""};
    const char *rest = others.text;

    mep_printer_section(printer, "providers", "Providers");
    for (int i = 0; i < filter->count; i++) {
        const char *objection =
            mep_select_objection(filter, survey->available.nics, filter->names[i]);

        mep_words_add(&shown, ",", "%s", filter->names[i]);
        if (selection.outcome == MEP_OUTCOME_CARRY && selection.name == i)
            show_provider(printer, filter->names[i], &survey->providers[i], "chosen",
                          filter->named ? "it is named" : "the first usable of efa, verbs and tcp");
        else
            show_provider(printer, filter->names[i], &survey->providers[i],
                          objection ? "refused" : "usable",
                          objection ? objection : "another comes first");
    }
    for (char name[MEP_PROVIDER_NAME_BYTES]; mep_words_next(&rest, name, sizeof name);) {
        if (mep_words_contain(shown.text, name))
            continue;
        mep_provider_t provider = mep_provider_query(name, !mep_words_contain("tcp,sockets", name));
        show_provider(printer, name, &provider, "usable", "only if it is named");
        mep_provider_free(&provider);
    }
}

static void show_selection(mep_printer_t *printer, const mep_survey_t *survey,
                           mep_selection_t selection)
{
    bool carried = selection.outcome == MEP_OUTCOME_CARRY;
    const mep_settings_t *settings = survey->settings;
    mep_words_t bad_interface = mep_survey_bad_interface(survey);

    mep_printer_section(printer, "network", "Between nodes");
    mep_printer_row(printer, "libfabric");
    mep_printer_text(printer, "value", "%s",
                     survey->no_libfabric ? survey->no_libfabric : mep_provider_version().text);
    mep_printer_row(printer, "carrier");
    mep_printer_text(printer, "value", "%s",
                     carried ? survey->filter.names[selection.name] : "host");
    if (carried && !survey->filter.required)
        mep_printer_text(printer, "condition", "under MPI_THREAD_MULTIPLE%s; otherwise the host",
                         survey->available.nics
                             ? ", with several cores a rank, and not for MPI_COMM_WORLD"
                             : "");
    if (*bad_interface.text)
        mep_printer_problem(printer, true, bad_interface.text, "name one of those, or unset it");
    else if (!carried)
        mep_printer_problem(printer,
                            selection.outcome == MEP_OUTCOME_ERROR ||
                                settings->of[MEP_SET_STRICT].number ||
                                settings->of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_OFI,
                            mep_survey_explain(survey, selection, survey->available.nics).text,
                            "remove that cause, or name a usable provider in MULTIEP_PROVIDER");
}

void mep_info_show_network(mep_printer_t *printer, mep_survey_t *survey, int ranks)
{
    mep_survey_reveal_others(survey);
    mep_survey_query(survey, ranks, false);

    mep_selection_t selection = mep_select(&survey->filter, &survey->available);
    show_nics(printer, survey);
    show_interfaces(printer, survey);
    show_providers(printer, survey, selection);
    show_selection(printer, survey, selection);
}
