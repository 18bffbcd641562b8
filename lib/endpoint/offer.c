#include "lib/endpoint/offer.h"

#include "lib/endpoint/inbound.h"

uint64_t mep_offer_make(mep_peer_t *peer, mep_request_t *send)
{
    if (send->total <= MEP_EAGER_BYTES || send->buffer.layout || send->flags & MEP_REQUEST_MAY_MOVE)
        return 0;

    uint64_t ticket =
        peer->endpoint->fabric->net->offer(peer->net, send->buffer.base, send->total, send);
    if (ticket)
        send->flags |= MEP_REQUEST_OFFERED;
    return ticket;
}

void mep_offer_answered(mep_request_t *send, bool cancelled)
{
    send->moved = cancelled ? 0 : send->total;
    send->peer->endpoint->offers_taken++;
    mep_request_set_state(send, MEP_REQUEST_SENDING);
}

/* The whole message must land somewhere in one piece. */
void mep_offer_take(mep_peer_t *peer, mep_request_t *receive, uint64_t ticket)
{
    bool fits = !receive->buffer.layout && receive->total == receive->message_bytes;

    receive->flags |= MEP_REQUEST_OFFERED;
    receive->landing = fits ? NULL : mep_malloc(receive->message_bytes);
    peer->endpoint->fabric->net->take(peer->net, ticket,
                                      fits ? receive->buffer.base : receive->landing,
                                      receive->message_bytes, receive);
}

void mep_offer_discard(mep_peer_t *peer, uint64_t ticket, size_t bytes)
{
    mep_request_t *receive = mep_request_new(peer->endpoint, (mep_envelope_t){0}, (mep_buffer_t){0},
                                             MEP_REQUEST_RECEIVING);

    mep_endpoint_detach(peer->endpoint, receive);
    receive->total = 0;
    receive->message_bytes = bytes;
    mep_offer_take(peer, receive, ticket);
}

void mep_offer_transferred(mep_request_t *request, bool sending)
{
    request->flags &= (uint8_t)~MEP_REQUEST_OFFERED;
    if (!sending) {
        if (request->landing)
            mep_buffer_write(&request->buffer, 0, request->landing, request->total);
        free(request->landing);
        mep_inbound_end_receive(request);
    } else if (mep_request_state(request) == MEP_REQUEST_SENDING) {
        request->peer->endpoint->offers_taken--;
        mep_request_complete(request, request->moved ? MEP_REQUEST_DONE : MEP_REQUEST_CANCELLED);
    }
}
