/* Starts the wire-up and tests its network. Around a ring, each rank has a small payload echoed by
 * a rank of the next node, and then sends it a large one. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/memory.h"
#include "lib/transport/ofi/wireup_internal.h"

enum {
    /* Large enough that efa and rxm fetch it by RDMA. Sockets treat all sizes alike. */
    RDMA_CHECK_BYTES = 1 << 20,
    SOCKET_CHECK_BYTES = 1 << 16,
    TICKET_SHIFT = 16
};

static const char *likely_causes(const mep_fi_entry_t *entry)
{
    if (strncmp(entry->provider, "efa", strlen("efa")) == 0)
        return "the security group does not allow all traffic to and from itself, or the "
               "instances are in different subnets or availability zones";
    if (entry->pins)
        return "the hosts are on different fabrics or partitions, the subnet manager is down, or a "
               "firewall blocks the NIC's IP address; MULTIEP_IFACE names another device";
    return "a firewall or security group blocks the ports, or the hosts do not share this "
           "interface; MULTIEP_IFACE names another";
}

mep_words_t mep_wireup_explain_timeout(const mep_address_table_t *addresses,
                                       const mep_fi_entry_t *entry, int rank, uint64_t waited)
{
    return mep_words("%s got no answer from %s over %s (%s) within %.3g s "
                     "(MULTIEP_CONNECT_TIMEOUT). Likely causes: %s",
                     mep_address_table_describe(addresses, addresses->rank).text,
                     mep_address_table_describe(addresses, rank).text, entry->provider,
                     entry->device, (double)waited / (double)MEP_SECOND, likely_causes(entry));
}

static mep_ofi_transfer_t large_payload(mep_wireup_t *wireup, void *buffer, int receiver)
{
    return (mep_ofi_transfer_t){.buffer = buffer,
                                .bytes = wireup->check.bytes,
                                .ticket = mep_hash_mix(wireup->config.key, (uint64_t)receiver) >>
                                          TICKET_SHIFT,
                                .rank = receiver,
                                .cookie = &wireup->check};
}

static mep_words_t cannot_register(const mep_wireup_t *wireup)
{
    return mep_words("registering memory with %s failed", wireup->config.entry->device);
}

static mep_wireup_t *open_expecting(const mep_wireup_config_t *config, int rank,
                                    mep_words_t *failure)
{
    mep_wireup_t *wireup = config->entry ? mep_wireup_open(config, failure) : NULL;

    if (!wireup)
        return NULL;
    mep_wireup_check_t *check = &wireup->check;
    check->bytes = config->entry->pins ? RDMA_CHECK_BYTES : SOCKET_CHECK_BYTES;
    check->in = mep_calloc(check->bytes, 1);
    check->out = mep_malloc(check->bytes);
    for (size_t i = 0; i < check->bytes / sizeof *check->out; i++)
        check->out[i] = config->key + i * MEP_HASH_FACTOR;

    mep_ofi_transfer_t transfer = large_payload(wireup, check->in, rank);
    if (mep_channel_expect(wireup->channel, &transfer))
        return wireup;
    *failure = cannot_register(wireup);
    mep_wireup_close(wireup);
    return NULL;
}

/* Waits until `*done`, or the time `limit`. Called and returns with the lock held. */
static bool await(mep_wireup_t *wireup, const bool *done, uint64_t limit)
{
    const struct timespec pause = mep_clock_timespec(20 * MEP_US);

    while (!*done && mep_wireup_clock(wireup) < limit) {
        pthread_mutex_unlock(&wireup->lock);
        nanosleep(&pause, NULL);
        mep_wireup_poll(wireup);
        pthread_mutex_lock(&wireup->lock);
    }
    return *done;
}

static mep_words_t explain_timeout(const mep_wireup_t *wireup, int rank, uint64_t timeout)
{
    mep_words_t words =
        mep_wireup_explain_timeout(&wireup->addresses, wireup->config.entry, rank, timeout);

    if (wireup->check.failure)
        mep_words_add(&words, ". ", "libfabric says: %s", wireup->check.failure);
    return words;
}

static mep_words_t exchange(mep_wireup_t *wireup, int next, int previous, uint64_t timeout)
{
    const mep_address_table_t *addresses = &wireup->addresses;
    mep_wireup_check_t *check = &wireup->check;
    mep_ofi_transfer_t transfer = large_payload(wireup, check->out, next);

    if (!await(wireup, &wireup->answered, timeout))
        return explain_timeout(wireup, next, timeout);
    if (!mep_channel_transfer(wireup->channel, &transfer, wireup->peers[0].peer))
        return cannot_register(wireup);

    bool sent = await(wireup, &check->sent, timeout);
    if (!sent || !await(wireup, &check->received, timeout)) {
        mep_words_t words = explain_timeout(wireup, sent ? previous : next, timeout);

        mep_words_add(&words, ". ", "Small messages did pass, so also compare the hosts' MTUs");
        return words;
    }
    if (check->corrupted || memcmp(check->in, check->out, check->bytes) != 0)
        return mep_words("a payload between %s and %s arrived damaged over "
                         "%s (%s); check the NIC, its firmware and libfabric's version",
                         mep_address_table_describe(addresses, previous).text,
                         mep_address_table_describe(addresses, addresses->rank).text,
                         wireup->config.entry->provider, wireup->config.entry->device);
    free(check->in);
    free(check->out);
    check->in = check->out = NULL;
    return (mep_words_t){""};
}

/* Returns the rank that should report a failure, or -1. That is the one that failed at the earliest
 * step, since the others may only have waited for it. */
static int check_ring(mep_wireup_t *wireup, const mep_bootstrap_t *bootstrap, uint64_t timeout,
                      mep_words_t *failure)
{
    int size = bootstrap->size;
    int stride = mep_address_table_stride(&wireup->addresses);
    int next = (bootstrap->rank + stride) % size;
    uint8_t *all = mep_calloc((size_t)size, 1);
    int reporter = 0;

    mep_wireup_run(wireup, next);
    pthread_mutex_lock(&wireup->lock);
    *failure = exchange(wireup, next, (bootstrap->rank + size - stride) % size, timeout);
    uint8_t severity = !*failure->text ? 0 : !wireup->answered ? 3 : wireup->check.sent ? 1 : 2;
    pthread_mutex_unlock(&wireup->lock);

    bootstrap->allgather(bootstrap, &severity, all, 1);
    for (int rank = 1; rank < size; rank++)
        reporter = all[rank] > all[reporter] ? rank : reporter;
    reporter = all[reporter] ? reporter : -1;
    free(all);
    return reporter;
}

mep_wireup_t *mep_wireup_start(const mep_bootstrap_t *bootstrap, const mep_wireup_config_t *config,
                               uint64_t check_timeout, mep_words_t *failure)
{
    static const mep_channel_name_t none;
    mep_wireup_t *wireup = open_expecting(config, bootstrap->rank, failure);
    mep_address_table_t addresses;
    int reporter = mep_address_table_exchange(&addresses, bootstrap, config->key,
                                              wireup ? mep_channel_name(wireup->channel) : &none);

    if (!wireup) {
        mep_address_table_free(&addresses);
    } else {
        wireup->addresses = addresses;
        if (reporter < 0)
            reporter = check_ring(wireup, bootstrap, check_timeout, failure);
        if (reporter < 0)
            return wireup;
        mep_wireup_close(wireup);
    }
    if (reporter != bootstrap->rank)
        *failure->text = '\0';
    return NULL;
}
