/* Finds and runs other programs. */
#ifndef MEP_COMMON_COMMAND_H
#define MEP_COMMON_COMMAND_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* A mistake on a tool's command line, as opposed to EXIT_FAILURE for something that cannot work. */
enum { MEP_EXIT_USAGE = 2 };

/* Copies the next folder of a list such as PATH, which may be NULL, and advances `*list`. False at
 * the end. */
bool mep_command_next_folder(const char **list, char folder[PATH_MAX]);

/* The executable file that execvp would run. */
bool mep_command_find(const char *name, char path[PATH_MAX]);

/* Whether `name` is mpirun, srun or another program that starts the ranks of a job. */
bool mep_command_starts_ranks(const char *name);

/* Starts a command, and returns a pipe with its stdout; or -1, with errno set. A job's stderr goes
 * there too, and it gets a process group of its own, so that all of its children can be ended. */
int mep_command_start(const char *const argv[], bool is_job, pid_t *child);

/* What a command prints on stdout; empty if it cannot be run. The caller frees it. */
char *mep_command_output(const char *const argv[]);

#endif
