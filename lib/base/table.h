/* Maps handles to objects. Readers take no lock, write nothing, and are safe beside changes to any
 * other key.
 *
 * Each key has one slot at a fixed address, which is all that the fast path looks at. If that is
 * taken, the key goes to an overflow table that grows.
 */
#ifndef MEP_BASE_TABLE_H
#define MEP_BASE_TABLE_H

#include "lib/base/compiler.h"
#include "lib/base/hash.h"

enum { MEP_TABLE_BITS = 13 };

#define MEP_TABLE_VACATED UINTPTR_MAX

typedef struct {
    _Atomic uintptr_t key; /* 0 if never used, and MEP_TABLE_VACATED if no longer */
    _Atomic(void *) value;
} mep_table_slot_t;

/* Linear probing. A search ends after `reach` steps at most, so a removal moves nothing. */
typedef struct mep_table_overflow {
    struct mep_table_overflow *smaller; /* kept, since a reader may still be in it */
    size_t mask, count;
    _Atomic size_t reach;
    mep_table_slot_t slots[];
} mep_table_overflow_t;

/* All zeros is an empty table. */
typedef struct {
    mep_table_slot_t direct[1 << MEP_TABLE_BITS];
    _Atomic(mep_table_overflow_t *) overflow;
} mep_table_t;

MEP_INLINE mep_table_slot_t *mep_table_direct_slot(mep_table_t *table, uintptr_t key)
{
    return &table->direct[(uint32_t)key * (uint32_t)(MEP_HASH_FACTOR >> 32) >>
                          (32 - MEP_TABLE_BITS)];
}

MEP_INLINE size_t mep_table_home(uintptr_t key)
{
    return (size_t)(key * MEP_HASH_FACTOR >> 32);
}

/* NULL if the key has none. The acquires pair with releases in table.c. */
MEP_INLINE mep_table_slot_t *mep_table_find(mep_table_t *table, uintptr_t key)
{
    mep_table_slot_t *slot = mep_table_direct_slot(table, key);

    if (MEP_LIKELY(MEP_ACQUIRE(&slot->key) == key))
        return slot;

    mep_table_overflow_t *overflow = MEP_ACQUIRE(&table->overflow);
    for (size_t step = 0; overflow && step < MEP_LOAD_RELAXED(&overflow->reach); step++) {
        slot = &overflow->slots[(mep_table_home(key) + step) & overflow->mask];

        uintptr_t found = MEP_ACQUIRE(&slot->key);
        if (found == key)
            return slot;
        if (!found)
            break;
    }
    return NULL;
}

/* NULL if absent. */
MEP_INLINE void *mep_table_get(mep_table_t *table, uintptr_t key)
{
    const mep_table_slot_t *slot = mep_table_find(table, key);

    return slot ? MEP_LOAD_RELAXED(&slot->value) : NULL;
}

/* Sets `key`, or removes it if `value` is NULL. The key is neither 0 nor MEP_TABLE_VACATED. The
 * caller keeps other writers out. */
void mep_table_set(mep_table_t *table, uintptr_t key, void *value);

#endif
