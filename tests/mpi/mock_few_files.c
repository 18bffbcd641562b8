/* A host that leaves only SPARE_FILES descriptors free once it has started. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    enum { LIMIT = 200 };
    __typeof__(&PMPI_Init_thread) next = dlsym(RTLD_NEXT, __func__);
    int error = next(argc, argv, required, provided), last = -1;
    long spare = strtol(getenv("SPARE_FILES"), NULL, 10);

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT});
    for (int file; (file = dup(STDERR_FILENO)) >= 0;)
        last = file;
    while (spare--)
        close(last--);
    return error;
}
