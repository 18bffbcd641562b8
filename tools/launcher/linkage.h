/* Which MPI an ELF file is linked to. */
#ifndef MEP_LAUNCHER_LINKAGE_H
#define MEP_LAUNCHER_LINKAGE_H

#include "lib/hostmpi/identify.h"

typedef enum {
    MEP_LINKAGE_NONE,
    MEP_LINKAGE_SHARED,
    MEP_LINKAGE_STATIC /* an MPI inside the program, where nothing can be put before it */
} mep_linkage_kind_t;

typedef struct {
    mep_linkage_kind_t kind;
    mep_abi_t abi;           /* of a shared MPI library; none if multiep has no library for it */
    char evidence[PATH_MAX]; /* the file, or in words whatever else showed the ABI */
} mep_linkage_t;

/* For a program or a shared library, with all that it depends on. The dynamic linker that the file
 * names is itself a program, so it is asked only if the file `will_run` anyway; else ours is. */
mep_linkage_t mep_linkage_of(const char *path, bool will_run);

#endif
