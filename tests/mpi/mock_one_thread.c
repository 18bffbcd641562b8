/* Makes the MPI library abort if any but the main thread probes it.
 *
 * A PMPI_Iprobe here would count as a tool's, and miss multiep's own calls. So this is preloaded
 * ahead of multiep, and replaces the MPI library's symbol before multiep's constructor reads it.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/sys/loaded.h"

static __typeof__(PMPI_Iprobe) *original;

static int probe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    static bool has_told;

    if (syscall(SYS_gettid) != getpid())
        abort();
    if (!has_told)
        dprintf(STDOUT_FILENO, "the host was probed\n");
    has_told = true;
    return original(source, tag, comm, flag, status);
}

void __gmon_start__(void)
{
    mep_loaded_t caller;

    if (original || !mep_loaded_at(&caller, __builtin_return_address(0)) ||
        !(original = mep_loaded_address(&caller, "PMPI_Iprobe")))
        return;

    mep_symbol_t *symbol = mep_loaded_symbol(&caller, "PMPI_Iprobe");
    mep_loaded_set_writable(&caller, symbol, sizeof *symbol, true);
    symbol->st_value = (uintptr_t)probe - caller.base;
}
