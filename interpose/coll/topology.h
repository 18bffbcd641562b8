/* A communicator's neighbours, as the MPI library has them. */
#ifndef MEP_INTERPOSE_COLL_TOPOLOGY_H
#define MEP_INTERPOSE_COLL_TOPOLOGY_H

#include "interpose/comm/comm.h"
#include "lib/coll/coll.h"

const mep_neighbours_t *mep_topology_learn(mep_comm_t *comm);

/* NULL if it has no topology. */
MEP_INLINE const mep_neighbours_t *mep_topology_neighbours(mep_comm_t *comm)
{
    /* Pairs with the exchange in mep_topology_learn(). */
    const mep_neighbours_t *neighbours = MEP_ACQUIRE(&comm->neighbours);

    return MEP_LIKELY(neighbours) ? neighbours : mep_topology_learn(comm);
}

#endif
