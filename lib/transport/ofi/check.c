/* Starts a directory and proves its network: around a ring, each rank has a small payload echoed
 * by the next host and sends it a large one. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/memory.h"
#include "lib/transport/ofi/wireup_parts.h"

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

mep_words_t mep_directory_silence(const mep_address_table_t *addresses, const mep_fi_entry_t *entry,
                                  int rank, uint64_t waited)
{
    return mep_words("rank %d on %s got no answer from rank %d on %s over %s (%s) within %.3g s "
                     "(MULTIEP_CONNECT_TIMEOUT). Likely causes: %s",
                     addresses->rank, mep_address_table_host(addresses, addresses->rank), rank,
                     mep_address_table_host(addresses, rank), entry->provider, entry->device,
                     (double)waited / (double)MEP_SECOND, likely_causes(entry));
}

static mep_ofi_transfer_t large_payload(mep_directory_t *directory, void *buffer, int rank)
{
    return (mep_ofi_transfer_t){.buffer = buffer,
                                .bytes = directory->check.bytes,
                                .ticket = mep_hash_mix(directory->config.key, 0) >> TICKET_SHIFT,
                                .rank = rank,
                                .cookie = &directory->check};
}

static mep_words_t cannot_register(const mep_directory_t *directory)
{
    return mep_words("registering memory with %s failed", directory->config.entry->device);
}

static mep_directory_t *open_expecting(const mep_directory_config_t *config, mep_words_t *failure)
{
    mep_directory_t *directory = config->entry ? mep_directory_open(config, failure) : NULL;

    if (!directory)
        return NULL;
    mep_check_t *check = &directory->check;
    check->bytes = config->entry->pins ? RDMA_CHECK_BYTES : SOCKET_CHECK_BYTES;
    check->in = mep_calloc(check->bytes, 1);
    check->out = mep_malloc(check->bytes);
    for (size_t i = 0; i < check->bytes / sizeof *check->out; i++)
        check->out[i] = config->key + i * MEP_HASH_FACTOR;

    mep_ofi_transfer_t transfer = large_payload(directory, check->in, 0);
    if (mep_channel_expect(directory->channel, &transfer))
        return directory;
    *failure = cannot_register(directory);
    mep_directory_close(directory);
    return NULL;
}

static bool has_echo(const mep_directory_t *directory)
{
    return !directory->awaiting;
}

static bool has_sent(const mep_directory_t *directory)
{
    return directory->check.sent;
}

static bool has_received(const mep_directory_t *directory)
{
    return directory->check.received;
}

/* Called and returns with the lock held. */
static bool await(mep_directory_t *directory, bool (*done)(const mep_directory_t *), uint64_t limit)
{
    const struct timespec pause = mep_clock_timespec(20 * MEP_US);

    while (!done(directory) && mep_directory_clock(directory) < limit) {
        pthread_mutex_unlock(&directory->lock);
        nanosleep(&pause, NULL);
        mep_directory_poll(directory);
        pthread_mutex_lock(&directory->lock);
    }
    return done(directory);
}

static mep_words_t silence(const mep_directory_t *directory, int rank, uint64_t timeout)
{
    mep_words_t words =
        mep_directory_silence(&directory->addresses, directory->config.entry, rank, timeout);

    if (directory->check.failure)
        mep_words_add(&words, ". ", "libfabric says: %s", directory->check.failure);
    return words;
}

static mep_words_t exchange(mep_directory_t *directory, int next, int previous, uint64_t timeout)
{
    const mep_address_table_t *addresses = &directory->addresses;
    mep_check_t *check = &directory->check;
    mep_ofi_transfer_t transfer = large_payload(directory, check->out, next);

    if (!await(directory, has_echo, timeout))
        return silence(directory, next, timeout);
    if (!mep_channel_transfer(directory->channel, &transfer, directory->contacts[0].peer))
        return cannot_register(directory);

    bool sent = await(directory, has_sent, timeout);
    if (!sent || !await(directory, has_received, timeout)) {
        mep_words_t words = silence(directory, sent ? previous : next, timeout);

        mep_words_add(&words, ". ", "Small messages did pass, so also compare the hosts' MTUs");
        return words;
    }
    if (check->garbled || memcmp(check->in, check->out, check->bytes) != 0)
        return mep_words("a payload between rank %d on %s and rank %d on %s arrived damaged over "
                         "%s (%s); check the NIC, its firmware and libfabric's version",
                         previous, mep_address_table_host(addresses, previous), addresses->rank,
                         mep_address_table_host(addresses, addresses->rank),
                         directory->config.entry->provider, directory->config.entry->device);
    free(check->in);
    free(check->out);
    check->in = check->out = NULL;
    return (mep_words_t){""};
}

/* A rank whose ping was not answered knows best what is wrong: the others only wait for it.
 * Returns the rank that should report, or -1. */
static int check_ring(mep_directory_t *directory, const mep_bootstrap_t *bootstrap,
                      uint64_t timeout, mep_words_t *failure)
{
    int size = bootstrap->size;
    int stride = mep_address_table_stride(&directory->addresses);
    int next = (bootstrap->rank + stride) % size;
    uint8_t *all = mep_calloc((size_t)size, 1);
    int reporter = 0;

    mep_directory_run(directory, next);
    pthread_mutex_lock(&directory->lock);
    *failure = exchange(directory, next, (bootstrap->rank + size - stride) % size, timeout);
    uint8_t gravity = !*failure->text ? 0 : !has_echo(directory) ? 3 : has_sent(directory) ? 1 : 2;
    pthread_mutex_unlock(&directory->lock);

    bootstrap->allgather(bootstrap, &gravity, all, 1);
    for (int rank = 1; rank < size; rank++)
        reporter = all[rank] > all[reporter] ? rank : reporter;
    reporter = all[reporter] ? reporter : -1;
    free(all);
    return reporter;
}

mep_directory_t *mep_directory_start(const mep_bootstrap_t *bootstrap,
                                     const mep_directory_config_t *config, uint64_t check_timeout,
                                     mep_words_t *failure)
{
    static const mep_channel_name_t none;
    mep_directory_t *directory = open_expecting(config, failure);
    mep_address_table_t addresses;
    int reporter =
        mep_address_table_exchange(&addresses, bootstrap, config->key,
                                   directory ? mep_channel_name(directory->channel) : &none);

    if (!directory) {
        mep_address_table_free(&addresses);
    } else {
        directory->addresses = addresses;
        if (reporter < 0)
            reporter = check_ring(directory, bootstrap, check_timeout, failure);
        if (reporter < 0)
            return directory;
        mep_directory_close(directory);
    }
    if (reporter != bootstrap->rank)
        *failure->text = '\0';
    return NULL;
}
