#include "lib/transport/ofi/address_table.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/memory.h"

typedef struct {
    mep_channel_name_t name;
    char host[64];
} entry_t;

static void keep_hosts(mep_address_table_t *addresses, const entry_t *all)
{
    size_t used = 0;

    addresses->host_offsets = mep_calloc((size_t)addresses->size, sizeof *addresses->host_offsets);
    addresses->hosts = mep_calloc((size_t)addresses->size, sizeof all->host);
    for (int rank = 0; rank < addresses->size; rank++) {
        if (rank > 0 && strcmp(all[rank].host, all[rank - 1].host) == 0) {
            addresses->host_offsets[rank] = addresses->host_offsets[rank - 1];
            continue;
        }
        addresses->host_offsets[rank] = (uint32_t)used;
        used = (size_t)(stpcpy(addresses->hosts + used, all[rank].host) - addresses->hosts) + 1;
    }
    addresses->hosts = mep_realloc(addresses->hosts, used, 1);
}

int mep_address_table_exchange(mep_address_table_t *addresses, const mep_bootstrap_t *bootstrap,
                               uint64_t key, const mep_channel_name_t *name)
{
    entry_t mine = {.name = *name};
    entry_t *all = mep_calloc((size_t)bootstrap->size, sizeof *all);
    int failed = -1;

    *addresses =
        (mep_address_table_t){.rank = bootstrap->rank, .size = bootstrap->size, .key = key};
    gethostname(mine.host, sizeof mine.host - 1);
    bootstrap->allgather(bootstrap, &mine, all, sizeof mine);
    for (int rank = addresses->size - 1; rank >= 0; rank--) {
        addresses->name_bytes = MEP_MAX(addresses->name_bytes, 1U + all[rank].name.length);
        failed = all[rank].name.length ? failed : rank;
    }
    addresses->names = mep_calloc((size_t)addresses->size, addresses->name_bytes);
    for (size_t rank = 0; rank < (size_t)addresses->size; rank++)
        memcpy(addresses->names + rank * addresses->name_bytes, &all[rank].name,
               addresses->name_bytes);
    keep_hosts(addresses, all);
    free(all);
    return failed;
}

void mep_address_table_free(mep_address_table_t *addresses)
{
    free(addresses->names);
    free(addresses->host_offsets);
    free(addresses->hosts);
}

mep_channel_name_t mep_address_table_name(const mep_address_table_t *addresses, int rank)
{
    mep_channel_name_t name = {0};

    memcpy(&name, addresses->names + (size_t)rank * addresses->name_bytes, addresses->name_bytes);
    return name;
}

const char *mep_address_table_host(const mep_address_table_t *addresses, int rank)
{
    return addresses->hosts + addresses->host_offsets[rank];
}

int mep_address_table_stride(const mep_address_table_t *addresses)
{
    for (int rank = 1; rank < addresses->size; rank++)
        if (strcmp(mep_address_table_host(addresses, rank), mep_address_table_host(addresses, 0)) !=
            0)
            return rank;
    return 1;
}
