/* The MPI of the launcher that started us, loaded at run time so that one program serves them all.
 */
#ifndef MEP_INFO_HOST_MPI_H
#define MEP_INFO_HOST_MPI_H

#include "lib/base/bootstrap.h"
#include "lib/base/settings.h"
#include "lib/sys/launch.h"
#include "lib/sys/words.h"

/* Steers the MPI as multiep would, and starts it. Returns why not, or nothing. */
mep_words_t mep_host_mpi_start(const mep_launch_t *job, const mep_settings_t *settings,
                               mep_bootstrap_t *bootstrap);

/* `status` is the exit status, should the MPI not return. */
void mep_host_mpi_finish(int status);

#endif
