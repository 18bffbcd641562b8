#include "lib/coll/team.h"

static size_t chunk_start(const mep_team_t *team, size_t bytes, int member)
{
    size_t even = bytes / MEP_KERNEL_GRAIN * (size_t)member / (size_t)team->size;

    return member == team->size ? bytes : even * MEP_KERNEL_GRAIN;
}

static mep_span_t chunk_of(const mep_team_t *team, size_t bytes, int member)
{
    int wrapped = mep_team_wrap(team, member);
    size_t start = chunk_start(team, bytes, wrapped);

    return (mep_span_t){start, chunk_start(team, bytes, wrapped + 1) - start};
}

void mep_team_move_chunks(mep_coll_t *coll, const mep_team_t *team, char *data, size_t bytes,
                          int root, bool to_root)
{
    bool is_root = team->me == root;

    for (int member = 0; member < team->size; member++) {
        if (member == root || (!is_root && member != team->me))
            continue;

        mep_span_t chunk = chunk_of(team, bytes, member);
        mep_sink_t sink = mep_sink_plain(data + chunk.offset, chunk.bytes);
        int peer = team->ranks[is_root ? member : root];
        if (is_root == to_root)
            mep_pipeline_receive(coll, peer, &sink);
        else
            mep_pipeline_send(coll, peer, sink.buffer);
    }
}

void mep_team_ring_reduce_scatter(mep_coll_t *coll, const mep_team_t *team,
                                  const mep_reduction_t *reduction)
{
    int next = mep_team_rank(team, team->me + 1), previous = mep_team_rank(team, team->me - 1);

    for (int step = 1; step < team->size; step++) {
        mep_span_t out = chunk_of(team, reduction->bytes, team->me - step);
        mep_span_t in = chunk_of(team, reduction->bytes, team->me - step - 1);
        const char *source = step == 1 ? reduction->in : reduction->out;
        mep_sink_t sink = mep_sink_reducing(reduction, in.offset, in.bytes);

        mep_pipeline_exchange(coll, next, mep_plain(source + out.offset, out.bytes), previous,
                              &sink);
    }
}

void mep_team_ring_allgather(mep_coll_t *coll, const mep_team_t *team, char *data, size_t bytes,
                             int complete)
{
    int next = mep_team_rank(team, team->me + 1), previous = mep_team_rank(team, team->me - 1);

    for (int step = 0; step < team->size - 1; step++) {
        mep_span_t out = chunk_of(team, bytes, team->me - step);
        mep_span_t in = chunk_of(team, bytes, team->me - step - 1);
        mep_buffer_t outgoing = mep_plain(data + out.offset, out.bytes);
        mep_sink_t sink = mep_sink_plain(data + in.offset, in.bytes);

        if (team->me == complete)
            mep_pipeline_send(coll, next, outgoing);
        else if (mep_team_wrap(team, team->me + 1) == complete)
            mep_pipeline_receive(coll, previous, &sink);
        else
            mep_pipeline_exchange(coll, next, outgoing, previous, &sink);
    }
}
