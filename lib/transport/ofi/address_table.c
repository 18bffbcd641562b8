#include "lib/transport/ofi/address_table.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/assert.h"
#include "lib/base/memory.h"

typedef struct {
    mep_channel_name_t name;
    char node[64];
} entry_t;

static void keep_node_names(mep_address_table_t *addresses, const entry_t *all)
{
    size_t used = 0;

    addresses->node_offsets = mep_calloc((size_t)addresses->size, sizeof *addresses->node_offsets);
    addresses->nodes = mep_calloc((size_t)addresses->size, sizeof all->node);
    for (int rank = 0; rank < addresses->size; rank++) {
        if (rank > 0 && strcmp(all[rank].node, all[rank - 1].node) == 0) {
            addresses->node_offsets[rank] = addresses->node_offsets[rank - 1];
            continue;
        }
        addresses->node_offsets[rank] = (uint32_t)used;
        used = (size_t)(stpcpy(addresses->nodes + used, all[rank].node) - addresses->nodes) + 1;
    }
    addresses->nodes = mep_realloc(addresses->nodes, used, 1);
}

int mep_address_table_exchange(mep_address_table_t *addresses, const mep_bootstrap_t *bootstrap,
                               uint64_t key, const mep_channel_name_t *name)
{
    entry_t mine = {.name = *name};
    entry_t *all = mep_calloc((size_t)bootstrap->size, sizeof *all);
    int failed = -1;

    *addresses =
        (mep_address_table_t){.rank = bootstrap->rank, .size = bootstrap->size, .key = key};
    gethostname(mine.node, sizeof mine.node - 1);
    bootstrap->allgather(bootstrap, &mine, all, sizeof mine);
    for (int rank = addresses->size - 1; rank >= 0; rank--) {
        addresses->name_bytes = MEP_MAX(addresses->name_bytes, 1U + all[rank].name.length);
        failed = all[rank].name.length ? failed : rank;
    }
    addresses->names = mep_calloc((size_t)addresses->size, addresses->name_bytes);
    for (size_t rank = 0; rank < (size_t)addresses->size; rank++)
        memcpy(addresses->names + rank * addresses->name_bytes, &all[rank].name,
               addresses->name_bytes);
    keep_node_names(addresses, all);
    free(all);
    return failed;
}

void mep_address_table_free(mep_address_table_t *addresses)
{
    free(addresses->names);
    free(addresses->node_offsets);
    free(addresses->nodes);
}

mep_channel_name_t mep_address_table_name(const mep_address_table_t *addresses, int rank)
{
    mep_channel_name_t name = {0};

    MEP_ASSERT(rank >= 0 && rank < addresses->size);
    memcpy(&name, addresses->names + (size_t)rank * addresses->name_bytes, addresses->name_bytes);
    return name;
}

static const char *node_name(const mep_address_table_t *addresses, int rank)
{
    MEP_ASSERT(rank >= 0 && rank < addresses->size);
    return addresses->nodes + addresses->node_offsets[rank];
}

mep_words_t mep_address_table_describe(const mep_address_table_t *addresses, int rank)
{
    return mep_words("rank %d on %s", rank, node_name(addresses, rank));
}

int mep_address_table_stride(const mep_address_table_t *addresses)
{
    for (int rank = 1; rank < addresses->size; rank++)
        if (strcmp(node_name(addresses, rank), node_name(addresses, 0)) != 0)
            return rank;
    return 1;
}
