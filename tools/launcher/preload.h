/* Adds the library that fits the program's MPI to LD_PRELOAD. */
#ifndef MEP_LAUNCHER_PRELOAD_H
#define MEP_LAUNCHER_PRELOAD_H

#include "lib/base/settings.h"
#include "tools/launcher/linkage.h"

/* `linkage` must have an ABI. False, with `error`, if it is not installed. */
bool mep_preload_add(const mep_linkage_t *linkage, mep_setting_message_t *error);

#endif
