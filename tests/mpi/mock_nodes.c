/* Preloaded, this makes multiep see two nodes, which get MOCK_NODE_RUN ranks at a time, by turns.
 * Unlike two-hosts, it leaves the MPI library its usual path, and so serves them all. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long number(const char *variable, long otherwise)
{
    return getenv(variable) ? strtol(getenv(variable), NULL, 10) : otherwise;
}

static int is_on_second_node(void)
{
    return number("OMPI_COMM_WORLD_RANK", number("PMI_RANK", 0)) / number("MOCK_NODE_RUN", 1) % 2 !=
           0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int open(const char *path, int flags, ...)
{
    va_list rest;
    Dl_info caller;

    va_start(rest, flags);
    unsigned mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    if (strcmp(path, "/proc/sys/kernel/random/boot_id") == 0 && is_on_second_node() &&
        dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libmultiep"))
        path = "/proc/version";
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
