/* What all ranks can afford: how large a packet is, and how many endpoints there are. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/sys/limits.h"
#include "lib/transport/ofi/select/budget.h"
#include "lib/transport/ofi/start.h"

enum {
    /* On sockets, a system call costs more than any copy. rxm sends up to 16 KiB eagerly. */
    SOCKET_PACKET_BYTES = 64 << 10,
    SOCKET_PACKETS = 16,
    RDMA_PACKET_BYTES = 16 << 10,
    RDMA_PACKETS = 32,

    MAX_PIECE = 1 << 30,
    FILES_PER_CHANNEL = 8,
    RXM_PINNED_PER_PEER = 128 * (16 << 10) /* its receives, unless they are shared */
};

typedef struct {
    uint64_t max_piece;
    int endpoints;
} terms_t;

/* Collective: the lowest of each, and the first rank with that many endpoints. */
static terms_t agree_on_terms(const mep_start_t *start, uint64_t max_piece, int endpoints,
                              int *poorest)
{
    terms_t terms;

    memset(&terms, 0, sizeof terms);
    terms.max_piece = max_piece;
    terms.endpoints = endpoints;

    terms_t *all = mep_start_gather(start, &terms, sizeof terms);
    for (int rank = start->request->bootstrap->size - 1; rank >= 0; rank--) {
        *poorest = all[rank].endpoints <= terms.endpoints ? rank : *poorest;
        terms.endpoints = MEP_MIN(terms.endpoints, all[rank].endpoints);
        terms.max_piece = MEP_MIN(terms.max_piece, all[rank].max_piece);
    }
    free(all);
    return terms;
}

void mep_terms_size_channels(mep_start_t *start)
{
    mep_channel_config_t *channel = &start->ofi->ports.channel;
    bool sockets = strcmp(start->name, "tcp") == 0;
    uint64_t largest = MAX_PIECE;
    int ignored = 0;

    for (size_t i = 0; i < start->provider->count; i++)
        largest = MEP_MIN(largest, start->provider->entries[i].max_message);
    channel->max_piece = agree_on_terms(start, largest, 0, &ignored).max_piece;
    channel->packets = sockets ? SOCKET_PACKETS : RDMA_PACKETS;
    channel->packet_bytes = MEP_MIN(channel->max_piece & ~UINT64_C(7),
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

static mep_resources_t count_resources(const mep_start_t *start)
{
    const mep_ofi_request_t *request = start->request;
    const mep_channel_config_t *channel = &start->ofi->ports.channel;
    const mep_fi_entry_t *entry = start->provider->entries;
    bool everyone = request->settings->of[MEP_SET_TRANSPORT].number == MEP_TRANSPORT_OFI;
    int peers = request->bootstrap->size - (everyone || start->one_host ? 1 : start->local_ranks);
    const char *shared_receives = getenv("FI_OFI_RXM_USE_SRX");
    mep_resources_t resources = {
        .local_ranks = (uint64_t)start->local_ranks,
        .queue_pairs = count_queue_pairs(start->provider),
        .pinnable = mep_limit_pinnable(),
        .node_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        .files = mep_limit_read(RLIMIT_NOFILE).hard,
        .files_each = FILES_PER_CHANNEL + (entry->connected && !entry->pins ? (uint64_t)peers : 0),
    };

    if (!entry->pins)
        return resources;
    resources.queue_pairs_each = entry->connected ? (uint64_t)MEP_MAX(peers, 1) : 1;

    /* The provider's own buffers are measured, on the directory. */
    resources.pinned_each =
        start->pinned_by_directory + 2 * channel->packets * channel->packet_bytes;
    if (entry->connected && start->pinned_by_directory &&
        !mep_words_contain("1,on,yes,true", shared_receives ? shared_receives : ""))
        resources.pinned_each += (uint64_t)peers * RXM_PINNED_PER_PEER;
    return resources;
}

bool mep_terms_have_files(mep_start_t *start, mep_words_t *failure)
{
    mep_resources_t resources = count_resources(start);
    /* For the directory and one endpoint, in the half of the limit that is ours. */
    uint64_t needed = 4 * resources.files_each;
    int poorest = 0;

    if (agree_on_terms(start, 0, resources.files >= needed, &poorest).endpoints)
        return true;
    if (poorest == start->request->bootstrap->rank)
        *failure = mep_words("the hard limit on open files is %" PRIu64 "; raise it to %" PRIu64
                             " (ulimit -n)",
                             resources.files, needed);
    return false;
}

int mep_terms_agree_on_endpoints(mep_start_t *start, mep_words_t *limit)
{
    mep_resources_t resources = count_resources(start);
    mep_budget_t budget = mep_budget(&resources, start->request->endpoints);
    int poorest = 0;

    mep_limit_raise_files(2 * resources.files_each * ((uint64_t)budget.endpoints + 1));
    start->ofi->ports.channel.pin_room = budget.pin_room;

    int endpoints = agree_on_terms(start, 0, budget.endpoints, &poorest).endpoints;
    if (poorest == start->request->bootstrap->rank)
        *limit = budget.limit;
    return endpoints;
}
