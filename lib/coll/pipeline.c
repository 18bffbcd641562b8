#include "lib/coll/pipeline.h"

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/endpoint/post.h"
#include "lib/endpoint/wait.h"

/* The data is in the message. Any other tag comes on an empty message, and is the serial number of
 * the first slot in the sender's bounce buffer. */
enum { TAG_INLINE = 0 };

/* Below this, the bounce buffer's extra cache lines cost more than the copies that it saves. */
enum { MIN_BOUNCE_BYTES = 2048 };

/* How far an exchange writes ahead of what it reads, so that neither rank waits for the other. */
enum { LEAD_BYTES = 2 * MEP_BOUNCE_SLOT_BYTES };

/* The steps of consume_while_writing(). At 512 bytes they make a large allreduce a tenth faster
 * than whole slots do; from 2 KiB on they gain nothing. */
enum { STEP_BYTES = 512, PREFETCH_BYTES = 2 * STEP_BYTES };

static const mep_segment_t *segment_of(const mep_pipeline_t *pipeline)
{
    return &pipeline->endpoint->fabric->segment;
}

static mep_bounce_t *bounce_of(const mep_pipeline_t *pipeline, int rank)
{
    return mep_segment_bounce(segment_of(pipeline), rank, pipeline->endpoint->index);
}

static void wake(const mep_pipeline_t *pipeline, int rank)
{
    mep_inbox_wake(mep_segment_inbox(segment_of(pipeline), rank, pipeline->endpoint->index));
}

static void forget_pending(mep_pipeline_t *pipeline)
{
    if (MEP_UNLIKELY(pipeline->pending != pipeline->first_pending))
        free(pipeline->pending);
    pipeline->pending = pipeline->first_pending;
    pipeline->pending_capacity = MEP_COUNT_OF(pipeline->first_pending);
    pipeline->pending_count = pipeline->completed = 0;
}

MEP_NOINLINE static void grow_pending(mep_pipeline_t *pipeline)
{
    int count = pipeline->pending_count, completed = pipeline->completed;
    size_t bytes = (size_t)count * sizeof(mep_request_t *);
    mep_request_t **larger = memcpy(mep_malloc(8 * bytes), pipeline->pending, bytes);

    forget_pending(pipeline);
    pipeline->pending = larger;
    pipeline->pending_capacity = 8 * count;
    pipeline->pending_count = count;
    pipeline->completed = completed;
}

MEP_INLINE void add_pending(mep_pipeline_t *pipeline, mep_request_t *request)
{
    if (request == mep_request_sent())
        return;
    if (MEP_UNLIKELY(pipeline->pending_count == pipeline->pending_capacity))
        grow_pending(pipeline);
    pipeline->pending[pipeline->pending_count++] = request;
}

MEP_INLINE void post_send(mep_pipeline_t *pipeline, int to, int tag, const mep_buffer_t *buffer,
                          mep_send_mode_t mode)
{
    mep_endpoint_t *endpoint = pipeline->endpoint;
    mep_envelope_t envelope = {pipeline->context, endpoint->rank, tag};

    if (buffer->layout || !mep_post_send_fast(endpoint, to, envelope, buffer->base, buffer->bytes))
        add_pending(pipeline, mep_post_send(endpoint, to, envelope, buffer, mode));
}

MEP_INLINE mep_request_t *post_receive(mep_pipeline_t *pipeline, int from, int tag,
                                       const mep_buffer_t *buffer)
{
    mep_endpoint_t *endpoint = pipeline->endpoint;
    mep_envelope_t pattern = {pipeline->context, from, tag};
    mep_request_t *receive =
        buffer->layout ? NULL
                       : mep_post_receive_fast(endpoint, pattern, buffer->base, buffer->bytes);

    return receive ? receive : mep_post_receive(endpoint, pattern, buffer);
}

MEP_INLINE void retire(mep_pipeline_t *pipeline, mep_request_t *request)
{
    pipeline->truncated |= mep_request_state(request) == MEP_REQUEST_TRUNCATED;
    mep_request_release(request);
}

void mep_pipeline_post(mep_pipeline_t *pipeline, mep_post_kind_t kind, int peer,
                       const mep_buffer_t *buffer)
{
    if (kind == MEP_POST_RECEIVE)
        add_pending(pipeline, post_receive(pipeline, peer, MEP_ANY, buffer));
    else
        post_send(pipeline, peer, TAG_INLINE, buffer,
                  kind == MEP_POST_SEND ? MEP_SEND_STANDARD : MEP_SEND_COPIED);
}

/* NULL unless the pipeline has more to write and the next slot is free. */
MEP_INLINE mep_bounce_slot_t *slot_to_fill(const mep_pipeline_t *pipeline)
{
    mep_bounce_t *bounce = pipeline->bounce;
    mep_bounce_slot_t *slot =
        bounce ? mep_bounce_slot(bounce, mep_bounce_next_serial(bounce->serial)) : NULL;

    return slot && mep_bounce_slot_is_free(slot) ? slot : NULL;
}

static void publish(mep_pipeline_t *pipeline, mep_bounce_slot_t *slot, size_t bytes)
{
    mep_bounce_t *bounce = pipeline->bounce;
    const mep_outgoing_t *out = &pipeline->out;

    MEP_ASSERT(MEP_LOAD_RELAXED(&bounce->claimed) && bounce->context == pipeline->context);
    MEP_ASSERT(bytes <= MEP_BOUNCE_SLOT_BYTES && pipeline->written + bytes <= out->buffer.bytes);
    bounce->serial = mep_bounce_next_serial(bounce->serial);
    mep_bounce_slot_publish(slot, bounce->serial, pipeline->readers, out->buffer.bytes);
    if (out->local_copy)
        mep_copy_long(out->local_copy + pipeline->written, out->buffer.base + pipeline->written,
                      bytes);
    pipeline->written += bytes;
    if (pipeline->written == out->buffer.bytes) {
        pipeline->bounce = NULL;
        mep_bounce_unclaim(bounce);
    }
    for (int i = 0; i < out->rank_count; i++)
        wake(pipeline, out->ranks[i]);
}

static mep_step_t write_slot(mep_pipeline_t *pipeline)
{
    mep_bounce_slot_t *slot = slot_to_fill(pipeline);

    if (!slot)
        return MEP_STEP_NONE;

    mep_bounce_t *bounce = pipeline->bounce;
    const mep_buffer_t *buffer = &pipeline->out.buffer;
    size_t bytes = MEP_MIN(buffer->bytes - pipeline->written, MEP_BOUNCE_SLOT_BYTES);
    __builtin_prefetch(mep_bounce_slot(bounce, bounce->serial + 2), 1);
    mep_buffer_read_adaptive(buffer, pipeline->written, slot->data, bytes, &bounce->tuner);
    publish(pipeline, slot, bytes);
    return MEP_STEP_TAKEN;
}

void mep_pipeline_multicast(mep_pipeline_t *pipeline, const mep_outgoing_t *outgoing)
{
    static const mep_buffer_t empty;
    int me = pipeline->endpoint->rank, tag = TAG_INLINE;

    MEP_ASSERT(!pipeline->bounce);
    pipeline->out = *outgoing;
    pipeline->readers = 0;
    pipeline->written = 0;
    if (outgoing->may_bounce && outgoing->buffer.bytes >= MIN_BOUNCE_BYTES &&
        mep_bounce_claim(bounce_of(pipeline, me), pipeline->context)) {
        pipeline->bounce = bounce_of(pipeline, me);
        tag = (int)mep_bounce_next_serial(pipeline->bounce->serial);
    }
    for (int i = 0; i < outgoing->rank_count; i++) {
        if (outgoing->ranks[i] == me)
            continue;
        pipeline->readers++;
        post_send(pipeline, outgoing->ranks[i], tag, pipeline->bounce ? &empty : &outgoing->buffer,
                  MEP_SEND_STANDARD);
    }
    if (pipeline->bounce)
        write_slot(pipeline);
    else if (outgoing->local_copy)
        mep_copy(outgoing->local_copy, outgoing->buffer.base, outgoing->buffer.bytes);
}

void mep_pipeline_send(mep_pipeline_t *pipeline, int to, const mep_buffer_t *buffer)
{
    MEP_ASSERT(to != pipeline->endpoint->rank);
    if (buffer->bytes < MIN_BOUNCE_BYTES) {
        pipeline->out.buffer.base = buffer->base;
        post_send(pipeline, to, TAG_INLINE, buffer, MEP_SEND_STANDARD);
        return;
    }
    pipeline->only_rank = to;
    mep_pipeline_multicast(pipeline,
                           &(mep_outgoing_t){*buffer, &pipeline->only_rank, 1,
                                             mep_segment_reaches(segment_of(pipeline), to), NULL});
}

mep_step_t mep_pipeline_flush(mep_pipeline_t *pipeline)
{
    mep_step_t step = pipeline->bounce ? write_slot(pipeline) : MEP_STEP_NONE;

    while (pipeline->completed < pipeline->pending_count &&
           mep_request_is_complete(pipeline->pending[pipeline->completed]))
        retire(pipeline, pipeline->pending[pipeline->completed++]);
    if (pipeline->bounce || pipeline->completed < pipeline->pending_count)
        return step;
    forget_pending(pipeline);
    return MEP_STEP_LAST;
}

MEP_INLINE bool is_huge(const mep_sink_t *sink)
{
    return mep_copy_is_huge(sink->buffer.bytes) && !sink->reducer && !sink->buffer.layout;
}

/* Copies or reduces incoming data into the sink. */
MEP_INLINE void consume(const mep_sink_t *sink, size_t offset, const char *data, size_t bytes)
{
    MEP_ASSERT(offset + bytes <= sink->buffer.bytes && !(sink->reducer && sink->buffer.layout));
    if (MEP_UNLIKELY(is_huge(sink)))
        mep_copy_nontemporal(sink->buffer.base + offset, data, bytes);
    else if (!sink->reducer)
        mep_buffer_write(&sink->buffer, offset, data, bytes);
    else if (sink->operand_first)
        sink->reducer->kernel(sink->buffer.base + offset, sink->operand + offset, data, bytes);
    else
        sink->reducer->kernel(sink->buffer.base + offset, data, sink->operand + offset, bytes);
}

/* Consumes a full slot and fills another in alternating steps, so that the cache misses of loads
 * and stores overlap. False, with nothing done, if there is no full slot to write. */
static bool consume_while_writing(mep_pipeline_t *pipeline, const mep_sink_t *sink,
                                  const char *data)
{
    mep_bounce_slot_t *slot = slot_to_fill(pipeline);
    const mep_buffer_t *buffer = &pipeline->out.buffer;

    if (!slot || sink->buffer.layout || buffer->layout ||
        buffer->bytes - pipeline->written < MEP_BOUNCE_SLOT_BYTES)
        return false;

    mep_copy_mode_t mode = mep_adaptive_copy_begin(&pipeline->bounce->tuner, MEP_BOUNCE_SLOT_BYTES);
    const char *outgoing = buffer->base + pipeline->written;
    size_t offset = pipeline->read;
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
    publish(pipeline, slot, MEP_BOUNCE_SLOT_BYTES);
    return true;
}

/* Whether a reduction in place would overwrite data that has yet to be sent. */
MEP_INLINE bool would_overwrite(mep_pipeline_t *pipeline, const mep_sink_t *sink)
{
    if (!sink->reducer || sink->buffer.base != pipeline->out.buffer.base)
        return false;
    if (pipeline->bounce)
        return !pipeline->source || pipeline->written <= pipeline->read;
    return pipeline->pending_count && mep_pipeline_flush(pipeline) != MEP_STEP_LAST;
}

/* Reads one slot for each that the pipeline writes, so that both ranks work on what is in cache. */
MEP_NOINLINE static mep_step_t read_slot(mep_pipeline_t *pipeline, const mep_incoming_t *incoming)
{
    const mep_sink_t *sink = &incoming->sink;
    mep_bounce_slot_t *slot = mep_bounce_slot(pipeline->source, pipeline->serial);
    size_t capacity = sink->buffer.bytes, offset = pipeline->read;

    if (pipeline->bounce && pipeline->written < offset + LEAD_BYTES && write_slot(pipeline))
        return MEP_STEP_TAKEN;
    if (!mep_bounce_slot_holds(slot, pipeline->serial) || would_overwrite(pipeline, sink))
        return write_slot(pipeline);
    __builtin_prefetch(mep_bounce_slot(pipeline->source, pipeline->serial + 1));

    size_t total = slot->total;
    size_t bytes =
        offset < capacity ? MEP_MIN(MEP_MIN(total, capacity) - offset, MEP_BOUNCE_SLOT_BYTES) : 0;
    if (bytes &&
        (bytes < MEP_BOUNCE_SLOT_BYTES || !consume_while_writing(pipeline, sink, slot->data)))
        consume(sink, offset, slot->data, bytes);
    mep_bounce_slot_release(slot);
    wake(pipeline, incoming->from);
    pipeline->serial = mep_bounce_next_serial(pipeline->serial);
    pipeline->read += MEP_BOUNCE_SLOT_BYTES;
    if (pipeline->read < total)
        return MEP_STEP_TAKEN;
    pipeline->truncated |= total > capacity;
    pipeline->fell_short |= total < capacity;
    return MEP_STEP_LAST;
}

MEP_INLINE void expect(mep_pipeline_t *pipeline, const mep_incoming_t *incoming)
{
    mep_buffer_t target = incoming->sink.buffer;

    MEP_ASSERT(!pipeline->receive && incoming->from != pipeline->endpoint->rank);
    if (incoming->landing)
        target.base = incoming->landing;
    pipeline->receive = post_receive(pipeline, incoming->from, MEP_ANY, &target);
}

MEP_INLINE void take_message(mep_pipeline_t *pipeline, const mep_incoming_t *incoming)
{
    mep_request_t *receive = pipeline->receive;
    bool is_inline = receive->envelope.tag == TAG_INLINE;

    pipeline->source = is_inline ? NULL : bounce_of(pipeline, incoming->from);
    pipeline->serial = (uint32_t)receive->envelope.tag;
    pipeline->read = receive->buffer.bytes;
    pipeline->fell_short |= is_inline && pipeline->read < incoming->sink.buffer.bytes;
    pipeline->receive = NULL;
    retire(pipeline, receive);
}

MEP_INLINE mep_step_t receive(mep_pipeline_t *pipeline, const mep_incoming_t *incoming)
{
    const mep_sink_t *sink = &incoming->sink;

    if (pipeline->receive) {
        if (!mep_request_is_complete(pipeline->receive))
            return write_slot(pipeline);
        take_message(pipeline, incoming);
    }
    if (pipeline->source)
        return read_slot(pipeline, incoming);
    if (would_overwrite(pipeline, sink))
        return write_slot(pipeline);
    if (sink->reducer)
        consume(sink, 0, incoming->landing ? incoming->landing : sink->buffer.base, pipeline->read);
    return MEP_STEP_LAST;
}

void mep_pipeline_expect(mep_pipeline_t *pipeline, const mep_incoming_t *incoming)
{
    expect(pipeline, incoming);
}

mep_step_t mep_pipeline_receive(mep_pipeline_t *pipeline, const mep_incoming_t *incoming)
{
    return receive(pipeline, incoming);
}

static void wait_step(mep_pipeline_t *pipeline, mep_step_t step, mep_waiter_t *waiter)
{
    if (step == MEP_STEP_NONE) {
        mep_wait_step(waiter, pipeline->endpoint);
        return;
    }
    *waiter = (mep_waiter_t){0};
    if (pipeline->receive)
        mep_wait_poll(pipeline->endpoint);
}

MEP_NOINLINE static void keep_receiving(mep_pipeline_t *pipeline, const mep_incoming_t *incoming,
                                        mep_step_t step)
{
    for (mep_waiter_t waiter = {0}; step != MEP_STEP_LAST;
         step = mep_pipeline_receive(pipeline, incoming)) {
        if (mep_pipeline_awaits_message(pipeline))
            mep_wait(pipeline->receive);
        else
            wait_step(pipeline, step, &waiter);
    }
}

void mep_pipeline_receive_blocking(mep_pipeline_t *pipeline, const mep_incoming_t *incoming)
{
    expect(pipeline, incoming);
    if (!pipeline->bounce)
        mep_wait(pipeline->receive);

    mep_step_t step = pipeline->bounce ? MEP_STEP_TAKEN : receive(pipeline, incoming);
    if (step != MEP_STEP_LAST)
        keep_receiving(pipeline, incoming, step);
}

void mep_pipeline_flush_blocking(mep_pipeline_t *pipeline)
{
    for (mep_waiter_t waiter = {0}; pipeline->bounce;)
        wait_step(pipeline, write_slot(pipeline), &waiter);
    for (int i = pipeline->completed; i < pipeline->pending_count; i++) {
        mep_wait(pipeline->pending[i]);
        retire(pipeline, pipeline->pending[i]);
    }
    forget_pending(pipeline);
}

static void ring_doorbell(const mep_pipeline_t *pipeline, int rank)
{
    if (mep_fabric_path(pipeline->endpoint->fabric, rank) == MEP_PATH_SHM)
        mep_shm_ring_doorbell(&pipeline->endpoint->shm, rank);
}

void mep_pipeline_ring_doorbells(const mep_pipeline_t *pipeline, const mep_incoming_t *incoming)
{
    if (incoming)
        ring_doorbell(pipeline, incoming->from);
    for (int i = 0; pipeline->bounce && i < pipeline->out.rank_count; i++)
        ring_doorbell(pipeline, pipeline->out.ranks[i]);
}
