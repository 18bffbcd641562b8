/* A rank's one channel whose address all others know. Through it, ports are introduced to each
 * other on first use, and peers are watched. It has a thread of its own, so it answers whatever the
 * program is doing: a peer that is silent here is lost, not busy. Any thread may call in. */
#ifndef MEP_OFI_WIREUP_H
#define MEP_OFI_WIREUP_H

#include "lib/transport/ofi/address_table.h"

typedef struct mep_directory mep_directory_t;

/* Port `index` of `rank` is at `theirs`. If that rank asked, `ours` receives the address of our
 * port `index`; if it answers, `ours` is NULL. Called under the directory's lock. */
typedef void mep_introduce_fn(void *owner, int index, int rank, const mep_channel_name_t *theirs,
                              mep_channel_name_t *ours);

typedef struct {
    const mep_fi_entry_t *entry;
    uint64_t key;
    uint64_t max_piece;
    uint64_t timeout; /* nanoseconds */
    mep_introduce_fn *introduce;
    void *owner;
} mep_directory_config_t;

/* Collective. Opens the directory and exchanges checked payloads, small and large, with another
 * host. `entry` is NULL on a rank that has failed already. The result is NULL on all ranks or on
 * none; `failure` is then filled in on the one rank that should report it, and empty on the rest.
 */
mep_directory_t *mep_directory_start(const mep_bootstrap_t *bootstrap,
                                     const mep_directory_config_t *config, uint64_t check_timeout,
                                     mep_words_t *failure);

/* Only after a barrier, since peers may still be asking. */
void mep_directory_close(mep_directory_t *directory);

/* From now on, a peer that stays silent for the timeout ends the job. */
void mep_directory_watch(mep_directory_t *directory);

/* Asks `rank` for its port `index`; the answer comes through `introduce`. */
void mep_directory_ask(mep_directory_t *directory, int index, int rank,
                       const mep_channel_name_t *ours);

/* Does the thread's work at once, unless someone else is at it. */
void mep_directory_poll(mep_directory_t *directory);

/* Nanoseconds for deadlines: it stands still while the job is suspended. */
uint64_t mep_directory_clock(const mep_directory_t *directory);

const mep_address_table_t *mep_directory_roster(const mep_directory_t *directory);

/* "rank 0 on a ... rank 1 on b ...": that `rank` has not answered over `entry`, and likely why. */
mep_words_t mep_directory_silence(const mep_address_table_t *addresses, const mep_fi_entry_t *entry,
                                  int rank, uint64_t waited);

#endif
