#include "interpose/profile/callers.h"

#include <execinfo.h>
#include <link.h>
#include <string.h>

#include "lib/base/compiler.h"

enum { MOST_RANGES = 16, MOST_FRAMES = 32 };

static struct {
    uintptr_t start, bytes;
} ranges[MOST_RANGES];
static size_t range_count;

static bool is_of_mpi(const char *path)
{
    static const char *const names[] = {"libmpi.", "libmpi_", "libmpich", "libmpifort",
                                        "libmpicxx"};

    for (size_t i = 0; i < MEP_COUNT_OF(names); i++)
        if (strncmp(basename(path), names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

static int note_ranges(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; is_of_mpi(object->dlpi_name) && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];

        if (part->p_type == PT_LOAD && part->p_flags & PF_X && range_count < MOST_RANGES) {
            ranges[range_count].start = object->dlpi_addr + part->p_vaddr;
            ranges[range_count++].bytes = part->p_memsz;
        }
    }
    return 0;
}

void mep_callers_open(void)
{
    dl_iterate_phdr(note_ranges, NULL);
}

static bool is_in_mpi(const void *address)
{
    for (size_t i = 0; i < range_count; i++)
        if ((uintptr_t)address - ranges[i].start < ranges[i].bytes)
            return true;
    return false;
}

typedef struct {
    void *frames[MOST_FRAMES];
    int count, at;
} walk_t;

/* It ends at `caller`, or past the last frame. */
static void walk_up_to(walk_t *walk, const void *caller)
{
    while (walk->at < walk->count && walk->frames[walk->at] != caller)
        walk->at++;
}

const void *mep_caller_in_program(const void *caller)
{
    walk_t walk = {0};

    if (is_in_mpi(caller))
        walk.count = backtrace(walk.frames, MOST_FRAMES);
    walk_up_to(&walk, caller);
    while (walk.at < walk.count && is_in_mpi(walk.frames[walk.at]))
        walk.at++;
    return walk.at < walk.count ? walk.frames[walk.at] : caller;
}

bool mep_caller_is_inside(const void *caller, const void *outer)
{
    walk_t walk = {0};

    walk.count = backtrace(walk.frames, MOST_FRAMES);
    walk_up_to(&walk, caller);
    walk.at++;
    walk_up_to(&walk, outer);
    return walk.at < walk.count;
}
