/* dlsym on a handle of the MPI library, and a library that was opened with RTLD_DEEPBIND, never see
 * a preloaded library. So we point the MPI library's own symbols at our inner entries. That must
 * happen as it is loaded: an address that dlsym has returned cannot be taken back.
 */
#include <errno.h>

#include "interpose/abi/host.h"
#include "interpose/calls/entries.h"
#include "lib/base/settings.h"
#include "lib/hostmpi/identify.h"

/* Returns true on failure, which ends the visit. */
static bool rebind_reference(const mep_loaded_t *object, const char *name, void **word,
                             void *library)
{
    if (strncmp(name + (*name == 'P'), "MPI_", 4) != 0 ||
        *word != mep_loaded_address(library, name))
        return false;
    for (mep_entries_t *const *entries = mep_entries; *word && *entries; entries++) {
        if (strcmp(name, (*entries)->names[*name == 'P' ? MEP_NAME_PMPI : MEP_NAME_MPI]) != 0)
            continue;
        if (!mep_loaded_set_writable(object, word, sizeof *word, true))
            return true;
        *word = (*entries)->inner;
        mep_loaded_set_writable(object, word, sizeof *word, false);
    }
    return false;
}

static bool rebind_object(const mep_loaded_t *object, void *library)
{
    return mep_loaded_visit_references(object, rebind_reference, library);
}

/* Objects that were loaded together with the MPI library have been relocated by now. */
static bool rebind_references(mep_loaded_t *library)
{
    return !mep_loaded_visit(rebind_object, library);
}

static bool redirect_symbols(const mep_loaded_t *library)
{
    size_t bytes = mep_loaded_symbol_count(library) * sizeof *library->symbols;

    if (!mep_loaded_set_writable(library, library->symbols, bytes, true))
        return false;
    for (mep_entries_t *const *entries = mep_entries; *entries; entries++) {
        for (mep_name_t name = 0; name < MEP_NAME_COUNT; name++) {
            mep_symbol_t *symbol = mep_loaded_symbol(library, (*entries)->names[name]);

            if (symbol)
                symbol->st_value = (uintptr_t)(*entries)->inner - library->base;
        }
    }
    mep_loaded_set_writable(library, library->symbols, bytes, false);
    return true;
}

static bool is_redirected(const mep_loaded_t *library)
{
    return mep_loaded_address(library, mep_entries[0]->names[MEP_NAME_PMPI]) ==
           mep_entries[0]->inner;
}

/* The dynamic linker runs one initialiser at a time, so this needs no lock. It may run again: a
 * program can close an MPI library that it has not started, and open another. */
static void redirect(mep_loaded_t *library)
{
    int programs_errno = errno;

    if (MEP_LOAD_RELAXED(&mep_host.found) || mep_settings_say_off() || is_redirected(library))
        return;
    if (mep_abi_of_loaded(library) != MEP_ABI) {
        mep_host.redirection = MEP_REDIRECTION_OTHER_ABI;
        return;
    }
    mep_host_remember(library);
    mep_host.redirection = rebind_references(library) && redirect_symbols(library)
                               ? MEP_REDIRECTION_DONE
                               : MEP_REDIRECTION_REFUSED;
    errno = programs_errno;
}

/* The _init of every shared object calls this hook of gprof, if anyone defines it: after
 * relocation, and before the object's constructors. A wrapper of dlopen would learn too late, and
 * would make dlopen search our RUNPATH in place of its caller's. */
MEP_EXPORT void __gmon_start__(void);

void __gmon_start__(void)
{
    mep_loaded_t caller, first;

    /* Of two MPI libraries, the first is the one that the program calls. */
    if (mep_loaded_at(&caller, __builtin_return_address(0)) && mep_host_is_library(&caller))
        redirect(mep_host_first_behind_us(&first) ? &first : &caller);
}

/* For a program built with -pg, which has a hook of its own. An MPI library that was loaded before
 * us is left alone, since it may have handed out addresses already. */
__attribute__((constructor)) static void redirect_linked_library(void)
{
    mep_loaded_t library;

    if (mep_host_first_behind_us(&library))
        redirect(&library);
}
