#include "interpose/coll/handlers.h"

#include "interpose/coll/call.h"

MEP_INLINE mep_buffer_t check(mep_coll_call_t *call, const mep_side_t *side, MPI_Count count)
{
    mep_buffer_t buffer = {0};

    if (!count && side->type != MPI_DATATYPE_NULL)
        return buffer;
    if (MEP_UNLIKELY(side->buf == MPI_IN_PLACE) && count)
        mep_coll_refuse(call, MPI_ERR_BUFFER);
    if (MEP_LIKELY(!call->error))
        call->error = mep_type_buffer(side->buf, count, side->type, call->comm->handle, &buffer);
    return buffer;
}

MEP_INLINE mep_buffer_t buffer_of(mep_coll_call_t *call, const mep_side_t *side)
{
    mep_buffer_t buffer = check(call, side, side->count);

    mep_coll_hold(call, buffer.layout);
    return buffer;
}

MEP_INLINE mep_blocks_t blocks_of(mep_coll_call_t *call, const mep_side_t *side)
{
    mep_blocks_t blocks = {side->buf,          0, NULL, (size_t)side->count, side->counts,
                           side->displacements};
    MPI_Count count = side->varied ? mep_coll_total(call, side->counts) : side->count;

    if (side->varied && !side->displacements.values)
        mep_coll_refuse(call, MPI_ERR_ARG);
    if (check(call, side, count).bytes && !call->error) {
        const mep_type_t *type = mep_type_find(side->type);

        blocks.plain_bytes = type->plain_bytes;
        blocks.layout = type->plain_bytes ? NULL : type->layout;
        mep_coll_hold(call, blocks.layout);
    }
    return blocks;
}

/* For a program that should have said MPI_IN_PLACE. */
MEP_INLINE void check_alias(mep_coll_call_t *call, const mep_side_t *single,
                            const mep_buffer_t *own, const mep_side_t *multiple,
                            const mep_blocks_t *blocks)
{
    if (!mep_coll_policy.refuses_aliases || call->error || !own->bytes ||
        single->type != multiple->type)
        return;

    mep_buffer_t block = mep_blocks_at(blocks, call->comm->rank);
    if (block.base == own->base && block.bytes == own->bytes)
        mep_coll_refuse(call, MPI_ERR_BUFFER);
}

/* The arguments of a gather or scatter, of which `multiple` counts only where it is `needed`. */
typedef struct {
    mep_buffer_t buffer;
    const mep_buffer_t *own; /* NULL if in place */
    mep_blocks_t blocks;
} fan_t;

MEP_INLINE bool read_fan(mep_coll_call_t *call, fan_t *fan, const mep_side_t *single,
                         const mep_side_t *multiple, bool needed)
{
    fan->own = needed && single->buf == MPI_IN_PLACE ? NULL : &fan->buffer;
    if (fan->own)
        fan->buffer = buffer_of(call, single);
    if (needed)
        fan->blocks = blocks_of(call, multiple);
    if (needed && fan->own)
        check_alias(call, single, fan->own, multiple, &fan->blocks);
    return !call->error;
}

int mep_barrier(MPI_Comm comm)
{
    mep_coll_call_t call;

    if (!mep_coll_begin(&call, comm))
        return MEP_PASS;
    mep_coll_barrier(&call.coll);
    return mep_coll_end(&call);
}

int mep_bcast(void *buf, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm)
{
    mep_coll_call_t call;

    if (!mep_coll_begin_rooted(&call, comm, root))
        return MEP_PASS;

    mep_buffer_t buffer = buffer_of(&call, MEP_EVEN(buf, count, type));
    if (!call.error && buffer.bytes)
        mep_coll_bcast(&call.coll, &buffer, root);
    if (call.coll.fell_short && mep_coll_policy.refuses_aliases)
        mep_coll_refuse(&call, MPI_ERR_OTHER);
    return mep_coll_end(&call);
}

int mep_gather_sides(const mep_side_t *send, const mep_side_t *recv, int root, MPI_Comm comm)
{
    mep_coll_call_t call;
    fan_t fan;

    if (!mep_coll_begin_rooted(&call, comm, root))
        return MEP_PASS;
    if (read_fan(&call, &fan, send, recv, call.comm->rank == root))
        mep_coll_gather(&call.coll, fan.own, &fan.blocks, root, !recv->varied);
    return mep_coll_end(&call);
}

int mep_scatter_sides(const mep_side_t *send, const mep_side_t *recv, int root, MPI_Comm comm)
{
    mep_coll_call_t call;
    fan_t fan;

    if (!mep_coll_begin_rooted(&call, comm, root))
        return MEP_PASS;
    if (read_fan(&call, &fan, recv, send, call.comm->rank == root))
        mep_coll_scatter(&call.coll, &fan.blocks, fan.own, root, !send->varied);
    return mep_coll_end(&call);
}

int mep_allgather_sides(const mep_side_t *send, const mep_side_t *recv, MPI_Comm comm)
{
    mep_coll_call_t call;
    fan_t fan;

    if (!mep_coll_begin(&call, comm))
        return MEP_PASS;
    if (read_fan(&call, &fan, send, recv, true))
        mep_coll_allgather(&call.coll, fan.own, &fan.blocks);
    return mep_coll_end(&call);
}

/* Varied blocks may lie apart in one buffer. */
static bool is_alias(const mep_side_t *send, const mep_side_t *recv, const mep_blocks_t *in)
{
    return send->buf == recv->buf && send->type == recv->type &&
           send->counts.values == recv->counts.values &&
           send->displacements.values == recv->displacements.values &&
           (in->plain_bytes || in->layout);
}

int mep_alltoall_sides(const mep_side_t *send, const mep_side_t *recv, MPI_Comm comm)
{
    mep_coll_call_t call;

    if (!mep_coll_begin(&call, comm))
        return MEP_PASS;

    mep_blocks_t in = blocks_of(&call, recv), out;
    bool aliased = is_alias(send, recv, &in), in_place = aliased || send->buf == MPI_IN_PLACE;
    if (aliased && mep_coll_policy.refuses_aliases)
        mep_coll_refuse(&call, MPI_ERR_BUFFER);
    if (!in_place)
        out = blocks_of(&call, send);
    if (!call.error)
        mep_coll_alltoall(&call.coll, in_place ? NULL : &out, &in);
    return mep_coll_end(&call);
}
