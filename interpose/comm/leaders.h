/* The hidden communicator of one rank of each node, for the collectives of a mixed communicator. */
#ifndef MEP_INTERPOSE_COMM_LEADERS_H
#define MEP_INTERPOSE_COMM_LEADERS_H

#include "interpose/abi/host.h"

/* All zeros is undecided. Only the communicator's collective calls touch it. */
typedef struct {
    int collectives; /* that were passed while it was undecided */
    bool is_decided, exist;
    bool is_member;
    MPI_Comm handle;
} mep_leaders_t;

/* Each comes out of the program's own supply of communicators, so a rank has only a few. */
bool mep_leaders_reserve(void);
void mep_leaders_unreserve(void);

/* From then on, no communicator of this rank gets new leaders. */
void mep_leaders_forbid(void);
bool mep_leaders_are_forbidden(void);

void mep_leaders_free(mep_leaders_t *leaders);

#endif
