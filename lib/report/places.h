/* Turns the sites of a rank into its `places`: rows for each stack, named as its author would. */
#ifndef MEP_REPORT_PLACES_H
#define MEP_REPORT_PLACES_H

#include "lib/report/counters.h"

/* Adds its `sites` too, which go by the innermost function alone. */
void mep_places_digest(mep_rank_row_t *rank, mep_profile_t *profile,
                       const mep_profile_names_t *names);

#endif
