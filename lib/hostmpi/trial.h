/* Tries a named provider before the host's MPI_Init, which would abort on one that is absent. */
#ifndef MEP_HOSTMPI_TRIAL_H
#define MEP_HOSTMPI_TRIAL_H

#include "lib/transport/ofi/select/survey.h"

/* Both are empty if nothing is known, and the check after MPI_Init then decides. */
typedef struct {
    mep_words_t error;
    char usable[MEP_PROVIDER_NAME_BYTES];
} mep_trial_t;

/* Leaves this process as it is. `intel_libdir` is the folder of Intel MPI's libmpi, whose own
 * libfabric is to be asked; NULL on other hosts. */
mep_trial_t mep_trial_run(mep_survey_t *survey, const char *intel_libdir);

#endif
