/* Makes and frees the records of communicators. Each decision here is the same on all members. */
#ifndef MEP_INTERPOSE_CONSTRUCT_CREATE_H
#define MEP_INTERPOSE_CONSTRUCT_CREATE_H

#include "interpose/comm/comm.h"

/* Collective: adopts the predefined communicators, and drops all records. */
void mep_comms_open(void);
void mep_comms_close(void);

/* For a communicator that the MPI library has just made, which may be null. The first is collective
 * over it. The others leave it to the MPI library, as another job's or as a session's. */
typedef int mep_adopt_fn(MPI_Comm parent, MPI_Comm *made, MPI_Info info);
mep_adopt_fn mep_comm_adopt, mep_comm_adopt_foreign, mep_comm_adopt_internal;

int mep_comm_dup(MPI_Comm handle, MPI_Comm *made);
int mep_comm_dup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *made);
int mep_comm_idup(MPI_Comm handle, MPI_Comm *made, MPI_Request *request);
int mep_comm_idup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *made, MPI_Request *request);
int mep_comm_create_group(MPI_Comm handle, MPI_Group group, int tag, MPI_Comm *made);
int mep_intercomm_create(MPI_Comm handle, int leader, MPI_Comm bridge, int remote_leader, int tag,
                         MPI_Comm *made);
int mep_comm_free(MPI_Comm *handle);
int mep_comm_disconnect(MPI_Comm *handle);

/* MPI-IO makes communicators inside this call, and uses them in ways that we do not all see. */
int mep_file_open(MPI_Comm handle, const char *name, int mode, MPI_Info info, MPI_File *file);

/* Makes the shadows of MPI_Comm_idup, without blocking.
 * `request` is the MPI library's, for `comm` as a duplicate of `source`. It is replaced by one that
 * also covers the shadows. `shadow` is the caller's of the parent, and may be `source`. */
int mep_idup_make_shadows(mep_comm_t *comm, MPI_Comm source, MPI_Comm shadow, MPI_Request *request);

#endif
