#include "interpose/coll/topology.h"

#include <stdlib.h>

#include "lib/base/memory.h"

static mep_neighbours_t *new_neighbours(int sources, int destinations)
{
    size_t count = (size_t)sources + (size_t)destinations;
    mep_neighbours_t *neighbours = mep_calloc_isolated(sizeof *neighbours + count * sizeof(int));

    neighbours->sources = sources;
    neighbours->destinations = destinations;
    return neighbours;
}

static mep_neighbours_t *both_ways(mep_neighbours_t *neighbours)
{
    memcpy(neighbours->ranks + neighbours->sources, neighbours->ranks,
           (size_t)neighbours->sources * sizeof(int));
    return neighbours;
}

static mep_neighbours_t *read_cartesian(const mep_comm_t *comm)
{
    int dimensions;

    HOST(Cartdim_get)(comm->handle, &dimensions);

    mep_neighbours_t *neighbours = new_neighbours(2 * dimensions, 2 * dimensions);
    for (int dimension = 0, *pair = neighbours->ranks; dimension < dimensions;
         dimension++, pair += 2)
        HOST(Cart_shift)(comm->handle, dimension, 1, &pair[0], &pair[1]);
    neighbours->is_cartesian = true;
    return both_ways(neighbours);
}

static mep_neighbours_t *read_graph(const mep_comm_t *comm)
{
    int degree;

    HOST(Graph_neighbors_count)(comm->handle, comm->rank, &degree);

    mep_neighbours_t *neighbours = new_neighbours(degree, degree);
    HOST(Graph_neighbors)(comm->handle, comm->rank, degree, neighbours->ranks);
    return both_ways(neighbours);
}

static mep_neighbours_t *read_distributed_graph(const mep_comm_t *comm)
{
    int sources, destinations, weighted;

    HOST(Dist_graph_neighbors_count)(comm->handle, &sources, &destinations, &weighted);

    mep_neighbours_t *neighbours = new_neighbours(sources, destinations);
    int *weights = mep_calloc((size_t)sources + (size_t)destinations + 1, sizeof(int));
    HOST(Dist_graph_neighbors)
    (comm->handle, sources, neighbours->ranks, weights, destinations, neighbours->ranks + sources,
     weights + sources);
    free(weights);
    return neighbours;
}

const mep_neighbours_t *mep_topology_learn(mep_comm_t *comm)
{
    int kind = MPI_UNDEFINED;

    HOST(Topo_test)(comm->handle, &kind);
    if (kind == MPI_UNDEFINED)
        return NULL;

    mep_neighbours_t *rival = NULL, *neighbours = kind == MPI_CART ? read_cartesian(comm)
                                                  : kind == MPI_GRAPH
                                                      ? read_graph(comm)
                                                      : read_distributed_graph(comm);
    for (int i = 0, *rank = neighbours->ranks; i < neighbours->sources + neighbours->destinations;
         i++)
        rank[i] = (unsigned)rank[i] < (unsigned)comm->size ? comm->world_ranks[rank[i]] : -1;
    if (atomic_compare_exchange_strong(&comm->neighbours, &rival, neighbours))
        return neighbours;
    free(neighbours);
    return rival;
}
