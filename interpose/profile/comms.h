/* What the report knows of a communicator, from its constructor to its MPI_Comm_free. It is kept
 * also when the mapping is off and multiep has no other record. */
#ifndef MEP_INTERPOSE_PROFILE_COMMS_H
#define MEP_INTERPOSE_PROFILE_COMMS_H

#include "interpose/comm/comm.h"

typedef struct mep_circle {
    MPI_Comm handle;
    int rank, size;
    int peers; /* the size of the remote group, in an intercommunicator */
    bool inter;
    uint64_t id; /* the same on all members; 0 for two groups, or with processes of another job */
    uint64_t idups;
    _Atomic int *world_ranks; /* of the peers: 2 more than each, or 0 until it is asked for */
    _Atomic(struct mep_logs *) logs; /* of its collectives */
    mep_list_t link;
} mep_circle_t;

/* Adds the predefined communicators. */
void mep_circles_open(void);

/* For what a constructor has made of `parent`. Collective over that, unless it is `pending`: the
 * result of MPI_Comm_idup. */
void mep_circle_add(MPI_Comm handle, MPI_Comm parent, bool pending);

/* NULL for a communicator of a session or of MPI-IO, and for one that is being freed. */
mep_circle_t *mep_circle_of(MPI_Comm handle);

/* Before the host frees it. Returns the circle, which can no longer be found, or NULL. */
mep_circle_t *mep_circle_remove(MPI_Comm handle);
void mep_circle_destroy(mep_circle_t *circle);

/* Only while no other thread is in MPI. */
void mep_circles_visit(void (*visit)(mep_circle_t *circle));

/* The rank in the job of a peer in a communicator, or of a message's source; or MEP_NO_RANK. Only
 * the second is safe once the communicator may have been freed. */
int mep_circle_world_rank(MPI_Comm handle, int peer);
int mep_circle_sender(uint64_t context, int source);

#endif
