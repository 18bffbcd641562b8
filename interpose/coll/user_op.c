#include "interpose/coll/user_op.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/base/memory.h"
#include "lib/datatype/block.h"

/* The operation expects its operands as the datatype lays them out. */
static void apply_unpacked(const mep_user_op_t *user, const char *left, char *right, size_t count)
{
    MPI_Count lower_bound, extent;

    HOST(Type_get_true_extent_x)(user->type, &lower_bound, &extent);

    ptrdiff_t last = (ptrdiff_t)(count - 1) * user->layout->extent;
    ptrdiff_t lowest = (ptrdiff_t)lower_bound + MEP_MIN(last, 0);
    /* The elements are aligned as if the buffer came from malloc. */
    size_t lead = (size_t)lowest % _Alignof(max_align_t);
    size_t span = mep_align_up(lead + (size_t)extent + (size_t)labs(last), _Alignof(max_align_t));
    char *memory = mep_malloc(2 * span);
    char *in = mep_displace(memory + lead, -lowest), *inout = mep_displace(in, (ptrdiff_t)span);
    mep_buffer_t first = mep_layout_buffer(user->layout, in, count);
    mep_buffer_t second = mep_layout_buffer(user->layout, inout, count);

    mep_buffer_write(&first, 0, left, first.bytes);
    mep_buffer_write(&second, 0, right, second.bytes);
    HOST(Reduce_local)(in, inout, (int)count, user->type, user->op);
    mep_buffer_read(&second, 0, right, second.bytes);
    free(memory);
}

static void apply(const mep_reducer_t *reducer, const void *left, void *right, size_t bytes)
{
    const mep_user_op_t *user = MEP_CONTAINER_OF(reducer, mep_user_op_t, reducer);

    for (size_t done = 0, count; done < bytes; done += count * reducer->grain) {
        const char *in = (const char *)left + done;
        char *inout = (char *)right + done;

        count = MEP_MIN((bytes - done) / reducer->grain, INT_MAX);
        if (user->layout)
            apply_unpacked(user, in, inout, count);
        else
            HOST(Reduce_local)(in, inout, (int)count, user->type, user->op);
    }
}

void mep_user_op_init(mep_user_op_t *user, MPI_Op op, MPI_Datatype type, const mep_type_t *known)
{
    int commutes = 0;

    HOST(Op_commutative)(op, &commutes);
    *user = (mep_user_op_t){{NULL, apply, known->layout->bytes, commutes != 0},
                            op,
                            type,
                            known->plain_bytes ? NULL : known->layout};
}
