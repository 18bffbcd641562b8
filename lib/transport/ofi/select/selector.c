#include "lib/transport/ofi/select/selector.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* It wraps UCX, which has one worker for the whole process. Only Intel MPI ships it. */
#define MPI_ONLY_PROVIDER "mlx"

/* "TCP", "net", "tcp;ofi_rxm" and "ofi_rxm;tcp" all become "tcp"; a layer alone becomes "". */
static mep_words_t core_name(char *item)
{
    char *rest = NULL;

    for (char *letter = item; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    for (char *part = strtok_r(item, ";", &rest); part; part = strtok_r(NULL, ";", &rest))
        if (strncmp(part, "ofi_", 4) != 0 && *part != '^' &&
            !mep_words_contain("auto,rxm,rxd", part))
            return mep_words("%.*s", MEP_PROVIDER_NAME_BYTES - 1,
                             strcmp(part, "net") == 0 ? "tcp" : part);
    return (mep_words_t){""};
}

static mep_words_t core_names(const char *list)
{
    mep_words_t names = {""};

    for (mep_words_t item; mep_words_next(&list, item.text, sizeof item.text);) {
        mep_words_t name = core_name(item.text);

        if (*name.text && !mep_words_contain(names.text, name.text))
            mep_words_add(&names, ",", "%s", name.text);
    }
    return names;
}

mep_provider_filter_t mep_provider_filter_parse(const char *text, const char *source)
{
    bool excludes = *text == '^';
    mep_words_t listed = core_names(text + excludes);
    mep_provider_filter_t filter = {.named = !excludes && *listed.text};
    mep_words_t order = mep_words("efa,verbs");
    const char *rest = listed.text;
    char name[MEP_PROVIDER_NAME_BYTES];

    filter.required = filter.named && source && strcmp(source, "MULTIEP_PROVIDER") == 0;
    while (filter.named && mep_words_next(&rest, name, sizeof name))
        if (!mep_words_contain("efa,verbs,tcp", name))
            mep_words_add(&order, ",", "%s", name);
    mep_words_add(&order, ",", "tcp");
    for (rest = order.text;
         filter.count < MEP_FILTER_NAMES && mep_words_next(&rest, name, sizeof name);)
        if (mep_words_contain(listed.text, name) == filter.named)
            memcpy(filter.names[filter.count++], name, strlen(name) + 1);
    return filter;
}

bool mep_provider_filter_is_only(const mep_provider_filter_t *filter, const char *name)
{
    return filter->named && filter->count == 1 && strcmp(filter->names[0], name) == 0;
}

void mep_availability_merge(mep_availability_t *job, const mep_availability_t *rank)
{
    job->usable &= rank->usable;
    job->present &= rank->present;
    job->nics |= rank->nics;
    job->required |= rank->required;
}

static bool has(unsigned set, int bit)
{
    return set >> bit & 1;
}

const char *mep_select_objection(const mep_provider_filter_t *filter, unsigned nics,
                                 const char *name)
{
    if (strcmp(name, MPI_ONLY_PROVIDER) == 0)
        return "it has no endpoint for each thread; MULTIEP_PROVIDER=verbs has, on the same NIC";
    if (strcmp(name, "tcp") == 0 && nics && !mep_provider_filter_is_only(filter, name))
        return "it is slower than the host on the fast NIC";
    if (filter->named || !nics)
        return NULL;
    if (strcmp(name, "efa") == 0 && !has(nics, MEP_NIC_EFA))
        return "the fast NIC is not EFA";
    if (strcmp(name, "verbs") == 0 &&
        (has(nics, MEP_NIC_EFA) || has(nics, MEP_NIC_OMNI_PATH) || has(nics, MEP_NIC_SLINGSHOT)))
        return "it is not the fast NIC's own provider";
    return NULL;
}

static mep_selection_t select_without_provider(const mep_provider_filter_t *filter,
                                               const mep_availability_t *job)
{
    int first = -1;
    int last = -1;

    for (int i = 0; i < filter->count; i++) {
        if (strcmp(filter->names[i], MPI_ONLY_PROVIDER) == 0)
            return (mep_selection_t){MEP_OUTCOME_NOTE, i};
        if (!mep_select_objection(filter, job->nics, filter->names[i])) {
            first = first < 0 ? i : first;
            last = i;
        }
    }
    if (filter->named && (job->required || !job->present))
        return (mep_selection_t){MEP_OUTCOME_ERROR, first};
    if (filter->named && first >= 0 && has(job->present, first))
        return (mep_selection_t){MEP_OUTCOME_NOTE, first};
    if (job->nics || filter->named)
        return (mep_selection_t){MEP_OUTCOME_WARNING, first};
    if (last < 0 || strcmp(filter->names[last], "tcp") != 0)
        return (mep_selection_t){MEP_OUTCOME_NOTE, -1};
    return (mep_selection_t){MEP_OUTCOME_WARNING, last};
}

mep_selection_t mep_select(const mep_provider_filter_t *filter, const mep_availability_t *job)
{
    for (int i = 0; i < filter->count; i++)
        if (has(job->usable, i) && !mep_select_objection(filter, job->nics, filter->names[i]))
            return (mep_selection_t){MEP_OUTCOME_CARRY, i};
    return select_without_provider(filter, job);
}
