/* A port is one endpoint's channel, and a link is its connection to the same port of another rank.
 * port.c opens and connects them, and link.c moves frames. */
#ifndef MEP_OFI_PORT_H
#define MEP_OFI_PORT_H

#include <pthread.h>

#include "lib/transport/net.h"
#include "lib/transport/ofi/select/subnet.h"
#include "lib/transport/ofi/wireup.h"

/* A packet is this header and then frames, each padded to 8 bytes. A header alone is a handshake,
 * and takes no sequence number. */
typedef struct {
    uint64_t key;
    uint32_t source;
    uint32_t sequence; /* providers match messages in order, but may complete them out of it */
} mep_packet_t;

MEP_INLINE size_t mep_packet_span(size_t payload)
{
    return mep_align_up(sizeof(mep_frame_t) + payload, 8);
}

/* Whether `bytes` from an unknown sender are a packet of this job, with nothing but whole frames of
 * known kinds. */
bool mep_packet_is_valid(const void *packet, size_t bytes, uint64_t key, int ranks);

/* The NICs of one network that has passed the start-up check. */
typedef struct {
    const mep_fi_entry_t **entries;
    size_t count;
} mep_rail_t;

/* What all ports of a rank have in common. */
typedef struct {
    mep_net_t net; /* first */
    const mep_net_user_t *user;
    void *engine;
    mep_wireup_t *wireup;
    const mep_address_table_t *addresses;
    uint64_t timeout;
    bool silence_is_fatal; /* for longer than that */
    atomic_bool has_warned;
    mep_channel_config_t channel; /* less its events and owner */

    mep_rail_t rails[MEP_MAX_ROUTES];
    size_t rail_count;
    size_t first_nic; /* so that the ranks of a node start on different ones */

    pthread_mutex_t lock; /* for `ports` */
    mep_net_port_t **ports;
    int port_count;
    atomic_bool leaving; /* all our messages have gone, and peers may be closing */
} mep_ports_t;

struct mep_net_link {
    mep_net_port_t *port;
    char *packet; /* being filled, or NULL */
    size_t used;
    bool lone;   /* the packet is not part of a burst */
    bool listed; /* among the port's `filling` */
    bool ready;
    int rank;
    mep_channel_peer_t peer;
    uint32_t next_out, next_in;
    uint64_t pushed_at, stream_began;
    struct mep_early_packet *early; /* packets that arrived out of order, sorted */

    /* The lower rank sends its handshake first, so that the provider never connects from both ends
     * at once. */
    bool has_address, handshake_sent, handshake_received;
    bool is_waiting; /* among the port's `waiting` */
    uint64_t waiting_since;
    mep_net_link_t *next_filling, *next_waiting;
};

struct mep_net_port {
    mep_channel_t *channel;
    mep_ports_t *all;
    void *endpoint;
    mep_net_link_t **links;                          /* by rank */
    mep_net_link_t *filling;                         /* those that may have a packet to push */
    mep_net_link_t *waiting;                         /* those in a handshake, or missing a packet */
    _Atomic(struct mep_new_address *) new_addresses; /* from the wire-up, which lacks our lock */
    uint64_t last_ticket;
    const mep_fi_entry_t *entry;
    int index;
};

/* `ports` has its rails, channel settings, user and engine. */
void mep_ports_init(mep_ports_t *ports, int count);
void mep_ports_destroy(mep_ports_t *ports);

/* The NIC of port `index`. Equal indexes share a rail on all ranks. */
const mep_fi_entry_t *mep_ports_entry(const mep_ports_t *ports, int index);

mep_wireup_address_fn mep_ports_add_address;

/* The link to `rank` if there is one, or if the wire-up has just brought that rank's address. */
mep_net_link_t *mep_port_find_link(mep_net_port_t *port, int rank);

/* Starts the timeout for a handshake or a missing packet. */
void mep_link_start_deadline(mep_net_link_t *link);

/* link.c */
void mep_link_set_functions(mep_net_t *net);
void mep_link_push_all(mep_net_port_t *port);
void mep_link_receive(void *owner, const void *packet, size_t bytes);
void mep_link_free(mep_net_link_t *link);

#endif
