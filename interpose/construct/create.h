/* The birth and death of communicators. Each decision here is the same on all members. */
#ifndef MEP_INTERPOSE_CONSTRUCT_CREATE_H
#define MEP_INTERPOSE_CONSTRUCT_CREATE_H

#include "interpose/comm/comm.h"

/* Collective: adopts the predefined communicators, and drops all records. */
void mep_comms_open(void);
void mep_comms_close(void);

/* Collective over a communicator that the host has just made out of `parent`. */
int mep_comm_adopt(MPI_Comm parent, MPI_Comm *made, MPI_Info info);

/* Whether all of its processes are in MPI_COMM_WORLD. Local, and slow. */
bool mep_comm_is_within_world(MPI_Comm handle);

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

#endif
