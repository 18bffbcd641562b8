#include "interpose/coll/handlers.h"

#include "interpose/coll/call.h"
#include "interpose/coll/topology.h"
#include "interpose/coll/two_levels.h"
#include "lib/datatype/block.h"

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

    mep_held_add(&call->held, buffer.layout);
    return buffer;
}

/* Here the displacements are in bytes. */
static const mep_buffer_t *typed_blocks_of(mep_coll_call_t *call, const mep_side_t *side, int count)
{
    mep_buffer_t *each = mep_held_add_blocks(&call->held, count);

    if (count && !side->types) {
        mep_coll_refuse(call, MPI_ERR_ARG);
        return each;
    }
    for (int i = 0; i < count && !call->error; i++) {
        MPI_Count elements = mep_numbers_at(side->counts, i);

        if (elements && side->buf == MPI_IN_PLACE)
            mep_coll_refuse(call, MPI_ERR_BUFFER);
        else if (elements)
            call->error =
                mep_type_buffer(mep_displace(side->buf, mep_numbers_at(side->displacements, i)),
                                elements, side->types[i], call->comm->handle, &each[i]);
        mep_layout_hold(each[i].layout);
    }
    return each;
}

MEP_INLINE mep_blocks_t blocks_of(mep_coll_call_t *call, const mep_side_t *side, int block_count)
{
    mep_blocks_t blocks = {side->buf,           0,   NULL, (size_t)side->count, side->counts,
                           side->displacements, NULL};
    MPI_Count count = side->varied ? mep_coll_total(call, side->counts, block_count) : side->count;

    if (side->varied && block_count && !side->displacements.values)
        mep_coll_refuse(call, MPI_ERR_ARG);
    if (MEP_UNLIKELY(side->typed)) {
        blocks.each = typed_blocks_of(call, side, block_count);
    } else if (block_count && check(call, side, count).bytes && !call->error) {
        const mep_type_t *type = mep_type_find(side->type);

        blocks.plain_bytes = type->plain_bytes;
        blocks.layout = type->plain_bytes ? NULL : type->layout;
        mep_held_add(&call->held, blocks.layout);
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
        fan->blocks = blocks_of(call, multiple, call->comm->size);
    if (needed && fan->own)
        check_alias(call, single, fan->own, multiple, &fan->blocks);
    return !call->error;
}

int mep_barrier_in(const mep_form_t *form)
{
    mep_coll_call_t call;

    if (mep_coll_begin(&call, form))
        mep_coll_barrier(&call.coll);
    else if (mep_two_levels_begin(&call, form, 0, 1, MPI_BYTE, false))
        mep_two_levels_barrier(&call);
    else
        return MEP_PASS;
    return mep_coll_end(&call);
}

int mep_bcast_in(const mep_form_t *form, void *buf, MPI_Count count, MPI_Datatype type, int root)
{
    mep_coll_call_t call;

    if (!mep_coll_begin_rooted(&call, form, root) &&
        !mep_two_levels_begin(&call, form, root, count, type, false))
        return MEP_PASS;

    mep_buffer_t buffer = buffer_of(&call, MEP_EVEN(buf, count, type));
    if (!call.error && mep_comm_is_mixed(call.comm))
        mep_two_levels_bcast(&call, &buffer, MEP_EVEN(buf, count, type), root);
    else if (!call.error && buffer.bytes)
        mep_coll_bcast(&call.coll, &buffer, root);
    call.refuses_less = mep_coll_policy.refuses_aliases;
    return mep_coll_end(&call);
}

int mep_gather_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv, int root)
{
    mep_coll_call_t call;
    fan_t fan;

    if (!mep_coll_begin_rooted(&call, form, root))
        return MEP_PASS;
    if (read_fan(&call, &fan, send, recv, call.comm->rank == root))
        mep_coll_gather(&call.coll, fan.own, &fan.blocks, root, !recv->varied);
    return mep_coll_end(&call);
}

int mep_scatter_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv, int root)
{
    mep_coll_call_t call;
    fan_t fan;

    if (!mep_coll_begin_rooted(&call, form, root))
        return MEP_PASS;
    if (read_fan(&call, &fan, recv, send, call.comm->rank == root))
        mep_coll_scatter(&call.coll, &fan.blocks, fan.own, root, !send->varied);
    return mep_coll_end(&call);
}

static bool begin_allgather_on_two_levels(mep_coll_call_t *call, const mep_form_t *form,
                                          const mep_side_t *recv)
{
    const mep_comm_t *comm = mep_comm_find(form->comm);

    return comm && !recv->varied && recv->count <= INT_MAX &&
           mep_two_levels_begin(call, form, 0, recv->count * comm->size, recv->type, false);
}

int mep_allgather_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv)
{
    mep_coll_call_t call;
    fan_t fan;

    if (!mep_coll_begin(&call, form) && !begin_allgather_on_two_levels(&call, form, recv))
        return MEP_PASS;
    if (!read_fan(&call, &fan, send, recv, true))
        return mep_coll_end(&call);
    if (mep_comm_is_mixed(call.comm))
        mep_two_levels_allgather(&call, fan.own, &fan.blocks);
    else
        mep_coll_allgather(&call.coll, fan.own, &fan.blocks);
    return mep_coll_end(&call);
}

/* Varied blocks may lie apart in one buffer. */
static bool is_alias(const mep_side_t *send, const mep_side_t *recv, const mep_blocks_t *in,
                     int block_count)
{
    if (send->buf != recv->buf || send->type != recv->type || send->types != recv->types ||
        send->counts.values != recv->counts.values ||
        send->displacements.values != recv->displacements.values)
        return false;
    for (int i = 0; in->each && i < block_count; i++)
        if (in->each[i].bytes)
            return true;
    return in->plain_bytes || in->layout;
}

int mep_alltoall_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv)
{
    mep_coll_call_t call;

    if (!mep_coll_begin(&call, form))
        return MEP_PASS;

    mep_blocks_t in = blocks_of(&call, recv, call.comm->size), out;
    bool aliased = is_alias(send, recv, &in, call.comm->size);
    bool in_place = aliased || send->buf == MPI_IN_PLACE;
    if (aliased && mep_coll_policy.refuses_aliases)
        mep_coll_refuse(&call, MPI_ERR_BUFFER);
    if (!in_place)
        out = blocks_of(&call, send, call.comm->size);
    if (!call.error)
        mep_coll_alltoall(&call.coll, in_place ? NULL : &out, &in);
    return mep_coll_end(&call);
}

int mep_neighbours_in(const mep_form_t *form, const mep_side_t *send, const mep_side_t *recv,
                      bool one_block)
{
    mep_comm_t *comm = mep_coll_comm(form->comm);
    const mep_neighbours_t *neighbours = comm ? mep_topology_neighbours(comm) : NULL;
    mep_coll_call_t call;

    if (!neighbours || !mep_coll_begin(&call, form))
        return MEP_PASS;

    mep_blocks_t out = blocks_of(&call, send, neighbours->destinations);
    mep_blocks_t in = blocks_of(&call, recv, neighbours->sources);
    if (!call.error)
        mep_coll_neighbours(&call.coll, neighbours, &out, one_block, &in);
    return mep_coll_end(&call);
}
