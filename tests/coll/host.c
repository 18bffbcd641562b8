/* The MPI library's own functions. multiep points the symbols in memory at itself, so these come
 * from the library's file. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/coll/compare.h"

static const char *file;
static char *loaded_at;

void host_open(void)
{
    Dl_info library;

    if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &library))
        abort();

    int fd = open(library.dli_fname, O_RDONLY);
    file = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
    loaded_at = library.dli_fbase;
    if (file == MAP_FAILED)
        abort();
    close(fd);
}

void *host_function(const char *name)
{
    const ElfW(Ehdr) *header = (const void *)file;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff), *table = sections;

    while (table->sh_type != SHT_DYNSYM)
        table++;

    const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
    const char *names = file + sections[table->sh_link].sh_offset;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return loaded_at + symbols[i].st_value;
    abort();
}
