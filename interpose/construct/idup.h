/* The shadows of MPI_Comm_idup, which must be made without blocking the caller. */
#ifndef MEP_INTERPOSE_CONSTRUCT_IDUP_H
#define MEP_INTERPOSE_CONSTRUCT_IDUP_H

#include "interpose/comm/comm.h"

/* `request` is the MPI library's, for `comm` as a duplicate of `source`. It is replaced by one that
 * also covers the shadows. `shadow` is the caller's of the parent, and may be `source`. */
int mep_idup_make_shadows(mep_comm_t *comm, MPI_Comm source, MPI_Comm shadow, MPI_Request *request);

#endif
