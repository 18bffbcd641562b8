/* The mapping: which endpoint and context an operation uses. Both sides get the same answer. */
#ifndef MEP_INTERPOSE_ROUTE_H
#define MEP_INTERPOSE_ROUTE_H

#include "interpose/comm/comm.h"

typedef struct {
    mep_endpoint_t *endpoint; /* NULL if the binding cannot serve MPI_ANY_TAG */
    uint64_t context;
} mep_route_t;

typedef enum {
    MEP_ROUTE_PROBE,
    MEP_ROUTE_SEND,
    MEP_ROUTE_RECEIVE,
    MEP_ROUTE_PERSISTENT
} mep_route_purpose_t;

/* An operation, by the ranks and the tag of its message. They may be MEP_ANY. */
typedef struct {
    int source, dest, tag;
    mep_route_purpose_t purpose;
} mep_route_key_t;

mep_route_t mep_route_slow(mep_comm_t *comm, mep_route_key_t key);

MEP_INLINE int mep_route_index(int home, int offset)
{
    return (int)(((unsigned)home + (unsigned)offset) % (unsigned)mep_job.engine.endpoint_count);
}

/* The endpoint, if the binding is one that needs no call to find it; else NULL. */
MEP_INLINE mep_endpoint_t *mep_route_fast(const mep_comm_t *comm, int tag)
{
    mep_endpoint_t *direct = MEP_ACQUIRE(&comm->direct);

    if (MEP_LIKELY(direct) || !MEP_LOAD_RELAXED(&comm->by_tag) || tag < 0)
        return direct;
    return mep_engine_peek_endpoint(&mep_job.engine, mep_route_index(comm->own_home, tag));
}

MEP_INLINE mep_route_t mep_route(mep_comm_t *comm, mep_route_key_t key)
{
    mep_endpoint_t *endpoint = mep_route_fast(comm, key.tag);

    return MEP_LIKELY(endpoint) ? (mep_route_t){endpoint, comm->context}
                                : mep_route_slow(comm, key);
}

/* The binding, for an operation that is about to rely on it. From then on it changes only if
 * MEP_BIND_TAG_HINTED, and that only while no message is in flight. */
mep_binding_t mep_route_use(mep_comm_t *comm);

/* The index of the endpoint that a message would use, without counting as a use. */
int mep_route_peek(const mep_comm_t *comm, int tag);

/* The calling thread's number. Ends the job if there is no shadow for it. */
int mep_route_thread(void);

/* After a cancel the in-flight count is unreliable, so the communicator keeps its binding. */
void mep_route_note_cancel(uint64_t context);

void mep_in_flight_create(mep_comm_t *comm);

/* Summed over the members, 0 if every send and receive so far has its partner. Only meaningful
 * while `use` is MEP_COMM_REBINDING. */
uint64_t mep_in_flight_total(const mep_comm_t *comm);

#endif
