/* What algorithms are written in. In a blocking call each action is done at once, and otherwise it
 * is added to the call's schedule. So an algorithm may touch its data only through these. */
#ifndef MEP_COLL_ACTIONS_H
#define MEP_COLL_ACTIONS_H

#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/coll/coll.h"

/* Memory until it is freed, which must be after a flush. */
typedef struct {
    void *allocated;
    _Alignas(max_align_t) char on_stack[2048];
} mep_scratch_t;

MEP_INLINE void *mep_scratch_alloc(mep_coll_t *coll, mep_scratch_t *scratch, size_t bytes)
{
    scratch->allocated = NULL;
    if (coll->schedule && bytes)
        scratch->allocated = mep_schedule_take_scratch(coll->schedule, bytes);
    else if (bytes > sizeof scratch->on_stack)
        scratch->allocated = mep_malloc(bytes);
    return scratch->allocated ? scratch->allocated : scratch->on_stack;
}

MEP_INLINE void mep_scratch_free(const mep_coll_t *coll, mep_scratch_t *scratch)
{
    if (scratch->allocated)
        (coll->schedule ? mep_schedule_give_scratch : free)(scratch->allocated);
}

MEP_INLINE mep_action_t *mep_coll_record(mep_coll_t *coll, mep_action_kind_t kind, size_t bytes)
{
    coll->schedule->is_long |= bytes > MEP_BOUNCE_SLOT_BYTES;
    return mep_schedule_add(&coll->schedule, kind);
}

/* Waits for all that has been sent or posted. */
MEP_INLINE void mep_coll_flush(mep_coll_t *coll)
{
    if (coll->schedule)
        mep_coll_record(coll, MEP_ACTION_FLUSH, 0);
    else if (coll->pipeline.bounce || coll->pipeline.pending_count)
        mep_pipeline_flush_blocking(&coll->pipeline);
}

/* Begins an ordinary message, for a peer that posts too. Both skip empty ones. */
MEP_INLINE void mep_coll_post(mep_coll_t *coll, mep_post_kind_t kind, int peer, mep_buffer_t buffer)
{
    if (!buffer.bytes)
        return;
    if (!coll->schedule) {
        mep_pipeline_post(&coll->pipeline, kind, peer, &buffer);
        return;
    }

    mep_action_t *action = mep_coll_record(coll, MEP_ACTION_POST, 0);
    action->message.buffer = buffer;
    action->message.peer = peer;
    action->message.kind = kind;
}

/* A loop over all members flushes after this many, which bounds the requests and the peers that are
 * busy at once. */
enum { MEP_COLL_WINDOW = 32 };

/* Begins a send to a rank that calls mep_coll_receive(). A flush must come before the next. */
MEP_INLINE void mep_coll_begin_send(mep_coll_t *coll, int to, mep_buffer_t buffer)
{
    if (!coll->schedule) {
        mep_pipeline_send(&coll->pipeline, to, &buffer);
        return;
    }

    mep_action_t *action = mep_coll_record(coll, MEP_ACTION_SEND, buffer.bytes);
    action->message.buffer = buffer;
    action->message.peer = to;
}

/* The same to the rest of a team, unless `buffer` is empty. Copies it to `own`, if that is given.
 */
void mep_coll_begin_multicast(mep_coll_t *coll, const mep_team_t *team, mep_buffer_t buffer,
                              const mep_buffer_t *own);

void mep_coll_receive_then_reduce(mep_coll_t *coll, int from, const mep_sink_t *sink);

MEP_INLINE void mep_coll_receive_streaming(mep_coll_t *coll, int from, const mep_sink_t *sink)
{
    mep_scratch_t scratch;
    bool in_place = sink->reducer && sink->operand == sink->buffer.base;
    char *landing = mep_scratch_alloc(coll, &scratch, in_place ? sink->buffer.bytes : 0);
    mep_incoming_t incoming = {from, *sink, in_place ? landing : NULL};

    if (coll->schedule) {
        coll->schedule->reduces |= sink->reducer != NULL;
        mep_coll_record(coll, MEP_ACTION_RECEIVE, sink->buffer.bytes)->incoming = incoming;
    } else {
        mep_pipeline_receive_blocking(&coll->pipeline, &incoming);
    }
    mep_scratch_free(coll, &scratch);
}

MEP_INLINE void mep_coll_receive(mep_coll_t *coll, int from, const mep_sink_t *sink)
{
    if (MEP_UNLIKELY(sink->reducer && !mep_reducer_streams(sink->reducer)))
        mep_coll_receive_then_reduce(coll, from, sink);
    else
        mep_coll_receive_streaming(coll, from, sink);
}

MEP_INLINE void mep_coll_send(mep_coll_t *coll, int to, mep_buffer_t buffer)
{
    mep_coll_begin_send(coll, to, buffer);
    mep_coll_flush(coll);
}

/* A sink that reduces in place may have the same buffer. */
void mep_coll_exchange(mep_coll_t *coll, int to, mep_buffer_t buffer, int from,
                       const mep_sink_t *sink);

MEP_INLINE void mep_coll_do(mep_coll_t *coll, const mep_local_t *local)
{
    if (coll->schedule)
        mep_coll_record(coll, MEP_ACTION_LOCAL, 0)->local = *local;
    else
        local->run(local);
}

void mep_coll_copy_slow(mep_coll_t *coll, mep_buffer_t to, mep_buffer_t from);

/* Stands in for the message that a member would send to itself. */
MEP_INLINE void mep_coll_copy(mep_coll_t *coll, mep_buffer_t to, mep_buffer_t from)
{
    if (coll->schedule || to.layout || from.layout || from.bytes > to.bytes)
        mep_coll_copy_slow(coll, to, from);
    else if (to.base != from.base)
        mep_copy(to.base, from.base, from.bytes);
}

MEP_INLINE void mep_coll_copy_bytes(mep_coll_t *coll, void *to, const void *from, size_t bytes)
{
    mep_coll_copy(coll, mep_plain(to, bytes), mep_plain(from, bytes));
}

MEP_INLINE mep_sink_t mep_sink_plain(void *data, size_t bytes)
{
    return (mep_sink_t){.buffer = mep_plain(data, bytes)};
}

/* For `bytes` of a reduction from `offset` on. */
MEP_INLINE mep_sink_t mep_sink_reducing(const mep_reduction_t *reduction, size_t offset,
                                        size_t bytes)
{
    MEP_ASSERT(offset + bytes <= reduction->bytes);
    return (mep_sink_t){mep_plain(reduction->out + offset, bytes),
                        bytes ? reduction->reducer : NULL, reduction->in + offset, true};
}

#endif
