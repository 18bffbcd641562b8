/* Adds the library that fits the program's MPI to LD_PRELOAD. */
#ifndef MEP_LAUNCHER_PRELOAD_H
#define MEP_LAUNCHER_PRELOAD_H

#include "lib/sys/words.h"
#include "tools/launcher/linkage.h"

/* `linkage` must have an ABI. Returns why the library cannot be preloaded, or nothing. */
mep_words_t mep_preload_add(const mep_linkage_t *linkage);

#endif
