#include "lib/hostmpi/identify.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/sys/file.h"

static const char *const names[] = {
    [MEP_ABI_OPENMPI] = "openmpi", [MEP_ABI_MPICH] = "mpich", [MEP_ABI_STANDARD] = "abi"};

const char *mep_abi_name(mep_abi_t abi)
{
    return names[abi];
}

mep_abi_t mep_abi_parse(const char *name)
{
    for (mep_abi_t abi = MEP_ABI_OPENMPI; abi < MEP_COUNT_OF(names); abi++)
        if (strcasecmp(name, names[abi]) == 0)
            return abi;
    return MEP_ABI_NONE;
}

/* `has` also counts a symbol that the library only uses: Open MPI 6 keeps its variables in another
 * one, which serves both of its ABIs. */
static mep_abi_t abi_of(const void *library, bool (*has)(const void *library, const char *symbol))
{
    /* MPICH's mpi.h refers to this for MPI_DUP_FN. */
    if (has(library, "MPIR_Dup_fn"))
        return MEP_ABI_MPICH;
    /* Every library of MPI 5 has the first, but only the standard ABI has no Fortran handles. */
    if (has(library, "PMPI_Abi_get_version") && !has(library, "PMPI_Comm_c2f"))
        return MEP_ABI_STANDARD;
    return has(library, "ompi_mpi_comm_world") ? MEP_ABI_OPENMPI : MEP_ABI_NONE;
}

static bool file_has(const void *library, const char *symbol)
{
    return mep_elf_exports(library, symbol) || mep_elf_imports(library, symbol);
}

static bool is_named(const mep_loaded_t *object, const char *name, void **word, void *wanted)
{
    (void)object, (void)word;
    return strcmp(name, wanted) == 0;
}

static bool loaded_has(const void *library, const char *symbol)
{
    return mep_loaded_symbol(library, symbol) ||
           mep_loaded_visit_references(library, is_named, (void *)symbol);
}

mep_abi_t mep_abi_of_file(const mep_elf_t *library)
{
    return abi_of(library, file_has);
}

mep_abi_t mep_abi_of_loaded(const mep_loaded_t *library)
{
    return abi_of(library, loaded_has);
}

mep_mpi_library_t mep_mpi_library_identify(const void *mpi_symbol)
{
    mep_mpi_library_t mpi = {0};
    Dl_info where;

    if (!dladdr(mpi_symbol, &where) || !realpath(where.dli_fname, mpi.libdir))
        return (mep_mpi_library_t){0};
    *strrchr(mpi.libdir, '/') = '\0';

    void *library = dlopen(where.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return mpi;
    mpi.is_openmpi = dlsym(library, "ompi_mpi_comm_world");
    mpi.is_intel = dlsym(library, "I_MPI_Check_image_status");
    mpi.links_libfabric = dlsym(library, "fi_getinfo");
    mpi.has_libfabric =
        mpi.is_intel || mpi.links_libfabric ||
        (mpi.is_openmpi && mep_file_exists("%s/openmpi/mca_mtl_ofi.so", mpi.libdir));
    dlclose(library);
    return mpi;
}
