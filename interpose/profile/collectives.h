/* Finds who waited for whom in blocking collectives, carried or not.
 *
 * Each member logs its arrivals, and the members compare their logs in batches, by dissemination.
 * So every member must log the same calls, and end a batch only on what all of them know.
 */
#ifndef MEP_INTERPOSE_PROFILE_COLLECTIVES_H
#define MEP_INTERPOSE_PROFILE_COLLECTIVES_H

#include "interpose/profile/call.h"
#include "lib/report/counters.h"

/* Both are collective over the job. */
void mep_collectives_open(void);
void mep_collectives_close(void);

/* `site` has counted the time as unsplit; NULL if no site has counted it. `entry` is by the
 * system's clock, and `began` from the start of the run. */
void mep_collectives_add(const mep_call_t *call, int error, mep_site_t *site, uint64_t entry,
                         uint64_t began, uint64_t duration);

/* Before the MPI library frees it. This waits for no other rank. */
void mep_collectives_forget(MPI_Comm handle);

#endif
