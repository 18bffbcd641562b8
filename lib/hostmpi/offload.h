/* The libraries to which an MPI can offload its collectives: how to enable them, what has enabled
 * them, and why one is not available. MPI libraries fall back silently, so we must find that out.
 */
#ifndef MEP_HOSTMPI_OFFLOAD_H
#define MEP_HOSTMPI_OFFLOAD_H

#include "lib/base/settings.h"
#include "lib/sys/nics.h"

typedef enum { MEP_OFFLOAD_UCC, MEP_OFFLOAD_HCOLL, MEP_OFFLOAD_SHARP, MEP_OFFLOADS } mep_offload_t;

typedef enum {
    MEP_OFFLOAD_ABSENT,
    MEP_OFFLOAD_IDLE,      /* the MPI library has it, but did not start it */
    MEP_OFFLOAD_OUTRANKED, /* it started, but the MPI library prefers its own collectives */
    MEP_OFFLOAD_READY
} mep_offload_state_t;

typedef struct {
    mep_offload_state_t states[MEP_OFFLOADS];
    mep_nics_t nics;
} mep_offload_facts_t;

const char *mep_offload_name(mep_offload_t offload);

/* Before MPI_Init. `mpi_symbol` is the address of anything in libmpi. */
void mep_offload_steer(mep_coll_choice_t choice, const void *mpi_symbol);

/* The setting or variable that asks for it, with its value; empty if none does. */
mep_words_t mep_offload_request(mep_offload_t offload, mep_coll_choice_t choice);

/* Why it is not available, and the cure. Both are empty if it is. */
typedef struct {
    mep_words_t reason;
    const char *cure;
} mep_obstacle_t;

mep_obstacle_t mep_offload_obstacle(mep_offload_t offload, const mep_offload_facts_t *facts);

#endif
