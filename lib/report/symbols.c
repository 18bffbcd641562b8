#include "lib/report/symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/report/report.h"
#include "lib/sys/elf.h"

/* The dynamic linker knows only exported symbols. Free the result, which may be NULL. */
static char *search_file(const char *path, uintptr_t address)
{
    mep_elf_t elf;

    if (!mep_elf_open(&elf, path))
        return NULL;

    const char *found = mep_elf_function_at(&elf, address);
    char *name = found ? strdup(found) : NULL;
    mep_elf_close(&elf);
    return name;
}

/* An interpreter loads the C++ library in a scope of its own. NULL if the program has none. */
static void *find_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);

    return dlsym(library ? library : RTLD_DEFAULT, "__cxa_demangle");
}

/* The name as in the source: demangled, without parameters or a suffix such as .constprop.0. */
static void copy_readable(char *name, size_t size, char *symbol)
{
    char *(*demangle)(const char *, char *, size_t *, int *);
    void *found = find_demangler();
    int status;

    memcpy(&demangle, &found, sizeof found);
    symbol[strcspn(symbol, ".")] = '\0';

    char *readable =
        found && strncmp(symbol, "_Z", 2) == 0 ? demangle(symbol, NULL, NULL, &status) : NULL;
    char *end = readable ? strrchr(readable, ')') : NULL;
    for (int depth = 0; end && end > readable; end--) {
        depth += (*end == ')') - (*end == '(');
        if (depth == 0) {
            *end = '\0';
            break;
        }
    }
    mep_name_copy(name, size, readable ? readable : symbol);
    free(readable);
}

void mep_symbol_name(char *name, size_t size, const void *address)
{
    Dl_info info;
    struct link_map *object;

    if (!dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP)) {
        mep_name_copy(name, size, "(unloaded code)");
        return;
    }

    uintptr_t offset = (uintptr_t)address - object->l_addr;
    char *symbol = info.dli_sname
                       ? strdup(info.dli_sname)
                       : search_file(*object->l_name ? object->l_name : "/proc/self/exe", offset);
    if (symbol) {
        copy_readable(name, size, symbol);
    } else {
        char place[128];

        snprintf(place, sizeof place, "%.96s+0x%zx", basename(info.dli_fname), (size_t)offset);
        mep_name_copy(name, size, place);
    }
    free(symbol);
}
