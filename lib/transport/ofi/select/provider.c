#include "lib/transport/ofi/select/provider.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/transport/ofi/select/library.h"

/* Room for a channel's packets, of which each takes two, and for its transfers. */
enum { EFA_RECEIVES = 128 };

static struct fi_info *copy_info(const struct fi_info *info)
{
    struct fi_info *copy = mep_libfabric.dupinfo(info);

    if (!copy)
        mep_fatal("out of memory in libfabric; raise the job's memory limit");
    return copy;
}

/* Everything that channel.c and channel_transfer.c need, and every mode that they honour. */
static void describe_needs(struct fi_info *hints, const char *name, bool remote)
{
    hints->caps = FI_MSG | FI_TAGGED | (remote ? FI_REMOTE_COMM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = FI_ORDER_SAS;
    hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    if (strcmp(name, "efa") != 0)
        return;

    /* efa caches registrations only if they are left to it, and pins 9 KiB for each receive. */
    if (!mep_provider_would_break_hooks())
        hints->domain_attr->mr_mode &= ~FI_MR_LOCAL;
    hints->rx_attr->size = EFA_RECEIVES;
}

/* Without `needs`, anything that the provider has. */
static struct fi_info *ask(const char *name, bool needs, bool remote)
{
    struct fi_info *hints = copy_info(NULL);
    struct fi_info *found = NULL;

    hints->fabric_attr->prov_name = strdup(name);
    if (needs) {
        describe_needs(hints, name, remote);
    } else {
        hints->mode = ~UINT64_C(0);
        hints->domain_attr->mode = ~UINT64_C(0);
        hints->domain_attr->mr_mode = ~3; /* all but the two obsolete values */
    }
    if (mep_libfabric.getinfo(mep_libfabric.api, NULL, NULL, 0, hints, &found) != 0)
        found = NULL;
    mep_libfabric.freeinfo(hints);
    return found;
}

static bool is_listed(const mep_provider_t *provider, const mep_fi_entry_t *entry)
{
    for (size_t i = 0; i < provider->count; i++)
        if (strcmp(provider->entries[i].device, entry->device) == 0 &&
            memcmp(&provider->entries[i].address, &entry->address, sizeof entry->address) == 0)
            return true;
    return false;
}

static mep_fi_entry_t describe(const char *name, const struct fi_info *info)
{
    const char *full_name = info->fabric_attr->prov_name;
    bool ip = info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
              info->addr_format == FI_SOCKADDR_IN6;
    mep_fi_entry_t entry = {
        .address = mep_address_from(ip ? info->src_addr : NULL, NULL),
        .max_message = info->ep_attr->max_msg_size,
        .connected = strstr(full_name, "ofi_rxm") || mep_words_contain("tcp,sockets", name),
        .pins = !mep_words_contain("tcp,sockets,udp,shm", name),
        .holds_back = strcmp(name, "efa") == 0 && !(info->domain_attr->mr_mode & FI_MR_LOCAL),
    };

    entry.queue_pairs = entry.pins ? info->domain_attr->ep_cnt : 0;
    snprintf(entry.provider, sizeof entry.provider, "%s", full_name);
    snprintf(entry.device, sizeof entry.device, "%s", info->domain_attr->name);

    /* efa names a domain after its device and its kind of endpoint. */
    char *suffix = strstr(entry.device, "-rdm");
    if (suffix)
        *suffix = '\0';
    if (ip && !entry.address.family)
        entry.max_message = 0;
    return entry;
}

/* efa-direct has efa's provider name, but neither order nor large messages; XRC needs a set-up
 * that rxm does not make by default. */
static bool is_suitable(const struct fi_info *info)
{
    return (info->tx_attr->msg_order & FI_ORDER_SAS) &&
           !strstr(info->fabric_attr->name, "-direct") && !strstr(info->domain_attr->name, "-xrc");
}

static void collect(mep_provider_t *provider, const char *name, const char *asked, bool remote)
{
    enum { SMALLEST_USEFUL_MESSAGE = 4096 };
    struct fi_info *found = ask(asked, true, remote);

    for (const struct fi_info *info = found; info; info = info->next) {
        mep_fi_entry_t entry = describe(name, info);

        if (!is_suitable(info) || entry.max_message < SMALLEST_USEFUL_MESSAGE ||
            is_listed(provider, &entry) ||
            (provider->count && strcmp(entry.provider, provider->entries[0].provider) != 0))
            continue;
        entry.info = copy_info(info);
        provider->entries = mep_realloc(provider->entries, provider->count + 1, sizeof entry);
        provider->entries[provider->count++] = entry;
    }
    mep_libfabric.freeinfo(found);
}

/* rxm reports a constant. The NIC's own number is in the provider beneath it. */
static void ask_for_queue_pairs(mep_provider_t *provider)
{
    struct fi_info *all = ask("verbs", false, false);

    for (const struct fi_info *info = all; info; info = info->next)
        for (size_t i = 0; info->ep_attr->type == FI_EP_MSG && i < provider->count; i++)
            if (strcmp(provider->entries[i].device, info->domain_attr->name) == 0)
                provider->entries[i].queue_pairs = info->domain_attr->ep_cnt;
    mep_libfabric.freeinfo(all);
}

static mep_words_t explain_absence(const char *name)
{
    const char *filter = getenv("FI_PROVIDER");

    if (filter && *filter &&
        (*filter == '^' ? mep_words_contain(filter + 1, name) : !strcasestr(filter, name)))
        return mep_words("FI_PROVIDER=%.100s hides it", filter);
    if (strcmp(name, "verbs") == 0)
        return mep_words("libfabric %s finds no device for it that has an IP address (IPoIB)",
                         mep_provider_version().text);
    if (mep_words_contain(mep_provider_names().text, name))
        return mep_words("libfabric %s finds no device for it", mep_provider_version().text);
    return mep_words("libfabric %s was built without it, or finds no device for it",
                     mep_provider_version().text);
}

mep_provider_t mep_provider_query(const char *name, bool remote)
{
    mep_provider_t provider = {.present = true};

    /* Before 1.18 the light tcp provider was called net; "tcp" meant tcp under rxm. */
    if (strcmp(name, "tcp") == 0 && mep_libfabric.version() < FI_VERSION(1, 18))
        collect(&provider, name, "net", remote);
    if (!provider.count)
        collect(&provider, name, strcmp(name, "verbs") == 0 ? "verbs;ofi_rxm" : name, remote);
    if (provider.count && strcmp(name, "verbs") == 0)
        ask_for_queue_pairs(&provider);
    if (provider.count)
        return provider;

    struct fi_info *anything = ask(name, false, false);
    provider.present = anything != NULL;
    provider.refusal = anything
                           ? mep_words("it has no reliable, ordered endpoints for each thread%s",
                                       remote ? " that reach other hosts" : "")
                           : explain_absence(name);
    mep_libfabric.freeinfo(anything);
    return provider;
}

void mep_provider_drop(mep_provider_t *provider, size_t entry)
{
    mep_fi_entry_t *dropped = &provider->entries[entry];

    mep_libfabric.freeinfo(dropped->info);
    memmove(dropped, dropped + 1, (--provider->count - entry) * sizeof *dropped);
}

void mep_provider_free(mep_provider_t *provider)
{
    for (size_t i = 0; i < provider->count; i++)
        mep_libfabric.freeinfo(provider->entries[i].info);
    free(provider->entries);
    provider->entries = NULL;
    provider->count = 0;
}

mep_words_t mep_provider_names(void)
{
    struct fi_info *all = NULL;
    mep_words_t names = {""};

    if (mep_libfabric.getinfo(mep_libfabric.api, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &all) != 0)
        return names;
    for (const struct fi_info *info = all; info; info = info->next) {
        const char *name = info->fabric_attr->prov_name;

        /* The others are layers and hooks. */
        if (strncmp(name, "ofi_", 4) != 0 && strncmp(name, "off_", 4) != 0 &&
            !mep_words_contain("net,lnx", name))
            mep_words_add(&names, ",", "%s", name);
    }
    mep_libfabric.freeinfo(all);
    return names;
}
