#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/thread.h"
#include "lib/pin/rank.h"
#include "lib/transport/ofi/wireup_parts.h"

enum { NOTE_BUFFERS = 64, NOTE_BUFFER_BYTES = 128 };

#define SHORTEST_NAP (20 * MEP_US)
#define LONGEST_NAP (4 * MEP_MS)
#define PING_INTERVAL MEP_SECOND

/* A longer gap between two rounds of the thread means that the process was suspended. */
#define LONGEST_ROUND (250 * MEP_MS)

typedef struct mep_outgoing_note {
    struct mep_outgoing_note *next;
    struct mep_contact to;
    mep_note_t note;
} outgoing_t;

static struct mep_contact contact(mep_directory_t *directory, int rank)
{
    if (directory->places[rank])
        return directory->contacts[directory->places[rank] - 1];

    struct mep_contact added = {.rank = rank};
    mep_channel_name_t name = mep_address_table_name(&directory->addresses, rank);
    size_t count = directory->contact_count;

    if (!mep_channel_insert(directory->channel, &name, &added.peer))
        mep_fatal("libfabric's %s refuses the address of rank %d on %s; name a network that both "
                  "hosts are on in MULTIEP_IFACE",
                  directory->config.entry->provider, rank,
                  mep_address_table_host(&directory->addresses, rank));
    if ((count & (count - 1)) == 0)
        directory->contacts = mep_realloc(directory->contacts, MEP_MAX(2 * count, 1), sizeof added);
    directory->contacts[directory->contact_count++] = added;
    directory->places[rank] = (uint32_t)directory->contact_count;
    return added;
}

static mep_note_t new_note(const mep_directory_t *directory, mep_note_kind_t kind, int index)
{
    return (mep_note_t){.key = directory->config.key,
                        .source = (uint32_t)directory->addresses.rank,
                        .kind = (uint16_t)kind,
                        .index = (uint16_t)index};
}

static bool try_note(mep_directory_t *directory, struct mep_contact to, const mep_note_t *note)
{
    return mep_channel_try(directory->channel, note, sizeof *note, to.peer, to.rank);
}

static void send_note(mep_directory_t *directory, int rank, const mep_note_t *note)
{
    struct mep_contact to = contact(directory, rank);

    if (try_note(directory, to, note))
        return;
    outgoing_t *late = mep_malloc(sizeof *late);
    *late = (outgoing_t){directory->outbox, to, *note};
    directory->outbox = late;
    MEP_STORE_RELAXED(&directory->active, true);
}

static void empty_outbox(mep_directory_t *directory)
{
    for (outgoing_t **link = &directory->outbox; *link;) {
        outgoing_t *late = *link;

        if (try_note(directory, late->to, &late->note)) {
            *link = late->next;
            free(late);
        } else {
            link = &late->next;
        }
    }
}

static mep_note_t new_ping(const mep_directory_t *directory)
{
    mep_note_t ping = new_note(directory, MEP_NOTE_PING, 0);

    for (size_t i = 0; i < sizeof ping.name.bytes; i++)
        ping.name.bytes[i] = (uint8_t)mep_hash_mix(ping.key + ping.source, i);
    return ping;
}

static void take_pong(mep_directory_t *directory, const mep_note_t *pong)
{
    mep_note_t ping = new_ping(directory);

    directory->check.garbled |= memcmp(&pong->name, &ping.name, sizeof ping.name) != 0;
    if (directory->places[pong->source] == directory->watched + 1)
        directory->awaiting = false;
}

static void received(void *owner, const void *packet, size_t bytes)
{
    mep_directory_t *directory = owner;
    const mep_directory_config_t *config = &directory->config;
    const mep_note_t *note = packet;

    if (bytes != sizeof *note || note->key != config->key ||
        note->source >= (uint32_t)directory->addresses.size)
        return;
    int rank = (int)note->source;
    mep_note_t reply = new_note(directory, MEP_NOTE_PONG, note->index);

    switch (note->kind) {
    case MEP_NOTE_ASK:
        reply.kind = MEP_NOTE_ANSWER;
        config->introduce(config->owner, note->index, rank, &note->name, &reply.name);
        send_note(directory, rank, &reply);
        break;
    case MEP_NOTE_ANSWER:
        config->introduce(config->owner, note->index, rank, &note->name, NULL);
        break;
    case MEP_NOTE_PING:
        reply.name = note->name;
        send_note(directory, rank, &reply);
        break;
    case MEP_NOTE_PONG:
        take_pong(directory, note);
        break;
    default:
        break;
    }
}

static void transferred(void *owner, void *cookie, bool sending, bool declined)
{
    mep_check_t *check = cookie;

    (void)owner;
    check->garbled |= declined;
    *(sending ? &check->sent : &check->received) = true;
}

/* After the check, only deadlines count: a peer that has finished may refuse a last ping. */
static void failed(void *owner, int rank, const char *reason)
{
    (void)rank;
    ((mep_directory_t *)owner)->check.failure = reason;
}

static void watch(mep_directory_t *directory, uint64_t now)
{
    if (now < directory->next_ping || (!directory->awaiting && !directory->watching))
        return;
    if (!directory->awaiting) {
        directory->watched = (directory->watched + 1) % directory->contact_count;
        directory->watch_began = now;
        directory->awaiting = true;
    }
    const mep_address_table_t *addresses = &directory->addresses;
    struct mep_contact peer = directory->contacts[directory->watched];
    mep_note_t ping = new_ping(directory);

    if (directory->watching && now - directory->watch_began > directory->config.timeout)
        mep_fatal("rank %d on %s has lost rank %d on %s: no answer over %s (%s) for %d s. That "
                  "process has died or is stopped, or its host or the network is down. To debug a "
                  "rank for longer, raise MULTIEP_CONNECT_TIMEOUT",
                  addresses->rank, mep_address_table_host(addresses, addresses->rank), peer.rank,
                  mep_address_table_host(addresses, peer.rank), directory->config.entry->provider,
                  directory->config.entry->device, (int)(directory->config.timeout / MEP_SECOND));
    if (try_note(directory, peer, &ping))
        directory->next_ping = now + PING_INTERVAL;
}

void mep_directory_poll(mep_directory_t *directory)
{
    if (pthread_mutex_trylock(&directory->lock) != 0)
        return;
    if (mep_channel_poll(directory->channel) > 0)
        MEP_STORE_RELAXED(&directory->active, true);
    empty_outbox(directory);
    watch(directory, mep_directory_clock(directory));
    pthread_mutex_unlock(&directory->lock);
}

static void *serve(void *argument)
{
    mep_directory_t *directory = argument;
    uint64_t nap = SHORTEST_NAP;

    mep_rank_place_background();
    for (uint64_t before = mep_clock_now(); !MEP_ACQUIRE(&directory->stopping);) {
        mep_directory_poll(directory);
        nap = atomic_exchange(&directory->active, false) ? SHORTEST_NAP
                                                         : MEP_MIN(2 * nap, LONGEST_NAP);
        struct timespec pause = mep_clock_timespec(nap);
        nanosleep(&pause, NULL);

        uint64_t now = mep_clock_now();
        MEP_STORE_RELAXED(&directory->clock, MEP_LOAD_RELAXED(&directory->clock) +
                                                 MEP_MIN(now - before, LONGEST_ROUND));
        before = now;
    }
    return NULL;
}

mep_directory_t *mep_directory_open(const mep_directory_config_t *config, mep_words_t *failure)
{
    static const mep_channel_events_t events = {received, transferred, failed};
    mep_directory_t *directory = mep_calloc_isolated(sizeof *directory);
    mep_channel_config_t channel = {.packet_bytes = NOTE_BUFFER_BYTES,
                                    .packets = NOTE_BUFFERS,
                                    .max_piece = config->max_piece,
                                    .pin_room = UINT64_MAX,
                                    .events = &events,
                                    .owner = directory};

    directory->config = *config;
    directory->channel = mep_channel_open(config->entry, &channel, failure);
    if (!directory->channel) {
        free(directory);
        return NULL;
    }
    pthread_mutex_init(&directory->lock, NULL);
    return directory;
}

void mep_directory_run(mep_directory_t *directory, int partner)
{
    directory->places = mep_calloc((size_t)directory->addresses.size, sizeof *directory->places);
    contact(directory, partner);
    directory->awaiting = true;
    mep_thread_start(&directory->thread, "multiep-net", serve, directory);
    directory->has_thread = true;
}

void mep_directory_close(mep_directory_t *directory)
{
    MEP_RELEASE(&directory->stopping, true);
    if (directory->has_thread)
        pthread_join(directory->thread, NULL);
    mep_channel_close(directory->channel);
    for (outgoing_t *late = directory->outbox, *next; late; late = next) {
        next = late->next;
        free(late);
    }
    mep_address_table_free(&directory->addresses);
    pthread_mutex_destroy(&directory->lock);
    free(directory->check.in);
    free(directory->check.out);
    free(directory->contacts);
    free(directory->places);
    free(directory);
}

void mep_directory_watch(mep_directory_t *directory)
{
    pthread_mutex_lock(&directory->lock);
    directory->watching = true;
    pthread_mutex_unlock(&directory->lock);
}

void mep_directory_ask(mep_directory_t *directory, int index, int rank,
                       const mep_channel_name_t *ours)
{
    mep_note_t ask = new_note(directory, MEP_NOTE_ASK, index);

    ask.name = *ours;
    pthread_mutex_lock(&directory->lock);
    send_note(directory, rank, &ask);
    pthread_mutex_unlock(&directory->lock);
}

uint64_t mep_directory_clock(const mep_directory_t *directory)
{
    return MEP_LOAD_RELAXED(&directory->clock);
}

const mep_address_table_t *mep_directory_roster(const mep_directory_t *directory)
{
    return &directory->addresses;
}
