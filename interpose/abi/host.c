#include "interpose/abi/host.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/log.h"
#include "lib/base/settings.h"
#include "lib/hostmpi/identify.h"

/* The compiler compares these with those that mpi.h has. */
#define MEP_USE(name, parameters) int PMPI_##name parameters;
#define MEP_ROW(...)
#include "interpose/abi/calls.def"

mep_host_t mep_host;

/* A handle for dlsym: RTLD_NEXT, or that of the library. */
static void *scope;

/* Every MPI defines this, and neither multiep nor any likely tool does. */
#define ANY_MPI_SYMBOL "PMPI_Get_library_version"

bool mep_host_is_library(const mep_loaded_t *object)
{
    return mep_loaded_symbol(object, ANY_MPI_SYMBOL);
}

typedef struct {
    mep_loaded_t *library;
    bool is_behind_us;
} library_search_t;

static bool note_library(const mep_loaded_t *object, void *argument)
{
    library_search_t *search = argument;

    *search->library = *object;
    search->is_behind_us |= mep_loaded_holds(object, &mep_host);
    return search->is_behind_us && mep_host_is_library(object);
}

bool mep_host_first_behind_us(mep_loaded_t *library)
{
    return mep_loaded_visit(note_library, &(library_search_t){.library = library});
}

static void set_function(void *pointer, void *function)
{
    memcpy(pointer, &function, sizeof function);
}

void mep_host_remember(const mep_loaded_t *library)
{
#define REMEMBER(name, ...) \
    set_function(&mep_host.name, mep_loaded_address(library, "PMPI_" #name));
    MEP_ABI_CONVERSIONS(REMEMBER)
#define MEP_USE(name, parameters)
#define MEP_ROW REMEMBER
#include "interpose/abi/calls.def"
}

typedef struct {
    int skip;
    char path[PATH_MAX];
} path_search_t;

static bool copy_path(const mep_loaded_t *object, void *argument)
{
    path_search_t *search = argument;

    if (search->skip-- > 0)
        return false;
    snprintf(search->path, sizeof search->path, "%s", object->path);
    return true;
}

static const char *file_of(const void *symbol)
{
    Dl_info info;

    return dladdr(symbol, &info) && info.dli_fname ? info.dli_fname : "the MPI library";
}

/* Python loads libmpi in the scope of a module, and a wrong link order puts it before us. */
void *mep_host_open_callers_scope(void)
{
    if (dlsym(RTLD_NEXT, ANY_MPI_SYMBOL))
        return RTLD_NEXT;
    /* One object at a time, since dlopen inside the visit can deadlock. */
    for (int skip = 1;; skip++) {
        path_search_t search = {.skip = skip};

        if (!mep_loaded_visit(copy_path, &search))
            return NULL;

        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (object && dlsym(object, ANY_MPI_SYMBOL))
            return object;
        mep_host_close_scope(object);
    }
}

void mep_host_close_scope(void *handle)
{
    if (handle && handle != RTLD_NEXT)
        dlclose(handle);
}

/* Holds the MPI library itself, so that the program can still unload the module that brought it. */
static void *open_library_scope(void)
{
    void *callers = mep_host_open_callers_scope();

    if (!callers || callers == RTLD_NEXT)
        return callers;

    void *library = dlopen(file_of(dlsym(callers, ANY_MPI_SYMBOL)), RTLD_LAZY | RTLD_NOLOAD);
    dlclose(callers);
    return library;
}

void *mep_host_symbol(const char *name)
{
    return dlsym(scope, name);
}

static void check_abi(void)
{
    const void *symbol = mep_host_symbol(ANY_MPI_SYMBOL);
    const char *file = file_of(symbol);
    mep_loaded_t library;
    mep_abi_t abi = mep_loaded_at(&library, symbol) ? mep_abi_of_loaded(&library) : MEP_ABI_NONE;

    if (!abi)
        mep_fatal("%s has none of the ABIs of Open MPI, MPICH and MPI 5; run this program without "
                  "multiep",
                  file);

    if (abi != MEP_ABI)
        mep_fatal("%s is for %s, but this program uses %s; use libmultiep-%s.so, or give the "
                  "multiep launcher --mpi=%s",
                  MEP_ABI_LIBRARY, MEP_ABI_NAME, file, mep_abi_name(abi), mep_abi_name(abi));
}

void *mep_host_variable(const char *name)
{
    void *variable = dlsym(RTLD_DEFAULT, name);

    return variable ? variable : mep_host_symbol(name);
}

static void find_once(void)
{
    scope = open_library_scope();
    if (!scope)
        mep_fatal("the program calls MPI, but has loaded no MPI library; link it with mpicc, and "
                  "put -Wl,--no-as-needed before the libraries");
    check_abi();
    mep_host.off = mep_settings_say_off();
#define MEP_GLOBAL(name) mep_host.name = mep_host_variable(#name);
    MEP_ABI_GLOBALS(MEP_GLOBAL)
#define FIND(name, ...) \
    if (!mep_host.name) \
        set_function(&mep_host.name, mep_host_symbol("PMPI_" #name));
    MEP_ABI_CONVERSIONS(FIND)
    MEP_ABI_HOST_CONVERSIONS(FIND)
#define MEP_USE FIND
#define MEP_ROW FIND
#include "interpose/abi/calls.def"
    MEP_RELEASE(&mep_host.found, true);
}

void mep_host_find(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, find_once);
}

const char *mep_host_why_bypassable(void)
{
    static const char *const reasons[] = {
        [MEP_REDIRECTION_MISSED] = "multiep did not see the MPI library being loaded; use the "
                                   "launcher, and under -pg link the MPI library, not dlopen it",
        [MEP_REDIRECTION_OTHER_ABI] =
            "the MPI library lacks the ABI of " MEP_ABI_NAME "; give the launcher the right --mpi",
        [MEP_REDIRECTION_REFUSED] = "the system does not let multiep redirect the MPI library's "
                                    "symbols; allow mprotect on mapped files",
        [MEP_REDIRECTION_DONE] = NULL};

    return reasons[mep_host.redirection];
}

bool mep_host_has_run(void)
{
    int (*is_initialized)(int *flag) = NULL;
    int ran = 0;

    if (!(scope = open_library_scope()))
        return false;
    set_function(&is_initialized, mep_host_symbol("PMPI_Initialized"));
    if (is_initialized)
        is_initialized(&ran);
    return ran;
}
