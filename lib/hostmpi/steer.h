/* What must happen before the host's MPI_Init, when ranks cannot talk yet: checking a named
 * provider, and keeping the host off interfaces that lead nowhere. */
#ifndef MEP_HOSTMPI_STEER_H
#define MEP_HOSTMPI_STEER_H

#include "lib/base/settings.h"
#include "lib/sys/words.h"

/* `mpi_symbol` is the address of anything in the host's libmpi. Returns an error that should end
 * the job, or nothing. */
mep_words_t mep_steer_host(const mep_settings_t *settings, const void *mpi_symbol);

#endif
