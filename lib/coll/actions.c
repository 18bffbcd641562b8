#include "lib/coll/actions.h"

static void copy(const mep_local_t *local)
{
    mep_buffer_copy(&local->to, &local->from, local->number);
}

void mep_coll_copy_slow(mep_coll_t *coll, mep_buffer_t to, mep_buffer_t from)
{
    size_t bytes = MEP_MIN(to.bytes, from.bytes);

    if (bytes < from.bytes)
        *(coll->schedule ? &coll->schedule->truncates : &coll->pipeline.truncated) = true;
    if (bytes && (to.base != from.base || to.layout != from.layout))
        mep_coll_do(coll, &(mep_local_t){.run = copy, .to = to, .from = from, .number = bytes});
}

void mep_coll_begin_multicast(mep_coll_t *coll, const mep_team_t *team, mep_buffer_t buffer,
                              const mep_buffer_t *own)
{
    mep_outgoing_t outgoing = {buffer, team->ranks, team->size, team->local && team->size > 1,
                               NULL};

    if (!buffer.bytes)
        return;
    if (own && !own->layout && !buffer.layout && own->bytes == buffer.bytes &&
        own->base != buffer.base)
        outgoing.local_copy = own->base;
    if (coll->schedule) {
        coll->schedule->reads_group = true;
        mep_coll_record(coll, MEP_ACTION_MULTICAST, buffer.bytes)->outgoing = outgoing;
    } else {
        mep_pipeline_multicast(&coll->pipeline, &outgoing);
    }
    if (own && !outgoing.local_copy)
        mep_coll_copy(coll, *own, buffer);
}

static void reduce(const mep_local_t *local)
{
    const mep_sink_t *sink = &local->sink;
    const mep_reducer_t *reducer = sink->reducer;
    char *result = sink->buffer.base, *arrived = local->arrived;
    size_t bytes = sink->buffer.bytes;

    if (reducer->kernel) {
        reducer->kernel(result, sink->operand_first ? sink->operand : arrived,
                        sink->operand_first ? arrived : sink->operand, bytes);
    } else if (sink->operand_first) {
        reducer->apply(reducer, sink->operand, arrived, bytes);
        if (arrived != result)
            mep_copy(result, arrived, bytes);
    } else {
        if (sink->operand != result)
            mep_copy(result, sink->operand, bytes);
        reducer->apply(reducer, arrived, result, bytes);
    }
}

void mep_coll_receive_then_reduce(mep_coll_t *coll, int from, const mep_sink_t *sink)
{
    size_t bytes = sink->buffer.bytes;
    bool in_place = sink->operand == sink->buffer.base;
    bool lands_apart = in_place || (!sink->reducer->kernel && !sink->operand_first);
    mep_scratch_t scratch;
    char *temporary = mep_scratch_alloc(coll, &scratch, lands_apart ? bytes : 0);
    mep_sink_t landing = mep_sink_plain(lands_apart ? temporary : sink->buffer.base, bytes);

    mep_coll_receive_streaming(coll, from, &landing);
    if (in_place)
        mep_coll_flush(coll);
    if (coll->schedule)
        coll->schedule->reduces = true;
    mep_coll_do(coll, &(mep_local_t){.run = reduce, .sink = *sink, .arrived = landing.buffer.base});
    mep_scratch_free(coll, &scratch);
}

void mep_coll_exchange(mep_coll_t *coll, int to, mep_buffer_t buffer, int from,
                       const mep_sink_t *sink)
{
    mep_coll_begin_send(coll, to, buffer);
    mep_coll_receive(coll, from, sink);
    mep_coll_flush(coll);
}
