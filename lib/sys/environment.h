/* Variables that multiep sets for the MPI library or for libfabric, and the record of them. */
#ifndef MEP_SYS_ENVIRONMENT_H
#define MEP_SYS_ENVIRONMENT_H

#include "lib/sys/words.h"

/* Sets `name` unless it has a value already. For start-up only: setenv is not thread-safe. */
void mep_environment_default(const char *name, const char *value);

/* "NAME=value NAME=value", for the summary. */
const char *mep_environment_changes(void);

/* Where the user or the site has set an Open MPI parameter, or a UCX variable: the environment or
 * the name of a file. Empty if nowhere. `libdir` is the folder of libmpi. */
mep_words_t mep_environment_openmpi_source(const char *libdir, const char *parameter);
mep_words_t mep_environment_ucx_source(const char *libdir, const char *variable);

#endif
