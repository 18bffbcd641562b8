/* Moves a buffer to one rank or many, and may reduce it on arrival.
 *
 * The sender alone decides how: through its stage, with one empty message to say where, or
 * enclosed in a message. A flow may wait for its receivers, like a synchronous send.
 */
#ifndef MEP_COLL_PIPELINE_H
#define MEP_COLL_PIPELINE_H

#include "lib/coll/bounce.h"
#include "lib/coll/message.h"

/* Where arriving data goes. With a kernel, it is first combined with `operand`. */
typedef struct {
    mep_buffer_t buffer;
    mep_kernel_fn *kernel;
    const char *operand; /* may be the buffer itself */
    bool operand_first;
} mep_sink_t;

typedef struct {
    mep_buffer_t buffer;
    const int *ranks; /* the receivers, and perhaps this rank */
    int rank_count, readers;
    mep_stage_t *stage; /* NULL unless there is more to write there */
    size_t written;
    char *echo; /* unless NULL, gets each piece too, while that is in cache */
    mep_request_t **sends, *only_send; /* those that were not complete at once */
    int send_count;
} mep_outflow_t;

/* To the rest of a team unless it is empty, and to `own` unless that is NULL. It moves in
 * mep_flow_take() and mep_outflow_finish(). */
void mep_outflow_start(mep_coll_t *coll, mep_outflow_t *outflow, const mep_team_t *team,
                       mep_buffer_t buffer, const mep_buffer_t *own);
void mep_outflow_finish(mep_coll_t *coll, mep_outflow_t *outflow);

/* Receives a flow. A sink that reduces in place may have the outflow's buffer. */
void mep_flow_take(mep_coll_t *coll, int from, const mep_sink_t *sink, mep_outflow_t *outflow);

void mep_flow_send(mep_coll_t *coll, int to, mep_buffer_t buffer);
void mep_flow_receive(mep_coll_t *coll, int from, const mep_sink_t *sink);
void mep_flow_exchange(mep_coll_t *coll, int to, mep_buffer_t buffer, int from,
                       const mep_sink_t *sink);

MEP_INLINE mep_sink_t mep_sink_plain(void *data, size_t bytes)
{
    return (mep_sink_t){.buffer = mep_plain(data, bytes)};
}

/* For `bytes` of a reduction from `offset` on. */
MEP_INLINE mep_sink_t mep_sink_reducing(const mep_reduction_t *reduction, size_t offset,
                                        size_t bytes)
{
    return (mep_sink_t){mep_plain(reduction->out + offset, bytes), reduction->kernel,
                        reduction->in + offset, true};
}

#endif
