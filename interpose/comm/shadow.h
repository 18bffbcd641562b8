/* Lanes: under the thread mapping, a hidden duplicate of each communicator for each thread. What
 * the host does goes to the caller's lane, so all threads may use one communicator at once. */
#ifndef MEP_INTERPOSE_COMM_SHADOW_H
#define MEP_INTERPOSE_COMM_SHADOW_H

#include "interpose/comm/comm.h"

MPI_Comm mep_lane_of_slow(MPI_Comm handle);

/* The communicator to give to the host. */
MEP_INLINE MPI_Comm mep_lane_of(MPI_Comm handle)
{
    return MEP_LIKELY(!mep_job.lanes) ? handle : mep_lane_of_slow(handle);
}

/* The caller's lane number, without counting as a use of the communicator. */
int mep_lane_number(const mep_comm_t *comm);

/* The arguments of MPI_Comm_create_group.
 *
 * Open MPI serves rival constructors in the order of their parents. Duplicates of a subgroup would
 * rank below both another thread's constructor and the parent's next, which an outsider may have
 * begun already: a deadlock. So there its lanes come from the parent, by the same call. */
typedef struct {
    MPI_Comm parent;
    MPI_Group group;
    int tag;
} mep_subgroup_t;

/* Collective. Duplicates `source`, which must have no attributes, lest their callbacks fire.
 * `subgroup` may be NULL. False, after a message, if the host has run out of communicators. */
bool mep_lanes_create(mep_comm_t *comm, MPI_Comm source, const mep_subgroup_t *subgroup);

/* Makes room for lanes, all null, that the caller fills in. */
void mep_lanes_allocate(mep_comm_t *comm);

void mep_lanes_free(mep_comm_t *comm);

int mep_comm_set_errhandler(MPI_Comm handle, MPI_Errhandler handler);

#endif
