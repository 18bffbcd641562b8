/* Moves a buffer to one rank or many, and may reduce it on arrival.
 *
 * The sender alone decides how: slot by slot through its bounce buffer, after an empty message that
 * names the first slot, or as one ordinary message. Like a synchronous send, it may wait for its
 * receivers.
 */
#ifndef MEP_COLL_PIPELINE_H
#define MEP_COLL_PIPELINE_H

#include "lib/coll/bounce.h"
#include "lib/coll/helpers.h"

/* Where incoming data goes. With a kernel, it is first combined with `operand`. */
typedef struct {
    mep_buffer_t buffer;
    mep_kernel_fn *kernel;
    const char *operand; /* may be the buffer itself */
    bool operand_first;
} mep_sink_t;

/* A send in progress. */
typedef struct {
    mep_buffer_t buffer;
    const int *ranks; /* the receivers, and perhaps this rank */
    int rank_count, readers;
    mep_bounce_t *bounce; /* NULL unless there is more to write there */
    size_t written;
    char *local_copy; /* unless NULL, also gets each slot's data, while that is in cache */
    mep_request_t **sends, *only_send; /* those that were not complete at once */
    int send_count;
} mep_pipeline_t;

/* Starts sending `buffer` to the rest of the team, unless it is empty, and copies it to `own`,
 * unless that is NULL. The next two functions advance it. */
void mep_pipeline_start(mep_coll_t *coll, mep_pipeline_t *pipeline, const mep_team_t *team,
                        mep_buffer_t buffer, const mep_buffer_t *own);
void mep_pipeline_finish(mep_coll_t *coll, mep_pipeline_t *pipeline);

/* A sink that reduces in place may have the same buffer as `pipeline`. */
void mep_pipeline_receive_while_sending(mep_coll_t *coll, int from, const mep_sink_t *sink,
                                        mep_pipeline_t *pipeline);

void mep_pipeline_send(mep_coll_t *coll, int to, mep_buffer_t buffer);
void mep_pipeline_receive(mep_coll_t *coll, int from, const mep_sink_t *sink);
void mep_pipeline_exchange(mep_coll_t *coll, int to, mep_buffer_t buffer, int from,
                           const mep_sink_t *sink);

MEP_INLINE mep_sink_t mep_sink_plain(void *data, size_t bytes)
{
    return (mep_sink_t){.buffer = mep_plain(data, bytes)};
}

/* For `bytes` of a reduction from `offset` on. */
MEP_INLINE mep_sink_t mep_sink_reducing(const mep_reduction_t *reduction, size_t offset,
                                        size_t bytes)
{
    MEP_ASSERT(offset + bytes <= reduction->bytes);
    return (mep_sink_t){mep_plain(reduction->out + offset, bytes), reduction->kernel,
                        reduction->in + offset, true};
}

#endif
