#include "interpose/calls/tools.h"

#include <dlfcn.h>

#include "interpose/profile/observe.h"

atomic_bool mep_tools_are_known;

/* What the name would mean without multiep, unless that is the MPI library's function. */
static void *find_tool(void *scope, const char *name)
{
    void *function = dlsym(scope, name);
    mep_loaded_t object;

    if (!mep_loaded_at(&object, function) || mep_loaded_holds(&object, &mep_host) ||
        mep_host_is_library(&object))
        return NULL;
    /* Never closed, since we keep pointers into it. */
    dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    mep_observe_keep_slow_path();
    return function;
}

static void find_once(void)
{
    mep_host_find();

    void *scope = mep_host_open_callers_scope();
    for (mep_entries_t *const *entries = mep_entries; *entries; entries++)
        for (mep_name_t name = 0; name < MEP_NAME_COUNT; name++)
            (*entries)->tool[name] = find_tool(scope, (*entries)->names[name]);
    mep_host_close_scope(scope);
    MEP_RELEASE(&mep_tools_are_known, true);
}

void mep_tools_find(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, find_once);
}
