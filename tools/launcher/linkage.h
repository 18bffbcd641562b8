/* Which MPI an ELF file is linked to. Vendors rename the library, so its symbols decide. */
#ifndef MEP_LAUNCHER_LINKAGE_H
#define MEP_LAUNCHER_LINKAGE_H

#include <limits.h>
#include <stdbool.h>

typedef enum {
    MEP_ABI_NONE,
    MEP_ABI_OPENMPI,
    MEP_ABI_MPICH,
    MEP_ABI_FOREIGN, /* an MPI of neither ABI */
    MEP_ABI_STATIC   /* an MPI inside the program, where nothing can be put before it */
} mep_abi_t;

typedef struct {
    mep_abi_t abi;
    char evidence[PATH_MAX]; /* the file, or in words whatever else showed the ABI */
} mep_linkage_t;

/* For a program or a shared library, with all that it depends on. The dynamic linker that the file
 * names is itself a program, so it is asked only if the file `will_run` anyway; else ours is. */
mep_linkage_t mep_linkage_of(const char *path, bool will_run);

#endif
