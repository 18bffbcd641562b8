#include "lib/transport/ofi/ofi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/base/random.h"
#include "lib/sys/limits.h"
#include "lib/transport/ofi/startup.h"

typedef struct {
    uint64_t node, key, filter;
    bool required;
} rank_request_t;

typedef struct {
    mep_availability_t available;
    bool bad_interface;
} rank_survey_t;

static uint64_t fingerprint(const mep_provider_filter_t *filter)
{
    uint64_t hash = filter->named;

    for (int i = 0; i < filter->count; i++)
        hash = mep_hash_text(hash, filter->names[i]);
    return hash;
}

/* False if the ranks ask for different providers. */
static bool exchange_requests(mep_startup_t *startup, mep_ofi_result_t *result)
{
    const mep_ofi_request_t *request = startup->request;
    mep_survey_t *survey = startup->ofi->survey;
    bool required = false;
    int mismatch = -1;
    rank_request_t mine;

    memset(&mine, 0, sizeof mine);
    mine.node = startup->node = mep_interfaces_identity();
    mine.key = mep_random();
    mine.filter = fingerprint(&survey->filter);
    mine.required = survey->filter.required;

    rank_request_t *all = mep_startup_allgather(startup, &mine, sizeof mine);
    startup->key = all[0].key;
    for (int rank = request->bootstrap->size - 1; rank >= 0; rank--) {
        required |= all[rank].required;
        mismatch = all[rank].filter != all[0].filter ? rank : mismatch;
        startup->local_ranks += all[rank].node == mine.node;
        startup->local_rank += all[rank].node == mine.node && rank < request->bootstrap->rank;
    }
    startup->one_node = startup->local_ranks == request->bootstrap->size;
    free(all);
    result->outcome = required ? MEP_OUTCOME_ERROR : MEP_OUTCOME_WARNING;
    if (mismatch == request->bootstrap->rank)
        result->reason =
            mep_words("rank %d asks for the provider \"%.100s\" and rank 0 for another; "
                      "give all ranks the same MULTIEP_PROVIDER (Open MPI: mpirun -x)",
                      mismatch, request->settings->of[MEP_SET_PROVIDER].text);
    return mismatch < 0;
}

/* The rank that can best explain why the job gets no provider: the first with a bad MULTIEP_IFACE,
 * or else without the provider in question. One that has a fast NIC is preferred. */
static int choose_reporter(const rank_survey_t *all, int ranks, mep_selection_t selection)
{
    int reporter = 0;
    int best = -1;

    for (int rank = 0; rank < ranks; rank++) {
        const mep_availability_t *available = &all[rank].available;
        bool lacks = selection.name >= 0 && !(available->usable >> selection.name & 1);
        int knowledge = 4 * all[rank].bad_interface + 2 * lacks + (available->nics != 0);

        reporter = knowledge > best ? rank : reporter;
        best = MEP_MAX(best, knowledge);
    }
    return reporter;
}

static mep_selection_t agree_on_provider(mep_startup_t *startup, mep_availability_t *job,
                                         mep_words_t *reason)
{
    const mep_bootstrap_t *bootstrap = startup->request->bootstrap;
    const mep_survey_t *survey = startup->ofi->survey;
    mep_words_t bad_interface = mep_survey_bad_interface(survey);
    rank_survey_t mine = {survey->available, *bad_interface.text};
    rank_survey_t *all = mep_startup_allgather(startup, &mine, sizeof mine);

    *job = survey->available;
    for (int rank = 0; rank < bootstrap->size; rank++)
        mep_availability_merge(job, &all[rank].available);

    mep_selection_t selection = mep_select(&survey->filter, job);
    int reporter = choose_reporter(all, bootstrap->size, selection);
    if (all[reporter].bad_interface)
        selection.outcome = MEP_OUTCOME_ERROR;
    if (selection.outcome != MEP_OUTCOME_CARRY && reporter == bootstrap->rank)
        *reason =
            mine.bad_interface ? bad_interface : mep_survey_explain(survey, selection, job->nics);
    free(all);
    return selection;
}

static mep_words_t summarise(const mep_startup_t *startup, int endpoints)
{
    const mep_ports_t *ports = &startup->ofi->ports;
    mep_words_t devices = {""};

    for (int index = 0; index < endpoints; index++) {
        const mep_fi_entry_t *entry = mep_ports_entry(ports, index);
        mep_words_t device = mep_words("%s%s%s", entry->device, entry->address.family ? " " : "",
                                       mep_address_words(&entry->address).text);

        if (!strstr(devices.text, device.text))
            mep_words_add(&devices, ", ", "%s", device.text);
    }
    return mep_words("libfabric %s, %s on %s", mep_provider_version().text,
                     startup->provider->entries->provider, devices.text);
}

static void finish_startup(mep_startup_t *startup, mep_ofi_result_t *result)
{
    mep_ports_t *ports = &startup->ofi->ports;

    ports->net.fast = startup->provider->entries->pins;
    mep_wireup_watch(ports->wireup, ports->silence_is_fatal);
    /* This is also the barrier after which peers may ask for ports. */
    result->endpoints = mep_negotiate_endpoints(startup, &result->limit);
    result->ofi = startup->ofi;
    result->net = &ports->net;
    result->summary = summarise(startup, result->endpoints);
    snprintf(result->provider, sizeof result->provider, "%s", startup->name);
}

/* A crowded node is no fault of the set-up, and worth only a note. */
static mep_selection_outcome_t start_provider(mep_startup_t *startup, mep_ofi_result_t *result)
{
    const mep_ofi_request_t *request = startup->request;
    mep_ports_t *ports = &startup->ofi->ports;
    mep_words_t failure = {""};

    ports->user = request->user;
    ports->engine = request->engine;
    ports->timeout = (uint64_t)request->settings->of[MEP_SET_CONNECT_TIMEOUT].number * MEP_SECOND;
    ports->silence_is_fatal = request->settings->of[MEP_SET_CONNECT_TIMEOUT].source != NULL;
    mep_negotiate_sizes(startup);

    bool has_room = mep_negotiate_queue_pairs(startup, &failure);
    if (has_room && mep_negotiate_files(startup, &failure) && mep_rails_start(startup, &failure)) {
        mep_ports_init(ports, request->endpoints);
        finish_startup(startup, result);
        return MEP_OUTCOME_CARRY;
    }
    if (*failure.text)
        result->reason =
            mep_words("multiep cannot use the provider %s: %s", startup->name, failure.text);
    if (*failure.text && startup->provider->entries->pins && strstr(failure.text, " failed") &&
        mep_limit_pinnable() != UINT64_MAX)
        mep_words_add(&result->reason, ", and ", "%s", mep_survey_memlock().text);
    return has_room ? MEP_OUTCOME_WARNING : MEP_OUTCOME_NOTE;
}

static void select_and_start(mep_startup_t *startup, mep_ofi_result_t *result)
{
    mep_survey_t *survey = startup->ofi->survey;
    mep_availability_t job;

    mep_survey_query(survey, startup->request->bootstrap->size, !startup->one_node);

    mep_selection_t selection = agree_on_provider(startup, &job, &result->reason);
    result->outcome = selection.outcome;
    if (result->outcome != MEP_OUTCOME_CARRY)
        return;
    startup->name = survey->filter.names[selection.name];
    startup->provider = &survey->providers[selection.name];
    result->outcome = start_provider(startup, result);
    if (result->outcome != MEP_OUTCOME_CARRY && survey->filter.named && job.required)
        result->outcome = MEP_OUTCOME_ERROR;
}

mep_ofi_result_t mep_ofi_start(const mep_ofi_request_t *request)
{
    mep_startup_t startup = {.request = request, .ofi = mep_calloc_isolated(sizeof *startup.ofi)};
    mep_ofi_result_t result = {.endpoints = request->endpoints};

    startup.ofi->survey = mep_survey_open(request->settings);
    if (exchange_requests(&startup, &result))
        select_and_start(&startup, &result);
    if (!result.ofi) {
        mep_survey_close(startup.ofi->survey);
        free(startup.ofi);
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
