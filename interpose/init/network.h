/* The network between nodes, from before the MPI library starts to the summary. */
#ifndef MEP_INTERPOSE_INIT_NETWORK_H
#define MEP_INTERPOSE_INIT_NETWORK_H

#include <stdbool.h>

/* Before the MPI library's MPI_Init. Exits if a provider is named that nobody can use. */
void mep_job_network_prepare(void);

/* Collective, once the engine is open. */
void mep_job_network_start(void);

/* Collective, once all ranks have settled and stopped their background threads. */
void mep_job_network_stop(void);

/* Its lines of the start-up summary. */
void mep_job_network_describe(void);

/* "none" unless multiep carries traffic between nodes. */
const char *mep_job_network_provider(void);

/* Whether a note has said that the network allows fewer endpoints than were wanted. */
bool mep_job_network_has_noted(void);

/* Why the MPI library has some or all of the traffic between nodes. */
const char *mep_job_network_why_unused(void);

#endif
