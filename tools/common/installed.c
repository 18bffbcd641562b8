#include "tools/common/installed.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

#include "config.h"
#include "lib/sys/words.h"

static bool find(const char *folder, const char *name, char path[PATH_MAX])
{
    char self[PATH_MAX], candidate[2 * PATH_MAX];

    if (!realpath("/proc/self/exe", self))
        return false;
    snprintf(candidate, sizeof candidate, "%s/%s/%s", dirname(self), folder, name);
    return realpath(candidate, path);
}

bool mep_installed_launcher(char path[PATH_MAX])
{
    return find(".", "multiep", path);
}

bool mep_installed_library(mep_abi_t abi, char path[PATH_MAX])
{
    mep_words_t name = mep_words("libmultiep-%s.so", mep_abi_name(abi));

    return find(".", name.text, path) || find(MEP_BIN_TO_LIB, name.text, path);
}

bool mep_installed_bench_worker(mep_abi_t abi, char path[PATH_MAX])
{
    mep_words_t name = mep_words("bench-worker-%s", mep_abi_name(abi));

    return find(".", name.text, path) || find(MEP_BIN_TO_LIB "/multiep", name.text, path);
}
