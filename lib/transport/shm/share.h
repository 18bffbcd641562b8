/* Gives the ranks of each node one piece of memory.
 *
 * The memory is an anonymous file, handed over through a socket. It has no name that a killed job
 * could leave behind or another user could open, does not count against /dev/shm, and reaches
 * ranks in other containers as long as they share the network namespace.
 */
#ifndef MEP_SHM_SHARE_H
#define MEP_SHM_SHARE_H

#include "lib/base/bootstrap.h"
#include "lib/base/compiler.h"

/* The start of the memory is taken by the proof that it is the right one. */
enum { MEP_SHARE_HEADER = MEP_CACHE_PAIR };

typedef struct {
    char *base;
    size_t bytes;
    int *node;       /* for each rank, the lowest one that shares its memory */
    int *local_rank; /* for each rank, its number on its node */
    int local_size;  /* on this node */
    int most_seats;  /* on any */
    int nodes;
    uint64_t address_limit;    /* the lowest of any rank */
    int isolated_rank;         /* a rank that cannot share with the others on its machine, or -1 */
    char isolated_reason[160]; /* on that rank: why */

    /* From the survey until the memory is mapped. */
    struct mep_share_card *cards;
    int listener;
} mep_share_t;

/* Collective. Finds the nodes, and so all that the size of their memory may depend on. */
void mep_share_discover(mep_share_t *share, const mep_bootstrap_t *boot);

/* Collective, with the same `bytes` on a node. A rank that cannot share becomes a node of its own,
 * with `bytes_alone` of private memory. With no `bytes` on any rank, that is how all end up. */
void mep_share_map(mep_share_t *share, const mep_bootstrap_t *boot, size_t bytes,
                   size_t bytes_alone);
void mep_share_close(mep_share_t *share);

#endif
