#include "lib/coll/pipeline.h"

#include "lib/coll/scratch.h"

/* Below this, the copies that the stage saves cost less than the cache lines that it adds. */
enum { FEWEST_STAGED_BYTES = 2048 };

/* How far an exchange writes ahead of what it reads, so that neither rank waits for the other. */
enum { LEAD_BYTES = 2 * MEP_SLOT_BYTES };

/* Of pour_while_writing(). From 2 KiB on, steps gain nothing. */
enum { STEP_BYTES = 512, PREFETCH_BYTES = 2 * STEP_BYTES };

static const mep_segment_t *segment_of(const mep_coll_t *coll)
{
    return &coll->endpoint->fabric->segment;
}

static mep_stage_t *stage_of(const mep_coll_t *coll, int rank)
{
    return mep_segment_bounce(segment_of(coll), rank, coll->endpoint->index);
}

static void wake(const mep_coll_t *coll, int rank)
{
    mep_inbox_wake(mep_segment_inbox(segment_of(coll), rank, coll->endpoint->index));
}

/* NULL unless the outflow has more to write, and the next slot is free. */
MEP_INLINE mep_slot_t *slot_to_fill(const mep_outflow_t *outflow)
{
    mep_stage_t *stage = outflow->stage;
    mep_slot_t *slot = stage ? mep_stage_slot(stage, mep_stage_next(stage->serial)) : NULL;

    return slot && mep_slot_is_free(slot) ? slot : NULL;
}

static void publish(mep_coll_t *coll, mep_outflow_t *outflow, mep_slot_t *slot, size_t bytes)
{
    mep_stage_t *stage = outflow->stage;

    stage->serial = mep_stage_next(stage->serial);
    mep_slot_publish(slot, stage->serial, outflow->readers, outflow->buffer.bytes);
    if (outflow->echo)
        mep_copy_long(outflow->echo + outflow->written, outflow->buffer.base + outflow->written,
                      bytes);
    outflow->written += bytes;
    if (outflow->written == outflow->buffer.bytes) {
        outflow->stage = NULL;
        mep_stage_unclaim(stage);
    }
    for (int i = 0; i < outflow->rank_count; i++)
        wake(coll, outflow->ranks[i]);
}

static void write_slot(mep_coll_t *coll, mep_outflow_t *outflow, mep_slot_t *slot)
{
    mep_stage_t *stage = outflow->stage;
    size_t bytes = MEP_MIN(outflow->buffer.bytes - outflow->written, MEP_SLOT_BYTES);

    __builtin_prefetch(mep_stage_slot(stage, stage->serial + 2), 1);
    mep_buffer_read_adaptive(&outflow->buffer, outflow->written, slot->data, bytes, &stage->filler);
    publish(coll, outflow, slot, bytes);
}

MEP_INLINE bool advance(mep_coll_t *coll, mep_outflow_t *outflow)
{
    mep_slot_t *slot = slot_to_fill(outflow);

    if (slot)
        write_slot(coll, outflow, slot);
    return slot != NULL;
}

/* One turn of a wait during which the outflow must move. */
static void bide(mep_coll_t *coll, mep_outflow_t *outflow, mep_waiter_t *waiter)
{
    if (advance(coll, outflow))
        *waiter = (mep_waiter_t){0};
    else
        mep_wait_step(waiter, coll->endpoint);
}

/* Returns the tag for the receivers. */
static int try_staging(mep_coll_t *coll, mep_outflow_t *outflow)
{
    mep_stage_t *stage = stage_of(coll, coll->endpoint->rank);

    if (!mep_stage_claim(stage, coll->context))
        return MEP_TAG_ENCLOSED;
    outflow->stage = stage;
    return (int)mep_stage_next(stage->serial);
}

static void keep(mep_outflow_t *outflow, mep_request_t *send)
{
    if (!outflow->sends)
        outflow->sends = outflow->readers == 1
                             ? &outflow->only_send
                             : mep_calloc((size_t)outflow->readers, sizeof(mep_request_t *));
    outflow->sends[outflow->send_count++] = send;
}

MEP_INLINE void start(mep_coll_t *coll, mep_outflow_t *outflow, const int *ranks, int count,
                      int readers, bool staged, mep_buffer_t buffer)
{
    outflow->buffer = buffer;
    outflow->ranks = ranks;
    outflow->rank_count = count;
    outflow->readers = readers;
    outflow->stage = NULL;
    outflow->written = 0;
    outflow->echo = NULL;
    outflow->sends = NULL;
    outflow->send_count = 0;

    int tag = staged ? try_staging(coll, outflow) : MEP_TAG_ENCLOSED;
    if (tag != MEP_TAG_ENCLOSED)
        buffer = mep_plain(NULL, 0);
    for (int i = 0; i < count; i++) {
        mep_request_t *send = ranks[i] == coll->endpoint->rank
                                  ? mep_request_sent()
                                  : mep_coll_post_send(coll, ranks[i], tag, &buffer);

        if (send != mep_request_sent())
            keep(outflow, send);
    }
}

void mep_outflow_start(mep_coll_t *coll, mep_outflow_t *outflow, const mep_team_t *team,
                       mep_buffer_t buffer, const mep_buffer_t *own)
{
    start(coll, outflow, team->ranks, buffer.bytes ? team->size : 0, team->size - 1,
          team->local && team->size > 1 && buffer.bytes >= FEWEST_STAGED_BYTES, buffer);
    if (own && outflow->stage && !own->layout && !buffer.layout && own->bytes == buffer.bytes &&
        own->base != buffer.base)
        outflow->echo = own->base;
    advance(coll, outflow);
    if (own && !outflow->echo)
        mep_coll_copy(coll, own, &buffer);
}

MEP_INLINE void start_to_one(mep_coll_t *coll, mep_outflow_t *outflow, const int *to,
                             mep_buffer_t buffer)
{
    start(coll, outflow, to, 1, 1,
          buffer.bytes >= FEWEST_STAGED_BYTES && mep_segment_reaches(segment_of(coll), *to),
          buffer);
    advance(coll, outflow);
}

static void finish_slow(mep_coll_t *coll, mep_outflow_t *outflow)
{
    for (mep_waiter_t waiter = {0}; outflow->stage;)
        bide(coll, outflow, &waiter);
    for (int i = 0; i < outflow->send_count; i++)
        mep_coll_finish(coll, outflow->sends[i]);
    if (outflow->readers > 1)
        free(outflow->sends);
    outflow->sends = NULL;
    outflow->send_count = 0;
}

void mep_outflow_finish(mep_coll_t *coll, mep_outflow_t *outflow)
{
    if (outflow->stage || outflow->sends)
        finish_slow(coll, outflow);
}

MEP_INLINE bool is_huge(const mep_sink_t *sink)
{
    return mep_copy_is_huge(sink->buffer.bytes) && !sink->kernel && !sink->buffer.layout;
}

MEP_INLINE void pour(const mep_sink_t *sink, size_t offset, const char *data, size_t bytes)
{
    if (MEP_UNLIKELY(is_huge(sink)))
        mep_copy_nontemporal(sink->buffer.base + offset, data, bytes);
    else if (!sink->kernel)
        mep_buffer_write(&sink->buffer, offset, data, bytes);
    else if (sink->operand_first)
        sink->kernel(sink->buffer.base + offset, sink->operand + offset, data, bytes);
    else
        sink->kernel(sink->buffer.base + offset, data, sink->operand + offset, bytes);
}

/* Pours a full slot and fills another in alternating steps, so that the misses of the loads overlap
 * those of the stores. False, with nothing done, if the outflow has no such slot to fill. */
static bool pour_while_writing(mep_coll_t *coll, const mep_sink_t *sink, size_t offset,
                               const char *data, mep_outflow_t *outflow)
{
    mep_slot_t *slot = slot_to_fill(outflow);

    if (!slot || sink->buffer.layout || outflow->buffer.layout ||
        outflow->buffer.bytes - outflow->written < MEP_SLOT_BYTES)
        return false;

    mep_copy_mode_t way = mep_adaptive_copy_begin(&outflow->stage->filler, MEP_SLOT_BYTES);
    const char *leaving = outflow->buffer.base + outflow->written;
    bool huge = is_huge(sink);
    if (way == MEP_COPY_TRIAL)
        return false;
    for (size_t done = 0; done < MEP_SLOT_BYTES; done += STEP_BYTES) {
        for (size_t line = 0; done + PREFETCH_BYTES < MEP_SLOT_BYTES && line < STEP_BYTES;
             line += MEP_CACHE_LINE)
            __builtin_prefetch(data + done + PREFETCH_BYTES + line);
        mep_adaptive_copy_step(way, slot->data + done, leaving + done, STEP_BYTES);
        if (huge)
            mep_copy_nontemporal_unfenced(sink->buffer.base + offset + done, data + done,
                                          STEP_BYTES);
        else
            pour(sink, offset + done, data + done, STEP_BYTES);
    }
    mep_adaptive_copy_end(huge ? MEP_COPY_NONTEMPORAL : way);
    publish(coll, outflow, slot, MEP_SLOT_BYTES);
    return true;
}

/* Takes a slot for each that the outflow gives, so that both ranks work on what is in cache. */
static void read_stage(mep_coll_t *coll, int from, uint32_t serial, const mep_sink_t *sink,
                       mep_outflow_t *outflow)
{
    mep_stage_t *stage = stage_of(coll, from);
    bool replacing = sink->buffer.base == outflow->buffer.base && sink->kernel;
    size_t room = sink->buffer.bytes, total, offset = 0;

    if (replacing && !outflow->stage)
        mep_outflow_finish(coll, outflow);
    do {
        mep_slot_t *slot = mep_stage_slot(stage, serial);
        mep_waiter_t waiter = {0};

        while (outflow->written < offset + LEAD_BYTES && advance(coll, outflow))
            continue;
        while (!mep_slot_holds(slot, serial) ||
               (replacing && outflow->stage && outflow->written <= offset))
            bide(coll, outflow, &waiter);
        total = slot->total;
        __builtin_prefetch(mep_stage_slot(stage, serial + 1));

        size_t bytes = offset < room ? MEP_MIN(MEP_MIN(total, room) - offset, MEP_SLOT_BYTES) : 0;
        if (bytes && (bytes < MEP_SLOT_BYTES ||
                      !pour_while_writing(coll, sink, offset, slot->data, outflow)))
            pour(sink, offset, slot->data, bytes);
        mep_slot_leave(slot);
        wake(coll, from);
        serial = mep_stage_next(serial);
        offset += MEP_SLOT_BYTES;
    } while (offset < total);
    coll->truncated |= total > room;
    coll->fell_short |= total < room;
}

static void await_while_writing(mep_coll_t *coll, mep_request_t *receive, mep_outflow_t *outflow)
{
    for (mep_waiter_t waiter = {0}; outflow->stage && !mep_request_is_complete(receive);)
        if (!mep_wait_poll(coll->endpoint))
            bide(coll, outflow, &waiter);
}

MEP_INLINE void take(mep_coll_t *coll, int from, const mep_sink_t *sink, mep_outflow_t *outflow)
{
    mep_scratch_t scratch;
    bool aside = sink->kernel && sink->operand == sink->buffer.base;
    char *spare = mep_scratch_take(&scratch, aside ? sink->buffer.bytes : 0);
    mep_buffer_t landing = aside ? mep_plain(spare, sink->buffer.bytes) : sink->buffer;
    mep_request_t *receive = mep_coll_post_receive(coll, from, &landing);

    if (outflow->stage)
        await_while_writing(coll, receive, outflow);
    mep_wait(receive);

    int tag = receive->envelope.tag;
    size_t bytes = receive->buffer.bytes;
    mep_coll_finish(coll, receive);
    if (tag != MEP_TAG_ENCLOSED) {
        read_stage(coll, from, (uint32_t)tag, sink, outflow);
    } else {
        coll->fell_short |= bytes < landing.bytes;
        if (aside && sink->buffer.base == outflow->buffer.base)
            mep_outflow_finish(coll, outflow);
        if (sink->kernel)
            pour(sink, 0, landing.base, bytes);
    }
    mep_scratch_release(&scratch);
}

void mep_flow_take(mep_coll_t *coll, int from, const mep_sink_t *sink, mep_outflow_t *outflow)
{
    take(coll, from, sink, outflow);
}

void mep_flow_send(mep_coll_t *coll, int to, mep_buffer_t buffer)
{
    mep_outflow_t outflow;

    start_to_one(coll, &outflow, &to, buffer);
    mep_outflow_finish(coll, &outflow);
}

void mep_flow_receive(mep_coll_t *coll, int from, const mep_sink_t *sink)
{
    mep_outflow_t none = {0};

    mep_flow_take(coll, from, sink, &none);
}

void mep_flow_exchange(mep_coll_t *coll, int to, mep_buffer_t buffer, int from,
                       const mep_sink_t *sink)
{
    mep_outflow_t outflow;

    start_to_one(coll, &outflow, &to, buffer);
    take(coll, from, sink, &outflow);
    mep_outflow_finish(coll, &outflow);
}
