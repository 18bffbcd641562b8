#include <stdlib.h>
#include <string.h>

#include "lib/base/assert.h"
#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/thread.h"
#include "lib/pin/rank.h"
#include "lib/transport/ofi/wireup_internal.h"

enum { MESSAGE_BUFFERS = 64, MESSAGE_BUFFER_BYTES = 128, MOST_PINGS = 3 };

#define MIN_SLEEP (20 * MEP_US)
#define MAX_SLEEP (4 * MEP_MS)
#define PING_INTERVAL MEP_SECOND

/* A longer gap between two rounds of the thread means that the process was suspended. */
#define MAX_ROUND (250 * MEP_MS)

typedef struct mep_wireup_pending {
    struct mep_wireup_pending *next;
    struct mep_wireup_peer to;
    mep_wireup_message_t message;
} pending_t;

static struct mep_wireup_peer find_peer(mep_wireup_t *wireup, int rank)
{
    MEP_ASSERT(rank >= 0 && rank < wireup->addresses.size);
    if (wireup->peer_numbers[rank])
        return wireup->peers[wireup->peer_numbers[rank] - 1];

    struct mep_wireup_peer added = {.rank = rank};
    mep_channel_name_t name = mep_address_table_name(&wireup->addresses, rank);
    size_t count = wireup->peer_count;

    if (!mep_channel_insert(wireup->channel, &name, &added.peer))
        mep_fatal("libfabric's %s refuses the address of %s; name a network that both "
                  "hosts are on in MULTIEP_IFACE",
                  wireup->config.entry->provider,
                  mep_address_table_describe(&wireup->addresses, rank).text);
    if ((count & (count - 1)) == 0)
        wireup->peers = mep_realloc(wireup->peers, MEP_MAX(2 * count, 1), sizeof added);
    wireup->peers[wireup->peer_count++] = added;
    wireup->peer_numbers[rank] = (uint32_t)wireup->peer_count;
    return added;
}

static mep_wireup_message_t new_message(const mep_wireup_t *wireup, mep_wireup_kind_t kind,
                                        int index)
{
    return (mep_wireup_message_t){.key = wireup->config.key,
                                  .source = (uint32_t)wireup->addresses.rank,
                                  .kind = (uint16_t)kind,
                                  .index = (uint16_t)index};
}

static bool try_send(mep_wireup_t *wireup, struct mep_wireup_peer to,
                     const mep_wireup_message_t *message)
{
    return mep_channel_try_send(wireup->channel, message, sizeof *message, to.peer, to.rank);
}

static void send_message(mep_wireup_t *wireup, int rank, const mep_wireup_message_t *message)
{
    struct mep_wireup_peer to = find_peer(wireup, rank);

    if (try_send(wireup, to, message))
        return;
    pending_t *pending = mep_malloc(sizeof *pending);
    *pending = (pending_t){wireup->pending, to, *message};
    wireup->pending = pending;
    MEP_STORE_RELAXED(&wireup->active, true);
}

static void retry_pending(mep_wireup_t *wireup)
{
    for (pending_t **link = &wireup->pending; *link;) {
        pending_t *pending = *link;

        if (try_send(wireup, pending->to, &pending->message)) {
            *link = pending->next;
            free(pending);
        } else {
            link = &pending->next;
        }
    }
}

static mep_wireup_message_t new_ping(const mep_wireup_t *wireup)
{
    mep_wireup_message_t ping = new_message(wireup, MEP_WIREUP_PING, 0);

    for (size_t i = 0; i < sizeof ping.name.bytes; i++)
        ping.name.bytes[i] = (uint8_t)mep_hash_mix(ping.key + ping.source, i);
    return ping;
}

static void take_pong(mep_wireup_t *wireup, const mep_wireup_message_t *pong)
{
    mep_wireup_message_t ping = new_ping(wireup);

    wireup->check.corrupted |= memcmp(&pong->name, &ping.name, sizeof ping.name) != 0;
    if (wireup->peer_numbers[pong->source] == wireup->watched + 1)
        wireup->answered = true;
}

static void received(void *owner, const void *packet, size_t bytes)
{
    mep_wireup_t *wireup = owner;
    const mep_wireup_config_t *config = &wireup->config;
    const mep_wireup_message_t *message = packet;

    if (bytes != sizeof *message || message->key != config->key ||
        message->source >= (uint32_t)wireup->addresses.size)
        return;
    int rank = (int)message->source;
    mep_wireup_message_t reply = new_message(wireup, MEP_WIREUP_PONG, message->index);

    switch (message->kind) {
    case MEP_WIREUP_REQUEST:
        reply.kind = MEP_WIREUP_REPLY;
        config->on_address(config->owner, message->index, rank, &message->name, &reply.name);
        send_message(wireup, rank, &reply);
        break;
    case MEP_WIREUP_REPLY:
        config->on_address(config->owner, message->index, rank, &message->name, NULL);
        break;
    case MEP_WIREUP_PING:
        reply.name = message->name;
        send_message(wireup, rank, &reply);
        break;
    case MEP_WIREUP_PONG:
        take_pong(wireup, message);
        break;
    default:
        break;
    }
}

static void transferred(void *owner, void *cookie, bool sending, bool declined)
{
    mep_wireup_check_t *check = cookie;

    (void)owner;
    check->corrupted |= declined;
    *(sending ? &check->sent : &check->received) = true;
}

/* Only the start-up check reports this. Later, only timeouts count, since a peer that has finished
 * may refuse a last ping. */
static void failed(void *owner, int rank, const char *reason)
{
    (void)rank;
    ((mep_wireup_t *)owner)->check.failure = reason;
}

static mep_words_t describe_silence(const mep_wireup_t *wireup, uint64_t now)
{
    const mep_address_table_t *addresses = &wireup->addresses;

    return mep_words(
        "%s has lost %s: no answer over %s (%s) for %d s. That process has died or is stopped, or "
        "its host or the network is down",
        mep_address_table_describe(addresses, addresses->rank).text,
        mep_address_table_describe(addresses, wireup->peers[wireup->watched].rank).text,
        wireup->config.entry->provider, wireup->config.entry->device,
        (int)((now - wireup->watch_began) / MEP_SECOND));
}

mep_words_t mep_wireup_describe_silence(mep_wireup_t *wireup)
{
    uint64_t now = mep_wireup_clock(wireup);
    mep_words_t words = {""};

    pthread_mutex_lock(&wireup->lock);
    if (!wireup->answered && now > wireup->watch_began + PING_INTERVAL)
        words = describe_silence(wireup, now);
    pthread_mutex_unlock(&wireup->lock);
    return words;
}

static void watch(mep_wireup_t *wireup, uint64_t now)
{
    if (now < wireup->next_ping || (wireup->answered && !wireup->watching))
        return;
    if (wireup->answered) {
        wireup->watched = (wireup->watched + 1) % wireup->peer_count;
        wireup->watch_began = now;
        wireup->answered = false;
        wireup->pings = 0;
    }
    if (wireup->silence_is_fatal && now - wireup->watch_began > wireup->config.timeout)
        mep_fatal("%s. To debug a rank, unset MULTIEP_CONNECT_TIMEOUT",
                  describe_silence(wireup, now).text);

    /* Pings that a stopped peer does not take would use up the buffers. */
    mep_wireup_message_t ping = new_ping(wireup);
    if ((!wireup->watching || wireup->pings < MOST_PINGS) &&
        try_send(wireup, wireup->peers[wireup->watched], &ping)) {
        wireup->pings++;
        wireup->next_ping = now + PING_INTERVAL;
    }
}

void mep_wireup_poll(mep_wireup_t *wireup)
{
    if (pthread_mutex_trylock(&wireup->lock) != 0)
        return;
    if (mep_channel_poll(wireup->channel) > 0)
        MEP_STORE_RELAXED(&wireup->active, true);
    retry_pending(wireup);
    watch(wireup, mep_wireup_clock(wireup));
    pthread_mutex_unlock(&wireup->lock);
}

static void *serve(void *argument)
{
    mep_wireup_t *wireup = argument;
    uint64_t interval = MIN_SLEEP;

    mep_rank_place_background();
    for (uint64_t before = mep_clock_now(); !MEP_ACQUIRE(&wireup->stopping);) {
        mep_wireup_poll(wireup);
        interval =
            atomic_exchange(&wireup->active, false) ? MIN_SLEEP : MEP_MIN(2 * interval, MAX_SLEEP);
        struct timespec pause = mep_clock_timespec(interval);
        nanosleep(&pause, NULL);

        uint64_t now = mep_clock_now();
        MEP_STORE_RELAXED(&wireup->clock,
                          MEP_LOAD_RELAXED(&wireup->clock) + MEP_MIN(now - before, MAX_ROUND));
        before = now;
    }
    return NULL;
}

mep_wireup_t *mep_wireup_open(const mep_wireup_config_t *config, mep_words_t *failure)
{
    static const mep_channel_events_t events = {received, transferred, failed};
    mep_wireup_t *wireup = mep_calloc_isolated(sizeof *wireup);
    mep_channel_config_t channel = {.packet_bytes = MESSAGE_BUFFER_BYTES,
                                    .packets = MESSAGE_BUFFERS,
                                    .max_fragment = config->max_fragment,
                                    .max_registered = UINT64_MAX,
                                    .events = &events,
                                    .owner = wireup};

    wireup->config = *config;
    wireup->channel = mep_channel_open(config->entry, &channel, failure);
    if (!wireup->channel) {
        free(wireup);
        return NULL;
    }
    pthread_mutex_init(&wireup->lock, NULL);
    return wireup;
}

void mep_wireup_run(mep_wireup_t *wireup, int partner)
{
    wireup->peer_numbers = mep_calloc((size_t)wireup->addresses.size, sizeof *wireup->peer_numbers);
    find_peer(wireup, partner);
    mep_thread_start(&wireup->thread, "multiep-net", serve, wireup);
    wireup->has_thread = true;
}

void mep_wireup_close(mep_wireup_t *wireup)
{
    MEP_RELEASE(&wireup->stopping, true);
    if (wireup->has_thread)
        pthread_join(wireup->thread, NULL);
    mep_channel_close(wireup->channel);
    for (pending_t *pending = wireup->pending, *next; pending; pending = next) {
        next = pending->next;
        free(pending);
    }
    mep_address_table_free(&wireup->addresses);
    pthread_mutex_destroy(&wireup->lock);
    free(wireup->check.in);
    free(wireup->check.out);
    free(wireup->peers);
    free(wireup->peer_numbers);
    free(wireup);
}

void mep_wireup_watch(mep_wireup_t *wireup, bool is_fatal)
{
    pthread_mutex_lock(&wireup->lock);
    wireup->watching = true;
    wireup->silence_is_fatal = is_fatal;
    pthread_mutex_unlock(&wireup->lock);
}

void mep_wireup_request(mep_wireup_t *wireup, int index, int rank, const mep_channel_name_t *ours)
{
    mep_wireup_message_t request = new_message(wireup, MEP_WIREUP_REQUEST, index);

    request.name = *ours;
    pthread_mutex_lock(&wireup->lock);
    send_message(wireup, rank, &request);
    pthread_mutex_unlock(&wireup->lock);
}

uint64_t mep_wireup_clock(const mep_wireup_t *wireup)
{
    return MEP_LOAD_RELAXED(&wireup->clock);
}

const mep_address_table_t *mep_wireup_addresses(const mep_wireup_t *wireup)
{
    return &wireup->addresses;
}
