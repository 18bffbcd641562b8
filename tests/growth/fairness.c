/* Senders that never pause must not keep a quiet one from being read, wherever its ring is. */
#include "tests/growth/engines.h"

enum { SENDERS = 9, FLOOD_TAG = 1, QUIET_TAG = 2, LAST_TAG = 3, MOST_POLLS = 300 * SENDERS };

static void send_empty(int from, int tag)
{
    mep_request_t *send = start_send(endpoint_of(from, 0), 0, tag, NULL, 0);

    CHECK(mep_request_is_complete(send));
    mep_request_release(send);
}

/* Before each poll there is a fresh receive for one flooder, whose ring is then the first guess. */
static void hear_quiet_one(int favoured, int quiet)
{
    mep_endpoint_t *endpoint = endpoint_of(0, 0);
    mep_request_t *receives[MOST_POLLS];
    mep_request_t *awaited = start_receive(endpoint, quiet, QUIET_TAG, NULL, 0);
    int polls = 0;

    while (!mep_request_is_complete(awaited)) {
        CHECK(polls < MOST_POLLS);
        receives[polls++] = start_receive(endpoint, favoured, LAST_TAG, NULL, 0);
        for (int from = 1; from <= SENDERS; from++)
            if (from != quiet)
                send_empty(from, FLOOD_TAG);
        if (polls == 2)
            send_empty(quiet, QUIET_TAG);
        mep_wait_poll(endpoint);
    }
    mep_request_release(awaited);
    while (polls--) {
        mep_post_cancel(receives[polls]);
        mep_request_release(receives[polls]);
    }
    while (mep_wait_poll(endpoint))
        continue;
}

static void with_each_pair(void)
{
    /* Nobody receives the floods, and flow control would end them. */
    engines[0].engine.footprint.budget = engines[0].engine.footprint.limit = SIZE_MAX;
    for (int favoured = 1; favoured <= SENDERS; favoured++)
        for (int quiet = 1; quiet <= SENDERS; quiet++)
            if (quiet != favoured)
                hear_quiet_one(favoured, quiet);
}

int main(void)
{
    drive_engines(1 + SENDERS, 1, with_each_pair);
    return 0;
}
