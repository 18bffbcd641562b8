#include "lib/sys/limits.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/sys/file.h"

_Static_assert(RLIM_INFINITY == UINT64_MAX, "unlimited is passed on as it is");

mep_limit_t mep_limit_read(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    getrlimit(resource, &limit);
    return (mep_limit_t){limit.rlim_cur, limit.rlim_max};
}

static void raise_limit(int resource, uint64_t wanted)
{
    mep_limit_t limit = mep_limit_read(resource);

    if (limit.soft < wanted)
        setrlimit(resource, &(struct rlimit){MEP_MIN(wanted, limit.hard), limit.hard});
}

mep_limit_t mep_limit_raise_memlock(void)
{
    static mep_limit_t original;

    if (!original.hard)
        original = mep_limit_read(RLIMIT_MEMLOCK);
    raise_limit(RLIMIT_MEMLOCK, UINT64_MAX);
    return original;
}

void mep_limit_raise_files(uint64_t wanted)
{
    raise_limit(RLIMIT_NOFILE, wanted);
}

static uint64_t status_field(const char *name, int base)
{
    FILE *status = fopen("/proc/self/status", "re");
    uint64_t value = 0;

    if (!status)
        return 0;
    for (mep_line_t line; fgets(line.text, sizeof line.text, status);)
        if (strncmp(line.text, name, strlen(name)) == 0)
            value = strtoull(line.text + strlen(name), NULL, base);
    fclose(status);
    return value;
}

uint64_t mep_limit_pinnable(void)
{
    /* The kernel honours the capability only outside user namespaces, where every id is mapped. */
    bool exempt = (status_field("CapEff:", 16) >> CAP_IPC_LOCK & 1) &&
                  strstr(mep_file_line("/proc/self/uid_map").text, "4294967295");

    return exempt ? UINT64_MAX : mep_limit_read(RLIMIT_MEMLOCK).hard;
}

uint64_t mep_limit_pinned(void)
{
    return status_field("VmPin:", 10) * 1024;
}
