#include "lib/sys/elf.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OWN_CLASS = sizeof(uintptr_t) == 8 ? ELFCLASS64 : ELFCLASS32 };

typedef ElfW(Ehdr) header_t;
typedef ElfW(Phdr) segment_t;
typedef ElfW(Shdr) section_t;
typedef ElfW(Sym) symbol_t;

typedef struct {
    const symbol_t *symbols;
    size_t count;
    const char *names;
    size_t names_size;
} symbol_table_t;

/* `count` objects at `offset`, or NULL if the file does not hold them. */
static const void *span(const mep_elf_t *elf, uint64_t offset, uint64_t count, size_t size)
{
    if (offset > elf->size || count > (elf->size - offset) / size)
        return NULL;
    return size == 1 || offset % sizeof(uintptr_t) == 0 ? elf->bytes + offset : NULL;
}

static const header_t *header(const mep_elf_t *elf)
{
    return (const void *)elf->bytes;
}

bool mep_elf_open(mep_elf_t *elf, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    void *bytes = MAP_FAILED;

    if (file < 0)
        return false;
    if (fstat(file, &status) == 0 && status.st_size >= (off_t)sizeof(header_t))
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return false;
    *elf = (mep_elf_t){bytes, (size_t)status.st_size};
    if (memcmp(bytes, ELFMAG, SELFMAG) == 0 && header(elf)->e_ident[EI_CLASS] == OWN_CLASS)
        return true;
    mep_elf_close(elf);
    return false;
}

void mep_elf_close(mep_elf_t *elf)
{
    munmap((void *)elf->bytes, elf->size);
}

const char *mep_elf_linker(const mep_elf_t *elf)
{
    size_t count = header(elf)->e_phnum;
    const segment_t *segments = span(elf, header(elf)->e_phoff, count, sizeof *segments);

    for (size_t i = 0; segments && i < count; i++) {
        const char *text = span(elf, segments[i].p_offset, segments[i].p_filesz, 1);

        if (segments[i].p_type == PT_INTERP && text && memchr(text, '\0', segments[i].p_filesz))
            return text;
    }
    return NULL;
}

/* The first table of a type. Empty if there is none, or its strings are not terminated. */
static symbol_table_t find_table(const mep_elf_t *elf, uint32_t type)
{
    size_t count = header(elf)->e_shnum;
    const section_t *sections = span(elf, header(elf)->e_shoff, count, sizeof *sections);

    for (size_t i = 0; sections && i < count; i++) {
        if (sections[i].sh_type != type || sections[i].sh_link >= count)
            continue;

        const section_t *strings = &sections[sections[i].sh_link];
        symbol_table_t table = {.count = sections[i].sh_size / sizeof(symbol_t),
                                .names_size = strings->sh_size};

        table.symbols = span(elf, sections[i].sh_offset, table.count, sizeof(symbol_t));
        table.names = span(elf, strings->sh_offset, table.names_size, 1);
        if (table.symbols && table.names && table.names_size && !table.names[table.names_size - 1])
            return table;
    }
    return (symbol_table_t){0};
}

static bool lists(const mep_elf_t *elf, uint32_t table_type, const char *name, bool as_defined)
{
    symbol_table_t table = find_table(elf, table_type);

    for (size_t i = 0; i < table.count; i++) {
        const symbol_t *symbol = &table.symbols[i];

        if ((symbol->st_shndx != SHN_UNDEF) == as_defined && symbol->st_name < table.names_size &&
            strcmp(table.names + symbol->st_name, name) == 0)
            return true;
    }
    return false;
}

bool mep_elf_exports(const mep_elf_t *elf, const char *symbol)
{
    return lists(elf, SHT_DYNSYM, symbol, true);
}

bool mep_elf_imports(const mep_elf_t *elf, const char *symbol)
{
    return lists(elf, SHT_DYNSYM, symbol, false);
}

bool mep_elf_defines(const mep_elf_t *elf, const char *symbol)
{
    return mep_elf_exports(elf, symbol) || lists(elf, SHT_SYMTAB, symbol, true);
}

const char *mep_elf_function_at(const mep_elf_t *elf, uintptr_t address)
{
    symbol_table_t table = find_table(elf, SHT_SYMTAB);

    for (size_t i = 0; i < table.count; i++) {
        const symbol_t *symbol = &table.symbols[i];

        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            address - symbol->st_value < symbol->st_size && symbol->st_name < table.names_size)
            return table.names + symbol->st_name;
    }
    return NULL;
}
