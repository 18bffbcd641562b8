/* Tells which MPI a library is. Vendors rename the file, so its symbols decide. */
#ifndef MEP_HOSTMPI_IDENTIFY_H
#define MEP_HOSTMPI_IDENTIFY_H

#include <limits.h>

#include "lib/sys/elf.h"
#include "lib/sys/loaded.h"

typedef enum {
    MEP_ABI_NONE,
    MEP_ABI_OPENMPI,
    MEP_ABI_MPICH,   /* also Intel MPI, MVAPICH and Cray MPICH */
    MEP_ABI_STANDARD /* of MPI 5 */
} mep_abi_t;

/* "openmpi", "mpich" or "abi", as in --mpi and in the names of multiep's libraries. */
const char *mep_abi_name(mep_abi_t abi);
mep_abi_t mep_abi_parse(const char *name);

mep_abi_t mep_abi_of_file(const mep_elf_t *library);
mep_abi_t mep_abi_of_loaded(const mep_loaded_t *library);

typedef struct {
    bool is_openmpi, is_intel;
    bool has_libfabric;   /* it can send through libfabric */
    bool links_libfabric; /* which is then loaded with it */
    char libdir[PATH_MAX];
} mep_mpi_library_t;

/* The loaded library that holds `mpi_symbol`. Works before MPI_Init. */
mep_mpi_library_t mep_mpi_library_identify(const void *mpi_symbol);

#endif
