#include "lib/coll/pipeline.h"

/* Below this, the bounce buffer's extra cache lines cost more than the copies that it saves. */
enum { MIN_BOUNCE_BYTES = 2048 };

/* How far an exchange writes ahead of what it reads, so that neither rank waits for the other. */
enum { LEAD_BYTES = 2 * MEP_BOUNCE_SLOT_BYTES };

/* The steps of consume_while_writing(). At 512 bytes they make a large allreduce a tenth faster
 * than whole slots do; from 2 KiB on they gain nothing. */
enum { STEP_BYTES = 512, PREFETCH_BYTES = 2 * STEP_BYTES };

static const mep_segment_t *segment_of(const mep_coll_t *coll)
{
    return &coll->endpoint->fabric->segment;
}

static mep_bounce_t *bounce_of(const mep_coll_t *coll, int rank)
{
    return mep_segment_bounce(segment_of(coll), rank, coll->endpoint->index);
}

static void wake(const mep_coll_t *coll, int rank)
{
    mep_inbox_wake(mep_segment_inbox(segment_of(coll), rank, coll->endpoint->index));
}

/* NULL unless the pipeline has more to write and the next slot is free. */
MEP_INLINE mep_bounce_slot_t *slot_to_fill(const mep_pipeline_t *pipeline)
{
    mep_bounce_t *bounce = pipeline->bounce;
    mep_bounce_slot_t *slot =
        bounce ? mep_bounce_slot(bounce, mep_bounce_next_serial(bounce->serial)) : NULL;

    return slot && mep_bounce_slot_is_free(slot) ? slot : NULL;
}

static void publish(mep_coll_t *coll, mep_pipeline_t *pipeline, mep_bounce_slot_t *slot,
                    size_t bytes)
{
    mep_bounce_t *bounce = pipeline->bounce;

    MEP_ASSERT(MEP_LOAD_RELAXED(&bounce->claimed) && bounce->context == coll->context);
    MEP_ASSERT(bytes <= MEP_BOUNCE_SLOT_BYTES &&
               pipeline->written + bytes <= pipeline->buffer.bytes);
    bounce->serial = mep_bounce_next_serial(bounce->serial);
    mep_bounce_slot_publish(slot, bounce->serial, pipeline->readers, pipeline->buffer.bytes);
    if (pipeline->local_copy)
        mep_copy_long(pipeline->local_copy + pipeline->written,
                      pipeline->buffer.base + pipeline->written, bytes);
    pipeline->written += bytes;
    if (pipeline->written == pipeline->buffer.bytes) {
        pipeline->bounce = NULL;
        mep_bounce_unclaim(bounce);
    }
    for (int i = 0; i < pipeline->rank_count; i++)
        wake(coll, pipeline->ranks[i]);
}

static void write_slot(mep_coll_t *coll, mep_pipeline_t *pipeline, mep_bounce_slot_t *slot)
{
    mep_bounce_t *bounce = pipeline->bounce;
    size_t bytes = MEP_MIN(pipeline->buffer.bytes - pipeline->written, MEP_BOUNCE_SLOT_BYTES);

    __builtin_prefetch(mep_bounce_slot(bounce, bounce->serial + 2), 1);
    mep_buffer_read_adaptive(&pipeline->buffer, pipeline->written, slot->data, bytes,
                             &bounce->tuner);
    publish(coll, pipeline, slot, bytes);
}

MEP_INLINE bool advance(mep_coll_t *coll, mep_pipeline_t *pipeline)
{
    mep_bounce_slot_t *slot = slot_to_fill(pipeline);

    if (slot)
        write_slot(coll, pipeline, slot);
    return slot != NULL;
}

/* One iteration of a wait. It keeps the pipeline going, since the peer may be waiting for that. */
static void wait_step(mep_coll_t *coll, mep_pipeline_t *pipeline, mep_waiter_t *waiter)
{
    if (advance(coll, pipeline))
        *waiter = (mep_waiter_t){0};
    else
        mep_wait_step(waiter, coll->endpoint);
}

/* Returns the tag for the receivers. */
static int try_bounce(mep_coll_t *coll, mep_pipeline_t *pipeline)
{
    mep_bounce_t *bounce = bounce_of(coll, coll->endpoint->rank);

    if (!mep_bounce_claim(bounce, coll->context))
        return MEP_TAG_INLINE;
    pipeline->bounce = bounce;
    return (int)mep_bounce_next_serial(bounce->serial);
}

static void add_pending_send(mep_pipeline_t *pipeline, mep_request_t *send)
{
    MEP_ASSERT(pipeline->send_count < pipeline->readers);
    if (!pipeline->sends)
        pipeline->sends = pipeline->readers == 1
                              ? &pipeline->only_send
                              : mep_calloc((size_t)pipeline->readers, sizeof(mep_request_t *));
    pipeline->sends[pipeline->send_count++] = send;
}

MEP_INLINE void start(mep_coll_t *coll, mep_pipeline_t *pipeline, const int *ranks, int count,
                      int readers, bool use_bounce, mep_buffer_t buffer)
{
    pipeline->buffer = buffer;
    pipeline->ranks = ranks;
    pipeline->rank_count = count;
    pipeline->readers = readers;
    pipeline->bounce = NULL;
    pipeline->written = 0;
    pipeline->local_copy = NULL;
    pipeline->sends = NULL;
    pipeline->send_count = 0;

    int tag = use_bounce ? try_bounce(coll, pipeline) : MEP_TAG_INLINE;
    if (tag != MEP_TAG_INLINE)
        buffer = mep_plain(NULL, 0);
    for (int i = 0; i < count; i++) {
        mep_request_t *send = ranks[i] == coll->endpoint->rank
                                  ? mep_request_sent()
                                  : mep_coll_post_send(coll, ranks[i], tag, &buffer);

        if (send != mep_request_sent())
            add_pending_send(pipeline, send);
    }
}

void mep_pipeline_start(mep_coll_t *coll, mep_pipeline_t *pipeline, const mep_team_t *team,
                        mep_buffer_t buffer, const mep_buffer_t *own)
{
    start(coll, pipeline, team->ranks, buffer.bytes ? team->size : 0, team->size - 1,
          team->local && team->size > 1 && buffer.bytes >= MIN_BOUNCE_BYTES, buffer);
    if (own && pipeline->bounce && !own->layout && !buffer.layout && own->bytes == buffer.bytes &&
        own->base != buffer.base)
        pipeline->local_copy = own->base;
    advance(coll, pipeline);
    if (own && !pipeline->local_copy)
        mep_coll_copy(coll, own, &buffer);
}

MEP_INLINE void start_to_one(mep_coll_t *coll, mep_pipeline_t *pipeline, const int *to,
                             mep_buffer_t buffer)
{
    start(coll, pipeline, to, 1, 1,
          buffer.bytes >= MIN_BOUNCE_BYTES && mep_segment_reaches(segment_of(coll), *to), buffer);
    advance(coll, pipeline);
}

static void finish_slow(mep_coll_t *coll, mep_pipeline_t *pipeline)
{
    for (mep_waiter_t waiter = {0}; pipeline->bounce;)
        wait_step(coll, pipeline, &waiter);
    for (int i = 0; i < pipeline->send_count; i++)
        mep_coll_wait(coll, pipeline->sends[i]);
    if (pipeline->readers > 1)
        free(pipeline->sends);
    pipeline->sends = NULL;
    pipeline->send_count = 0;
}

void mep_pipeline_finish(mep_coll_t *coll, mep_pipeline_t *pipeline)
{
    if (pipeline->bounce || pipeline->sends)
        finish_slow(coll, pipeline);
}

MEP_INLINE bool is_huge(const mep_sink_t *sink)
{
    return mep_copy_is_huge(sink->buffer.bytes) && !sink->kernel && !sink->buffer.layout;
}

/* Copies or reduces incoming data into the sink. */
MEP_INLINE void consume(const mep_sink_t *sink, size_t offset, const char *data, size_t bytes)
{
    MEP_ASSERT(offset + bytes <= sink->buffer.bytes && !(sink->kernel && sink->buffer.layout));
    if (MEP_UNLIKELY(is_huge(sink)))
        mep_copy_nontemporal(sink->buffer.base + offset, data, bytes);
    else if (!sink->kernel)
        mep_buffer_write(&sink->buffer, offset, data, bytes);
    else if (sink->operand_first)
        sink->kernel(sink->buffer.base + offset, sink->operand + offset, data, bytes);
    else
        sink->kernel(sink->buffer.base + offset, data, sink->operand + offset, bytes);
}

/* Consumes a full slot and fills another in alternating steps, so that the cache misses of loads
 * and stores overlap. False, with nothing done, if there is no full slot to write. */
static bool consume_while_writing(mep_coll_t *coll, const mep_sink_t *sink, size_t offset,
                                  const char *data, mep_pipeline_t *pipeline)
{
    mep_bounce_slot_t *slot = slot_to_fill(pipeline);

    if (!slot || sink->buffer.layout || pipeline->buffer.layout ||
        pipeline->buffer.bytes - pipeline->written < MEP_BOUNCE_SLOT_BYTES)
        return false;

    mep_copy_mode_t mode = mep_adaptive_copy_begin(&pipeline->bounce->tuner, MEP_BOUNCE_SLOT_BYTES);
    const char *outgoing = pipeline->buffer.base + pipeline->written;
    bool huge = is_huge(sink);
    if (mode == MEP_COPY_TRIAL)
        return false;
    for (size_t done = 0; done < MEP_BOUNCE_SLOT_BYTES; done += STEP_BYTES) {
        for (size_t line = 0; done + PREFETCH_BYTES < MEP_BOUNCE_SLOT_BYTES && line < STEP_BYTES;
             line += MEP_CACHE_LINE)
            __builtin_prefetch(data + done + PREFETCH_BYTES + line);
        mep_adaptive_copy_step(mode, slot->data + done, outgoing + done, STEP_BYTES);
        if (huge)
            mep_copy_nontemporal_unfenced(sink->buffer.base + offset + done, data + done,
                                          STEP_BYTES);
        else
            consume(sink, offset + done, data + done, STEP_BYTES);
    }
    mep_adaptive_copy_end(huge ? MEP_COPY_NONTEMPORAL : mode);
    publish(coll, pipeline, slot, MEP_BOUNCE_SLOT_BYTES);
    return true;
}

/* Reads one slot for each that the pipeline writes, so that both ranks work on what is in cache. A
 * reduction in place must not overwrite data before it has been sent. */
static void read_bounce(mep_coll_t *coll, int from, uint32_t serial, const mep_sink_t *sink,
                        mep_pipeline_t *pipeline)
{
    mep_bounce_t *bounce = bounce_of(coll, from);
    bool in_place = sink->buffer.base == pipeline->buffer.base && sink->kernel;
    size_t capacity = sink->buffer.bytes, total, offset = 0;

    if (in_place && !pipeline->bounce)
        mep_pipeline_finish(coll, pipeline);
    do {
        mep_bounce_slot_t *slot = mep_bounce_slot(bounce, serial);
        mep_waiter_t waiter = {0};

        while (pipeline->written < offset + LEAD_BYTES && advance(coll, pipeline))
            continue;
        while (!mep_bounce_slot_holds(slot, serial) ||
               (in_place && pipeline->bounce && pipeline->written <= offset))
            wait_step(coll, pipeline, &waiter);
        total = slot->total;
        __builtin_prefetch(mep_bounce_slot(bounce, serial + 1));

        size_t bytes = offset < capacity
                           ? MEP_MIN(MEP_MIN(total, capacity) - offset, MEP_BOUNCE_SLOT_BYTES)
                           : 0;
        if (bytes && (bytes < MEP_BOUNCE_SLOT_BYTES ||
                      !consume_while_writing(coll, sink, offset, slot->data, pipeline)))
            consume(sink, offset, slot->data, bytes);
        mep_bounce_slot_release(slot);
        wake(coll, from);
        serial = mep_bounce_next_serial(serial);
        offset += MEP_BOUNCE_SLOT_BYTES;
    } while (offset < total);
    coll->truncated |= total > capacity;
    coll->fell_short |= total < capacity;
}

static void wait_while_writing(mep_coll_t *coll, mep_request_t *receive, mep_pipeline_t *pipeline)
{
    for (mep_waiter_t waiter = {0}; pipeline->bounce && !mep_request_is_complete(receive);)
        if (!mep_wait_poll(coll->endpoint))
            wait_step(coll, pipeline, &waiter);
}

MEP_INLINE void receive_into(mep_coll_t *coll, int from, const mep_sink_t *sink,
                             mep_pipeline_t *pipeline)
{
    mep_scratch_t scratch;
    bool needs_temporary = sink->kernel && sink->operand == sink->buffer.base;
    char *temporary = mep_scratch_alloc(&scratch, needs_temporary ? sink->buffer.bytes : 0);
    mep_buffer_t target = needs_temporary ? mep_plain(temporary, sink->buffer.bytes) : sink->buffer;
    mep_request_t *receive = mep_coll_post_receive(coll, from, &target);

    if (pipeline->bounce)
        wait_while_writing(coll, receive, pipeline);
    mep_wait(receive);

    int tag = receive->envelope.tag;
    size_t bytes = receive->buffer.bytes;
    mep_coll_wait(coll, receive);
    if (tag != MEP_TAG_INLINE) {
        read_bounce(coll, from, (uint32_t)tag, sink, pipeline);
    } else {
        coll->fell_short |= bytes < target.bytes;
        if (needs_temporary && sink->buffer.base == pipeline->buffer.base)
            mep_pipeline_finish(coll, pipeline);
        if (sink->kernel)
            consume(sink, 0, target.base, bytes);
    }
    mep_scratch_free(&scratch);
}

void mep_pipeline_receive_while_sending(mep_coll_t *coll, int from, const mep_sink_t *sink,
                                        mep_pipeline_t *pipeline)
{
    receive_into(coll, from, sink, pipeline);
}

void mep_pipeline_send(mep_coll_t *coll, int to, mep_buffer_t buffer)
{
    mep_pipeline_t pipeline;

    start_to_one(coll, &pipeline, &to, buffer);
    mep_pipeline_finish(coll, &pipeline);
}

void mep_pipeline_receive(mep_coll_t *coll, int from, const mep_sink_t *sink)
{
    mep_pipeline_t none = {0};

    mep_pipeline_receive_while_sending(coll, from, sink, &none);
}

void mep_pipeline_exchange(mep_coll_t *coll, int to, mep_buffer_t buffer, int from,
                           const mep_sink_t *sink)
{
    mep_pipeline_t pipeline;

    start_to_one(coll, &pipeline, &to, buffer);
    receive_into(coll, from, sink, &pipeline);
    mep_pipeline_finish(coll, &pipeline);
}
