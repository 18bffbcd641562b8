/* detours LIBMPI STEP...: reaches MPI in several ways, and mixes each with each.
 *
 *   lazy, now   opens the next copy of detours_library.so (./0.so, ./1.so...) with RTLD_DEEPBIND
 *   usual       opens it without; some step must be this one
 *   handle      looks the calls up in a handle of LIBMPI, as Julia and ctypes do
 *   peek        opens LIBMPI, and closes it again
 *   init        calls MPI_Init, in the latest way
 *
 * It names no symbol of MPI, so the linker's flags decide whether it starts with the MPI library.
 */
#include "tests/mpi/detours.h"

#include <dlfcn.h>

#include "tests/mpi/check.h"

#define LOOK_UP(library, name) ((__typeof__(&name))dlsym(library, #name))

static void *open_library(const char *path, int mode)
{
    void *library = dlopen(path, mode);

    if (!library)
        fprintf(stderr, "%s\n", dlerror());
    CHECK(library);
    return library;
}

static void *open_next_copy(int mode)
{
    static int copies;
    char path[32];

    snprintf(path, sizeof path, "./%d.so", copies++);
    return open_library(path, mode);
}

static way_t way_by_handle(void *mpi)
{
    return (way_t){.init = LOOK_UP(mpi, MPI_Init),
                   .dup = LOOK_UP(mpi, MPI_Comm_dup),
                   .irecv = LOOK_UP(mpi, PMPI_Irecv),
                   .send = LOOK_UP(mpi, MPI_Send),
                   .wait = LOOK_UP(mpi, MPI_Wait),
#ifdef OPEN_MPI
                   .c2f = LOOK_UP(mpi, MPI_Request_c2f)
#endif
    };
}

int main(int argc, char **argv)
{
    way_t ways[16];
    int count = 0;
    void *usual = NULL;

    CHECK(argc < LENGTH(ways));
    for (char **step = argv + 2; *step; step++) {
        if (strcmp(*step, "init") == 0) {
            CHECK(count > 0 && ways[count - 1].init(NULL, NULL) == MPI_SUCCESS);
        } else if (strcmp(*step, "peek") == 0) {
            dlclose(open_library(argv[1], RTLD_LAZY));
        } else if (strcmp(*step, "handle") == 0) {
            ways[count++] = way_by_handle(open_library(argv[1], RTLD_LAZY));
        } else if (strcmp(*step, "usual") == 0) {
            usual = open_next_copy(RTLD_LAZY);
            ways[count++] = *LOOK_UP(usual, library_way);
        } else {
            int when = strcmp(*step, "now") == 0 ? RTLD_NOW : RTLD_LAZY;

            ways[count++] = *LOOK_UP(open_next_copy(when | RTLD_DEEPBIND), library_way);
        }
    }
    CHECK(usual);
    for (int pair = 0; pair < count * count; pair++)
        LOOK_UP(usual, library_mix)(&ways[pair / count], &ways[pair % count]);
    return LOOK_UP(usual, library_finalize)();
}
