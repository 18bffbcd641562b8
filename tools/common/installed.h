/* Finds multiep's files relative to the running tool, so that an installation can be moved. */
#ifndef MEP_COMMON_INSTALLED_H
#define MEP_COMMON_INSTALLED_H

#include "lib/hostmpi/identify.h"

/* Each looks beside the tool, as in a build tree, and then in its installation. */
bool mep_installed_launcher(char path[PATH_MAX]);
bool mep_installed_library(mep_abi_t abi, char path[PATH_MAX]);
bool mep_installed_bench_worker(mep_abi_t abi, char path[PATH_MAX]);

#endif
