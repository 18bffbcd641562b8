/* Counts some of multiep's own calls of the MPI library, and aborts if one comes from any but the
 * main thread.
 *
 * A PMPI_ function here would count as a tool's, and miss those calls. So this is preloaded ahead
 * of multiep, and replaces the MPI library's symbols before multiep's constructor reads them.
 */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/sys/loaded.h"

long spied_progress, spied_cancels, spied_reductions, spied_attributes;

static void count(long *calls, const void *return_address)
{
    mep_loaded_t caller;

    if (!mep_loaded_at(&caller, return_address) || !strstr(caller.path, "libmultiep"))
        return;
    if (syscall(SYS_gettid) != getpid())
        abort();
    ++*calls;
}

#define SPIES(X)                                                                                \
    X(opal_progress, progress, (void), ())                                                      \
    X(PMPI_Iprobe, progress, (int from, int tag, MPI_Comm comm, int *flag, MPI_Status *status), \
      (from, tag, comm, flag, status))                                                          \
    X(PMPI_Cancel, cancels, (MPI_Request * request), (request))                                 \
    X(PMPI_Type_set_attr, attributes, (MPI_Datatype type, int key, void *value),                \
      (type, key, value))                                                                       \
    X(PMPI_Allreduce, reductions, (REDUCED), (in, out, length, type, op, comm))                 \
    X(PMPI_Iallreduce, reductions, (REDUCED, MPI_Request * request),                            \
      (in, out, length, type, op, comm, request))

#define REDUCED const void *in, void *out, int length, MPI_Datatype type, MPI_Op op, MPI_Comm comm

#define DEFINE(name, counter, parameters, arguments)                \
    static void *original_##name;                                   \
    static int spy_##name parameters                                \
    {                                                               \
        count(&spied_##counter, __builtin_return_address(0));       \
        return ((__typeof__(&spy_##name))original_##name)arguments; \
    }
SPIES(DEFINE)

static void replace(const mep_loaded_t *library, const char *name, void **original, uintptr_t spy)
{
    if (*original || !(*original = mep_loaded_address(library, name)))
        return;

    mep_symbol_t *symbol = mep_loaded_symbol(library, name);
    mep_loaded_set_writable(library, symbol, sizeof *symbol, true);
    symbol->st_value = spy - library->base;
}

void __gmon_start__(void)
{
    mep_loaded_t caller;

    if (!mep_loaded_at(&caller, __builtin_return_address(0)))
        return;
#define REPLACE(name, ...) replace(&caller, #name, &original_##name, (uintptr_t)spy_##name);
    SPIES(REPLACE)
}
