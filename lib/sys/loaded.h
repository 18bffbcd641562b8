/* The dynamic linker's tables of an object that is loaded in this process. Unlike dlopen and dlsym,
 * these functions run no constructor and see no other object's symbols. */
#ifndef MEP_SYS_LOADED_H
#define MEP_SYS_LOADED_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef ElfW(Sym) mep_symbol_t;

typedef struct {
    const char *path; /* empty for the program */
    uintptr_t base;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    mep_symbol_t *symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash, *sysv_hash;
    struct {
        const ElfW(Rela) * first;
        size_t bytes;
    } relocations[2]; /* of data, and of the PLT */
} mep_loaded_t;

/* Visits the objects in the order of their loading, until `visit` returns true, and says whether it
 * did. `visit` must not call dlopen or dlsym, which can deadlock there. */
bool mep_loaded_visit(bool (*visit)(const mep_loaded_t *object, void *argument), void *argument);

bool mep_loaded_holds(const mep_loaded_t *object, const void *address);

/* False if no object holds the address. */
bool mep_loaded_at(mep_loaded_t *object, const void *address);

/* The object's own definition of `name`, as an entry of its symbol table or an address; or NULL. */
mep_symbol_t *mep_loaded_symbol(const mep_loaded_t *object, const char *name);
void *mep_loaded_address(const mep_loaded_t *object, const char *name);

size_t mep_loaded_symbol_count(const mep_loaded_t *object);

/* Visits each word that the dynamic linker binds to a symbol, such as a slot of the GOT, until
 * `visit` returns true, and says whether it did. */
bool mep_loaded_visit_references(const mep_loaded_t *object,
                                 bool (*visit)(const mep_loaded_t *object, const char *name,
                                               void **word, void *argument),
                                 void *argument);

/* Makes bytes of one segment writable, or else gives them the protection that the dynamic linker
 * left them with. False, with errno, if the system refuses. */
bool mep_loaded_set_writable(const mep_loaded_t *object, void *start, size_t bytes, bool writable);

#endif
