#include "interpose/profile/callers.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <unwind.h>

#include "lib/base/compiler.h"

enum { MOST_RANGES = 16, MOST_FRAMES = 32, SLOT_SEARCH_WORDS = 512 };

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

/* What the C library's backtrace() uses, and loads likewise. That does not tell where frames lie.
 */
static struct {
    __typeof__(&_Unwind_Backtrace) walk;
    __typeof__(&_Unwind_GetIP) address_in;
    __typeof__(&_Unwind_GetCFA) stack_pointer_in;
} unwinder;

void mep_callers_open(void)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_LOCAL);

    if (library) {
        *(void **)&unwinder.walk = dlsym(library, "_Unwind_Backtrace");
        *(void **)&unwinder.address_in = dlsym(library, "_Unwind_GetIP");
        *(void **)&unwinder.stack_pointer_in = dlsym(library, "_Unwind_GetCFA");
    }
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
    struct {
        const void *address;
        const uintptr_t *stack_pointer;
    } frames[MOST_FRAMES];
    int count, at;
} walk_t;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    walk_t *walk = argument;
    uintptr_t found[] = {unwinder.address_in(context), unwinder.stack_pointer_in(context)};

    if (found[0])
        memcpy(&walk->frames[walk->count++], found, sizeof found);
    return found[0] && walk->count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* It ends at `caller`, or past the last frame. */
static void walk_up_to(walk_t *walk, const void *caller)
{
    if (!walk->count && unwinder.walk)
        unwinder.walk(add_frame, walk);
    while (walk->at < walk->count && walk->frames[walk->at].address != caller)
        walk->at++;
}

/* A return address lies in the frame of the function that was called: on x86, at its top. */
__attribute__((no_sanitize("address"))) static const uintptr_t *find_slot(const walk_t *walk)
{
    const uintptr_t *top = walk->frames[walk->at].stack_pointer,
                    *bottom = walk->frames[walk->at - 1].stack_pointer;

    for (const uintptr_t *slot = top - 1; slot >= bottom && top - slot < SLOT_SEARCH_WORDS; slot--)
        if (MEP_STACK_SLOT_HOLDS(slot, walk->frames[walk->at].address))
            return slot;
    return NULL;
}

mep_stack_t mep_caller_stack(const void *caller)
{
    mep_stack_t stack = {0};
    walk_t walk = {0};

    walk_up_to(&walk, caller);
    while (walk.at < walk.count && is_in_mpi(walk.frames[walk.at].address))
        walk.at++;
    for (; walk.at && walk.at < walk.count && stack.count < MEP_STACK_FRAMES; walk.at++) {
        stack.slots[stack.count] = find_slot(&walk);
        stack.frames[stack.count++] = walk.frames[walk.at].address;
    }
    return stack.count ? stack : (mep_stack_t){1, .frames = {caller}};
}

static int is_mpi4py_and_has(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum && strstr(object->dlpi_name, "/mpi4py/"); i++)
        if ((uintptr_t)address - object->dlpi_addr - object->dlpi_phdr[i].p_vaddr <
            object->dlpi_phdr[i].p_memsz)
            return true;
    return false;
}

/* dladdr() would search all of a large library's symbols. */
bool mep_caller_is_mpi4py(const void *caller)
{
    return dl_iterate_phdr(is_mpi4py_and_has, (void *)caller);
}

bool mep_caller_is_inside(const void *caller, const void *outer)
{
    walk_t walk = {0};

    walk_up_to(&walk, caller);
    walk.at++;
    walk_up_to(&walk, outer);
    return walk.at < walk.count;
}
