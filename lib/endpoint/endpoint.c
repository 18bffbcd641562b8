#include "lib/endpoint/endpoint.h"

#include <sched.h>
#include <stdlib.h>

#include "lib/base/memory.h"

mep_endpoint_t *mep_endpoint_new(const mep_fabric_t *fabric, int index)
{
    mep_endpoint_t *endpoint = mep_calloc_isolated(sizeof *endpoint);

    endpoint->fabric = fabric;
    endpoint->rank = fabric->rank;
    endpoint->index = index;
    endpoint->peers = mep_calloc_isolated((size_t)fabric->size * sizeof(mep_peer_t *));
    endpoint->rings =
        mep_calloc_isolated((size_t)fabric->segment.share.local_size * sizeof(mep_inbound_ring_t));
    mep_list_init(&endpoint->detached);
    mep_list_init(&endpoint->lent);
    mep_unexpected_init(&endpoint->unexpected);
    mep_shm_port_init(&endpoint->shm, &fabric->segment, index);
    return endpoint;
}

void mep_endpoint_free(mep_endpoint_t *endpoint)
{
    for (mep_peer_t *peer = endpoint->peer_list, *next; peer; peer = next) {
        next = peer->next;
        free(peer);
    }
    mep_unexpected_destroy(&endpoint->unexpected, &endpoint->messages);
    mep_message_pool_destroy(&endpoint->messages);
    mep_index_destroy(&endpoint->posted.index);
    free(endpoint->rings);
    free(endpoint->peers);
    free(endpoint);
}

mep_endpoint_usage_t mep_endpoint_usage(mep_endpoint_t *endpoint)
{
    mep_thread_t *self = mep_thread_self();

    mep_lock_enter(&endpoint->lock, self);
    mep_endpoint_usage_t usage = {.shm = endpoint->self_sent,
                                  .single_copy_bytes = endpoint->single_copy_bytes,
                                  .used = endpoint->first_user,
                                  .shared = endpoint->shared};
    for (const mep_peer_t *peer = endpoint->peer_list; peer; peer = peer->next)
        *(peer->path == MEP_PATH_NET ? &usage.net : &usage.shm) += peer->sent;
    mep_lock_leave(&endpoint->lock, self);
    usage.used |= usage.shm || usage.net;
    return usage;
}

void mep_endpoint_lock_slow(mep_endpoint_t *endpoint, mep_thread_t *self)
{
    bool has_turn = !self->is_background && mep_endpoint_await_turn(endpoint, self);

    if (!mep_lock_try_slow(&endpoint->lock, self)) {
        /* The background thread never counts as the last. */
        if (!self->is_background && MEP_LOAD_RELAXED(&endpoint->lock.last) != self)
            MEP_STORE_RELAXED(&self->lock_waits, MEP_LOAD_RELAXED(&self->lock_waits) + 1);
        mep_lock_enter(&endpoint->lock, self);
    }
    if (has_turn)
        mep_lock_forget_revocations(&endpoint->lock);
    if (self->is_background)
        return;
    self->endpoints[endpoint->index / 64] |= UINT64_C(1) << (endpoint->index % 64);
    if (!endpoint->first_user)
        endpoint->first_user = self;
    else if (endpoint->first_user != self)
        endpoint->shared = true;
}

mep_endpoint_t *mep_endpoint_lock_for(const mep_request_t *request)
{
    mep_thread_t *self = mep_thread_self();

    for (;; sched_yield()) {
        mep_endpoint_t *endpoint = request->endpoint;

        if (mep_request_state(request) == MEP_REQUEST_MOVING)
            continue;
        if (!mep_lock_try_biased(&endpoint->lock, self))
            mep_lock_enter(&endpoint->lock, self);
        if (mep_request_is_at(request, endpoint))
            return endpoint;
        mep_lock_leave(&endpoint->lock, self);
    }
}

mep_peer_t *mep_endpoint_connect(mep_endpoint_t *endpoint, int rank)
{
    mep_peer_t *peer = mep_calloc_isolated(sizeof *peer);

    peer->rank = rank;
    peer->endpoint = endpoint;
    peer->eager_limit = MEP_EAGER_BYTES;
    peer->credit = MEP_NET_WINDOW;
    peer->path = mep_fabric_path(endpoint->fabric, rank);
    if (peer->path == MEP_PATH_SHM)
        mep_shm_link_init(&peer->shm, &endpoint->shm, rank);
    else if (peer->path == MEP_PATH_NET)
        peer->net = endpoint->fabric->net->connect(endpoint->fabric->net, endpoint->index, rank);
    peer->next = endpoint->peer_list;
    endpoint->peer_list = peer;
    endpoint->peers[rank] = peer;
    return peer;
}
