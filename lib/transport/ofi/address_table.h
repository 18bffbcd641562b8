/* What a rank keeps about every other: the name of its node and its wire-up address. The addresses
 * of endpoints are requested on first use, so this does not grow with their number. */
#ifndef MEP_OFI_ADDRESS_TABLE_H
#define MEP_OFI_ADDRESS_TABLE_H

#include "lib/base/bootstrap.h"
#include "lib/transport/ofi/channel.h"

typedef struct {
    int rank, size;
    uint64_t key; /* random; every packet of the job starts with it */
    size_t name_bytes;
    uint8_t *names;
    uint32_t *node_offsets;
    char *nodes;
} mep_address_table_t;

/* Collective. An empty `name` tells the others that this rank has failed. Returns the lowest rank
 * that has, or -1. */
int mep_address_table_exchange(mep_address_table_t *addresses, const mep_bootstrap_t *bootstrap,
                               uint64_t key, const mep_channel_name_t *name);
void mep_address_table_free(mep_address_table_t *addresses);

mep_channel_name_t mep_address_table_name(const mep_address_table_t *addresses, int rank);

/* "rank 3 on node7" */
mep_words_t mep_address_table_describe(const mep_address_table_t *addresses, int rank);

/* Each rank checks and watches the one this far ahead, on another node if there is any. */
int mep_address_table_stride(const mep_address_table_t *addresses);

#endif
