/* What all ranks can afford: how large a packet is, and how many endpoints there are. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/sys/limits.h"
#include "lib/transport/ofi/select/budget.h"
#include "lib/transport/ofi/startup.h"

enum {
    /* On sockets, a system call costs more than any copy. rxm sends up to 16 KiB eagerly. */
    SOCKET_PACKET_BYTES = 64 << 10,
    SOCKET_PACKETS = 16,
    RDMA_PACKET_BYTES = 16 << 10,
    RDMA_PACKETS = 32,

    MAX_FRAGMENT = 1 << 30, /* tcp is no faster with small ones */
    FILES_PER_CHANNEL = 8,
    RXM_PINNED_PER_PEER = 128 * (16 << 10) /* its receives, unless they are shared */
};

/* Collective. The lowest `value` of any rank. Unless NULL, `limiting` tells whether this rank is
 * the first that has it. */
static uint64_t agree_on_lowest(const mep_startup_t *startup, uint64_t value, bool *limiting)
{
    const mep_bootstrap_t *bootstrap = startup->request->bootstrap;
    uint64_t *all = mep_startup_allgather(startup, &value, sizeof value);
    int first = 0;

    for (int rank = 1; rank < bootstrap->size; rank++)
        first = all[rank] < all[first] ? rank : first;
    if (limiting)
        *limiting = first == bootstrap->rank;
    value = all[first];
    free(all);
    return value;
}

void mep_negotiate_sizes(mep_startup_t *startup)
{
    mep_channel_config_t *channel = &startup->ofi->ports.channel;
    bool sockets = strcmp(startup->name, "tcp") == 0;
    uint64_t largest = MAX_FRAGMENT;

    for (size_t i = 0; i < startup->provider->count; i++)
        largest = MEP_MIN(largest, startup->provider->entries[i].max_message);
    channel->max_fragment = agree_on_lowest(startup, largest, NULL);
    channel->offers = agree_on_lowest(startup, startup->provider->entries->holds_back, NULL);
    channel->packets = sockets ? SOCKET_PACKETS : RDMA_PACKETS;
    channel->packet_bytes = MEP_MIN(channel->max_fragment & ~UINT64_C(7),
                                    sockets ? SOCKET_PACKET_BYTES : RDMA_PACKET_BYTES);
}

static uint64_t count_queue_pairs(const mep_provider_t *provider)
{
    mep_words_t counted = {""};
    uint64_t total = 0;

    for (const mep_fi_entry_t *one = provider->entries; one < provider->entries + provider->count;
         one++)
        if (!mep_words_contain(counted.text, one->device)) {
            mep_words_add(&counted, ",", "%s", one->device);
            total += one->queue_pairs;
        }
    return total ? total : UINT64_MAX;
}

static mep_resources_t count_resources(const mep_startup_t *startup)
{
    const mep_ofi_request_t *request = startup->request;
    const mep_channel_config_t *channel = &startup->ofi->ports.channel;
    const mep_fi_entry_t *entry = startup->provider->entries;
    bool everyone = request->settings->of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_OFI;
    int peers =
        request->bootstrap->size - (everyone || startup->one_node ? 1 : startup->local_ranks);
    const char *shared_receives = getenv("FI_OFI_RXM_USE_SRX");
    mep_resources_t resources = {
        .local_ranks = (uint64_t)startup->local_ranks,
        .queue_pairs = count_queue_pairs(startup->provider),
        .pinnable = mep_limit_pinnable(),
        .node_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        .files = mep_limit_read(RLIMIT_NOFILE).hard,
        .files_each = FILES_PER_CHANNEL + (entry->connected && !entry->pins ? (uint64_t)peers : 0),
    };

    if (!entry->pins)
        return resources;
    resources.queue_pairs_each = entry->connected ? (uint64_t)MEP_MAX(peers, 1) : 1;

    /* What the provider pins for itself was measured when the wire-up opened its channel. */
    resources.pinned_each =
        startup->pinned_by_wireup + 2 * channel->packets * channel->packet_bytes;
    if (entry->connected && startup->pinned_by_wireup &&
        !mep_words_contain("1,on,yes,true", shared_receives ? shared_receives : ""))
        resources.pinned_each += (uint64_t)peers * RXM_PINNED_PER_PEER;
    return resources;
}

bool mep_negotiate_files(mep_startup_t *startup, mep_words_t *failure)
{
    mep_resources_t resources = count_resources(startup);
    /* For the wire-up and one endpoint, within the half of the limit that multiep may use. */
    uint64_t needed = 4 * resources.files_each;
    bool limiting;

    if (agree_on_lowest(startup, resources.files >= needed, &limiting))
        return true;
    if (limiting)
        *failure = mep_words("the hard limit on open files is %" PRIu64 "; raise it to %" PRIu64
                             " (ulimit -n)",
                             resources.files, needed);
    return false;
}

bool mep_negotiate_queue_pairs(mep_startup_t *startup, mep_words_t *failure)
{
    mep_resources_t resources = count_resources(startup);
    uint64_t needed = 4 * resources.queue_pairs_each * resources.local_ranks; /* likewise */
    bool limiting;

    if (agree_on_lowest(startup, resources.queue_pairs >= needed, &limiting))
        return true;
    if (limiting)
        *failure = mep_words("this node's NICs have %" PRIu64 " queue pairs, and its %" PRIu64
                             " ranks would need %" PRIu64
                             " with the MPI library's; run fewer ranks on each node",
                             resources.queue_pairs, resources.local_ranks, needed);
    return false;
}

int mep_negotiate_endpoints(mep_startup_t *startup, mep_words_t *limit)
{
    mep_resources_t resources = count_resources(startup);
    mep_budget_t budget = mep_budget(&resources, startup->request->endpoints);
    bool limiting;

    mep_limit_raise_files(2 * resources.files_each * ((uint64_t)budget.endpoints + 1));
    startup->ofi->ports.channel.max_registered = budget.max_registered;

    int endpoints = (int)agree_on_lowest(startup, (uint64_t)budget.endpoints, &limiting);
    if (limiting)
        *limit = budget.limit;
    return endpoints;
}
