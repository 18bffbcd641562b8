#include "lib/report/symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/report/stack.h"
#include "lib/sys/elf.h"
#include "lib/sys/words.h"

enum { LONGEST_SYMBOL = 4096 };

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

void mep_symbol_copy_readable(char *name, size_t size, const char *mangled)
{
    char *symbol = strndupa(mangled, MEP_MIN(strcspn(mangled, "."), LONGEST_SYMBOL));
    char *(*demangle)(const char *, char *, size_t *, int *);
    void *found = find_demangler();
    int status;

    memcpy(&demangle, &found, sizeof found);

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

static void copy_build_id(mep_symbol_info_t *info, const char *notes, size_t bytes)
{
    ElfW(Nhdr) note;

    for (size_t at = 0, id; at + sizeof note <= bytes; at = id + mep_align_up(note.n_descsz, 4)) {
        mep_words_t text = {""};

        memcpy(&note, notes + at, sizeof note);
        id = at + sizeof note + mep_align_up(note.n_namesz, 4);
        if (note.n_type != NT_GNU_BUILD_ID || id + note.n_descsz > bytes)
            continue;
        for (size_t i = 0; i < note.n_descsz; i++)
            mep_words_add(&text, "", "%02x", (unsigned char)notes[id + i]);
        MEP_SET_NAME(info->build_id, text.text);
    }
}

static int find_build_id(struct dl_phdr_info *object, size_t size, void *argument)
{
    mep_symbol_info_t *info = argument;

    (void)size;
    if (object->dlpi_addr + info->offset + 1 != (uintptr_t)info->frame)
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_NOTE)
            copy_build_id(info, (const char *)info->frame - 1 - info->offset + part->p_vaddr,
                          part->p_memsz);
    return 1;
}

static bool is_runtime(const char *file)
{
    char name[32];

    snprintf(name, sizeof name, "%.*s", (int)strcspn(file, ".-"), file);
    return mep_words_contain("libc,libpthread,libgomp,libomp,libiomp5,libstdc++,ld", name);
}

static void describe_code(mep_symbol_info_t *info)
{
    /* The return address may lie past the end of the caller. */
    const char *address = (const char *)info->frame - 1;
    struct link_map *object;
    Dl_info found;

    if (!dladdr1(address, &found, (void **)&object, RTLD_DL_LINKMAP)) {
        MEP_SET_NAME(info->function, "(unloaded code)");
        return;
    }

    const char *path = *object->l_name ? object->l_name : "/proc/self/exe";
    info->offset = (uintptr_t)address - object->l_addr;
    info->is_of_runtime = is_runtime(basename(object->l_name));
    dl_iterate_phdr(find_build_id, info);

    char *symbol = found.dli_sname ? strdup(found.dli_sname) : search_file(path, info->offset);
    char *file = realpath(path, NULL);
    MEP_SET_NAME(info->file, file ? file : "");
    info->has_name = symbol;
    if (symbol)
        mep_symbol_copy_readable(info->function, sizeof info->function, symbol);
    else
        MEP_SET_NAME(
            info->function,
            mep_words("%.96s+0x%zx", basename(found.dli_fname), (size_t)info->offset).text);
    free(file);
    free(symbol);
}

static void describe_script(mep_symbol_info_t *info)
{
    const mep_script_frame_t *line = info->frame;

    MEP_SET_NAME(info->function, line->function);
    MEP_SET_NAME(info->file, line->file);
    MEP_SET_NAME(info->source, mep_words("%s:%d", basename(line->file), line->line).text);
    info->has_name = true;
    info->offset = (uint64_t)MEP_MAX(line->line, 0);
}

const mep_symbol_info_t *mep_symbols_find(mep_symbols_t *symbols, const void *frame, bool is_script)
{
    MEP_FOR_ROWS (known, *symbols)
        if ((*known)->frame == frame)
            return *known;

    mep_symbol_info_t *info = mep_calloc(1, sizeof *info);
    info->frame = frame;
    (is_script ? describe_script : describe_code)(info);
    return *MEP_ADD_ROW(*symbols) = info;
}

void mep_symbols_clear(mep_symbols_t *symbols)
{
    MEP_FOR_ROWS (known, *symbols)
        free(*known);
    free(symbols->of);
}
