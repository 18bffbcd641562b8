/* What a rank finds out by itself about its MPI library. */
#ifndef MEP_INTERPOSE_INIT_SURVEY_H
#define MEP_INTERPOSE_INIT_SURVEY_H

#include <stdbool.h>

/* Tries our assumptions about the ABI on the MPI library. NULL if all hold, else the one that
 * fails. */
const char *mep_survey_self_check(void);

/* Whether the MPI library takes GPU pointers, and there is a GPU that they could point into. */
bool mep_survey_gpu_buffers(void);

/* The first line of the MPI library's version text. */
const char *mep_survey_host_name(void);

#endif
