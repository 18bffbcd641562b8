#include "lib/sys/loaded.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/compiler.h"

/* In a symbol's version: only programs that were linked to an older library get this one. */
enum { VERSION_HIDDEN = 0x8000 };

static void read_dynamic_section(mep_loaded_t *object, const ElfW(Dyn) * entry)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        uintptr_t value = entry->d_un.d_val;
        /* The dynamic linker has added the base, unless the section is read-only. */
        void *table = (void *)(value < object->base ? object->base + value : value);

        switch (entry->d_tag) {
        case DT_SYMTAB:
            object->symbols = table;
            break;
        case DT_STRTAB:
            object->names = table;
            break;
        case DT_VERSYM:
            object->versions = table;
            break;
        case DT_GNU_HASH:
            object->gnu_hash = table;
            break;
        case DT_HASH:
            object->sysv_hash = table;
            break;
        case DT_RELA:
            object->relocations[0].first = table;
            break;
        case DT_RELASZ:
            object->relocations[0].bytes = value;
            break;
        case DT_JMPREL:
            object->relocations[1].first = table;
            break;
        case DT_PLTRELSZ:
            object->relocations[1].bytes = value;
            break;
        default:
            break;
        }
    }
}

static const ElfW(Phdr) * segment_at(const mep_loaded_t *object, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];

        if (segment->p_type == type && address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

bool mep_loaded_holds(const mep_loaded_t *object, const void *address)
{
    return segment_at(object, PT_LOAD, (uintptr_t)address);
}

typedef struct {
    bool (*visit)(const mep_loaded_t *object, void *argument);
    void *argument;
    const void *address; /* if set, only the object that holds it is visited */
} visitor_t;

static int visit_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    const visitor_t *visitor = argument;
    mep_loaded_t object = {.path = info->dlpi_name,
                           .base = info->dlpi_addr,
                           .segments = info->dlpi_phdr,
                           .segment_count = info->dlpi_phnum};

    (void)size;
    if (visitor->address && !mep_loaded_holds(&object, visitor->address))
        return false;
    for (size_t i = 0; i < object.segment_count; i++)
        if (object.segments[i].p_type == PT_DYNAMIC)
            read_dynamic_section(&object, (const void *)(object.base + object.segments[i].p_vaddr));
    return visitor->visit(&object, visitor->argument);
}

bool mep_loaded_visit(bool (*visit)(const mep_loaded_t *object, void *argument), void *argument)
{
    return dl_iterate_phdr(visit_object, &(visitor_t){visit, argument, NULL});
}

static bool copy_object(const mep_loaded_t *object, void *copy)
{
    *(mep_loaded_t *)copy = *object;
    return true;
}

bool mep_loaded_at(mep_loaded_t *object, const void *address)
{
    return address && dl_iterate_phdr(visit_object, &(visitor_t){copy_object, object, address});
}

static bool defines(const mep_loaded_t *object, uint32_t index, const char *name)
{
    const mep_symbol_t *symbol = &object->symbols[index];

    return symbol->st_shndx != SHN_UNDEF && strcmp(object->names + symbol->st_name, name) == 0 &&
           !(object->versions && object->versions[index] & VERSION_HIDDEN);
}

/* The table has four words of header, a Bloom filter, the buckets, and for each symbol a hash whose
 * lowest bit ends the bucket. */
typedef struct {
    uint32_t bucket_count;
    const uint32_t *buckets, *hashes;
} gnu_hash_t;

static gnu_hash_t read_gnu_hash(const uint32_t *header)
{
    uint32_t bucket_count = header[0], first_hashed = header[1], filter_words = header[2];
    const uint32_t *buckets = header + 4 + filter_words * (sizeof(ElfW(Addr)) / sizeof *header);

    return (gnu_hash_t){bucket_count, buckets, buckets + bucket_count - first_hashed};
}

static uint32_t search_gnu_hash(const mep_loaded_t *object, const char *name)
{
    gnu_hash_t table = read_gnu_hash(object->gnu_hash);
    uint32_t hash = 5381;

    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;

    uint32_t index = table.bucket_count ? table.buckets[hash % table.bucket_count] : STN_UNDEF;
    while (index && !((table.hashes[index] | 1) == (hash | 1) && defines(object, index, name)))
        index = table.hashes[index] & 1 ? STN_UNDEF : index + 1;
    return index;
}

/* The table has two counts, the buckets, and for each symbol the next one in its bucket. */
static uint32_t search_sysv_hash(const mep_loaded_t *object, const char *name)
{
    uint32_t bucket_count = object->sysv_hash[0], hash = 0;
    const uint32_t *buckets = object->sysv_hash + 2;

    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }

    uint32_t index = bucket_count ? buckets[hash % bucket_count] : STN_UNDEF;
    while (index && !defines(object, index, name))
        index = buckets[bucket_count + index];
    return index;
}

mep_symbol_t *mep_loaded_symbol(const mep_loaded_t *object, const char *name)
{
    uint32_t index = object->gnu_hash    ? search_gnu_hash(object, name)
                     : object->sysv_hash ? search_sysv_hash(object, name)
                                         : STN_UNDEF;

    return index ? &object->symbols[index] : NULL;
}

void *mep_loaded_address(const mep_loaded_t *object, const char *name)
{
    const mep_symbol_t *symbol = mep_loaded_symbol(object, name);

    return symbol ? (void *)(object->base + symbol->st_value) : NULL;
}

size_t mep_loaded_symbol_count(const mep_loaded_t *object)
{
    if (!object->gnu_hash)
        return object->sysv_hash ? object->sysv_hash[1] : 0;

    gnu_hash_t table = read_gnu_hash(object->gnu_hash);
    uint32_t last = 0;
    for (uint32_t i = 0; i < table.bucket_count; i++)
        last = MEP_MAX(last, table.buckets[i]);
    while (last && !(table.hashes[last] & 1))
        last++;
    return last + 1;
}

bool mep_loaded_visit_references(const mep_loaded_t *object,
                                 bool (*visit)(const mep_loaded_t *object, const char *name,
                                               void **word, void *argument),
                                 void *argument)
{
    for (size_t table = 0; table < MEP_COUNT_OF(object->relocations); table++) {
        const ElfW(Rela) *first = object->relocations[table].first;

        for (size_t i = 0; i < object->relocations[table].bytes / sizeof *first; i++) {
            size_t symbol = ELF64_R_SYM(first[i].r_info);

            if (symbol && visit(object, object->names + object->symbols[symbol].st_name,
                                (void **)(object->base + first[i].r_offset), argument))
                return true;
        }
    }
    return false;
}

bool mep_loaded_set_writable(const mep_loaded_t *object, void *start, size_t bytes, bool writable)
{
    uintptr_t address = (uintptr_t)start, in_page = (uintptr_t)sysconf(_SC_PAGESIZE) - 1;
    uint32_t flags = segment_at(object, PT_LOAD, address)->p_flags;
    /* Of RELRO, the dynamic linker protects the pages that end inside it. */
    bool is_relro = segment_at(object, PT_GNU_RELRO, address | in_page);

    if (flags & PF_W && !is_relro)
        return true;
    /* On aarch64 the symbol table shares its last page with code, which must stay executable. */
    return mprotect((void *)(address & ~in_page), (address & in_page) + bytes,
                    PROT_READ | (flags & PF_X ? PROT_EXEC : 0) | (writable ? PROT_WRITE : 0)) == 0;
}
