/* Opens ports on first use, and connects their links. The wire-up exchanges the two addresses, and
 * then each port sends the other a handshake, which tests the path before any frame takes it. */
#include "lib/transport/ofi/port.h"

#include <stdlib.h>

#include "lib/base/assert.h"
#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "lib/base/random.h"

typedef struct mep_new_address {
    struct mep_new_address *next;
    int rank;
    mep_channel_name_t name;
} new_address_t;

const mep_fi_entry_t *mep_ports_entry(const mep_ports_t *ports, int index)
{
    const mep_rail_t *rail = &ports->rails[(size_t)index % ports->rail_count];

    return rail->entries[(ports->first_nic + (size_t)index / ports->rail_count) % rail->count];
}

static void transferred(void *owner, void *cookie, bool sending, bool declined)
{
    const mep_net_port_t *port = owner;

    port->all->user->transferred(port->endpoint, cookie, sending, declined);
}

static void lost(void *owner, int rank, const char *reason)
{
    const mep_net_port_t *port = owner;
    const mep_address_table_t *addresses = port->all->addresses;

    if (MEP_LOAD_RELAXED(&port->all->leaving))
        return;
    if (!port->links[rank]->ready)
        mep_fatal("%s. libfabric says: %s",
                  mep_wireup_explain_timeout(addresses, port->entry, rank, port->all->timeout).text,
                  reason);
    mep_fatal("%s has lost %s over %s (%s): %s. That process has died, or its "
              "host or the network is down",
              mep_address_table_describe(addresses, addresses->rank).text,
              mep_address_table_describe(addresses, rank).text, port->entry->provider,
              port->entry->device, reason);
}

/* Under the ports' lock. */
static mep_net_port_t *open_port(mep_ports_t *all, int index)
{
    static const mep_channel_events_t events = {mep_link_receive, transferred, lost};
    mep_net_port_t *port = mep_calloc_isolated(sizeof *port);
    mep_channel_config_t config = all->channel;
    mep_words_t failure;

    config.events = &events;
    config.owner = port;
    port->all = all;
    port->index = index;
    port->entry = mep_ports_entry(all, index);
    port->channel = mep_channel_open(port->entry, &config, &failure);
    if (!port->channel)
        mep_fatal("endpoint %d cannot use %s: %s. Lower MULTIEP_ENDPOINTS, or raise the limits on "
                  "pinned memory and open files",
                  index, port->entry->provider, failure.text);
    port->links = (mep_net_link_t **)mep_calloc((size_t)all->addresses->size, sizeof *port->links);
    port->last_ticket = mep_random();
    port->endpoint = all->user->endpoint(all->engine, index);
    all->ports[index] = port;
    all->user->attach(port->endpoint, port);
    return port;
}

static mep_net_port_t *port_at(mep_ports_t *all, int index)
{
    MEP_ASSERT(index >= 0 && index < all->port_count);
    pthread_mutex_lock(&all->lock);
    mep_net_port_t *port = all->ports[index] ? all->ports[index] : open_port(all, index);
    pthread_mutex_unlock(&all->lock);
    return port;
}

void mep_ports_add_address(void *owner, int index, int rank, const mep_channel_name_t *theirs,
                           mep_channel_name_t *ours)
{
    mep_ports_t *all = owner;

    if (index >= all->port_count)
        return;
    mep_net_port_t *port = port_at(all, index);
    new_address_t *added = mep_malloc(sizeof *added);

    *added = (new_address_t){MEP_LOAD_RELAXED(&port->new_addresses), rank, *theirs};
    while (!atomic_compare_exchange_weak(&port->new_addresses, &added->next, added))
        continue;
    if (ours)
        *ours = *mep_channel_name(port->channel);
    all->user->wake(port->endpoint);
}

void mep_link_start_deadline(mep_net_link_t *link)
{
    mep_net_port_t *port = link->port;

    link->waiting_since = mep_wireup_clock(port->all->wireup);
    if (link->is_waiting)
        return;
    link->is_waiting = true;
    link->next_waiting = port->waiting;
    port->waiting = link;
}

static mep_net_link_t *add_link(mep_net_port_t *port, int rank)
{
    mep_net_link_t *link = mep_calloc(1, sizeof *link);

    MEP_ASSERT(!port->links[rank]);
    link->port = port;
    link->rank = rank;
    port->links[rank] = link;
    mep_link_start_deadline(link);
    return link;
}

MEP_NOINLINE static void insert_new_addresses(mep_net_port_t *port)
{
    for (new_address_t *one = atomic_exchange(&port->new_addresses, NULL), *next; one; one = next) {
        mep_net_link_t *link =
            port->links[one->rank] ? port->links[one->rank] : add_link(port, one->rank);

        /* If the provider refuses the address, the handshake times out. */
        if (!link->has_address)
            link->has_address = mep_channel_insert(port->channel, &one->name, &link->peer);
        next = one->next;
        free(one);
    }
}

mep_net_link_t *mep_port_find_link(mep_net_port_t *port, int rank)
{
    MEP_ASSERT(rank >= 0 && rank < port->all->addresses->size);
    if (MEP_UNLIKELY(!port->links[rank]))
        insert_new_addresses(port);
    return port->links[rank];
}

static mep_net_link_t *connect_link(mep_net_t *net, int index, int rank)
{
    mep_ports_t *all = (mep_ports_t *)net;
    mep_net_port_t *port = port_at(all, index);
    mep_net_link_t *link = mep_port_find_link(port, rank);

    if (link)
        return link;
    link = add_link(port, rank);
    mep_wireup_request(all->wireup, index, rank, mep_channel_name(port->channel));
    return link;
}

static void advance_handshake(mep_net_link_t *link)
{
    const mep_address_table_t *addresses = link->port->all->addresses;
    mep_packet_t handshake = {addresses->key, (uint32_t)addresses->rank, 0};

    if (link->has_address && !link->handshake_sent &&
        (link->handshake_received || addresses->rank < link->rank))
        link->handshake_sent = mep_channel_try_send(link->port->channel, &handshake,
                                                    sizeof handshake, link->peer, link->rank);
    link->ready = link->handshake_sent && link->handshake_received;
}

static void time_out(mep_net_link_t *link)
{
    mep_net_port_t *port = link->port;
    mep_ports_t *all = port->all;

    if (link->ready && all->silence_is_fatal)
        lost(port, link->rank, "a packet never arrived");
    if (link->ready || MEP_LOAD_RELAXED(&all->leaving) || MEP_LOAD_RELAXED(&all->has_warned))
        return;

    mep_words_t words =
        mep_wireup_explain_timeout(all->addresses, port->entry, link->rank, all->timeout);
    if (all->silence_is_fatal)
        mep_fatal("%s", words.text);
    if (!atomic_exchange(&all->has_warned, true))
        mep_log_warning("%s; or it is stopped. The wait goes on, unless that variable is set",
                        words.text);
}

MEP_NOINLINE static void poll_waiting(mep_net_port_t *port)
{
    uint64_t now = mep_wireup_clock(port->all->wireup);
    bool unanswered = false;

    for (mep_net_link_t **place = &port->waiting, *link; (link = *place);) {
        if (!link->ready)
            advance_handshake(link);
        unanswered |= !link->has_address;
        link->is_waiting = !link->ready || link->early;
        if (link->is_waiting && now - link->waiting_since > port->all->timeout)
            time_out(link);
        if (link->is_waiting)
            place = &link->next_waiting;
        else
            *place = link->next_waiting;
    }
    if (unanswered)
        mep_wireup_poll(port->all->wireup);
}

static bool poll_port(mep_net_port_t *port)
{
    mep_link_push_all(port);

    size_t events = mep_channel_poll(port->channel);
    if (MEP_UNLIKELY(MEP_LOAD_RELAXED(&port->new_addresses)))
        insert_new_addresses(port);
    if (MEP_UNLIKELY(port->waiting))
        poll_waiting(port);
    return events > 0;
}

static bool is_busy(const mep_net_port_t *port)
{
    return mep_channel_is_busy(port->channel) || port->waiting ||
           MEP_LOAD_RELAXED(&port->new_addresses);
}

static mep_words_t describe_silence(mep_net_t *net)
{
    return mep_wireup_describe_silence(((mep_ports_t *)net)->wireup);
}

void mep_ports_init(mep_ports_t *ports, int count)
{
    mep_link_set_functions(&ports->net);
    ports->net.connect = connect_link;
    ports->net.poll = poll_port;
    ports->net.is_busy = is_busy;
    ports->net.describe_silence = describe_silence;
    ports->net.has_offers = ports->channel.offers;
    ports->net.max_payload =
        ports->channel.packet_bytes - sizeof(mep_packet_t) - sizeof(mep_frame_t);
    ports->ports = (mep_net_port_t **)mep_calloc((size_t)count, sizeof *ports->ports);
    ports->port_count = count;
    pthread_mutex_init(&ports->lock, NULL);
}

static void close_port(mep_net_port_t *port, int ranks)
{
    mep_channel_close(port->channel);
    for (new_address_t *one = MEP_LOAD_RELAXED(&port->new_addresses), *next; one; one = next) {
        next = one->next;
        free(one);
    }
    for (int rank = 0; rank < ranks; rank++)
        if (port->links[rank])
            mep_link_free(port->links[rank]);
    free((void *)port->links);
    free(port);
}

void mep_ports_destroy(mep_ports_t *ports)
{
    int ranks = ports->addresses->size;

    mep_wireup_close(ports->wireup);
    for (int index = 0; index < ports->port_count; index++)
        if (ports->ports[index])
            close_port(ports->ports[index], ranks);
    for (size_t i = 0; i < ports->rail_count; i++)
        free((void *)ports->rails[i].entries);
    free((void *)ports->ports);
    pthread_mutex_destroy(&ports->lock);
}
