/* Gives the ranks of each node one mapping of shared memory.
 *
 * The memory is an anonymous file, whose descriptor is passed through a socket. It has no name that
 * a killed job could leave behind or another user could open, does not count against /dev/shm, and
 * reaches ranks in other containers as long as they share the network namespace.
 */
#ifndef MEP_SHM_SHARE_H
#define MEP_SHM_SHARE_H

#include "lib/base/bootstrap.h"
#include "lib/base/compiler.h"

/* The memory starts with a secret token, by which a rank knows that it got the right file. */
enum { MEP_SHARE_HEADER = MEP_CACHE_PAIR };

typedef struct {
    char *base;
    size_t bytes;
    int *node;          /* for each rank, the lowest one that shares its memory */
    int *local_rank;    /* for each rank, its number on its node */
    int local_size;     /* on this node */
    int max_local_size; /* on any */
    int nodes;
    uint64_t address_limit;    /* the lowest of any rank */
    int isolated_rank;         /* a rank that cannot share with the others on its machine, or -1 */
    char isolated_reason[160]; /* on that rank: why */

    /* Between mep_share_discover() and mep_share_map(). */
    struct mep_share_rank_info *infos;
    int listener;
} mep_share_t;

/* Collective. Finds out which ranks share a node, so that the caller can size the memory. */
void mep_share_discover(mep_share_t *share, const mep_bootstrap_t *boot);

/* Collective, with the same `bytes` on a node. A rank that cannot share becomes a node of its own,
 * with `bytes_alone` of private memory. If `bytes` is 0 everywhere, all ranks do. */
void mep_share_map(mep_share_t *share, const mep_bootstrap_t *boot, size_t bytes,
                   size_t bytes_alone);
void mep_share_close(mep_share_t *share);

/* On how many nodes these ranks are. */
int mep_share_count_nodes(const mep_share_t *share, const int *ranks, int count);

#endif
