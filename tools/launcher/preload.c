#include "tools/launcher/preload.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/memory.h"
#include "tools/common/installed.h"

static void append_to_variable(const char *variable, const char *entry)
{
    const char *old = getenv(variable);
    size_t bytes = (old ? strlen(old) : 0) + strlen(entry) + 2;
    char *text = mep_malloc(bytes);

    snprintf(text, bytes, "%s%s%s", old ? old : "", old && *old ? ":" : "", entry);
    setenv(variable, text, 1);
    free(text);
}

mep_words_t mep_preload_add(const mep_linkage_t *linkage)
{
    const char *abi = mep_abi_name(linkage->abi);
    const char *preloaded = getenv("LD_PRELOAD");
    mep_words_t name = mep_words("libmultiep-%s.so", abi);
    char path[PATH_MAX];

    /* AddressSanitizer refuses to start unless it is the first library, or is told not to mind.
     * It may be in any program that inherits the preload. */
    append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    if (preloaded && strstr(preloaded, name.text))
        return (mep_words_t){""};
    if (!mep_installed_library(linkage->abi, path))
        return mep_words("%.200s calls for %s, which this installation lacks; build multiep with "
                         "./configure --with-%s=DIR",
                         linkage->evidence, name.text, abi);
    if (strchr(path, ':'))
        return mep_words("%.300s cannot be preloaded; move it to a path without a colon", path);
    mep_log_debug("preloading %s, because of %s", path, linkage->evidence);
    /* A space separates the entries of LD_PRELOAD, but not those of LD_LIBRARY_PATH. */
    bool has_space = strchr(path, ' ');
    append_to_variable("LD_PRELOAD", has_space ? name.text : path);
    if (has_space)
        append_to_variable("LD_LIBRARY_PATH", dirname(path));
    return (mep_words_t){""};
}
