/* The wire-up: the one channel of a rank whose address all other ranks know. Ports exchange their
 * addresses through it on first use, and it pings peers to detect failures. It has a thread of its
 * own and answers whatever the program is doing, so a peer that is silent here is lost or stopped,
 * not busy. Any thread may call these functions. */
#ifndef MEP_OFI_WIREUP_H
#define MEP_OFI_WIREUP_H

#include "lib/transport/ofi/address_table.h"

typedef struct mep_wireup mep_wireup_t;

/* Port `index` of `rank` is at `theirs`. For a request, `ours` receives the address of our port
 * `index`; for a reply, it is NULL. Called under the wire-up's lock. */
typedef void mep_wireup_address_fn(void *owner, int index, int rank,
                                   const mep_channel_name_t *theirs, mep_channel_name_t *ours);

typedef struct {
    const mep_fi_entry_t *entry;
    uint64_t key;
    uint64_t max_fragment;
    uint64_t timeout; /* nanoseconds */
    mep_wireup_address_fn *on_address;
    void *owner;
} mep_wireup_config_t;

/* Collective. Opens the wire-up and exchanges checked payloads, small and large, with another node.
 * `entry` is NULL on a rank that has failed already. The result is NULL on all ranks or on none;
 * `failure` is then filled in on the one rank that should report it, and empty on the rest. */
mep_wireup_t *mep_wireup_start(const mep_bootstrap_t *bootstrap, const mep_wireup_config_t *config,
                               uint64_t check_timeout, mep_words_t *failure);

/* Only after a barrier, since peers may still send requests. */
void mep_wireup_close(mep_wireup_t *wireup);

/* Begins to ping peers. If `is_fatal`, one that stays silent for the timeout ends the job. */
void mep_wireup_watch(mep_wireup_t *wireup, bool is_fatal);

/* Empty unless a peer has missed some pings. */
mep_words_t mep_wireup_describe_silence(mep_wireup_t *wireup);

/* Asks `rank` for the address of its port `index`. The reply comes through `on_address`. */
void mep_wireup_request(mep_wireup_t *wireup, int index, int rank, const mep_channel_name_t *ours);

/* Does one round of the thread's work now, unless another thread holds the lock. */
void mep_wireup_poll(mep_wireup_t *wireup);

/* Nanoseconds for deadlines: it stands still while the job is suspended. */
uint64_t mep_wireup_clock(const mep_wireup_t *wireup);

const mep_address_table_t *mep_wireup_addresses(const mep_wireup_t *wireup);

/* Says that `rank` has not answered over `entry`, and the likely causes. */
mep_words_t mep_wireup_explain_timeout(const mep_address_table_t *addresses,
                                       const mep_fi_entry_t *entry, int rank, uint64_t waited);

#endif
