/* Reads an ELF file of this process's class without loading it. Damaged files are safe to read. */
#ifndef MEP_SYS_ELF_H
#define MEP_SYS_ELF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *bytes;
    size_t size;
} mep_elf_t;

/* False if the file cannot be read, or is of another class. */
bool mep_elf_open(mep_elf_t *elf, const char *path);
void mep_elf_close(mep_elf_t *elf);

/* The dynamic linker that a program asks for; NULL for a static program or a library. */
const char *mep_elf_linker(const mep_elf_t *elf);

/* Whether the dynamic symbol table defines `symbol`, and whether it asks another object for it. */
bool mep_elf_exports(const mep_elf_t *elf, const char *symbol);
bool mep_elf_imports(const mep_elf_t *elf, const char *symbol);

/* Whether any symbol table defines it. */
bool mep_elf_defines(const mep_elf_t *elf, const char *symbol);

/* The function that holds `address`, by the full symbol table; NULL if that has been stripped. */
const char *mep_elf_function_at(const mep_elf_t *elf, uintptr_t address);

#endif
