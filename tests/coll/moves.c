/* Trials of the collectives that move data. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/coll/sides.h"

typedef enum { BCAST, GATHER, SCATTER, ALLGATHER, ALLTOALL, KINDS } kind_t;

static int units_between(const trial_t *trial, kind_t kind, bool varied, int from, int to)
{
    int most = (int)(trial->bytes / UNIT) / (kind == BCAST ? 1 : (trial->size + 3) / 4);
    bool swapped = kind == ALLTOALL && trial->in_place && from > to;
    dice_t dice =
        dice_for(&trial->shared, MOST_RANKS * (1 + (swapped ? to : from)) + (swapped ? from : to));

    return !varied ? most : dice_one_in(&dice, 5) ? 0 : dice_below(&dice, most + 1);
}

/* `single` is this rank's own block, and `multiple` has one for each rank. What the standard says
 * is ignored is given as nonsense. */
static void call_fan(const trial_t *trial, form_t form, kind_t kind, bool varied, side_t single,
                     side_t multiple)
{
    int root = trial->root;

    if (kind != ALLGATHER && trial->rank != root) {
        multiple.data = NULL;
        multiple.counts[0] = -1;
    } else if (trial->in_place) {
        single = (side_t){.data = MPI_IN_PLACE, .types = {MPI_DATATYPE_NULL}};
    }
    if (kind == GATHER && varied)
        CALL(Gatherv, Igatherv, EVEN_(single), VARIED_(multiple), root);
    else if (kind == GATHER)
        CALL(Gather, Igather, EVEN_(single), EVEN_(multiple), root);
    else if (kind == SCATTER && varied)
        CALL(Scatterv, Iscatterv, VARIED_(multiple), EVEN_(single), root);
    else if (kind == SCATTER)
        CALL(Scatter, Iscatter, EVEN_(multiple), EVEN_(single), root);
    else if (varied)
        CALL(Allgatherv, Iallgatherv, EVEN_(single), VARIED_(multiple));
    else
        CALL(Allgather, Iallgather, EVEN_(single), EVEN_(multiple));
}

static void call_alltoall(const trial_t *trial, form_t form, layout_t layout, side_t out, side_t in)
{
    /* The hosts' non-blocking forms have faults in place, so they get a copy to send. */
    void *copy = copy_of(in.data, in.bytes);

    if (trial->in_place) {
        out = in;
        out.data = form == ON_HOST ? copy : MPI_IN_PLACE;
    }
    if (layout == TYPED)
        CALL(Alltoallw, Ialltoallw, TYPED_(out), TYPED_(in));
    else if (layout == VARIED)
        CALL(Alltoallv, Ialltoallv, VARIED_(out), VARIED_(in));
    else
        CALL(Alltoall, Ialltoall, EVEN_(out), EVEN_(in));
    free(copy);
}

/* MPICH 4.0's MPI_Iallgatherv ignores a lone rank's displacement, and mixes up unlike types. */
static void allgatherv_by_alltoallv(const trial_t *trial, side_t single, side_t multiple)
{
    side_t out = trial->in_place ? multiple : single;
    int own = trial->in_place ? trial->rank : 0;
    MPI_Request request;

    out.data = copy_of(out.data, out.bytes);
    for (int other = 0; other < trial->size; other++) {
        out.counts[other] = out.counts[own];
        out.displacements[other] = out.displacements[own];
    }
    HOST(Ialltoallv)(VARIED_(out), VARIED_(multiple), trial->reference, &request);
    wait_for_host(&request);
    free(out.data);
}

static void call(const trial_t *trial, form_t form, kind_t kind, layout_t layout,
                 const side_t sides[2])
{
    if (kind == BCAST)
        CALL(Bcast, Ibcast, EVEN_(sides[0]), trial->root);
    else if (kind == ALLTOALL)
        call_alltoall(trial, form, layout, sides[0], sides[1]);
    else if (kind == ALLGATHER && layout == VARIED && form == ON_HOST)
        allgatherv_by_alltoallv(trial, sides[0], sides[1]);
    else
        call_fan(trial, form, kind, layout == VARIED, sides[0], sides[1]);
}

void try_move(trial_t *trial)
{
    static const char *const names[] = {"bcast", "gather", "scatter", "allgather", "alltoall"};
    static const char *const suffixes[LAYOUTS] = {"", "v", "w"};
    kind_t kind = (kind_t)dice_below(&trial->shared, KINDS);
    bool pairs = kind == ALLTOALL;
    layout_t layout = (layout_t)dice_below(&trial->shared, pairs ? LAYOUTS : kind == BCAST ? 1 : 2);
    int given[MOST_RANKS] = {0}, taken[MOST_RANKS] = {0};

    for (int other = 0; other < trial->size; other++) {
        given[other] = units_between(trial, kind, layout != EVEN, trial->rank, pairs ? other : 0);
        taken[other] = units_between(trial, kind, layout != EVEN, other, pairs ? trial->rank : 0);
    }
    snprintf(trial->label, sizeof trial->label, "%s%s of %d units", names[kind], suffixes[layout],
             given[0]);

    side_t ours[2], hosts[2];
    ours[0] = make_side(trial, given, pairs ? trial->size : 1, pairs ? layout : EVEN);
    ours[1] = make_side(trial, taken, kind == BCAST ? 0 : trial->size, layout);
    copy_sides(hosts, ours);
    call(trial, trial->form, kind, layout, ours);
    call(trial, ON_HOST, kind, layout, hosts);
    compare_and_free_sides(trial, ours, hosts);
}
