/* The transfers of one collective on one rank. Nothing here waits, except as its name says.
 *
 * A buffer goes to one rank or many, and may be reduced on arrival. The sender alone decides how:
 * slot by slot through its bounce buffer, after an empty message that names the first slot, or as
 * one ordinary message. Like a synchronous send, that may wait for the receivers.
 *
 * Ranks are the job's. Between two of them messages match in order, so collectives that are under
 * way together need a context each.
 */
#ifndef MEP_COLL_PIPELINE_H
#define MEP_COLL_PIPELINE_H

#include "lib/coll/bounce.h"
#include "lib/coll/group.h"
#include "lib/coll/reducer.h"
#include "lib/endpoint/progress.h"

/* Where incoming data goes. With a reducer, it is first combined with `operand`. */
typedef struct {
    mep_buffer_t buffer;
    const mep_reducer_t *reducer;
    const char *operand; /* may be the buffer itself, and the one that is being sent */
    bool operand_first;
} mep_sink_t;

typedef struct {
    int from;
    mep_sink_t sink; /* its reducer streams */
    char *landing;   /* for an ordinary message, if the sink's buffer holds the operand; or NULL */
} mep_incoming_t;

typedef struct {
    mep_buffer_t buffer;
    const int *ranks; /* the receivers, and perhaps this rank */
    int rank_count;
    bool may_bounce;
    char *local_copy; /* unless NULL, also gets the data, while that is in cache */
} mep_outgoing_t;

/* One ordinary message, which may be to or from this rank. */
typedef enum { MEP_POST_SEND, MEP_POST_SEND_COPY, MEP_POST_RECEIVE } mep_post_kind_t;

/* It has at most one buffer going out and one coming in, and any number of ordinary messages. */
typedef struct {
    mep_endpoint_t *endpoint;
    uint64_t context;
    bool truncated, fell_short; /* some data was longer, or shorter, than its buffer */

    mep_outgoing_t out;
    int only_rank, readers;
    mep_bounce_t *bounce; /* NULL unless there is more to write there */
    size_t written;

    mep_request_t *receive; /* until it is complete */
    mep_bounce_t *source;   /* after that, unless the data came in the message */
    uint32_t serial;        /* of the next slot there */
    size_t read;

    mep_request_t **pending, *first_pending[8];
    int pending_count, pending_capacity, completed;
} mep_pipeline_t;

/* The pipeline must stay in place from here on. */
MEP_INLINE void mep_pipeline_open(mep_pipeline_t *pipeline, mep_endpoint_t *endpoint,
                                  uint64_t context)
{
    pipeline->endpoint = endpoint;
    pipeline->context = context;
    pipeline->truncated = pipeline->fell_short = false;
    pipeline->out.buffer.base = NULL;
    pipeline->bounce = NULL;
    pipeline->receive = NULL;
    pipeline->pending = pipeline->first_pending;
    pipeline->pending_capacity = MEP_COUNT_OF(pipeline->first_pending);
    pipeline->pending_count = pipeline->completed = 0;
}

/* These begin transfers, which a flush ends. So does mep_pipeline_receive() advance them. */
void mep_pipeline_send(mep_pipeline_t *pipeline, int to, const mep_buffer_t *buffer);
void mep_pipeline_multicast(mep_pipeline_t *pipeline, const mep_outgoing_t *outgoing);
void mep_pipeline_post(mep_pipeline_t *pipeline, mep_post_kind_t kind, int peer,
                       const mep_buffer_t *buffer);

/* Begins a receive. */
void mep_pipeline_expect(mep_pipeline_t *pipeline, const mep_incoming_t *incoming);

/* Call these until they return MEP_STEP_LAST. A call moves about one slot. */
mep_step_t mep_pipeline_receive(mep_pipeline_t *pipeline, const mep_incoming_t *incoming);
mep_step_t mep_pipeline_flush(mep_pipeline_t *pipeline);

/* The same from beginning to end. */
void mep_pipeline_receive_blocking(mep_pipeline_t *pipeline, const mep_incoming_t *incoming);
void mep_pipeline_flush_blocking(mep_pipeline_t *pipeline);

/* Whether only a message that has yet to arrive can take it further. */
MEP_INLINE bool mep_pipeline_awaits_message(const mep_pipeline_t *pipeline)
{
    return pipeline->receive && !pipeline->bounce && !mep_request_is_complete(pipeline->receive);
}

/* Wakes the background threads of the ranks that it waits for. `incoming` may be NULL. */
void mep_pipeline_ring_doorbells(const mep_pipeline_t *pipeline, const mep_incoming_t *incoming);

#endif
