#include "lib/base/arena.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/base/log.h"

enum { COMMIT_STEP = 1 << 20 };

static char *map(char *wanted, size_t bytes)
{
    return mmap(wanted, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* An address with room to grow in place. Mappings grow down from the stack and the heap grows up
 * from the program; under ulimit -v neither comes near half the stack's address. */
static char *far_from_everything(size_t bytes)
{
    static _Atomic size_t taken;
    uintptr_t middle = mep_align_up((uintptr_t)&bytes / 2, COMMIT_STEP);

    return (char *)(middle + atomic_fetch_add(&taken, bytes)); /* NOLINT(*-no-int-to-ptr) */
}

void mep_arena_init(mep_arena_t *arena, size_t bytes)
{
    struct rlimit limit;
    size_t most = mep_align_up(bytes, COMMIT_STEP), reserved = most;
    bool limited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    char *base = limited ? MAP_FAILED : map(NULL, reserved);

    if (base == MAP_FAILED)
        base = map(far_from_everything(most), reserved = COMMIT_STEP);
    if (base == MAP_FAILED)
        mep_fatal("no address space is left for requests; raise the limit that ulimit -v shows");
    *arena = (mep_arena_t){.base = base, .reserved = reserved, .most = most};
    pthread_mutex_init(&arena->mutex, NULL);
}

static bool reserve(mep_arena_t *arena, size_t bytes)
{
    size_t reserved = MEP_LOAD_RELAXED(&arena->reserved);

    if (bytes <= reserved || bytes > arena->most)
        return bytes <= reserved;

    char *more = map(arena->base + reserved, bytes - reserved);
    if (more == arena->base + reserved)
        MEP_STORE_RELAXED(&arena->reserved, bytes);
    else if (more != MAP_FAILED)
        munmap(more, bytes - reserved);
    return more == arena->base + reserved;
}

static bool commit(mep_arena_t *arena, size_t bytes)
{
    size_t wanted = mep_align_up(bytes, COMMIT_STEP);

    if (wanted <= arena->committed)
        return true;
    if (!reserve(arena, wanted) || mprotect(arena->base, wanted, PROT_READ | PROT_WRITE) != 0)
        return false;
    arena->committed = wanted;
    return true;
}

void *mep_arena_take(mep_arena_t *arena, size_t bytes)
{
    void *memory = NULL;

    pthread_mutex_lock(&arena->mutex);
    size_t used = MEP_LOAD_RELAXED(&arena->used);
    if (commit(arena, used + bytes)) {
        memory = arena->base + used;
        MEP_RELEASE(&arena->used, used + bytes);
    }
    pthread_mutex_unlock(&arena->mutex);
    return memory;
}
