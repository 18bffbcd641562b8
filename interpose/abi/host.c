#include "interpose/abi/host.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/log.h"
#include "lib/hostmpi/identify.h"
#include "lib/sys/words.h"

mep_host_t mep_host;

/* A handle for dlsym: RTLD_NEXT, or that of the library. */
static void *scope;

/* Every MPI defines this, and neither multiep nor any likely tool does. */
#define ANY_MPI_SYMBOL "PMPI_Get_library_version"

typedef struct {
    int skip;
    char path[PATH_MAX];
} search_t;

static int copy_path(struct dl_phdr_info *object, size_t size, void *argument)
{
    search_t *search = argument;

    (void)size;
    if (search->skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

static const char *file_of(const void *symbol)
{
    Dl_info info;

    return dladdr(symbol, &info) && info.dli_fname ? info.dli_fname : "the MPI library";
}

/* Python loads libmpi in a scope of its own, and a wrong link order puts it before us. */
static void *search_loaded_objects(void)
{
    /* One object at a time, since dlopen inside the callback can deadlock. */
    for (int skip = 1;; skip++) {
        search_t search = {.skip = skip};

        if (!dl_iterate_phdr(copy_path, &search))
            return NULL;

        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        void *symbol = object ? dlsym(object, ANY_MPI_SYMBOL) : NULL;
        void *library = symbol ? dlopen(file_of(symbol), RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (object)
            dlclose(object);
        if (library)
            return library;
    }
}

void *mep_host_symbol(const char *name)
{
    return dlsym(scope, name);
}

static void check_abi(void)
{
    const char *file = file_of(mep_host_symbol(ANY_MPI_SYMBOL));
    mep_abi_t abi = mep_abi_of_handle(scope);

    if (!abi)
        mep_fatal("%s has neither Open MPI's ABI nor MPICH's; run this program without multiep",
                  file);

    mep_words_t needed = mep_words("libmultiep-%s.so", mep_abi_name(abi));
    if (strcmp(needed.text, MEP_ABI_LIBRARY) != 0)
        mep_fatal("%s is for %s, but this program uses %s; use %s, or let the multiep launcher "
                  "choose",
                  MEP_ABI_LIBRARY, MEP_ABI_NAME, file, needed.text);
}

void *mep_host_variable(const char *name)
{
    void *variable = dlsym(RTLD_DEFAULT, name);

    return variable ? variable : mep_host_symbol(name);
}

static void find_function(void *pointer, const char *name)
{
    void *function = mep_host_symbol(name);

    memcpy(pointer, &function, sizeof function);
}

static void find_once(void)
{
    scope = dlsym(RTLD_NEXT, ANY_MPI_SYMBOL) ? RTLD_NEXT : search_loaded_objects();
    if (!scope)
        mep_fatal("the program calls MPI, but has loaded no MPI library; link it with mpicc, and "
                  "put -Wl,--no-as-needed before the libraries");
    check_abi();
#define MEP_GLOBAL(name) mep_host.name = mep_host_variable(#name);
    MEP_ABI_GLOBALS(MEP_GLOBAL)
#define MEP_USE(name) find_function(&mep_host.name, "PMPI_" #name);
#define MEP_USE_NEW(name, parameters) MEP_USE(name)
#define MEP_ROW(name, kind, handler, parameters, ...) MEP_USE(name)
#include "interpose/abi/calls.def"
    MEP_RELEASE(&mep_host.found, true);
}

void mep_host_find(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, find_once);
}

const char *mep_host_ran_without_us(void)
{
    int (*is_initialized)(int *flag) = NULL;
    int ran = 0;

    if (!(scope = search_loaded_objects()))
        return NULL;
    find_function(&is_initialized, "PMPI_Initialized");
    if (is_initialized)
        is_initialized(&ran);
    return ran ? file_of(mep_host_symbol(ANY_MPI_SYMBOL)) : NULL;
}
