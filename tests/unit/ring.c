/* The ring, with both sides on one mapping so that ThreadSanitizer sees their accesses meet. */
#include "lib/transport/shm/ring.h"
#include "tests/unit/unit.h"

#include <sched.h>

enum { SIZE = 1024, MAX_SPAN = 256, FRAMES = 100000 };

static mep_ring_cursor_t start;

static void make_ring(uint32_t position)
{
    mep_ring_t *ring = mep_calloc_isolated(sizeof *ring + SIZE + MAX_SPAN);

    ring->size = SIZE;
    ring->head = ring->tail = position;
    start = (mep_ring_cursor_t){.ring = ring, .position = position, .mask = SIZE - 1};
}

/* Each word of a payload is the stamp that a frame starting there would have on the next lap. */
static uint32_t forgery(uint32_t frame_position, size_t word)
{
    return mep_ring_stamp(frame_position + (uint32_t)(sizeof(mep_frame_t) + 4 * word) + SIZE);
}

static bool try_write(mep_ring_cursor_t *writer, int number, size_t words)
{
    uint32_t span = mep_ring_span(4 * words);

    if (writer->room < span)
        mep_ring_update_room(writer);
    if (writer->room < span)
        return false;

    mep_frame_t *frame = mep_ring_next_frame(writer);
    for (size_t word = 0; word < words; word++)
        memcpy(frame->payload + 4 * word, &(uint32_t){forgery(writer->position, word)}, 4);
    frame->kind_and_bytes = mep_frame_kind_and_bytes(MEP_FRAME_EAGER, 4 * words);
    frame->envelope.tag = number;
    mep_ring_publish(writer, frame, span);
    return true;
}

static bool try_read(mep_ring_cursor_t *reader, int number, size_t words)
{
    const mep_frame_t *frame = mep_ring_peek(reader);

    if (!frame)
        return false;
    CHECK_EQ(frame->envelope.tag, number);
    CHECK_EQ(mep_frame_bytes(frame), 4 * words);
    for (size_t word = 0; word < words; word++)
        CHECK(!memcmp(frame->payload + 4 * word, &(uint32_t){forgery(reader->position, word)}, 4));
    reader->position += mep_ring_span(4 * words);
    mep_ring_free_consumed(reader);
    return true;
}

static size_t random_words(dice_t *dice)
{
    return (size_t)dice_between(dice, 0, (MAX_SPAN - sizeof(mep_frame_t)) / 4);
}

static void old_payload_never_passes_for_a_frame(void)
{
    dice_t dice = {.seed = 1};

    make_ring(0);
    mep_ring_cursor_t writer = start, reader = start;
    for (int number = 0; number < 2000; number++) {
        size_t words = random_words(&dice);

        CHECK(!mep_ring_peek(&reader) && mep_ring_looks_empty(start.ring));
        CHECK(try_write(&writer, number, words));
        CHECK(!mep_ring_looks_empty(start.ring));
        CHECK(try_read(&reader, number, words));
    }
    free(start.ring);
}

static void full_ring_keeps_one_unit_free(void)
{
    int written = 0;

    make_ring(0);
    mep_ring_cursor_t writer = start, reader = start;
    while (try_write(&writer, written, 2))
        written++;
    CHECK_EQ(written, SIZE / MEP_RING_UNIT - 1);
    CHECK(try_read(&reader, 0, 2));
    CHECK(try_write(&writer, written, 2));
    CHECK(!try_write(&writer, written + 1, 2));
    free(start.ring);
}

static void write_or_read(const mep_bootstrap_t *boot)
{
    mep_ring_cursor_t cursor = start;
    dice_t dice = {.seed = 2};

    for (int number = 0; number < FRAMES; number++) {
        size_t words = random_words(&dice);

        while (!(boot->rank == 0 ? try_write : try_read)(&cursor, number, words))
            sched_yield();
    }
}

static void frames_cross_threads_as_positions_wrap(void)
{
    make_ring(UINT32_MAX - 100 * SIZE + 1);
    unit_ranks(2, write_or_read);
    CHECK(mep_ring_looks_empty(start.ring) && start.ring->tail < start.position);
    free(start.ring);
}

UNIT_MAIN(NAMED(old_payload_never_passes_for_a_frame), NAMED(full_ring_keeps_one_unit_free),
          NAMED(frames_cross_threads_as_positions_wrap))
