#include "lib/endpoint/index.h"

#include <stdlib.h>

#include "lib/base/hash.h"
#include "lib/base/memory.h"

enum { FIRST_CAPACITY = 64, MOST_CAPACITY_KEPT = 64 << 10 };

static size_t home_of(const mep_index_t *index, mep_envelope_t key)
{
    uint64_t hash = (key.context * MEP_HASH_FACTOR) ^
                    ((uint64_t)(uint32_t)key.source << 32 | (uint32_t)key.tag);

    hash = (hash ^ (hash >> 29)) * MEP_HASH_FACTOR;
    return (size_t)(hash >> 32) & (index->capacity - 1);
}

/* The key's bin, or the vacant one where it would go. */
static mep_bin_t *probe(const mep_index_t *index, mep_envelope_t key)
{
    size_t at = home_of(index, key);

    while (index->bins[at].first && !mep_envelope_equal(index->bins[at].key, key))
        at = (at + 1) & (index->capacity - 1);
    return &index->bins[at];
}

static void grow(mep_index_t *index)
{
    mep_index_t old = *index;

    index->capacity = MEP_MAX(2 * old.capacity, FIRST_CAPACITY);
    index->bins = mep_calloc_isolated(index->capacity * sizeof *index->bins);
    for (size_t at = 0; at < old.capacity; at++)
        if (old.bins[at].first)
            *probe(index, old.bins[at].key) = old.bins[at];
    free(old.bins);
}

/* Moves later bins of the same run back, so that no probe stops short of its key. */
static void vacate(mep_index_t *index, size_t hole)
{
    size_t mask = index->capacity - 1;

    for (size_t at = (hole + 1) & mask; index->bins[at].first; at = (at + 1) & mask) {
        if (((at - home_of(index, index->bins[at].key)) & mask) >= ((at - hole) & mask)) {
            index->bins[hole] = index->bins[at];
            hole = at;
        }
    }
    index->bins[hole].first = NULL;
    if (MEP_UNLIKELY(--index->used == 0) && index->capacity > MOST_CAPACITY_KEPT) {
        free(index->bins);
        *index = (mep_index_t){0};
    }
}

mep_list_t *mep_index_first(const mep_index_t *index, mep_envelope_t key)
{
    return index->used ? probe(index, key)->first : NULL;
}

void mep_index_add(mep_index_t *index, mep_envelope_t key, mep_list_t *link)
{
    if (2 * index->used >= index->capacity)
        grow(index);

    mep_bin_t *bin = probe(index, key);
    if (bin->first) {
        mep_list_insert_before(bin->first, link);
    } else {
        mep_list_init(link);
        *bin = (mep_bin_t){key, link};
        index->used++;
    }
}

void mep_index_remove(mep_index_t *index, mep_envelope_t key, mep_list_t *link)
{
    mep_bin_t *bin = probe(index, key);

    MEP_ASSERT(bin->first && (link->next != link || bin->first == link));
    if (link->next == link) {
        vacate(index, (size_t)(bin - index->bins));
        return;
    }
    if (bin->first == link)
        bin->first = link->next;
    mep_list_remove(link);
}

void mep_index_destroy(mep_index_t *index)
{
    free(index->bins);
}
