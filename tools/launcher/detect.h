/* Which MPI a command will use, be it a program, a wrapper, a script or an interpreter. */
#ifndef MEP_LAUNCHER_DETECT_H
#define MEP_LAUNCHER_DETECT_H

#include "lib/sys/launch.h"
#include "tools/launcher/linkage.h"

/* `program` is the file that command[0] names. */
mep_linkage_t mep_detect_mpi(const char *program, char *const command[], const mep_launch_t *job);

/* Whether the command has an argument, or is a script with a word, for which `matches` holds. */
bool mep_detect_word(const char *program, char *const command[], bool (*matches)(const char *word));

#endif
