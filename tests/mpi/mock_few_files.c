/* A host that leaves only SPARE_FILES descriptors free once it has started. multiep makes this
 * call once, before it opens anything. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

int PMPI_Comm_get_parent(MPI_Comm *parent)
{
    enum { LIMIT = 200 };
    __typeof__(&PMPI_Comm_get_parent) next = dlsym(RTLD_NEXT, __func__);
    int error = next(parent), last = -1;
    long spare = strtol(getenv("SPARE_FILES"), NULL, 10);

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT});
    for (int file; (file = dup(STDERR_FILENO)) >= 0;)
        last = file;
    while (spare--)
        close(last--);
    return error;
}
