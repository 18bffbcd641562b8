/* Trials of the neighbourhood collectives, on random topologies of all three kinds. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/coll/sides.h"

enum { MOST_DIMENSIONS = 3, MOST_EDGES = 24 };

/* An edge has the same number at both ends. */
typedef struct {
    int count, ranks[MOST_RANKS], edges[MOST_RANKS];
} ends_t;

typedef struct {
    MPI_Comm comm, reference;
    ends_t sources, destinations;
    bool repeats; /* some rank has a neighbour twice */
} topology_t;

static void add_end(ends_t *ends, int rank, int edge)
{
    ends->ranks[ends->count] = rank;
    ends->edges[ends->count++] = edge;
}

static void make_cartesian(trial_t *trial, topology_t *topology)
{
    int count = dice_between(&trial->shared, 1, MOST_DIMENSIONS);
    int sizes[MOST_DIMENSIONS] = {0}, periodic[MOST_DIMENSIONS];

    MPI_Dims_create(trial->size, count, sizes);
    for (int i = 0; i < count; i++) {
        periodic[i] = dice_one_in(&trial->shared, 2);
        topology->repeats |= periodic[i] && sizes[i] <= 2;
    }
    MPI_Cart_create(trial->comm, count, sizes, periodic, false, &topology->comm);
    for (int i = 0, sides[2]; i < count; i++) {
        MPI_Cart_shift(topology->comm, i, 1, &sides[0], &sides[1]);
        for (int side = 0; side < 2; side++) {
            add_end(&topology->destinations, sides[side], 2 * i + side);
            add_end(&topology->sources, sides[side], 2 * i + !side);
        }
    }
}

/* A plain graph has each edge both ways. */
static void roll_edges(trial_t *trial, topology_t *topology, bool both_ways, ends_t *of_all)
{
    int count = dice_below(&trial->shared, MOST_EDGES / 2);
    bool seen[MOST_RANKS][MOST_RANKS] = {0};

    for (int edge = 0; edge < count; edge++) {
        int ends[] = {dice_below(&trial->shared, trial->size),
                      dice_below(&trial->shared, trial->size)};

        for (int way = 0; way < (both_ways && ends[0] != ends[1] ? 2 : 1); way++) {
            int from = ends[way], to = ends[!way];

            topology->repeats |= seen[from][to];
            seen[from][to] = true;
            add_end(&of_all[from], to, edge);
            if (to == trial->rank)
                add_end(&topology->sources, from, edge);
        }
    }
    topology->destinations = of_all[trial->rank];
}

static void make_graph(trial_t *trial, topology_t *topology, bool distributed)
{
    ends_t of_all[MOST_RANKS] = {0}, *in = &topology->sources, *out = &topology->destinations;
    int index[MOST_RANKS], edges[MOST_EDGES], count = 0;

    roll_edges(trial, topology, !distributed, of_all);
    for (int rank = 0; rank < trial->size; index[rank++] = count)
        for (int i = 0; i < of_all[rank].count; i++)
            edges[count++] = of_all[rank].ranks[i];
    if (distributed)
        MPI_Dist_graph_create_adjacent(trial->comm, in->count, in->ranks, in->edges, out->count,
                                       out->ranks, out->edges, MPI_INFO_NULL, false,
                                       &topology->comm);
    else
        MPI_Graph_create(trial->comm, trial->size, index, edges, false, &topology->comm);
}

static int units_on(const trial_t *trial, bool gathers, layout_t layout, int from, int edge)
{
    int most = (int)(trial->bytes / UNIT / 4);
    dice_t dice = dice_for(&trial->shared, MOST_RANKS * (gathers ? 0 : edge) + from);

    return layout == EVEN ? most : dice_one_in(&dice, 5) ? 0 : dice_below(&dice, most + 1);
}

/* Where a neighbour repeats, the hosts disagree with each other. This is what the standard says. */
static void by_messages(const trial_t *trial, const topology_t *topology, bool gathers,
                        const side_t *out, const side_t *in)
{
    const ends_t *from = &topology->sources, *to = &topology->destinations;
    MPI_Request requests[2 * MOST_RANKS];

    for (int i = 0; i < from->count; i++)
        HOST(Irecv)
    (in->data + in->offsets[i], in->counts[i], in->types[i], from->ranks[i], from->edges[i],
     trial->reference, &requests[i]);
    for (int i = 0; i < to->count; i++) {
        int block = gathers ? 0 : i;

        HOST(Isend)
        (out->data + out->offsets[block], out->counts[block], out->types[block], to->ranks[i],
         to->edges[i], trial->reference, &requests[from->count + i]);
    }
    for (int i = 0; i < from->count + to->count; i++)
        wait_for_host(&requests[i]);
}

static void call(const trial_t *trial, form_t form, bool gathers, layout_t layout, side_t out,
                 side_t in)
{
    if (gathers && layout == EVEN)
        CALL(Neighbor_allgather, Ineighbor_allgather, EVEN_(out), EVEN_(in));
    else if (gathers)
        CALL(Neighbor_allgatherv, Ineighbor_allgatherv, EVEN_(out), VARIED_(in));
    else if (layout == EVEN)
        CALL(Neighbor_alltoall, Ineighbor_alltoall, EVEN_(out), EVEN_(in));
    else if (layout == VARIED)
        CALL(Neighbor_alltoallv, Ineighbor_alltoallv, VARIED_(out), VARIED_(in));
    else
        CALL(Neighbor_alltoallw, Ineighbor_alltoallw, out.data, out.counts, out.wide_offsets,
             out.types, in.data, in.counts, in.wide_offsets, in.types);
}

void try_neighbours(trial_t *trial)
{
    static const char *const kinds[] = {"Cartesian", "plain", "distributed"};
    topology_t topology = {0};
    int kind = dice_below(&trial->shared, 3), given[MOST_RANKS] = {0}, taken[MOST_RANKS] = {0};
    bool gathers = dice_one_in(&trial->shared, 3);
    layout_t layout = (layout_t)dice_below(&trial->shared, gathers ? TYPED : LAYOUTS);

    if (kind == 0)
        make_cartesian(trial, &topology);
    else
        make_graph(trial, &topology, kind == 2);

    const ends_t *from = &topology.sources, *to = &topology.destinations;
    int outs = gathers || !to->count ? 1 : to->count, ins = from->count ? from->count : 1;
    for (int i = 0; i < outs; i++)
        given[i] = units_on(trial, gathers, layout, trial->rank, to->edges[i]);
    for (int i = 0; i < ins; i++)
        taken[i] = units_on(trial, gathers, layout, abs(from->ranks[i]), from->edges[i]);
    snprintf(trial->label, sizeof trial->label, "neighbour %s in layout %d on a %s topology",
             gathers ? "allgather" : "alltoall", layout, kinds[kind]);

    side_t ours[2] = {make_side(trial, given, outs, gathers ? EVEN : layout),
                      make_side(trial, taken, ins, layout)},
           hosts[2];
    trial_t on_topology = *trial;
    on_topology.comm = on_topology.reference = topology.comm;
    copy_sides(hosts, ours);
    call(&on_topology, trial->form, gathers, layout, ours[0], ours[1]);
    /* MPICH 4.0's w form also loses data where a rank has more sources than destinations. */
    if (topology.repeats || trial->is_shared || (layout == TYPED && kind == 2))
        by_messages(trial, &topology, gathers, &hosts[0], &hosts[1]);
    else
        call(&on_topology, ON_HOST, gathers, layout, hosts[0], hosts[1]);
    compare_and_free_sides(trial, ours, hosts);
    MPI_Comm_free(&topology.comm);
}
