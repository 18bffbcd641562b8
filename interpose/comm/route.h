/* The mapping: which router an operation uses. */
#ifndef MEP_INTERPOSE_ROUTE_H
#define MEP_INTERPOSE_ROUTE_H

#include "interpose/comm/comm.h"

mep_router_t *mep_route_slow(mep_comm_t *comm);

/* It is open, and lasts as long as the communicator's record. */
MEP_INLINE mep_router_t *mep_route(mep_comm_t *comm)
{
    return MEP_LIKELY(mep_router_is_open(&comm->router)) ? &comm->router : mep_route_slow(comm);
}

/* The binding, for an operation that is about to rely on it. From then on its home stays. */
mep_binding_t mep_route_use(mep_comm_t *comm);

int mep_route_peek_slow(const mep_comm_t *comm, int peer, int tag, bool sends);

/* The index of the endpoint that a send or receive would use now, without counting as a use. */
MEP_INLINE int mep_route_peek(const mep_comm_t *comm, int peer, int tag, bool sends)
{
    const mep_endpoint_t *direct = MEP_ACQUIRE(&comm->router.direct);

    return MEP_LIKELY(direct) ? direct->index : mep_route_peek_slow(comm, peer, tag, sends);
}

/* Whether a send to that member would go through the MPI library now. */
MEP_INLINE bool mep_route_goes_by_host(const mep_comm_t *comm, int dest)
{
    return MEP_UNLIKELY(mep_comm_is_mixed(comm)) &&
           (mep_comm_leaves_to_host(comm, dest) ||
            mep_rule_is_host(mep_router_rule_to(&comm->router, dest)));
}

/* The calling thread's number. Ends the job if there is no shadow for it. */
int mep_route_thread(void);

#endif
