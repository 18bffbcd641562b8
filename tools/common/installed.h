/* Finds multiep's own files from where the running tool is, so that an installation can be moved.
 */
#ifndef MEP_COMMON_INSTALLED_H
#define MEP_COMMON_INSTALLED_H

#include <limits.h>
#include <stdbool.h>

/* Each looks beside the tool, as in a build tree, and then in its installation. `abi` is "openmpi"
 * or "mpich". */
bool mep_installed_launcher(char path[PATH_MAX]);
bool mep_installed_library(const char *abi, char path[PATH_MAX]);
bool mep_installed_bench_worker(const char *abi, char path[PATH_MAX]);

#endif
