#include "lib/transport/ofi/ofi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/random.h"
#include "lib/sys/limits.h"
#include "lib/transport/ofi/start.h"

typedef struct {
    uint64_t host, key, filter;
    bool threads, required;
} hello_t;

typedef struct {
    mep_availability_t available;
    bool bad_interface;
} report_t;

static uint64_t fingerprint(const mep_provider_filter_t *filter)
{
    uint64_t hash = filter->named;

    for (int i = 0; i < filter->count; i++)
        hash = mep_hash_text(hash, filter->names[i]);
    return hash;
}

/* False if the ranks ask for different providers. */
static bool meet(mep_start_t *start, mep_ofi_result_t *result)
{
    const mep_ofi_request_t *request = start->request;
    mep_survey_t *survey = start->ofi->survey;
    bool forced = request->settings->of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_OFI;
    bool required = false;
    int dissenter = -1;
    hello_t mine;

    memset(&mine, 0, sizeof mine);
    mine.host = start->host = mep_interfaces_identity();
    mine.key = mep_random();
    mine.filter = fingerprint(&survey->filter);
    mine.threads = request->threads || forced;
    mine.required = survey->filter.required;

    hello_t *all = mep_start_gather(start, &mine, sizeof mine);
    start->key = all[0].key;
    for (int rank = request->bootstrap->size - 1; rank >= 0; rank--) {
        survey->available.threads |= all[rank].threads;
        required |= all[rank].required;
        dissenter = all[rank].filter != all[0].filter ? rank : dissenter;
        start->local_ranks += all[rank].host == mine.host;
        start->local_rank += all[rank].host == mine.host && rank < request->bootstrap->rank;
    }
    start->one_host = start->local_ranks == request->bootstrap->size;
    free(all);
    result->verdict = required ? MEP_OUTCOME_ERROR : MEP_OUTCOME_WARNING;
    if (dissenter == request->bootstrap->rank)
        result->reason =
            mep_words("rank %d asks for the provider \"%.100s\" and rank 0 for another; "
                      "give all ranks the same MULTIEP_PROVIDER (Open MPI: mpirun -x)",
                      dissenter, request->settings->of[MEP_SET_PROVIDER].text);
    return dissenter < 0;
}

/* The rank that knows best why the job gets no provider: the first that lacks the one in question,
 * preferring one that has a fast NIC. */
static int choose_witness(const report_t *all, int ranks, mep_selection_t selection)
{
    int witness = 0;
    int best = -1;

    for (int rank = 0; rank < ranks; rank++) {
        const mep_availability_t *available = &all[rank].available;
        bool lacks = selection.name >= 0 && !(available->usable >> selection.name & 1);
        int knowledge = 4 * all[rank].bad_interface + 2 * lacks + (available->nics != 0);

        witness = knowledge > best ? rank : witness;
        best = MEP_MAX(best, knowledge);
    }
    return witness;
}

static mep_selection_t agree(mep_start_t *start, mep_availability_t *job, mep_words_t *reason)
{
    const mep_bootstrap_t *bootstrap = start->request->bootstrap;
    const mep_survey_t *survey = start->ofi->survey;
    mep_words_t bad_interface = mep_survey_bad_interface(survey);
    report_t mine = {survey->available, *bad_interface.text};
    report_t *all = mep_start_gather(start, &mine, sizeof mine);

    *job = survey->available;
    for (int rank = 0; rank < bootstrap->size; rank++)
        mep_availability_merge(job, &all[rank].available);

    mep_selection_t selection = mep_select(&survey->filter, job);
    int witness = choose_witness(all, bootstrap->size, selection);
    if (all[witness].bad_interface)
        selection.outcome = MEP_OUTCOME_ERROR;
    if (selection.outcome != MEP_OUTCOME_CARRY && witness == bootstrap->rank)
        *reason =
            mine.bad_interface ? bad_interface : mep_survey_explain(survey, selection, job->nics);
    free(all);
    return selection;
}

static mep_words_t summarise(const mep_start_t *start, int endpoints)
{
    const mep_ports_t *ports = &start->ofi->ports;
    mep_words_t devices = {""};

    for (int index = 0; index < endpoints; index++) {
        const mep_fi_entry_t *entry = mep_ports_offer(ports, index);
        mep_words_t device = mep_words("%s%s%s", entry->device, entry->address.family ? " " : "",
                                       mep_address_words(&entry->address).text);

        if (!strstr(devices.text, device.text))
            mep_words_add(&devices, ", ", "%s", device.text);
    }
    return mep_words("libfabric %s, %s on %s", mep_provider_version().text,
                     start->provider->entries->provider, devices.text);
}

static void open_for_business(mep_start_t *start, mep_ofi_result_t *result)
{
    mep_ports_t *ports = &start->ofi->ports;

    ports->net.fast = start->provider->entries->pins;
    mep_directory_watch(ports->directory);
    /* This is also the barrier after which peers may ask for ports. */
    result->endpoints = mep_terms_agree_on_endpoints(start, &result->limit);
    result->ofi = start->ofi;
    result->net = &ports->net;
    result->summary = summarise(start, result->endpoints);
    snprintf(result->provider, sizeof result->provider, "%s", start->name);
}

static bool start_provider(mep_start_t *start, mep_ofi_result_t *result)
{
    const mep_ofi_request_t *request = start->request;
    mep_ports_t *ports = &start->ofi->ports;
    mep_words_t failure = {""};

    ports->user = request->user;
    ports->engine = request->engine;
    ports->timeout = (uint64_t)request->settings->of[MEP_SET_CONNECT_TIMEOUT].number * MEP_SECOND;
    mep_terms_size_channels(start);
    if (mep_terms_have_files(start, &failure) && mep_rails_start(start, &failure)) {
        mep_ports_init(ports, request->endpoints);
        open_for_business(start, result);
        return true;
    }
    if (*failure.text)
        result->reason =
            mep_words("multiep cannot use the provider %s: %s", start->name, failure.text);
    if (*failure.text && start->provider->entries->pins && strstr(failure.text, " failed") &&
        mep_limit_pinnable() != UINT64_MAX)
        mep_words_add(&result->reason, ", and ", "%s", mep_survey_memlock().text);
    return false;
}

static void select_and_start(mep_start_t *start, mep_ofi_result_t *result)
{
    mep_survey_t *survey = start->ofi->survey;
    mep_availability_t job;

    mep_survey_query(survey, start->request->bootstrap->size, !start->one_host);

    mep_selection_t selection = agree(start, &job, &result->reason);
    result->verdict = selection.outcome;
    if (result->verdict != MEP_OUTCOME_CARRY)
        return;
    start->name = survey->filter.names[selection.name];
    start->provider = &survey->providers[selection.name];
    if (!start_provider(start, result))
        result->verdict = mep_select_after_failure(&survey->filter, &job);
}

mep_ofi_result_t mep_ofi_start(const mep_ofi_request_t *request)
{
    mep_start_t start = {.request = request, .ofi = mep_calloc_isolated(sizeof *start.ofi)};
    mep_ofi_result_t result = {.endpoints = request->endpoints};

    start.ofi->survey = mep_survey_open(request->settings);
    if (meet(&start, &result))
        select_and_start(&start, &result);
    if (!result.ofi) {
        mep_survey_close(start.ofi->survey);
        free(start.ofi);
    }
    return result;
}

void mep_ofi_leave(mep_ofi_t *ofi)
{
    MEP_STORE_RELAXED(&ofi->ports.leaving, true);
}

void mep_ofi_close(mep_ofi_t *ofi)
{
    mep_ports_destroy(&ofi->ports);
    mep_survey_close(ofi->survey);
    free(ofi);
}
