#include "tools/launcher/linkage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/common/command.h"

static void inspect_library(const char *path, mep_linkage_t *linkage)
{
    mep_elf_t elf;

    if (!mep_elf_open(&elf, path))
        return;
    if (mep_elf_exports(&elf, "PMPI_Init") && !strstr(basename(path), "libmultiep")) {
        *linkage = (mep_linkage_t){MEP_LINKAGE_SHARED, mep_abi_of_file(&elf), ""};
        snprintf(linkage->evidence, sizeof linkage->evidence, "%s", path);
    }
    mep_elf_close(&elf);
}

/* A line of the dynamic linker's list is "NAME => PATH (ADDRESS)", or "PATH (ADDRESS)". */
static const char *path_in_line(char *line)
{
    char *address = strrchr(line, '(');
    const char *arrow = strstr(line, " => ");

    if (address && address > line)
        address[-1] = '\0';
    return arrow ? arrow + strlen(" => ") : line + strspn(line, " \t");
}

/* Only the dynamic linker knows all of its search rules. Listing runs none of the file's code. */
static void search_dependencies(const char *linker, const char *path, mep_linkage_t *linkage)
{
    char *list = mep_command_output((const char *[]){linker, "--list", path, NULL});

    for (char *rest = list; rest && !linkage->abi;)
        inspect_library(path_in_line(strsep(&rest, "\n")), linkage);
    free(list);
}

static bool contains_mpi(const mep_elf_t *elf)
{
    /* A stripped program still has the function names that MPI's error messages use. */
    static const char mpich[] = "\0MPIR_Err_create_code\0", openmpi[] = "\0ompi_mpi_init: ";

    return mep_elf_defines(elf, "PMPI_Init") ||
           memmem(elf->bytes, elf->size, mpich, sizeof mpich - 1) ||
           memmem(elf->bytes, elf->size, openmpi, sizeof openmpi - 1);
}

mep_linkage_t mep_linkage_of(const char *path, bool will_run)
{
    mep_linkage_t linkage = {MEP_LINKAGE_NONE};
    mep_elf_t elf, self;

    /* The real path, because that is what $ORIGIN stands for when the program is run. */
    if (!realpath(path, linkage.evidence) || !mep_elf_open(&elf, path))
        return linkage;

    const char *linker = mep_elf_linker(&elf);
    if (linker && will_run) {
        search_dependencies(linker, linkage.evidence, &linkage);
    } else if ((linker || strstr(path, ".so")) && mep_elf_open(&self, "/proc/self/exe")) {
        if ((linker = mep_elf_linker(&self)))
            search_dependencies(linker, linkage.evidence, &linkage);
        mep_elf_close(&self);
    }
    /* An argument may name the MPI library itself, for the program to open. */
    if (!linkage.kind && !mep_elf_linker(&elf))
        inspect_library(path, &linkage);
    /* This launcher holds the very strings that it looks for. */
    if (!linkage.kind && strcmp(basename(path), "multiep") != 0 && contains_mpi(&elf))
        linkage.kind = MEP_LINKAGE_STATIC;
    mep_elf_close(&elf);
    return linkage;
}
