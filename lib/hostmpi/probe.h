/* Tries a named provider before MPI_Init, which would abort on one that is absent. */
#ifndef MEP_HOSTMPI_PROBE_H
#define MEP_HOSTMPI_PROBE_H

#include "lib/transport/ofi/select/survey.h"

/* Both are empty if nothing is known, and the check after MPI_Init then decides. */
typedef struct {
    mep_words_t error;
    char usable[MEP_PROVIDER_NAME_BYTES];
} mep_provider_probe_t;

/* Leaves this process as it is. `intel_libdir` is the folder of Intel MPI's libmpi, whose own
 * libfabric is to be asked; NULL for any other MPI. */
mep_provider_probe_t mep_provider_probe(mep_survey_t *survey, const char *intel_libdir);

#endif
