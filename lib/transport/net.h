/* What an endpoint needs of a transport to other nodes.
 *
 * An endpoint gets a port when it first has a remote peer, or a remote peer asks for it. A port has
 * a link to the same port of each rank that it talks to. Calls on a port and its links are made
 * under the endpoint's lock, and never block.
 */
#ifndef MEP_TRANSPORT_NET_H
#define MEP_TRANSPORT_NET_H

#include "lib/sys/words.h"
#include "lib/transport/frame.h"

/* A network may buffer without limit, so endpoints keep a window of their own to each peer. A frame
 * that may be unexpected takes about as much of it as of the receiver's memory. */
enum { MEP_NET_WINDOW = 2 << 20, MEP_NET_FRAME_OVERHEAD = 176 };

MEP_INLINE size_t mep_frame_credit(mep_frame_kind_t kind, size_t bytes)
{
    return kind <= MEP_FRAME_RTS ? bytes + MEP_NET_FRAME_OVERHEAD : 0;
}

typedef struct mep_net_port mep_net_port_t;
typedef struct mep_net_link mep_net_link_t;

/* What the transport needs of the endpoints. */
typedef struct {
    /* Called from any thread, without the lock. */
    void *(*endpoint)(void *engine, int index);
    void (*attach)(void *endpoint, mep_net_port_t *port);
    void (*wake)(void *endpoint); /* the port needs polls, even if its thread is away */

    /* Called from a poll, and may write frames. Only the lengths of `frame` have been validated. A
     * transfer that is `declined` has written nothing. */
    void (*deliver)(void *endpoint, int rank, const mep_frame_t *frame);
    void (*transferred)(void *endpoint, void *cookie, bool sending, bool declined);
} mep_net_user_t;

typedef enum {
    MEP_NET_SENT,
    MEP_NET_COALESCING, /* held until the next poll, which a waiting sender should make at once */
    MEP_NET_STREAMING   /* held too, but in so long a stream that the sender need not wait */
} mep_net_pace_t;

typedef struct mep_net {
    size_t max_payload;
    bool fast; /* an RDMA NIC, rather than sockets */
    bool has_offers;
    mep_net_link_t *(*connect)(struct mep_net *net, int index, int rank);

    /* Room for a frame with `bytes` of payload, or NULL to try again after a poll. */
    mep_frame_t *(*reserve)(mep_net_link_t *link, size_t bytes);
    void (*commit)(mep_net_link_t *link, mep_frame_t *frame);

    /* Committed frames leave with push() or a poll. pace() pushes unless more seem to be coming. */
    void (*push)(mep_net_link_t *link);
    mep_net_pace_t (*pace)(mep_net_link_t *link);

    /* Zero-copy transfers of contiguous data. expect() gives the receiver an id, or 0 if the data
     * must come in frames. transfer() declines and returns false if it cannot send, or if `data` is
     * NULL. */
    uint64_t (*expect)(mep_net_link_t *link, void *data, size_t bytes, void *cookie);
    bool (*transfer)(mep_net_link_t *link, uint64_t transfer_id, void *data, size_t bytes,
                     void *cookie);

    /* The same with the sender first, where the provider holds the data back until it is taken.
     * offer() returns the id, or 0 if it will not. An offer does not make its port busy. */
    uint64_t (*offer)(mep_net_link_t *link, void *data, size_t bytes, void *cookie);
    void (*take)(mep_net_link_t *link, uint64_t transfer_id, void *data, size_t bytes,
                 void *cookie);

    /* True if anything moved. */
    bool (*poll)(mep_net_port_t *port);
    bool (*is_busy)(const mep_net_port_t *port);

    /* For any thread: which rank has stopped answering, or nothing. */
    mep_words_t (*describe_silence)(struct mep_net *net);
} mep_net_t;

#endif
