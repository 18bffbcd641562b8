/* Shadows: under the thread mapping, a hidden duplicate of each communicator for each thread. A
 * passed call goes to the caller's shadow, so all threads may use one communicator at once. */
#ifndef MEP_INTERPOSE_COMM_SHADOW_H
#define MEP_INTERPOSE_COMM_SHADOW_H

#include "interpose/comm/comm.h"

MPI_Comm mep_shadow_of_slow(MPI_Comm handle);

/* The communicator to give to the MPI library. */
MEP_INLINE MPI_Comm mep_shadow_of(MPI_Comm handle)
{
    return MEP_LIKELY(!mep_job.shadow_count) ? handle : mep_shadow_of_slow(handle);
}

/* The caller's shadow, without counting as a use of the communicator. Under the other mappings the
 * communicator stands for its only shadow. */
int mep_shadow_index(const mep_comm_t *comm);

static inline mep_shadow_t *mep_shadow_current(mep_comm_t *comm)
{
    return comm->shadows ? &comm->shadows[mep_shadow_index(comm)] : &comm->unshadowed;
}

/* The arguments of MPI_Comm_create_group.
 *
 * Open MPI serves rival constructors in the order of their parents. Duplicates of a subgroup would
 * rank below both another thread's constructor and the parent's next, which an outsider may have
 * begun already: a deadlock. So there its shadows come from the parent, by the same call. */
typedef struct {
    MPI_Comm parent;
    MPI_Group group;
    int tag;
} mep_subgroup_t;

/* Collective. Duplicates `source`, which must have no attributes, lest their callbacks fire.
 * `subgroup` may be NULL. False, after a message, if the MPI library has run out of
 * communicators. */
bool mep_shadows_create(mep_comm_t *comm, MPI_Comm source, const mep_subgroup_t *subgroup);

/* Makes room for shadows, all null, that the caller fills in. */
void mep_shadows_allocate(mep_comm_t *comm);

void mep_shadows_free(mep_comm_t *comm);

/* After MPI_Comm_set_errhandler. */
int mep_shadows_set_errhandler(MPI_Comm handle, MPI_Errhandler handler);

#endif
