/* Preloaded behind multiep, this bears the name of UCX's memory hooks, and starts libfabric: as
 * part of MPI_Init, or with MOCK_UCX_EARLY long before, as NCCL's plug-in might. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>

static void start_libfabric(void)
{
    void *library = dlopen("libfabric.so.1", RTLD_LAZY), *found;
    uint32_t (*version)(void);
    int (*getinfo)(uint32_t, const char *, const char *, uint64_t, const void *, void **);

    *(void **)&version = dlsym(library, "fi_version");
    *(void **)&getinfo = dlsym(library, "fi_getinfo");
    getinfo(version(), NULL, NULL, 0, NULL, &found);
}

__attribute__((constructor)) static void start_early(void)
{
    if (getenv("MOCK_UCX_EARLY"))
        start_libfabric();
}

/* multiep calls this first after the MPI library's MPI_Init. */
int PMPI_Comm_get_parent(MPI_Comm *parent)
{
    __typeof__(&PMPI_Comm_get_parent) next = dlsym(RTLD_NEXT, __func__);

    start_libfabric();
    return next(parent);
}
