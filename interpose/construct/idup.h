/* The lanes of MPI_Comm_idup, which must be made without blocking the caller. */
#ifndef MEP_INTERPOSE_CONSTRUCT_IDUP_H
#define MEP_INTERPOSE_CONSTRUCT_IDUP_H

#include "interpose/comm/comm.h"

/* `request` is the host's, for `comm` as a duplicate of `source`. It is replaced by one that also
 * covers the lanes. `lane` is the caller's lane of the parent, and may be `source`. */
int mep_late_lanes_begin(mep_comm_t *comm, MPI_Comm source, MPI_Comm lane, MPI_Request *request);

#endif
