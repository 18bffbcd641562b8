/* UCC, HCOLL and SHARP in this job's MPI library. */
#ifndef MEP_INTERPOSE_COLL_OFFLOADS_H
#define MEP_INTERPOSE_COLL_OFFLOADS_H

#include "lib/hostmpi/offload.h"

/* Before MPI_Init. */
void mep_offloads_steer(void);

/* After it. */
void mep_offloads_survey(mep_offload_facts_t *facts);

/* As mep_offload_request(), but also knows of Open MPI's parameter files. */
mep_words_t mep_offloads_request(mep_offload_t offload);

#endif
