/* The libraries to which a host can hand its collectives: how to ask for them, who has asked, and
 * why one cannot be had. Hosts fall back without a word, so the last is ours to find out. */
#ifndef MEP_HOSTMPI_OFFLOAD_H
#define MEP_HOSTMPI_OFFLOAD_H

#include "lib/base/settings.h"
#include "lib/sys/nics.h"

typedef enum { MEP_OFFLOAD_UCC, MEP_OFFLOAD_HCOLL, MEP_OFFLOAD_SHARP, MEP_OFFLOADS } mep_offload_t;

/* What the host's software shows of one. */
typedef enum {
    MEP_OFFLOAD_ABSENT,
    MEP_OFFLOAD_IDLE,      /* the host has it, but did not start it */
    MEP_OFFLOAD_OUTRANKED, /* it started, but the host prefers its own collectives */
    MEP_OFFLOAD_READY
} mep_offload_state_t;

typedef struct {
    mep_offload_state_t states[MEP_OFFLOADS];
    mep_nics_t nics;
} mep_offload_facts_t;

const char *mep_offload_name(mep_offload_t offload);

/* Before the host starts. `libdir` is the folder of Open MPI's libmpi, or NULL for another host. */
void mep_offload_steer(mep_coll_choice_t choice, const char *libdir, const mep_nics_t *nics);

/* The setting or variable that asks for it, with its value; empty if none does. */
mep_words_t mep_offload_request(mep_offload_t offload, mep_coll_choice_t choice);

/* Why it is not available, and the cure. Both are empty if it is. */
typedef struct {
    mep_words_t reason;
    const char *cure;
} mep_obstacle_t;

mep_obstacle_t mep_offload_obstacle(mep_offload_t offload, const mep_offload_facts_t *facts);

#endif
