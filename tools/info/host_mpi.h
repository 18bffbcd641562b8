/* The launcher's MPI library, loaded at run time so that one program serves both ABIs. */
#ifndef MEP_INFO_HOST_MPI_H
#define MEP_INFO_HOST_MPI_H

#include "lib/base/bootstrap.h"
#include "lib/base/settings.h"
#include "lib/sys/launch.h"
#include "lib/sys/words.h"

/* Configures the library as multiep would, and calls MPI_Init. Returns why not, or nothing. */
mep_words_t mep_host_mpi_start(const mep_launch_t *job, const mep_settings_t *settings,
                               mep_bootstrap_t *bootstrap);

/* A blocking send or receive on MPI_COMM_WORLD. */
void mep_host_mpi_transfer(int peer, void *data, int bytes, bool sends);

/* `status` is the exit status, in case MPI_Finalize hangs. */
void mep_host_mpi_finish(int status);

#endif
