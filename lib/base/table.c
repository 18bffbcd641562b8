#include "lib/base/table.h"

#include "lib/base/assert.h"
#include "lib/base/memory.h"

enum { FIRST_OVERFLOW_SLOTS = 256 };

static void store(mep_table_slot_t *slot, uintptr_t key, void *value)
{
    MEP_STORE_RELAXED(&slot->value, value);
    MEP_RELEASE(&slot->key, value ? key : MEP_TABLE_VACATED);
}

static void add(mep_table_overflow_t *overflow, uintptr_t key, void *value)
{
    size_t home = mep_table_home(key), step = 0;

    while (MEP_LOAD_RELAXED(&overflow->slots[(home + step) & overflow->mask].value))
        step++;
    if (step >= MEP_LOAD_RELAXED(&overflow->reach))
        MEP_STORE_RELAXED(&overflow->reach, step + 1);
    overflow->count++;
    store(&overflow->slots[(home + step) & overflow->mask], key, value);
}

static mep_table_overflow_t *with_room(mep_table_t *table)
{
    mep_table_overflow_t *old = MEP_LOAD_RELAXED(&table->overflow);

    if (old && old->count <= old->mask / 2)
        return old;

    size_t slots = old ? 2 * (old->mask + 1) : FIRST_OVERFLOW_SLOTS;
    mep_table_overflow_t *grown = mep_calloc(1, sizeof *grown + slots * sizeof *grown->slots);
    grown->smaller = old;
    grown->mask = slots - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (MEP_LOAD_RELAXED(&old->slots[i].value))
            add(grown, MEP_LOAD_RELAXED(&old->slots[i].key),
                MEP_LOAD_RELAXED(&old->slots[i].value));
    MEP_RELEASE(&table->overflow, grown);
    return grown;
}

void mep_table_set(mep_table_t *table, uintptr_t key, void *value)
{
    mep_table_slot_t *direct = mep_table_direct_slot(table, key);
    mep_table_slot_t *slot = mep_table_find(table, key);

    MEP_ASSERT(key != 0 && key != MEP_TABLE_VACATED);
    if (slot && slot != direct && !value)
        MEP_LOAD_RELAXED(&table->overflow)->count--;
    if (slot)
        store(slot, key, value);
    else if (value && !MEP_LOAD_RELAXED(&direct->value))
        store(direct, key, value);
    else if (value)
        add(with_room(table), key, value);
}
