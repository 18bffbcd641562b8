/* Finds and asks other programs. */
#ifndef MEP_COMMON_COMMAND_H
#define MEP_COMMON_COMMAND_H

#include <limits.h>
#include <stdbool.h>

/* Copies the next folder of a list such as PATH, which may be NULL, and advances `*list`. False at
 * the end. */
bool mep_command_next_folder(const char **list, char folder[PATH_MAX]);

/* The executable file that execvp would run. */
bool mep_command_find(const char *name, char path[PATH_MAX]);

/* Whether `name` is mpirun, srun or another program that starts the ranks of a job. */
bool mep_command_starts_ranks(const char *name);

/* What a command prints on stdout; empty if it cannot be run. The caller frees it. */
char *mep_command_output(const char *const argv[]);

#endif
