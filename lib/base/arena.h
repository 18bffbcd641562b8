/* An array that grows in place, so that an item's address and its index give each other. */
#ifndef MEP_BASE_ARENA_H
#define MEP_BASE_ARENA_H

#include <pthread.h>

#include "lib/base/compiler.h"

typedef struct {
    char *base;
    _Atomic size_t reserved; /* bytes of address space */
    size_t most;             /* the bound on `reserved` */
    size_t committed;        /* bytes that may be touched */
    _Atomic size_t used;     /* bytes handed out */
    pthread_mutex_t mutex;
} mep_arena_t;

/* Reserves `bytes` of address space: all at once, or on demand if ulimit -v is set. */
void mep_arena_init(mep_arena_t *arena, size_t bytes);

/* Zeroed memory after all that was taken before; NULL when the arena is full. */
void *mep_arena_take(mep_arena_t *arena, size_t bytes);

MEP_INLINE bool mep_arena_holds(const mep_arena_t *arena, const void *address)
{
    return (uintptr_t)address - (uintptr_t)arena->base < MEP_LOAD_RELAXED(&arena->reserved);
}

#endif
