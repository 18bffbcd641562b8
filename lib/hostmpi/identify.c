#include "lib/hostmpi/identify.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/sys/file.h"

/* Each ABI's mpi.h refers to its symbol: for MPI_COMM_WORLD, and for MPI_DUP_FN. */
static const struct {
    const char *name, *symbol;
} abis[] = {
    [MEP_ABI_OPENMPI] = {"openmpi", "ompi_mpi_comm_world"},
    [MEP_ABI_MPICH] = {"mpich", "MPIR_Dup_fn"},
};

const char *mep_abi_name(mep_abi_t abi)
{
    return abis[abi].name;
}

mep_abi_t mep_abi_parse(const char *name)
{
    for (mep_abi_t abi = MEP_ABI_OPENMPI; abi < MEP_COUNT_OF(abis); abi++)
        if (strcasecmp(name, abis[abi].name) == 0)
            return abi;
    return MEP_ABI_NONE;
}

mep_abi_t mep_abi_of_file(const mep_elf_t *library)
{
    for (mep_abi_t abi = MEP_ABI_OPENMPI; abi < MEP_COUNT_OF(abis); abi++)
        if (mep_elf_exports(library, abis[abi].symbol))
            return abi;
    return MEP_ABI_NONE;
}

mep_abi_t mep_abi_of_loaded(const mep_loaded_t *library)
{
    for (mep_abi_t abi = MEP_ABI_OPENMPI; abi < MEP_COUNT_OF(abis); abi++)
        if (mep_loaded_symbol(library, abis[abi].symbol))
            return abi;
    return MEP_ABI_NONE;
}

mep_abi_t mep_abi_of_handle(void *library)
{
    for (mep_abi_t abi = MEP_ABI_OPENMPI; abi < MEP_COUNT_OF(abis); abi++)
        if (dlsym(library, abis[abi].symbol))
            return abi;
    return MEP_ABI_NONE;
}

mep_mpi_library_t mep_mpi_library_identify(const void *mpi_symbol)
{
    mep_mpi_library_t mpi = {MEP_ABI_NONE};
    Dl_info where;

    if (!dladdr(mpi_symbol, &where) || !realpath(where.dli_fname, mpi.libdir))
        return (mep_mpi_library_t){MEP_ABI_NONE};
    *strrchr(mpi.libdir, '/') = '\0';

    void *library = dlopen(where.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return mpi;
    mpi.abi = mep_abi_of_handle(library);
    mpi.is_intel = dlsym(library, "I_MPI_Check_image_status");
    mpi.links_libfabric = dlsym(library, "fi_getinfo");
    mpi.has_libfabric =
        mpi.is_intel || mpi.links_libfabric ||
        (mpi.abi == MEP_ABI_OPENMPI && mep_file_exists("%s/openmpi/mca_mtl_ofi.so", mpi.libdir));
    dlclose(library);
    return mpi;
}
