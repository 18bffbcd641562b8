#include "lib/coll/team.h"

static size_t chunk_start(const mep_team_t *team, mep_chunks_t chunks, int member)
{
    size_t grains = chunks.bytes / chunks.grain * (size_t)member / (size_t)team->size;

    return member == team->size ? chunks.bytes : grains * chunks.grain;
}

static mep_span_t chunk_of(const mep_team_t *team, mep_chunks_t chunks, int member)
{
    int wrapped = mep_team_wrap(team, member);
    size_t start = chunk_start(team, chunks, wrapped);

    return (mep_span_t){start, chunk_start(team, chunks, wrapped + 1) - start};
}

void mep_team_move_chunks(mep_coll_t *coll, const mep_team_t *team, mep_chunks_t chunks, int root,
                          bool to_root)
{
    bool is_root = team->me == root;

    for (int member = 0; member < team->size; member++) {
        if (member == root || (!is_root && member != team->me))
            continue;

        mep_span_t chunk = chunk_of(team, chunks, member);
        mep_sink_t sink = mep_sink_plain(chunks.data + chunk.offset, chunk.bytes);
        int peer = team->ranks[is_root ? member : root];
        if (is_root == to_root)
            mep_coll_receive(coll, peer, &sink);
        else
            mep_coll_send(coll, peer, sink.buffer);
    }
}

void mep_team_ring_reduce_scatter(mep_coll_t *coll, const mep_team_t *team,
                                  const mep_reduction_t *reduction)
{
    int next = mep_team_rank(team, team->me + 1), previous = mep_team_rank(team, team->me - 1);

    for (int step = 1; step < team->size; step++) {
        mep_span_t out = chunk_of(team, mep_reduction_chunks(reduction), team->me - step);
        mep_span_t in = chunk_of(team, mep_reduction_chunks(reduction), team->me - step - 1);
        const char *source = step == 1 ? reduction->in : reduction->out;
        mep_sink_t sink = mep_sink_reducing(reduction, in.offset, in.bytes);

        mep_coll_exchange(coll, next, mep_plain(source + out.offset, out.bytes), previous, &sink);
    }
}

void mep_team_ring_allgather(mep_coll_t *coll, const mep_team_t *team, mep_chunks_t chunks,
                             int complete)
{
    int next = mep_team_rank(team, team->me + 1), previous = mep_team_rank(team, team->me - 1);

    for (int step = 0; step < team->size - 1; step++) {
        mep_span_t out = chunk_of(team, chunks, team->me - step);
        mep_span_t in = chunk_of(team, chunks, team->me - step - 1);
        mep_buffer_t outgoing = mep_plain(chunks.data + out.offset, out.bytes);
        mep_sink_t sink = mep_sink_plain(chunks.data + in.offset, in.bytes);

        if (team->me == complete)
            mep_coll_send(coll, next, outgoing);
        else if (mep_team_wrap(team, team->me + 1) == complete)
            mep_coll_receive(coll, previous, &sink);
        else
            mep_coll_exchange(coll, next, outgoing, previous, &sink);
    }
}
