#include "interpose/coll/handlers.h"

#include "interpose/coll/call.h"
#include "interpose/coll/operations.h"
#include "interpose/coll/two_levels.h"
#include "interpose/coll/user_op.h"
#include "lib/coll/actions.h"

typedef struct {
    mep_coll_call_t call;
    mep_reduction_t reduction;
    mep_reduce_op_t operation;
    mep_user_op_t user;
    mep_buffer_t result; /* if it must be unpacked from `packed`; else empty */
    char *packed;
    mep_scratch_t scratch;
} reduce_t;

/* The standard has all members give the same datatype and operation, so all find the same. The
 * program's operations run only on its own threads, which a request cannot count on. */
MEP_INLINE bool begin(reduce_t *self, const mep_form_t *form, const mep_operands_t *operands,
                      int root)
{
    self->operation = mep_reduce_op_find(operands->type, operands->op);
    self->result.bytes = 0;
    self->scratch.allocated = NULL;
    return (self->operation.reducer ||
            (form->kind == MEP_FORM_BLOCKING && self->operation.is_users)) &&
           mep_coll_begin_rooted(&self->call, form, root);
}

/* For a call that begin() has declined. */
static bool begin_on_two_levels(reduce_t *self, const mep_form_t *form,
                                const mep_operands_t *operands, MPI_Count count, int root)
{
    return self->operation.reducer && !self->operation.has_gaps &&
           mep_two_levels_begin(&self->call, form, root, count, operands->type, true);
}

/* For elements whose datatype has to be looked at. Those with gaps are reduced in a packed copy. */
MEP_NOINLINE static void describe_by_type(reduce_t *self, const mep_operands_t *operands,
                                          MPI_Count count, MPI_Count kept)
{
    mep_coll_call_t *call = &self->call;
    mep_reduction_t *reduction = &self->reduction;
    mep_buffer_t in, out;

    call->error = mep_type_buffer(reduction->in, count, operands->type, call->comm->handle, &in);
    if (!call->error)
        call->error =
            mep_type_buffer(reduction->out, kept, operands->type, call->comm->handle, &out);
    if (call->error || !(reduction->bytes = in.bytes))
        return;

    const mep_type_t *type = mep_type_find(operands->type);
    self->operation.size = type->layout->bytes;
    if (!reduction->reducer) {
        mep_user_op_init(&self->user, operands->op, operands->type, type);
        reduction->reducer = &self->user.reducer;
    }
    if (type->plain_bytes)
        return;
    mep_held_add(&call->held, type->layout);
    self->packed = mep_scratch_alloc(&call->coll, &self->scratch, in.bytes);
    reduction->in = reduction->out = self->packed;
    self->result = out;
    mep_coll_copy(&call->coll, mep_plain(self->packed, in.bytes), in);
}

/* Also on a member that keeps nothing, lest it go on alone. */
MEP_INLINE void check_alias(reduce_t *self, const mep_operands_t *operands, MPI_Count count)
{
    if (MEP_UNLIKELY(operands->sendbuf == operands->recvbuf) && count > 0 &&
        mep_coll_policy.refuses_aliases)
        mep_coll_refuse(&self->call, MPI_ERR_BUFFER);
}

/* `kept` of the `count` elements end up in `recvbuf`. False if there is nothing to do. */
MEP_INLINE bool describe(reduce_t *self, const mep_operands_t *operands, void *recvbuf,
                         MPI_Count count, MPI_Count kept)
{
    const void *in = operands->sendbuf == MPI_IN_PLACE ? operands->recvbuf : operands->sendbuf;
    bool by_type = !self->operation.reducer || self->operation.has_gaps;

    self->reduction = (mep_reduction_t){in, recvbuf, (size_t)count * self->operation.size,
                                        self->operation.reducer};
    if (MEP_UNLIKELY(count < 0))
        mep_coll_refuse(&self->call, MPI_ERR_COUNT);
    else if (MEP_UNLIKELY((count && in == MPI_IN_PLACE) || (kept && recvbuf == MPI_IN_PLACE) ||
                          (self->operation.reducer && ((count && !in) || (kept && !recvbuf)))))
        mep_coll_refuse(&self->call, MPI_ERR_BUFFER);
    else if (by_type && !self->call.error)
        describe_by_type(self, operands, count, kept);
    return !self->call.error && self->reduction.bytes;
}

MEP_INLINE int end(reduce_t *self)
{
    if (self->result.bytes)
        mep_coll_copy(&self->call.coll, self->result, mep_plain(self->packed, self->result.bytes));
    mep_scratch_free(&self->call.coll, &self->scratch);
    return mep_coll_end(&self->call);
}

int mep_reduce_in(const mep_form_t *form, const mep_operands_t *operands, MPI_Count count, int root)
{
    reduce_t self;

    if (!begin(&self, form, operands, root) &&
        !begin_on_two_levels(&self, form, operands, count, root))
        return MEP_PASS;

    bool keeps = self.call.comm->rank == root;
    if (keeps)
        check_alias(&self, operands, count);
    else if (count && operands->sendbuf == MPI_IN_PLACE)
        mep_coll_refuse(&self.call, MPI_ERR_BUFFER);
    if (!describe(&self, operands, keeps ? operands->recvbuf : NULL, count, keeps ? count : 0))
        return end(&self);
    if (mep_comm_is_mixed(self.call.comm))
        mep_two_levels_reduce(&self.call, self.reduction, operands, count, root);
    else
        mep_coll_reduce(&self.call.coll, &self.reduction, root);
    return end(&self);
}

int mep_allreduce_in(const mep_form_t *form, const mep_operands_t *operands, MPI_Count count)
{
    reduce_t self;

    if (!begin(&self, form, operands, 0) && !begin_on_two_levels(&self, form, operands, count, 0))
        return MEP_PASS;
    check_alias(&self, operands, count);
    if (!describe(&self, operands, operands->recvbuf, count, count))
        return end(&self);
    if (MEP_UNLIKELY(mep_comm_is_mixed(self.call.comm)))
        mep_two_levels_reduce(&self.call, self.reduction, operands, count, -1);
    else
        mep_coll_allreduce(&self.call.coll, &self.reduction);
    return end(&self);
}

int mep_scan_in(const mep_form_t *form, const mep_operands_t *operands, MPI_Count count,
                bool exclusive)
{
    reduce_t self;

    if (!begin(&self, form, operands, 0))
        return MEP_PASS;

    bool keeps = !exclusive || self.call.comm->rank > 0;
    check_alias(&self, operands, count);
    if (describe(&self, operands, keeps ? operands->recvbuf : NULL, count, keeps ? count : 0))
        mep_coll_scan(&self.call.coll, &self.reduction, exclusive);
    return end(&self);
}

int mep_reduce_scatter_block_in(const mep_form_t *form, const mep_operands_t *operands,
                                MPI_Count count)
{
    reduce_t self;

    if (!begin(&self, form, operands, 0))
        return MEP_PASS;
    check_alias(&self, operands, count);
    if (describe(&self, operands, operands->recvbuf, count * self.call.comm->size, count))
        mep_coll_reduce_scatter(
            &self.call.coll, &self.reduction,
            &(mep_blocks_t){.plain_bytes = self.operation.size, .count = (size_t)count});
    return end(&self);
}

int mep_reduce_scatter_in(const mep_form_t *form, const mep_operands_t *operands,
                          mep_numbers_t counts)
{
    reduce_t self;

    if (!begin(&self, form, operands, 0))
        return MEP_PASS;

    MPI_Count total = mep_coll_total(&self.call, counts, self.call.comm->size);
    check_alias(&self, operands, total);
    if (!self.call.error && describe(&self, operands, operands->recvbuf, total,
                                     mep_numbers_at(counts, self.call.comm->rank)))
        mep_coll_reduce_scatter(
            &self.call.coll, &self.reduction,
            &(mep_blocks_t){.plain_bytes = self.operation.size, .counts = counts});
    return end(&self);
}
