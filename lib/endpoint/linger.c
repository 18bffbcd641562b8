#include "lib/endpoint/linger.h"

#include "lib/base/clock.h"
#include "lib/endpoint/poll.h"
#include "lib/endpoint/wait.h"

/* About what the background thread would take: after a doorbell, and without one. */
#define NODE_PATIENCE (50 * MEP_US)
#define NETWORK_PATIENCE (500 * MEP_US)

/* Beside a longer transfer a wake-up costs little, and other ranks may be waiting for the call. */
#define LONGEST (2 * MEP_MS)

static bool awaits_peers(mep_engine_t *engine, mep_thread_t *self)
{
    bool awaits = false;

    for (int index = 0; index < engine->endpoint_count && !awaits; index++) {
        mep_endpoint_t *endpoint = mep_engine_peek_endpoint(engine, index);

        if (!endpoint || !(self->endpoints[index / 64] >> index % 64 & 1) ||
            MEP_LOAD_RELAXED(&endpoint->lock.last) != self)
            continue;
        mep_lock_enter(&endpoint->lock, self);
        awaits = mep_poll_awaits_peers(endpoint);
        mep_lock_leave(&endpoint->lock, self);
    }
    return awaits;
}

void mep_linger(mep_engine_t *engine, mep_thread_t *self)
{
    uint64_t patience = engine->fabric.net ? NETWORK_PATIENCE : NODE_PATIENCE;
    uint64_t start = mep_clock_now(), idle_since = start;

    self->lingers = !engine->host_polls_us;
    while (self->lingers && awaits_peers(engine, self)) {
        bool moved = mep_wait_in_host(engine);
        uint64_t now = mep_clock_now();

        if (moved)
            idle_since = now;
        if (now - idle_since > patience || now - start > LONGEST) {
            self->lingers = idle_since != start;
            return;
        }
    }
}
