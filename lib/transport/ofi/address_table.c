#include "lib/transport/ofi/address_table.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/memory.h"

typedef struct {
    mep_channel_name_t name;
    char host[64];
} entry_t;

static void keep_hosts(mep_roster_t *roster, const entry_t *all)
{
    size_t used = 0;

    roster->host_offsets = mep_calloc((size_t)roster->size, sizeof *roster->host_offsets);
    roster->hosts = mep_calloc((size_t)roster->size, sizeof all->host);
    for (int rank = 0; rank < roster->size; rank++) {
        if (rank > 0 && strcmp(all[rank].host, all[rank - 1].host) == 0) {
            roster->host_offsets[rank] = roster->host_offsets[rank - 1];
            continue;
        }
        roster->host_offsets[rank] = (uint32_t)used;
        used = (size_t)(stpcpy(roster->hosts + used, all[rank].host) - roster->hosts) + 1;
    }
    roster->hosts = mep_realloc(roster->hosts, used, 1);
}

int mep_roster_exchange(mep_roster_t *roster, const mep_bootstrap_t *bootstrap, uint64_t key,
                        const mep_channel_name_t *name)
{
    entry_t mine = {.name = *name};
    entry_t *all = mep_calloc((size_t)bootstrap->size, sizeof *all);
    int failed = -1;

    *roster = (mep_roster_t){.rank = bootstrap->rank, .size = bootstrap->size, .key = key};
    gethostname(mine.host, sizeof mine.host - 1);
    bootstrap->allgather(bootstrap, &mine, all, sizeof mine);
    for (int rank = roster->size - 1; rank >= 0; rank--) {
        roster->name_bytes = MEP_MAX(roster->name_bytes, 1U + all[rank].name.length);
        failed = all[rank].name.length ? failed : rank;
    }
    roster->names = mep_calloc((size_t)roster->size, roster->name_bytes);
    for (size_t rank = 0; rank < (size_t)roster->size; rank++)
        memcpy(roster->names + rank * roster->name_bytes, &all[rank].name, roster->name_bytes);
    keep_hosts(roster, all);
    free(all);
    return failed;
}

void mep_roster_free(mep_roster_t *roster)
{
    free(roster->names);
    free(roster->host_offsets);
    free(roster->hosts);
}

mep_channel_name_t mep_roster_name(const mep_roster_t *roster, int rank)
{
    mep_channel_name_t name = {0};

    memcpy(&name, roster->names + (size_t)rank * roster->name_bytes, roster->name_bytes);
    return name;
}

const char *mep_roster_host(const mep_roster_t *roster, int rank)
{
    return roster->hosts + roster->host_offsets[rank];
}

int mep_roster_stride(const mep_roster_t *roster)
{
    for (int rank = 1; rank < roster->size; rank++)
        if (strcmp(mep_roster_host(roster, rank), mep_roster_host(roster, 0)) != 0)
            return rank;
    return 1;
}
