#include "interpose/coll/two_levels.h"

#include "interpose/process/exchange.h"
#include "lib/coll/team.h"

/* One rank cannot fill several NICs. */
enum { MOST_BYTES = 64 << 10 };

/* A hidden communicator costs more than this many collectives gain. A reduction does not wait for
 * it, since its rounding would change on the way. */
enum { COLLECTIVES_BEFORE_SPLIT = 8 };

/* Collective. */
static bool has_leaders(mep_comm_t *comm, bool reduces)
{
    mep_leaders_t *leaders = &comm->leaders;

    if (leaders->is_decided || (!reduces && ++leaders->collectives < COLLECTIVES_BEFORE_SPLIT))
        return leaders->exist;

    bool leads = mep_coll_group(comm)->node.me == 0, reserved = leads && mep_leaders_reserve();
    int refusals = (leads && !reserved) || mep_leaders_are_forbidden();
    mep_exchange_reduce(&refusals, 1, MPI_INT, MPI_MAX, comm->handle);
    leaders->is_decided = true;
    leaders->exist = !refusals && HOST(Comm_split)(comm->handle, leads ? 0 : MPI_UNDEFINED,
                                                   comm->rank, &leaders->handle) == MPI_SUCCESS;
    leaders->is_member = leads && leaders->exist;
    if (leaders->is_member)
        mep_comm_forget(leaders->handle);
    else if (reserved)
        mep_leaders_unreserve();
    return leaders->exist;
}

static bool is_small(MPI_Count count, MPI_Datatype type)
{
    const mep_type_t *known = mep_type_find(type);
    MPI_Count size = known ? (MPI_Count)known->plain_bytes : 0;

    if (!size && type && type != MPI_DATATYPE_NULL)
        HOST(Type_size_x)(type, &size);
    return count > 0 && size > 0 && count <= MOST_BYTES / size;
}

bool mep_two_levels_begin(mep_coll_call_t *call, const mep_form_t *form, int root, MPI_Count count,
                          MPI_Datatype type, bool reduces)
{
    mep_comm_t *comm = mep_comm_find(form->comm);

    if (!mep_comm_is_mixed(comm) || !mep_coll_policy.two_levels ||
        form->kind != MEP_FORM_BLOCKING || (unsigned)root >= (unsigned)comm->size ||
        !is_small(count, type) || !has_leaders(comm, reduces))
        return false;
    mep_coll_open(call, form, comm, mep_coll_group(comm));
    return true;
}

/* The hidden communicator has the error handler that the program's had. */
static void note_error(mep_coll_call_t *call, int error)
{
    if (call->error == MPI_SUCCESS)
        call->error = error;
}

void mep_two_levels_barrier(mep_coll_call_t *call)
{
    static char nothing;
    const mep_team_t *node = &call->coll.group->node;

    mep_team_reduce(&call->coll, node, &(mep_reduction_t){&nothing, &nothing, 0, NULL}, 0);
    if (node->me == 0)
        note_error(call, HOST(Barrier)(call->comm->leaders.handle));
    mep_team_bcast(&call->coll, node, &(mep_buffer_t){&nothing, 0, NULL}, 0);
}

void mep_two_levels_bcast(mep_coll_call_t *call, const mep_buffer_t *buffer, const mep_side_t *side,
                          int root)
{
    const mep_group_t *group = call->coll.group;
    bool starts_here = group->node_of[root] == group->leaders.me && group->local_rank_of[root] != 0;

    if (starts_here)
        mep_team_bcast(&call->coll, &group->node, buffer, group->local_rank_of[root]);
    if (group->node.me == 0)
        note_error(call, HOST(Bcast)((void *)side->buf, (int)side->count, side->type,
                                     group->node_of[root], call->comm->leaders.handle));
    if (!starts_here)
        mep_team_bcast(&call->coll, &group->node, buffer, 0);
}

static void reduce_between_nodes(mep_coll_call_t *call, char *data, const mep_operands_t *operands,
                                 int count, int root)
{
    const mep_group_t *group = call->coll.group;
    MPI_Comm leaders = call->comm->leaders.handle;

    if (root < 0) {
        note_error(call, HOST(Allreduce)(MPI_IN_PLACE, data, count, operands->type, operands->op,
                                         leaders));
        return;
    }

    /* MPICH 4.0 mistakes MPI_IN_PLACE for data at a root other than 0. */
    int node = group->node_of[root];
    note_error(call, HOST(Reduce)(data, node == group->leaders.me ? operands->recvbuf : NULL, count,
                                  operands->type, operands->op, node, leaders));
}

void mep_two_levels_reduce(mep_coll_call_t *call, mep_reduction_t reduction,
                           const mep_operands_t *operands, MPI_Count count, int root)
{
    mep_coll_t *coll = &call->coll;
    const mep_group_t *group = coll->group;
    const mep_team_t *node = &group->node;
    mep_buffer_t result = mep_plain(reduction.out, reduction.bytes);
    mep_operands_t between = *operands;
    mep_scratch_t scratch;
    char *temporary =
        mep_scratch_alloc(coll, &scratch, root >= 0 && node->me == 0 ? 2 * reduction.bytes : 0);
    int heir =
        root >= 0 && group->node_of[root] == group->leaders.me ? group->local_rank_of[root] : 0;

    if (root >= 0 && node->me == 0) {
        reduction.out = temporary;
        between.recvbuf = heir ? temporary + reduction.bytes : result.base;
    }
    mep_team_reduce(coll, node, &reduction, 0);
    if (node->me == 0)
        reduce_between_nodes(call, reduction.out, &between, (int)count, root);
    if (root < 0)
        mep_team_bcast(coll, node, &result, 0);
    else if (heir && node->me == 0)
        mep_coll_send(coll, node->ranks[heir], mep_plain(between.recvbuf, reduction.bytes));
    else if (heir && node->me == heir)
        mep_coll_receive(coll, node->ranks[0], &(mep_sink_t){.buffer = result});
    mep_scratch_free(coll, &scratch);
}

/* `all` has the blocks node by node. */
static void allgather_between_nodes(mep_coll_call_t *call, char *all, size_t bytes)
{
    const mep_group_t *group = call->coll.group;
    int nodes = group->leaders.size, own = group->node.size * (int)bytes;
    mep_scratch_t scratch;
    int *counts = mep_scratch_alloc(&call->coll, &scratch, 2 * (size_t)nodes * sizeof(int));
    int *places = counts + nodes;
    bool is_even = true;

    for (int node = 0; node < nodes; node++) {
        places[node] = group->starts[node] * (int)bytes;
        counts[node] = group->starts[node + 1] * (int)bytes - places[node];
        is_even &= counts[node] == own;
    }
    note_error(call, is_even ? HOST(Allgather)(MPI_IN_PLACE, 0, MPI_BYTE, all, own, MPI_BYTE,
                                               call->comm->leaders.handle)
                             : HOST(Allgatherv)(MPI_IN_PLACE, 0, MPI_BYTE, all, counts, places,
                                                MPI_BYTE, call->comm->leaders.handle));
    mep_scratch_free(&call->coll, &scratch);
}

void mep_two_levels_allgather(mep_coll_call_t *call, const mep_buffer_t *own,
                              const mep_blocks_t *blocks)
{
    mep_coll_t *coll = &call->coll;
    const mep_group_t *group = coll->group;
    const mep_team_t *node = &group->node;
    mep_buffer_t in_place = mep_blocks_at(blocks, group->all.me);
    size_t bytes = in_place.bytes, total = (size_t)group->all.size * bytes;
    mep_scratch_t scratch;
    char *all = mep_scratch_alloc(coll, &scratch, total);
    char *here = all + (size_t)group->starts[group->leaders.me] * bytes;

    if (node->me == 0)
        mep_coll_copy(coll, mep_plain(here, bytes), own ? *own : in_place);
    else
        mep_coll_post(coll, MEP_POST_SEND, node->ranks[0], own ? *own : in_place);
    for (int local = 1; node->me == 0 && local < node->size; local++)
        mep_coll_post(coll, MEP_POST_RECEIVE, node->ranks[local],
                      mep_plain(here + (size_t)local * bytes, bytes));
    mep_coll_flush(coll);
    if (node->me == 0)
        allgather_between_nodes(call, all, bytes);
    mep_team_bcast(coll, node, &(mep_buffer_t){all, total, NULL}, 0);
    for (int i = 0; i < group->all.size; i++)
        mep_coll_copy(coll, mep_blocks_at(blocks, group->by_node[i]),
                      mep_plain(all + (size_t)i * bytes, bytes));
    mep_scratch_free(coll, &scratch);
}
