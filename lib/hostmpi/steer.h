/* Configures the MPI library's network before MPI_Init, when ranks cannot talk yet: checks a named
 * provider, and keeps the library off interfaces that reach no other node. */
#ifndef MEP_HOSTMPI_STEER_H
#define MEP_HOSTMPI_STEER_H

#include "lib/base/settings.h"
#include "lib/sys/words.h"

/* `mpi_symbol` is the address of anything in libmpi. Returns an error that should end
 * the job, or nothing. */
mep_words_t mep_steer_host(const mep_settings_t *settings, const void *mpi_symbol);

#endif
