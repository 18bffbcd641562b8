/* Preloaded, this refuses to change the protection of the MPI library's pages, as SELinux may. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int mprotect(void *start, size_t bytes, int protection)
{
    Dl_info object;

    if (!dladdr(start, &object) || !strstr(object.dli_fname, "/libmpi"))
        return (int)syscall(SYS_mprotect, start, bytes, protection);
    errno = EACCES;
    return -1;
}
