/* For benchmarks that alternate between multiep and the MPI library within one job. That cancels
 * what varies between jobs, such as which cores a virtual machine gets. */
#ifndef MEP_BENCH_TURNS_H
#define MEP_BENCH_TURNS_H

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The MPI library's own function, or NULL. Its address comes from the file, since multiep has
 * redirected the symbols in memory. */
static inline void *host_function(const char *name)
{
    static _Thread_local const char *file;
    static _Thread_local Dl_info library;

    if (!file) {
        dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &library);
        int fd = open(library.dli_fname, O_RDONLY);
        file = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
        close(fd);
    }

    const ElfW(Shdr) *sections = (const void *)(file + ((const ElfW(Ehdr) *)file)->e_shoff);
    const ElfW(Shdr) *table = sections;
    while (table->sh_type != SHT_DYNSYM)
        table++;

    const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (strcmp(file + sections[table->sh_link].sh_offset + symbols[i].st_name, name) == 0)
            return (char *)library.dli_fbase + symbols[i].st_value;
    return NULL;
}

#define HOST(name) ((__typeof__(&PMPI_##name))host_function("PMPI_" #name))

static inline int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

/* Sorts the values. */
static inline double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

#endif
