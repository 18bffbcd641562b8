/* A broken contract aborts, and the message says which and where. */
#include "lib/endpoint/poll.h"
#include "lib/endpoint/progress.h"
#include "tests/unit/engine.h"

#include <signal.h>

static mep_endpoint_t *endpoint;

static void check_aborts(void (*misuse)(void), const char *function, const char *condition)
{
    unit_output_t output = unit_capture_until(misuse, SIGABRT);
    char wanted[200];

    snprintf(wanted, sizeof wanted, ": assertion failed in %s: ", function);
    CHECK_CONTAINS(output.text, wanted);
    CHECK_CONTAINS(output.text, condition);
    CHECK_CONTAINS(output.text, "lib/");
}

static void allgather_alone(const mep_bootstrap_t *self, const void *mine, void *all, size_t bytes)
{
    (void)self;
    memmove(all, mine, bytes);
}

/* Without threads, since the checks fork. */
static void open_endpoint(void)
{
    static mep_engine_t engine;

    if (endpoint)
        return;
    mep_engine_open(&engine, &(mep_bootstrap_t){.size = 1, .allgather = allgather_alone}, 1);
    endpoint = mep_engine_endpoint(&engine, 0);
}

static void poll_without_lock(void)
{
    mep_poll(endpoint);
}

static void poll_after_unlock(void)
{
    mep_endpoint_unlock(endpoint, mep_endpoint_lock(endpoint));
    mep_poll(endpoint);
}

static void poll_under_lock_of_another_thread(void)
{
    mep_endpoint_lock(endpoint);
    mep_thread_register();
    mep_poll(endpoint);
}

static void lock_twice(void)
{
    mep_endpoint_lock(endpoint);
    mep_endpoint_lock(endpoint);
}

static void progress_under_lock(void)
{
    mep_endpoint_lock(endpoint);
    mep_progress_slow(endpoint);
}

static void check_lock_contracts(void)
{
    check_aborts(poll_without_lock, "mep_poll", "mep_lock_is_held");
    check_aborts(poll_after_unlock, "mep_poll", "mep_lock_is_held");
    check_aborts(poll_under_lock_of_another_thread, "mep_poll", "mep_lock_is_held");
    check_aborts(lock_twice, "mep_lock_try_biased", "!mep_lock_is_held");
    check_aborts(progress_under_lock, "advance_list", "!mep_lock_is_held");
}

/* First by the spin lock, and then by the bias that it gives. */
static void lock_must_be_held_once(void)
{
    open_endpoint();
    check_lock_contracts();
    CHECK(!mep_wait_poll(endpoint));
    CHECK_EQ(endpoint->lock.bias == mep_thread_self(), endpoint->engine->biased_locks);
    check_lock_contracts();
}

static void release_incomplete(void)
{
    mep_request_release(receive_start(endpoint, 0, 0, 8).request);
}

static void complete_twice(void)
{
    mep_request_t *request = receive_start(endpoint, 0, 0, 8).request;

    mep_post_cancel(request);
    mep_endpoint_lock(endpoint);
    mep_request_complete(request, MEP_REQUEST_DONE);
}

static void requests_must_be_in_the_right_state(void)
{
    open_endpoint();
    check_aborts(release_incomplete, "mep_request_recycle", "mep_request_is_complete");
    check_aborts(complete_twice, "mep_request_complete", "!mep_request_is_complete");
}

static void publish_into_full_ring(void)
{
    enum { SIZE = 1024 };
    mep_ring_cursor_t writer = {.ring = mep_calloc_isolated(sizeof(mep_ring_t) + SIZE),
                                .mask = SIZE - 1};

    mep_ring_publish(&writer, mep_ring_next_frame(&writer), mep_ring_span(0));
}

static void write_past_buffer(void)
{
    char data[16] = {0};

    mep_buffer_write(&(mep_buffer_t){data, 8, NULL}, 4, "12345", 5);
}

static void remove_twice(void)
{
    mep_list_t list, link;

    mep_list_init(&list);
    mep_list_insert_before(&list, &link);
    mep_list_remove(&link);
    mep_list_remove(&link);
}

static void bounds_and_lists_are_checked(void)
{
    check_aborts(publish_into_full_ring, "mep_ring_publish", "writer->room");
    check_aborts(write_past_buffer, "mep_buffer_write", "to->bytes");
    check_aborts(remove_twice, "mep_list_remove", "link->prev->next");
}

UNIT_MAIN(NAMED(lock_must_be_held_once), NAMED(requests_must_be_in_the_right_state),
          NAMED(bounds_and_lists_are_checked))
