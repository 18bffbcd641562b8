/* What the report adds to a communicator's record, from its constructor to its MPI_Comm_free. */
#ifndef MEP_INTERPOSE_PROFILE_COMMS_H
#define MEP_INTERPOSE_PROFILE_COMMS_H

#include "interpose/comm/comm.h"

typedef struct mep_comm_profile {
    uint64_t id; /* the same on all members; 0 for two groups, or with processes of another job */
    uint64_t idups;
    _Atomic(struct mep_logs *) logs; /* of its collectives */
    _Atomic int world_ranks[];       /* unless the record has them: each plus 2, or 0 until known */
} mep_comm_profile_t;

/* For the predefined communicators. */
void mep_profile_comms_open(void);

/* For what a constructor has made of `parent`. Collective over that, unless it is `pending`: the
 * result of MPI_Comm_idup. */
void mep_profile_add_comm(MPI_Comm handle, MPI_Comm parent, bool pending);

/* The rank in the job of a peer in a communicator, or of a message's source; or MEP_NO_RANK. The
 * first is not safe once the communicator may have been freed. */
int mep_profile_world_rank(const mep_comm_t *comm, int peer);
int mep_profile_sender(uint64_t context, int source);
int mep_profile_sender_on(MPI_Comm handle, int source);

#endif
