/* Coalesces frames into packets, and delivers the frames of incoming packets in order. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/assert.h"
#include "lib/base/clock.h"
#include "lib/base/memory.h"
#include "lib/transport/ofi/port.h"

/* A message that follows the last one this closely is part of a burst. */
#define BURST_GAP (3 * MEP_US)

/* About how long an unfinished packet waits for the background thread once its sender has left MPI.
 * A stream that has already lasted this long at worst doubles its time by that wait. */
#define LONG_STREAM MEP_MS

/* No sender has this many packets under way. */
enum { SEQUENCE_WINDOW = 1 << 16 };

#define TICKET_MASK ((UINT64_C(1) << 48) - 1)

typedef struct mep_early_packet {
    struct mep_early_packet *next;
    size_t bytes;
    uint32_t sequence;
    uint64_t data[];
} early_t;

static void send_packet(mep_net_link_t *link)
{
    const mep_address_table_t *addresses = link->port->all->addresses;
    char *packet = link->packet;

    MEP_ASSERT(link->ready && packet);
    *(mep_packet_t *)(void *)packet =
        (mep_packet_t){addresses->key, (uint32_t)addresses->rank, link->next_out++};
    link->packet = NULL;
    mep_channel_send(link->port->channel, packet, link->used, link->peer, link->rank);
    link->pushed_at = mep_clock_now();
}

static void push(mep_net_link_t *link)
{
    if (link->packet)
        send_packet(link);
}

void mep_link_push_all(mep_net_port_t *port)
{
    for (mep_net_link_t *link = port->filling; link; link = link->next_filling) {
        link->listed = false;
        push(link);
    }
    port->filling = NULL;
}

MEP_NOINLINE static bool start_packet(mep_net_link_t *link)
{
    mep_net_port_t *port = link->port;

    push(link);
    if (!link->ready)
        return false;
    link->packet = mep_channel_get_buffer(port->channel);
    if (!link->packet) {
        mep_link_push_all(port);
        return false;
    }
    link->used = sizeof(mep_packet_t);

    uint64_t now = mep_clock_now();
    link->lone = now - link->pushed_at > BURST_GAP;
    if (link->lone)
        link->stream_began = now;
    if (!link->listed) {
        link->listed = true;
        link->next_filling = port->filling;
        port->filling = link;
    }
    return true;
}

static mep_frame_t *reserve(mep_net_link_t *link, size_t bytes)
{
    MEP_ASSERT(bytes <= link->port->all->net.max_payload);
    if ((!link->packet ||
         link->used + mep_packet_span(bytes) > link->port->all->channel.packet_bytes) &&
        !start_packet(link))
        return NULL;
    return (mep_frame_t *)(void *)(link->packet + link->used);
}

static void commit(mep_net_link_t *link, mep_frame_t *frame)
{
    MEP_ASSERT(link->packet && (char *)frame == link->packet + link->used);
    link->used += mep_packet_span(mep_frame_bytes(frame));
    MEP_ASSERT(link->used <= link->port->all->channel.packet_bytes);
}

static mep_net_pace_t pace(mep_net_link_t *link)
{
    if (link->lone) {
        send_packet(link);
        return MEP_NET_SENT;
    }
    return link->pushed_at > link->stream_began + LONG_STREAM ? MEP_NET_STREAMING
                                                              : MEP_NET_COALESCING;
}

static uint64_t next_ticket(mep_net_port_t *port)
{
    return port->last_ticket = MEP_MAX((port->last_ticket + 1) & TICKET_MASK, 1);
}

static uint64_t expect(mep_net_link_t *link, void *data, size_t bytes, void *cookie)
{
    mep_ofi_transfer_t transfer = {data, bytes, next_ticket(link->port), link->rank, cookie};

    return mep_channel_expect(link->port->channel, &transfer) ? transfer.ticket : 0;
}

static uint64_t offer(mep_net_link_t *link, void *data, size_t bytes, void *cookie)
{
    mep_ofi_transfer_t transfer = {data, bytes, next_ticket(link->port), link->rank, cookie};

    return mep_channel_offer(link->port->channel, &transfer, link->peer) ? transfer.ticket : 0;
}

static void take(mep_net_link_t *link, uint64_t ticket, void *data, size_t bytes, void *cookie)
{
    mep_channel_take(link->port->channel,
                     &(mep_ofi_transfer_t){data, bytes, ticket & TICKET_MASK, link->rank, cookie});
}

static bool transfer(mep_net_link_t *link, uint64_t ticket, void *data, size_t bytes, void *cookie)
{
    mep_ofi_transfer_t transfer = {data, bytes, ticket & TICKET_MASK, link->rank, cookie};

    if (data && mep_channel_transfer(link->port->channel, &transfer, link->peer))
        return true;
    mep_channel_decline(link->port->channel, &transfer, link->peer);
    return false;
}

void mep_link_set_functions(mep_net_t *net)
{
    net->reserve = reserve;
    net->commit = commit;
    net->push = push;
    net->pace = pace;
    net->expect = expect;
    net->transfer = transfer;
    net->offer = offer;
    net->take = take;
}

static bool is_valid_frame(const mep_frame_t *frame)
{
    switch (mep_frame_kind(frame)) {
    case MEP_FRAME_EAGER:
        return true;
    case MEP_FRAME_NUMBERED:
    case MEP_FRAME_EAGER_MIDDLE:
    case MEP_FRAME_DATA:
        return mep_frame_bytes(frame) > 0;
    case MEP_FRAME_RTS:
        return mep_frame_bytes(frame) - sizeof(mep_control_t) <= MEP_RTS_MAX_DATA;
    default:
        return mep_frame_kind(frame) < MEP_FRAME_PRIVATE &&
               mep_frame_bytes(frame) == sizeof(mep_control_t);
    }
}

bool mep_packet_is_valid(const void *packet, size_t bytes, uint64_t key, int ranks)
{
    const mep_packet_t *header = packet;
    size_t offset = sizeof *header;

    if (bytes < sizeof *header || header->key != key || header->source >= (uint32_t)ranks)
        return false;
    while (offset + sizeof(mep_frame_t) <= bytes) {
        const mep_frame_t *frame = (const void *)((const char *)packet + offset);

        if (!is_valid_frame(frame))
            return false;
        offset += mep_packet_span(mep_frame_bytes(frame));
    }
    return offset == bytes;
}

static void deliver(mep_net_link_t *link, const char *packet, size_t bytes)
{
    const mep_net_port_t *port = link->port;

    MEP_ASSERT(((const mep_packet_t *)(const void *)packet)->sequence == link->next_in);
    link->next_in++;
    for (size_t offset = sizeof(mep_packet_t); offset < bytes;) {
        const mep_frame_t *frame = (const void *)(packet + offset);

        port->all->user->deliver(port->endpoint, link->rank, frame);
        offset += mep_packet_span(mep_frame_bytes(frame));
    }
}

MEP_NOINLINE static void keep_early(mep_net_link_t *link, const mep_packet_t *packet, size_t bytes)
{
    uint32_t ahead = packet->sequence - link->next_in;
    early_t **place = &link->early;

    while (*place && (*place)->sequence - link->next_in < ahead)
        place = &(*place)->next;
    if (ahead >= SEQUENCE_WINDOW || (*place && (*place)->sequence == packet->sequence))
        return;
    if (!link->early)
        mep_link_start_deadline(link);

    early_t *early = mep_malloc(sizeof *early + bytes);
    *early = (early_t){*place, bytes, packet->sequence};
    memcpy(early->data, packet, bytes);
    *place = early;
}

MEP_NOINLINE static void deliver_early(mep_net_link_t *link)
{
    for (early_t *early; (early = link->early) && early->sequence == link->next_in; free(early)) {
        link->early = early->next;
        deliver(link, (const char *)early->data, early->bytes);
    }
    mep_link_start_deadline(link);
}

void mep_link_receive(void *owner, const void *packet, size_t bytes)
{
    mep_net_port_t *port = owner;
    const mep_address_table_t *addresses = port->all->addresses;
    const mep_packet_t *header = packet;

    if (!mep_packet_is_valid(packet, bytes, addresses->key, addresses->size))
        return;
    mep_net_link_t *link = mep_port_find_link(port, (int)header->source);
    if (!link)
        return;
    link->handshake_received = true;
    if (bytes == sizeof *header)
        return;
    if (MEP_UNLIKELY(header->sequence != link->next_in)) {
        keep_early(link, header, bytes);
        return;
    }
    deliver(link, packet, bytes);
    if (MEP_UNLIKELY(link->early))
        deliver_early(link);
}

void mep_link_free(mep_net_link_t *link)
{
    for (early_t *early = link->early, *next; early; early = next) {
        next = early->next;
        free(early);
    }
    free(link);
}
